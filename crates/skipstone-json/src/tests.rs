#![allow(clippy::unwrap_used)]

use super::*;

fn extracted(name: &str, document: &str, selector: &str) -> Option<String> {
    let function = Function::named(name).unwrap();
    let Reading::Json(style) = function.reading else { unreachable!() };
    let access = function.access(Selector::Text(selector)).unwrap();
    access.find(document, |value| value.map(|it| it.to_json(style)).transpose()).unwrap()
}

#[test]
fn a_path_finds_its_values_in_each_spelling() {
    let document = r#" {"a": [1, 2.50, {"z": 1, "b": 2}], "b.c": "x", "\u0064": 1, "d": 2} "#;
    let cases = [
        ("$.a[0]", Some("1")),
        ("a[1]", Some("2.5")),
        ("$.a[last]", Some(r#"{"b":2,"z":1}"#)),
        ("$.a[#-2]", Some("2.5")),
        ("$.a[-1]", None),
        ("$.a[3]", None),
        ("$.a[0 to 1]", Some("[1,2.5]")),
        ("$.a[*].z", Some("1")),
        ("$.a[2].*", Some("[2,1]")),
        (r#"$."b.c""#, Some(r#""x""#)),
        ("$['b.c']", Some(r#""x""#)),
        ("$.b.c", None),
        ("$.d", Some("1")),
    ];
    for (path, expected) in cases {
        assert_eq!(extracted("json_extract", document, path).as_deref(), expected, "{path}");
    }
    for path in ["$.a[-1]", "/a/2"] {
        assert_eq!(extracted(Function::ARROW, document, path).unwrap(), r#"{"z":1,"b":2}"#);
    }
    assert_eq!(extracted(Function::ARROW, document, "b.c").unwrap(), r#""x""#);
}

#[test]
fn a_number_keeps_its_value_when_it_is_printed() {
    let cases = [
        ("9007199254740993", "9007199254740993", "9007199254740993"),
        ("18446744073709551617", "18446744073709551617", "18446744073709551617"),
        ("-0.0", "-0.0", "-0.0"),
        ("1e2", "100.0", "100.0"),
        ("1e19", "1e+19", "10000000000000000000.0"),
        ("1e21", "1e+21", "1e21"),
        ("1E400", "1E400", "1E400"),
        ("NaN", "NaN", "NaN"),
    ];
    for (text, lance, duckdb) in cases {
        let value = Value::parse(text).unwrap();
        for (style, expected) in [(Style::Lance, lance), (Style::DuckDb, duckdb)] {
            assert_eq!(value.to_json(style).unwrap(), expected);
            assert_eq!(Value::parse(expected).unwrap(), value);
        }
    }
}

#[test]
fn a_fault_after_the_value_is_found_too() {
    let access = Function::named("json_get").unwrap().access(Selector::Text("a")).unwrap();
    for document in [r#"{"a": 1, "b"#, r#"{"a": 1} x"#, "", &"[".repeat(100_000)] {
        let error = access.find(document, |_| Ok(())).unwrap_err();
        assert!(error.to_string().starts_with("it is not valid JSON"), "{error}");
    }
}

#[test]
fn a_path_that_cannot_be_followed_says_why() {
    let deep = ".a".repeat(65);
    let cases = [
        ("$..a", "`..`"),
        ("$.a[*]?(@ > 1)", "filters"),
        ("$[1", "not closed"),
        ("$[x]", "brackets hold"),
        ("$a", "a step starts"),
        (&deep, "64 steps"),
    ];
    for (path, reason) in cases {
        assert!(Path::parse(path).unwrap_err().to_string().contains(reason), "{path}");
    }
}

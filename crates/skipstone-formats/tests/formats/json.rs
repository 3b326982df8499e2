use crate::support::{assert_has, file, json};

#[test]
fn keys_may_be_missing_or_reordered() {
    let case = json(
        "{\"a\":1,\"b\":\"x\\n\\u00e9\"}\n\n{\"c\":true,\"a\":2.5}\r\n{\"b\":null,\"d\":null}",
    );
    assert_eq!(
        case.columns(),
        ["a Float64: 1.0|2.5|∅", "b Utf8: x\né|∅|∅", "c Boolean: ∅|true|∅", "d Null: ∅|∅|∅"]
    );
}

#[test]
fn nested_values() {
    let case = json(
        "{\"s\":{\"x\":1},\"l\":[[1],[]],\"e\":{}}\n{\"s\":{\"y\":[{\"z\":\"a\"}],\"x\":2},\"l\":null}\n{}\n",
    );
    assert_eq!(
        case.columns(),
        [
            "s Struct(\"x\": Int64, \"y\": List(Struct(\"z\": Utf8))): {x: 1, y: ∅}|{x: 2, y: [{z: a}]}|∅",
            "l List(List(Int64)): [[1], []]|∅|∅",
            "e Utf8: {}|∅|∅",
        ]
    );
}

#[test]
fn values_keep_their_meaning() {
    for (a, b, expected) in [
        ("9007199254740993", "1", "Int64: 9007199254740993|1"),
        (
            "123456789012345678901234567890",
            "-1",
            "Decimal128(38, 0): 123456789012345678901234567890|-1",
        ),
        ("NaN", "-Infinity", "Float64: NaN|-inf"),
        ("1", "\"Infinity\"", "Float64: 1.0|inf"),
        ("\"NaN\"", "\"NA\"", "Utf8: NaN|NA"),
        ("\"1\"", "\"\"", "Utf8: 1|"),
        ("\"2024-01-31\"", "null", "Date32: 2024-01-31|∅"),
        ("1.50", "\"x\"", "Utf8: 1.50|x"),
        ("[1, 2]", "{\"k\": 1}", "Utf8: [1, 2]|{\"k\": 1}"),
    ] {
        assert_eq!(
            json(format!("{{\"x\":{a}}}\n{{\"x\":{b}}}\n")).columns(),
            [format!("x {expected}")]
        );
    }
    let mixed = json("{\"x\":[1,2,\"n/a\"]}");
    assert_has(mixed.notes(), &["`x[]` is text", "`n/a`"]);
    assert_eq!(mixed.with("null", "n/a").columns(), ["x List(Int64): [1, 2, ∅]"]);
}

#[test]
fn arrays_and_indented_objects() {
    for text in [
        "[{\"a\":1},{\"a\":2}]",
        "\n[\n {\"a\": 1},\n {\n  \"a\": 2\n }\n]\n",
        "{\n \"a\": 1\n}\n{\n \"a\": 2\n}\n",
    ] {
        assert_eq!(file("t.json", text).columns(), ["a Int64: 1|2"], "{text}");
    }
}

#[test]
fn an_append_parses_as_the_table_does() {
    let table = [
        ("n", "Int16"),
        ("raw", "Utf8"),
        ("s", "Struct(\"x\": Float32, \"y\": Utf8)"),
        ("v", "FixedSizeList(2 x Int8)"),
    ];
    let case =
        json("{\"n\":\"7\",\"raw\":{\"k\":[1]},\"s\":{\"x\":1},\"v\":[1,2]}\n{}").onto(&table);
    let expected = [
        "n Int16: 7|∅",
        "raw Utf8: {\"k\":[1]}|∅",
        "s Struct(\"x\": Float32, \"y\": Utf8): {x: 1.0, y: ∅}|∅",
        "v FixedSizeList(2 x Int8): [1, 2]|∅",
    ];
    assert_eq!(case.columns(), expected);
    assert_has(
        json("{}\n{\"s\":{\"x\":\"no\"}}").onto(&table).error(),
        &["line 2", "`s.x`", "`no`", "Float32"],
    );
    assert_has(json("{\"s\":{\"z\":1}}").onto(&table).error(), &["line 1", "`z`"]);
    assert_has(json("{\"v\":[1]}").onto(&table).error(), &["line 1", "`v`", "`[1]`"]);

    let map =
        "Map(\"entries\": non-null Struct(\"key\": non-null Utf8, \"value\": Int64), unsorted)";
    assert_eq!(
        json("{\"m\":{\"a\":1,\"b\":null}}").onto(&[("m", map)]).columns(),
        [format!("m {map}: {{a: 1, b: ∅}}")]
    );
}

#[test]
fn bad_json_names_its_line() {
    for (bad, cause) in [
        ("{\"a\":1", "expected `,` or `}`, found the end of the line"),
        ("{\"a\":1,}", "expected a key"),
        ("{\"a\":01}", "expected a value"),
        ("{\"a\":\"x}", "a string is not closed"),
        ("{\"a\":\"\\q\"}", "valid escapes"),
        ("{\"a\":1,\"a\":2}", "`a` twice"),
        ("[1]", "must be a JSON object"),
        (&format!("{{\"a\":{}", "[".repeat(100_000)), "nested deeper"),
    ] {
        assert_has(
            json(format!("{{\"a\":1}}\n\n{bad}\n{{\"a\":1}}\n")).error(),
            &["`t.jsonl`: line 3: ", cause],
        );
    }
    assert_has(json("oops\n{\"a\":1}\n").error(), &["line 1", "`oops`"]);
    assert_has(json("[{\"a\":1},\n{\"a\":2}").error(), &["line 2", "the end of the file"]);
    assert_has(json("[{\"a\":1}]\n[{\"a\":2}]").error(), &["line 2", "nothing after the array"]);
}

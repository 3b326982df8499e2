//! Columns of Arrow's JSON type.

use arrow::datatypes::DataType;
use skipstone_json::is_json;

use crate::support::{Case, assert_has, csv, json};

/// So many lines, each with the `value` of its number as `m`.
fn lines(count: usize, value: impl Fn(usize) -> String) -> Case {
    json((0..count).map(|line| format!("{{\"m\":{}}}\n", value(line))).collect::<String>())
}

fn is_read_as_json(case: &Case) -> bool {
    is_json(case.read().unwrap().schema().field(0))
}

#[test]
fn values_are_kept_as_they_are_written() {
    let case =
        json("{\"m\":{\"b\": 1.50, \"a\":[]}}\n{\"m\":\"7\"}\n{\"m\":7}\n{\"m\":null}\n{}\n")
            .with("column-type", "m=json");
    assert_eq!(case.columns(), [r#"m Utf8: {"b": 1.50, "a":[]}|"7"|7|∅|∅"#]);
    assert!(is_read_as_json(&case));

    let case = csv("m,n\n\"{\"\"a\"\": 1}\",1\n,2\n[1],3\n").with("column-type", "m=JSON");
    assert_eq!(case.columns()[0], r#"m Utf8: {"a": 1}|∅|[1]"#);
    assert!(is_read_as_json(&case));
}

#[test]
fn malformed_text_is_refused_with_its_line() {
    for bad in ["{a: 1}", "[1", "{} {}", "yes"] {
        let case = csv(format!("m,n\n[],1\n{bad},2\n")).with("column-type", "m=json");
        assert_has(case.error(), &["line 3", "`m`", bad]);
    }
}

#[test]
fn an_object_whose_keys_are_data_is_json() {
    // Rare keys, keys that are numbers, and more keys than a table may have fields.
    let numbered = Vec::from_iter((0..300).map(|key| format!("\"{key}\":1"))).join(",");
    for case in [
        lines(500, |line| format!("{{\"k{line}\":1}}")),
        lines(3, |_| format!("{{{numbered}}}")),
        lines(30_000, |line| format!("{{\"k{line}\":{{\"a\":1}}}}")),
    ] {
        assert!(is_read_as_json(&case));
        assert_has(case.notes(), &["`m` is JSON", "keys"]);
    }
}

#[test]
fn only_the_object_whose_keys_are_data_is_json() {
    let case = lines(500, |line| format!("{{\"id\":{line},\"seen\":{{\"k{line}\":1}}}}"));
    let schema = case.read().unwrap().schema();
    let DataType::Struct(fields) = schema.field(0).data_type() else { panic!("{schema}") };
    assert_eq!(fields[0].data_type(), &DataType::Int64);
    assert!(is_json(&fields[1]));
    assert!(case.columns()[0].contains(r#"{id: 499, seen: {"k499":1}}"#));
}

#[test]
fn a_wide_object_with_the_same_keys_in_each_row_stays_a_struct() {
    let members = Vec::from_iter((0..1500).map(|key| format!("\"k{key}\":1"))).join(",");
    let schema = lines(5, |_| format!("{{{members}}}")).read().unwrap().schema();
    assert!(matches!(schema.field(0).data_type(), DataType::Struct(all) if all.len() == 1500));
}

#[test]
fn one_file_whose_keys_are_data_makes_json_of_the_others_too() {
    let case =
        lines(500, |line| format!("{{\"k{line}\":1}}")).and("u.jsonl", "{\"m\":{\"few\":2}}\n");
    assert!(is_read_as_json(&case));
    assert!(case.columns()[0].ends_with(r#"{"k499":1}|{"few":2}"#));
}

//! Text that is appended to a table whose types may not be enough for it.

use crate::support::{assert_has, csv, json};

#[test]
fn a_type_widens_only_as_far_as_the_values_need() {
    for (cell, stored, wanted) in [
        ("7", "Int8", "Int8"),
        ("300", "Int8", "Int16"),
        ("-1", "UInt8", "Int16"),
        ("5000000000", "Int32", "Int64"),
        ("1.5", "Int64", "Float64"),
        ("2.0", "Int64", "Int64"),
        ("0.1", "Float32", "Float32"),
        ("1.25", "Decimal128(5, 1)", "Decimal128(6, 2)"),
        ("2024-01-31 10:00:00", "Timestamp(s)", "Timestamp(s)"),
        ("2024-01-31 10:00:00.5", "Timestamp(s)", "Timestamp(ms)"),
        ("10:00:00.000001", "Time32(ms)", "Time64(µs)"),
        ("007", "Utf8", "Utf8"),
    ] {
        let case = csv(format!("x,y\n{cell},a\n")).onto(&[("x", stored)]).widening();
        assert_eq!(case.read().unwrap().column(0).data_type().to_string(), wanted, "{cell}");
    }
    let text = csv("x\nabc\n").onto(&[("x", "Int64")]).widening();
    assert_has(text.error(), &["`abc`", "Int64"]);
}

#[test]
fn without_widening_the_message_names_the_option() {
    assert_has(csv("x\n1.5\n").onto(&[("x", "Int64")]).error(), &["--add-columns"]);
    let drifted =
        json(r#"{"s": {"a": 1, "b": [{"c": 2}]}}"#).onto(&[("s", r#"Struct("a": Int32)"#)]);
    assert_has(drifted.error(), &["`b`", "--add-columns"]);
    let columns = drifted.widening().columns();
    assert_eq!(
        columns,
        [r#"s Struct("a": Int32, "b": List(Struct("c": Int64))): {a: 1, b: [{c: 2}]}"#]
    );
}

#[test]
fn what_has_had_only_nulls_takes_a_type_unasked() {
    let table = [("a", "Null"), ("l", "List(Null)"), ("s", r#"Struct("n": Null, "i": Int8)"#)];
    let case = json(r#"{"a": "x", "l": [1.5], "s": {"n": true, "i": 1}}"#).onto(&table);
    assert_eq!(
        case.columns(),
        [
            "a Utf8: x",
            "l List(Float64): [1.5]",
            r#"s Struct("n": Boolean, "i": Int8): {n: true, i: 1}"#
        ]
    );
    assert_eq!(json(r#"{"l": []}"#).columns(), ["l List(Null): []"]);
}

#[test]
fn markers_and_empty_text_by_themselves_stay_text() {
    assert_eq!(csv("n,a,b\n1,NA,\"\"\n").columns()[1..], ["a Utf8: NA", "b Utf8: "]);
}

#[test]
fn a_stray_value_keeps_no_other_row_from_widening_its_column() {
    let table = [("n", "Int64"), ("s", r#"Struct("x": Int64)"#)];
    let case =
        json("{\"n\": 2.5, \"s\": {\"y\": 1}}\n{\"n\": \"?\"}\n{\"s\": 7}").onto(&table).widening();
    assert_has(case.error(), &["line 2"]);
    let bad = case.folder.path().join("bad");
    assert_eq!(
        case.with("bad-lines", bad.to_str().unwrap()).columns(),
        ["n Float64: 2.5", r#"s Struct("x": Int64, "y": Int64): {x: ∅, y: 1}"#]
    );
}

#[test]
fn an_object_without_keys_waits_for_some_only_if_the_table_may_widen() {
    assert_eq!(json(r#"{"s": {}}"#).columns(), ["s Utf8: {}"]);
    assert_eq!(json(r#"{"s": {}}"#).onto(&[]).widening().columns(), ["s Null: ∅"]);
}

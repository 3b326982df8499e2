//! Rows that are set aside.

use crate::support::{Case, assert_has, csv, json};

/// The columns that are read, and the line and text of each row that is not.
fn split(case: Case) -> (Vec<String>, Vec<(u64, String)>) {
    let path = case.folder.path().join("bad");
    let case = case.with("bad-lines", path.to_str().unwrap());
    let columns = case.columns();
    let row = |line: &str| {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        assert!(row["file"].as_str().unwrap().contains("/t.") && row["error"].is_string());
        (row["line"].as_u64().unwrap(), row["text"].as_str().unwrap().to_owned())
    };
    (columns, std::fs::read_to_string(&path).unwrap_or_default().lines().map(row).collect())
}

#[test]
fn json_lines_that_are_malformed_or_do_not_fit() {
    let bad = [r#"{"a": 2, "l": [1, "x"]}"#, r#"{"a": 3, "l""#, "7", r#"{"a": 1, "a": 2}"#];
    let lines = format!("{{\"a\": 1, \"l\": [5]}}\n{}\n{{\"a\": 4}}", bad.join("\r\n"));
    let (columns, found) = split(json(lines).onto(&[("a", "Int64"), ("l", "List(Int64)")]));
    assert_eq!(columns, ["a Int64: 1|4", "l List(Int64): [5]|∅"]);
    assert_eq!(found, Vec::from_iter((2..).zip(bad.map(String::from))));
}

#[test]
fn csv_rows_that_are_ragged_or_do_not_fit() {
    let text = "s,n\na,1\nb,2,3\n\"c\nd\",x\ne,5\nf";
    let (columns, found) = split(csv(text).onto(&[("n", "Int64")]));
    assert_eq!(columns, ["s Utf8: a|e", "n Int64: 1|5"]);
    assert_eq!(found, [(3, "b,2,3".into()), (4, "\"c\nd\",x".into()), (7, "f".into())]);
}

#[test]
fn a_large_file_loses_no_good_row() {
    let line = |n: u64| if n % 1000 == 7 { "{oops\n".into() } else { format!("{{\"n\": {n}}}\n") };
    let (columns, found) = split(json(String::from_iter((0..300_000).map(line))));
    assert_eq!((columns[0].split('|').count(), found.len()), (299_700, 300));
}

#[test]
fn an_input_is_never_written_to() {
    let case = csv("a\n1\n");
    let path = case.paths[0].to_str().unwrap().to_owned();
    assert_has(case.with("bad-lines", &path).error(), &["--bad-lines", "to be read"]);
}

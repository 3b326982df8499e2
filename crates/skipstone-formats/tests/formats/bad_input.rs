use arrow::array::Int32Array;
use skipstone_formats::{ErrorKind, ReadOptions};

use crate::support::{assert_has, batch, csv, file, parquet};

#[test]
fn missing_and_empty_files() {
    let mut case = csv("");
    assert_eq!(case.error(), "cannot read `t.csv`: it is empty (0 bytes)");
    assert_eq!(case.open().unwrap_err().kind(), ErrorKind::InvalidInput);
    case.paths[0].set_file_name("gone.csv");
    assert_eq!(case.error(), "cannot read `gone.csv`: no such file or folder");
    assert_eq!(case.open().unwrap_err().kind(), ErrorKind::NotFound);
    case.paths.clear();
    assert_eq!(case.open().unwrap_err().kind(), ErrorKind::InvalidOption);
    assert_eq!(csv("\n \n").error(), "cannot read `t.csv`: it has no header and no row");
    assert_eq!(file("t.json", "[]").error(), "cannot read `t.json`: it has no columns");
}

#[test]
fn a_file_that_is_not_what_its_name_says() {
    let parquet = parquet(&batch([("x", &Int32Array::from(vec![1]))]));
    for (name, bytes, looks) in [
        ("t.csv", &parquet[..], "Parquet, not CSV"),
        ("t.arrow", &parquet, "Parquet, not Arrow"),
        ("t.parquet", b"a,b\n1,2\n", "CSV or other text, not Parquet"),
        ("t.jsonl", b"a,b\n1,2\n", "CSV or other text, not JSON"),
        ("t.csv", b"{\"a\": 1}\n", "JSON, not CSV"),
        ("t.csv", b"PK\x03\x04\x14\0", "a `.zip` file"),
        ("t.csv", b"<!DOCTYPE html>\n<p>Sign in", "HTML, not CSV"),
        ("t.parquet", b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
        ("t.parquet", &[0; 100], "binary data"),
    ] {
        assert_has(file(name, bytes).error(), &[&format!("`{name}`: it looks like {looks}")]);
    }
    assert_eq!(file("t.csv", &parquet).with("input-format", "parquet").columns(), ["x Int32: 1"]);
    assert_eq!(csv("PAR1,PAR2\n1,2\n").columns()[0], "PAR1 Int64: 1");
}

#[test]
fn a_ragged_row_is_named_by_its_line() {
    assert_eq!(
        csv("a,b\r\n1,\"x\r\ny\"\r\n\r\n2,z,extra\r\n3,w\r\n").error(),
        "cannot read `t.csv`: line 5: the row that starts with `2` has 3 cells, but the header has 2"
    );
    assert_has(csv("a,b,c\n1,2,3\n4,5\n6,7,8\n").error(), &["line 3", "2 cells"]);
    assert_has(csv("a,b\n1,2,3\n4,5,6\n").error(), &["line 2", "3 cells"]);
    assert_has(csv("a,b\nx,y,z\nq,r,s\n").error(), &["line 2", "--skip-rows"]);
    assert_has(csv("a,b,c\n1,Ann,\n2,Lee, Bob,\n").error(), &["line 3", "4 cells"]);
}

#[test]
fn an_unclosed_quote_is_named_by_the_line_that_opens_it() {
    assert_has(csv("a,b\n1,x\n2,\"y\n3,z\n").error(), &["line 3", "never closed"]);
    assert_has(csv("a,b\n1,x\n2,\"y\n3,\"z\"\n").error(), &["line 3", "not closed"]);
    assert_has(csv("\"a,b\n1,x\n").error(), &["line 1", "never closed"]);
    assert_has(
        csv(format!("a,b\n1,x\n2,\"{}", format!("{}\n", "y".repeat(999)).repeat(34_000))).error(),
        &["line 3", "32 MiB"],
    );
}

#[test]
fn duplicate_names() {
    assert_eq!(csv("a,b,a\n1,2,3\n").error(), "cannot read `t.csv`: two columns are named `a`");
}

#[test]
fn users_text_is_escaped_and_cut_short() {
    let message =
        csv(format!("x\n\"\x1b[2J\n{}\"\n", "y".repeat(5_000))).onto(&[("x", "Int64")]).error();
    assert!(message.len() < 200 && !message.contains(char::is_control), "{message}");
    assert_has(message, &["`\\u{1b}[2J\\nyyy", "...`"]);
}

#[test]
fn every_listed_option_can_be_set_and_no_other() {
    let values = ["1", ";", "true", "keep", "pad", "comma", "dmy", "csv", "utf-8", "x=int"];
    for option in ReadOptions::ALL {
        let set = |value| ReadOptions::default().set(option.name, value);
        assert!(values.into_iter().any(|value| set(value).is_ok()), "{}", option.name);
        if !["null", "bad-lines"].contains(&option.name) {
            let error = set("nonsense").unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidOption);
            assert_has(error.to_string(), &[&format!("--{} takes", option.name), "`nonsense`"]);
        }
    }
    assert_has(
        ReadOptions::default().set("nul", "x").unwrap_err().to_string(),
        &["unknown option `nul`", "null"],
    );
}

#[test]
fn any_cut_or_changed_text_loads_or_is_refused_by_name() {
    let samples = [
        ("t.csv", "Title\n\na;\"é\";c\r\n1,5;\"x\"\"\n\";1/2/2024 1:00 pm\n−2;NA;\n"),
        ("t.json", "[{\"a\":[1e5,{\"é\":\"\\u00e9\\\"\"}],\n\"b\":-0.5},{}]"),
    ];
    for (name, text) in samples {
        let case = file(name, text);
        for at in 0..text.len() {
            let changed = b"\"\n;\\}\xff"
                .map(|byte| [&text.as_bytes()[..at], &[byte], &text.as_bytes()[at + 1..]].concat());
            for bytes in changed.iter().map(Vec::as_slice).chain([&text.as_bytes()[..at]]) {
                std::fs::write(&case.paths[0], bytes).unwrap();
                if let Err(error) = case.read() {
                    assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
                    assert_has(error.to_string(), &[name]);
                }
            }
        }
    }
}

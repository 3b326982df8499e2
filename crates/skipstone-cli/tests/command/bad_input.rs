//! Bad input gets one line and a status, and leaves the table as it was.

use crate::support::{Folder, assert_has, stdout};

#[test]
fn a_missing_or_zero_byte_file() {
    let folder = Folder::with_numbers(3);
    folder.write("empty.csv", "");
    folder.write("empty.parquet", "");
    for table in ["table", "new"] {
        for file in ["gone.csv", "empty.csv"] {
            folder.refuses(&["load", table, "numbers.csv", file], 1, &[file]);
        }
        for file in ["gone.parquet", "empty.parquet"] {
            folder.refuses(&["load", table, file, "--mode", "overwrite"], 1, &[file]);
            folder.refuses(&["adopt", table, file], 1, &[file]);
        }
    }
    folder.refuses(&["sql", "gone.csv", "SELECT 1"], 1, &["no such file"]);
}

#[test]
fn a_schema_with_no_rows_does_load() {
    let folder = Folder::with_numbers(3);
    folder.write("header.csv", "id,name\n");
    folder.export("none.parquet", "SELECT * FROM t WHERE id < 0");
    for (verb, table, file) in
        [("load", "a", "header.csv"), ("load", "b", "none.parquet"), ("adopt", "c", "none.parquet")]
    {
        folder.run(&[verb, table, file]);
        let output = folder.run(&["sql", table, "SELECT * FROM t", "--format", "csv"]);
        assert_eq!(stdout(&output), "id,name\n");
    }
}

#[test]
fn a_file_that_is_not_what_its_name_says() {
    let folder = Folder::with_numbers(3);
    folder.write("text.parquet", "id,name\n1,one\n2,two\n");
    folder.export("binary.csv", "SELECT * FROM t");
    folder.refuses(&["load", "table", "binary.csv"], 1, &["Parquet, not CSV"]);
    for verb in ["load", "adopt"] {
        let parts = ["text.parquet", "Parquet"];
        folder.refuses(&[verb, "table", "text.parquet"], 1, &parts);
    }
}

#[test]
fn a_ragged_row_is_named_by_its_line() {
    let folder = Folder::with_numbers(3);
    folder.write("ragged.csv", "id,name\n1,a\n2,b\n3,c,extra\n4,d\n");
    let parts = ["ragged.csv", "line 4"];
    folder.refuses(&["load", "table", "ragged.csv"], 1, &parts);
    folder.refuses(&["sql", "ragged.csv", "SELECT 1"], 1, &parts);
    assert_eq!(folder.temporary_entries(), 0);
}

#[test]
fn an_append_that_does_not_fit_names_the_column() {
    let folder = Folder::with_numbers(3);
    folder.write("words.csv", "id,name\nseven,a\n");
    folder.write("wider.csv", "id,name,colour\n7,a,red\n");
    folder.export("words.parquet", "SELECT name AS id, name FROM t");
    folder.refuses(&["load", "table", "words.csv"], 1, &["`id`"]);
    folder.refuses(&["load", "table", "wider.csv"], 1, &["`colour`"]);
    folder.refuses(&["load", "table", "words.parquet"], 1, &["`id`"]);
    folder.refuses(&["adopt", "table", "words.parquet"], 1, &["`id`"]);
}

#[test]
fn an_unknown_column_suggests_the_nearest() {
    let folder = Folder::with_numbers(3);
    for verb in ["sql", "explain"] {
        let args = [verb, "table", "SELECT id FROM t WHERE nane = 'a'"];
        folder.refuses(&args, 1, &["`nane`", "`name`"]);
    }
}

#[test]
fn sql_that_cannot_be_parsed_or_run() {
    let folder = Folder::with_numbers(3);
    folder.refuses(&["sql", "table", "SELEKT 1"], 1, &["SELEKT"]);
    folder.refuses(&["sql", "table", "SELECT 1 / id FROM t"], 1, &["zero"]);
}

#[test]
fn a_folder_that_is_not_a_table() {
    let folder = Folder::new();
    folder.write("photos/cat.txt", "a cat");
    for name in ["photos", "nowhere"] {
        for args in [
            &["sql", name, "SELECT 1"][..],
            &["explain", name, "SELECT 1"],
            &["info", name],
            &["log", name],
            &["index", "list", name],
            &["index", "optimize", name],
        ] {
            folder.refuses(args, 1, &[name, "table"]);
        }
    }
    assert!(!folder.path("nowhere").exists());
}

#[test]
fn a_wrong_call_ends_with_status_2() {
    let folder = Folder::with_numbers(3);
    for (call, part) in [
        ("lode table numbers.csv", "'load'"),
        ("load table", "<FILE>"),
        ("load table numbers.csv --zone-row 1", "--zone-rows"),
        ("load table numbers.csv --zone-rows 0", "from 1"),
        ("load table numbers.csv --mode replace", "overwrite"),
        ("load table numbers.csv --decimal dot", "point or comma"),
        ("sql table --format xml", "parquet"),
        ("sql table --null NA", "--null"),
        ("sql numbers.csv --at 1", "--at"),
        ("sql -", "standard input"),
    ] {
        folder.refuses(&call.split(' ').collect::<Vec<_>>(), 2, &[part]);
    }
    assert_eq!(folder.feed(&[], "").status.code(), Some(2));
}

#[test]
fn messages_escape_control_characters() {
    let folder = Folder::with_numbers(3);
    let sql = "SELECT CAST(name || '\x1b[2J\n' AS INT) FROM t";
    folder.refuses(&["sql", "table", sql], 1, &["\\u{1b}[2J"]);
    folder.refuses(&["info", "table", "--\u{9b}x"], 2, &["unexpected"]);
}

#[test]
fn help_has_examples() {
    let folder = Folder::new();
    for verb in ["load", "adopt", "sql", "explain", "index", "info", "log"] {
        let help = stdout(&folder.run(&[verb, "--help"]));
        assert_has(&help, &[&format!("Examples:\n  skipstone {verb} ")]);
    }
}

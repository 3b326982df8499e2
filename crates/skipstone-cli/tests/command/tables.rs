//! Making tables, and looking at them.

use serde_json::{Value, json};

use crate::support::{Folder, assert_has, stderr, stdout};

fn info(folder: &Folder, table: &str) -> Value {
    folder.json(&["info", table]).remove(0)
}

#[test]
fn each_mode_makes_a_version_that_can_be_read_again() {
    let folder = Folder::with_numbers(3);
    let load = |table, mode| ["load", table, "numbers.csv", "--mode", mode];
    folder.run(&["load", "table", "numbers.csv"]);
    folder.run(&load("table", "append"));
    folder.run(&load("table", "overwrite"));
    folder.refuses(&load("table", "create"), 1, &["exists"]);
    folder.refuses(&load("absent", "append"), 1, &["absent"]);

    let log = folder.json(&["log", "table"]);
    assert_eq!(log.len(), 4);
    for (version, rows) in log.iter().zip([3, 6, 9, 3]) {
        assert_eq!(version["rows"], rows);
        let number = version["version"].to_string();
        assert_eq!(folder.count(&["table", "--at", &number]), rows);
    }
    let text = stdout(&folder.run(&["log", "table"]));
    assert_has(&text, &["create", "append", "overwrite"]);
    folder.refuses(&["sql", "table", "SELECT 1", "--at", "9"], 1, &["9"]);
}

#[test]
fn options_reach_the_table() {
    let folder = Folder::with_numbers(10);
    let call = "load small numbers.csv --zone-rows 2 --rows-per-file 4 --column-type id=Int16";
    let output = folder.run(&call.split(' ').collect::<Vec<_>>());
    assert_eq!(stdout(&output), "");
    assert_eq!(stderr(&output), "loaded 10 rows in 3 fragments; `small` is at version 1\n");
    let info = info(&folder, "small");
    assert_eq!(info["zone_rows"], 2);
    assert_eq!(info["fragments"], 3);
    assert_eq!(info["columns"][0]["data_type"], "Int16");
    let text = stdout(&folder.run(&["info", "small"]));
    assert_has(&text, &["rows       10\n", "id     | Int16"]);
}

#[test]
fn notes_say_what_was_guessed_and_only_harmless_ones_are_capped() {
    let folder = Folder::new();
    for number in 0..25 {
        folder.write(&format!("in/{number}.csv"), "x;y\n1;a\nNA;b\n");
    }
    let notes = stderr(&folder.run(&["load", "table", "in"]));
    assert_eq!(notes.matches("took `NA` as NULL").count(), 25, "{notes}");
    assert_eq!(notes.matches("separated by `;`").count(), 4, "{notes}");
    assert_eq!(folder.print("SELECT count(x) AS n FROM t", "csv"), "n\n25\n");
}

#[test]
fn adopt_leaves_the_files_as_they_are() {
    let folder = Folder::with_numbers(10);
    folder.export("lake/a.parquet", "SELECT * FROM t WHERE id < 4");
    folder.export("lake/b.parquet", "SELECT * FROM t WHERE id >= 4");
    let before = folder.files("lake");
    folder.run(&["adopt", "scanned", "lake"]);
    folder.run(&["adopt", "quick", "lake", "--from-footers"]);
    for table in ["scanned", "quick"] {
        assert_eq!(folder.count(&[table]), 10);
        assert_eq!(info(&folder, table)["adopted_fragments"], 2);
    }
    let optimized = stderr(&folder.run(&["index", "optimize", "quick"]));
    assert_has(&optimized, &["scanned 2 fragments"]);
    assert_eq!(folder.files("lake"), before);
}

#[test]
fn optimize_harvests_once() {
    let folder = Folder::with_numbers(10);
    assert_eq!(info(&folder, "table")["unharvested_fragments"], 1);
    let optimize = || stderr(&folder.run(&["index", "optimize", "table"]));
    assert_eq!(optimize(), "harvested 1 fragment; `table` is at version 2\n");
    assert_eq!(optimize(), "nothing to do; `table` is at version 2\n");
    assert_eq!(info(&folder, "table")["unharvested_fragments"], 0);
}

#[test]
fn every_column_has_a_zone_map() {
    let folder = Folder::with_numbers(10);
    assert_eq!(
        folder.json(&["index", "list", "table"]),
        ["id", "name"].map(
            |column| json!({"column": column, "kind": "zonemap", "bytes": null, "covered": 1.0})
        )
    );
    let text = stdout(&folder.run(&["index", "list", "table"]));
    assert_has(&text, &["name   | zonemap |", " 100%\n"]);
}

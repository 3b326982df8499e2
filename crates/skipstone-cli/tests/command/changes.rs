//! Changing tables, and looking after them.

use std::fs;

use crate::support::{Folder, assert_has, stderr, stdout};

fn change(folder: &Folder, sql: &str) {
    folder.run(&["sql", "table", sql]);
}

#[test]
fn sql_changes_rows_and_columns() {
    let folder = Folder::with_numbers(3);
    change(&folder, "INSERT INTO t VALUES (3, 'n3')");
    change(&folder, "DELETE FROM t WHERE id = 0");
    change(&folder, "UPDATE t SET name = upper(name) WHERE id = 1");
    folder.write("new.csv", "id,name\n2,two\n4,four\n");
    let merge = "MERGE INTO t USING s ON t.id = s.id \
                 WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";
    folder.run(&["sql", "table", merge, "--table", "s=new.csv"]);
    change(&folder, "ALTER TABLE t ADD COLUMN extra INT");
    change(&folder, "ALTER TABLE t RENAME COLUMN name TO label");
    let rows = folder.print("SELECT * FROM t ORDER BY id", "csv");
    assert_eq!(rows, "id,label,extra\n1,N1,\n2,two,\n3,n3,\n4,four,\n");
    change(&folder, "ALTER TABLE t DROP COLUMN label");
    assert_eq!(folder.print("SELECT * FROM t WHERE id = 4", "csv"), "id,extra\n4,\n");
}

#[test]
fn a_files_text_is_read_as_the_column_that_it_feeds_under_any_name() {
    let folder = Folder::with_numbers(1);
    folder.write("new.csv", "key,val\n1,1.10\n");
    folder.write("keys.csv", "a,b\n1.10,2.50\n");
    for (sql, file) in [
        ("INSERT INTO t SELECT * FROM s", "s=new.csv"),
        ("INSERT INTO t (name, id) SELECT a, 2 FROM s", "s=keys.csv"),
        (
            "MERGE INTO t USING s ON name = a AND id = 2 WHEN MATCHED THEN UPDATE SET name = b",
            "s=keys.csv",
        ),
        (
            "MERGE INTO t x USING s ON x.id = -1 WHEN NOT MATCHED THEN INSERT VALUES (3, s.b)",
            "s=keys.csv",
        ),
    ] {
        folder.run(&["sql", "table", sql, "--table", file]);
    }
    let rows = folder.print("SELECT * FROM t ORDER BY id", "csv");
    assert_eq!(rows, "id,name\n0,n0\n1,1.10\n2,2.50\n3,2.50\n");
}

#[test]
fn a_change_that_is_explained_or_refused_writes_nothing() {
    let folder = Folder::with_numbers(3);
    let before = folder.files("table");
    folder.run(&["explain", "table", "DELETE FROM t", "--analyze"]);
    change(&folder, "EXPLAIN ANALYZE DELETE FROM t");
    assert_eq!(folder.files("table"), before);
    folder.refuses(&["sql", "table", "DELETE FROM t LIMIT 1"], 1, &["LIMIT"]);
}

#[test]
fn compact_merges_and_orders() {
    let folder = Folder::with_numbers(2);
    folder.run(&["load", "table", "numbers.csv"]);
    assert_has(&stderr(&folder.run(&["compact", "table"])), &["rewrote 2 fragments as 1"]);
    assert_has(&stderr(&folder.run(&["compact", "table"])), &["nothing to do"]);
    let second = || folder.json(&["take", "table", &((3_u64 << 32) + 1).to_string()]);
    folder.run(&["compact", "table", "--sort-by", "id", "--memory-limit", "1MiB"]);
    assert_eq!(second()[0]["id"], 0);
    folder.run(&["compact", "table", "--cluster-by", "id,name"]);
    assert_eq!(folder.count(&["table"]), 4);
    folder.refuses(&["compact", "table", "--sort-by", "nmae"], 1, &["`name`"]);
}

#[test]
fn a_tag_outlives_a_vacuum_and_can_be_restored() {
    let folder = Folder::with_numbers(3);
    folder.run(&["tag", "table", "whole"]);
    change(&folder, "DELETE FROM t WHERE id = 0");
    change(&folder, "DELETE FROM t");
    assert_has(&stdout(&folder.run(&["tag", "table"])), &["whole"]);

    let before = folder.files("table");
    let planned = folder.run(&["vacuum", "table", "--older-than", "0", "--dry-run"]);
    assert_has(&stdout(&planned), &["version 2\n", "_deletions/"]);
    assert_eq!(folder.files("table"), before);
    folder.run(&["vacuum", "table", "--older-than", "0"]);
    folder.refuses(&["restore", "table", "2"], 1, &["version 2"]);

    assert_eq!(folder.count(&["table", "--at", "whole"]), 3);
    folder.run(&["restore", "table", "whole"]);
    folder.run(&["tag", "table", "whole", "--delete"]);
    assert_eq!(folder.count(&["table"]), 3);
    folder.refuses(&["restore", "table", "whole"], 1, &["no tag `whole`"]);
}

#[test]
fn refresh_reports_each_file() {
    let folder = Folder::with_numbers(10);
    folder.export("lake/a.parquet", "SELECT * FROM t WHERE id < 1");
    folder.export("lake/b.parquet", "SELECT * FROM t WHERE id = 1");
    folder.run(&["adopt", "adopted", "lake"]);
    folder.export("lake/b.parquet", "SELECT * FROM t");
    folder.refuses(&["sql", "adopted", "SELECT count(*) FROM t"], 1, &["b.parquet", "refresh"]);
    fs::remove_file(folder.path("lake/a.parquet")).unwrap();
    folder.export("lake/c.parquet", "SELECT * FROM t WHERE id < 2");
    let output = folder.run(&["refresh", "adopted"]);
    assert_has(&stdout(&output), &["a.parquet\n", "b.parquet\n", "c.parquet\n"]);
    assert_has(&stderr(&output), &["1 added, 1 changed, 1 dropped"]);
    assert_eq!(folder.count(&["adopted"]), 12);

    folder.run(&["sql", "adopted", "DELETE FROM t WHERE id = 9"]);
    fs::rename(folder.path("lake/b.parquet"), folder.path("lake/d.parquet")).unwrap();
    assert_has(&stdout(&folder.run(&["refresh", "adopted"])), &["moved ", "d.parquet\n"]);
    assert_has(&stderr(&folder.run(&["compact", "adopted"])), &["left 1 adopted file"]);
    fs::remove_file(folder.path("lake/d.parquet")).unwrap();
    folder.refuses(&["refresh", "adopted"], 1, &["d.parquet` has gone", "--accept"]);
    folder.run(&["refresh", "adopted", "--accept", "lake/d.parquet"]);
    folder.run(&["compact", "adopted", "--copy-adopted"]);
    assert_eq!(folder.count(&["adopted"]), 2);
}

#[test]
fn verify_names_a_damaged_index_and_rebuilds_it() {
    let folder = Folder::with_numbers(10);
    folder.run(&["index", "optimize", "table"]);
    folder.run(&["verify", "table"]);
    for (path, bytes) in folder.files("table/_indices") {
        fs::write(path, vec![0_u8; bytes.len()]).unwrap();
    }
    let output = folder.feed(&["verify", "table"], "");
    assert_eq!(output.status.code(), Some(1));
    assert_has(&stdout(&output), &[".segment` is damaged"]);
    assert_has(&stdout(&folder.run(&["verify", "table", "--repair"])), &["repaired: "]);
    assert_eq!(folder.print("SELECT name FROM t WHERE id = 7", "csv"), "name\nn7\n");
}

#[test]
fn a_log_store_follows_its_lines_and_loads_each_file_once() {
    let folder = Folder::new();
    let load = |more: &[&str]| folder.feed(&[&["load", "table", "logs"], more].concat(), "");
    folder.write("logs/1.jsonl", "{\"ms\": 5}\n");
    load(&["--sort-by", "ms"]);
    folder.write("logs/2.jsonl", "{\"ms\": 2.5, \"pod\": \"a\"}\n{\"ms\": \n");
    assert_has(&stderr(&load(&["--skip-loaded", "--bad-lines", "first"])), &["--add-columns"]);
    let all = ["--skip-loaded", "--add-columns", "--bad-lines", "bad", "--message", "new\u{1b}"];
    assert_has(
        &stderr(&load(&all)),
        &["set 1 bad row aside", "passed over 1 file", "loaded 1 row"],
    );
    assert_has(&stderr(&load(&all)), &["passed over 2 files", "version 2"]);
    assert_has(&stdout(&folder.run(&["log", "table"])), &["new\\u{1b}"]);
    assert_has(
        &stdout(&folder.run(&["info", "table"])),
        &["sort by ms: 50% of the rows in order, 2 runs"],
    );
    folder.run(&["compact", "table", "--where", "ms > 0"]);
    assert_eq!(folder.print("SELECT * FROM t", "csv"), "ms,pod\n2.5,a\n5.0,\n");
}

#[test]
fn a_change_with_a_token_lands_once() {
    let folder = Folder::with_numbers(1);
    for _ in 0..2 {
        folder.run(&["sql", "table", "INSERT INTO t VALUES (1, 'a')", "--token", "first"]);
    }
    assert_eq!(folder.print("SELECT count(*) AS n FROM t", "csv"), "n\n2\n");
}

#[test]
fn settings_samples_and_dropping() {
    let folder = Folder::with_numbers(100);
    folder.run(&["vacuum", "table", "--every", "3", "--older-than", "1h"]);
    folder.run(&["config", "table", "owner=me", "--unset", "lance.auto_cleanup.interval"]);
    let config = stdout(&folder.run(&["config", "table"]));
    assert!(config.contains("owner") && config.contains("1h") && !config.contains("interval"));
    let misspelt = folder.feed(&["config", "table", "skipstone.gather=false"], "");
    assert_has(&stderr(&misspelt), &["skipstone.gather_appends"]);
    let sample = |seed| stdout(&folder.run(&["take", "table", "--sample", "5", "--seed", seed]));
    assert!(sample("1") == sample("1") && sample("1") != sample("2"));
    assert!(!folder.feed(&["drop", "table"], "").status.success());
    folder.run(&["drop", "table", "--for-good"]);
    assert!(!folder.path("table").exists());
}

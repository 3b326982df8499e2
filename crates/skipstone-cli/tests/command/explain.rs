//! What `explain` says was skipped.

use serde_json::Value;

use crate::support::{Folder, assert_has, stdout};

const RANGE: &str = "SELECT name FROM t WHERE id >= 250 AND id < 500";

fn analyze(folder: &Folder, args: &[&str]) -> Value {
    let mut objects = folder.json(&[&["explain", "--analyze"], args].concat());
    assert_eq!(objects.len(), 1);
    objects.remove(0)
}

fn rows(report: &Value) -> [u64; 4] {
    ["live", "skipped", "certain", "rechecked"]
        .map(|kind| report[format!("rows_{kind}")].as_u64().unwrap())
}

#[test]
fn counters_split_the_rows_of_written_and_adopted_tables() {
    let folder = Folder::with_numbers(1000);
    folder.export("copy.parquet", "SELECT * FROM t ORDER BY id");
    folder.run(&["adopt", "adopted", "copy.parquet", "--zone-rows", "100"]);
    for table in ["table", "adopted"] {
        let report = analyze(&folder, &[table, RANGE]);
        assert_eq!(rows(&report), [1000, 700, 200, 100], "{table}");
        for key in ["data_bytes_read", "index_bytes_read", "requests"] {
            assert!(report[key].as_u64().unwrap() > 0, "{table}: {report}");
        }
    }
}

#[test]
fn no_index_rechecks_every_row() {
    let report = analyze(&Folder::with_numbers(1000), &["table", RANGE, "--no-index"]);
    assert_eq!(rows(&report), [1000, 0, 0, 1000]);
}

#[test]
fn a_count_of_certain_rows_reads_no_data() {
    let sql = "SELECT count(*) FROM t WHERE id >= 300";
    let report = analyze(&Folder::with_numbers(1000), &["table", sql]);
    assert_eq!(rows(&report), [1000, 300, 700, 0]);
    assert_eq!(report["data_bytes_read"], 0);
}

#[test]
fn text_names_the_index_of_each_predicate() {
    let folder = Folder::with_numbers(1000);
    let plan = stdout(&folder.run(&["explain", "table", RANGE]));
    assert_has(&plan, &["id", "250", "zone"]);
    let analyzed = stdout(&folder.run(&["explain", "table", RANGE, "--analyze"]));
    assert_has(&analyzed, &["skipped", "700"]);
}

#[test]
fn advice_reads_a_file_of_queries() {
    let folder = Folder::with_numbers(1000);
    folder.write("queries.sql", "-- one row\nSELECT * FROM t\nWHERE name LIKE '%777';");
    let text = stdout(&folder.run(&["advise", "table", "queries.sql"]));
    assert_has(&text, &["SELECT * FROM t WHERE name", "skipstone index create table --type "]);
    assert_eq!(folder.json(&["advise", "table", "queries.sql"])[0]["rows_read"], 1000);
    folder.refuses(&["advise", "table", "other.sql"], 1, &["cannot read `other.sql`"]);
}

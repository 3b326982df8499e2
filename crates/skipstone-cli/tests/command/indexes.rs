//! Creating, listing, dropping and optimizing secondary indexes.

use serde_json::{Value, json};

use crate::support::{Folder, assert_has, stderr, stdout};

fn with_btree() -> Folder {
    let folder = Folder::with_numbers(2000);
    let created = folder.run(&["index", "create", "table", "name", "--type", "btree"]);
    assert_has(&stderr(&created), &["`name`", "btree", "version 2"]);
    folder
}

/// Each secondary index as `[column, kind, covered]`.
fn listed(folder: &Folder) -> Value {
    let all = folder.json(&["index", "list", "table"]);
    let secondary = all.iter().filter(|index| index["kind"] != "zonemap");
    secondary.map(|index| json!([index["column"], index["kind"], index["covered"]])).collect()
}

#[test]
fn an_index_is_created_used_listed_and_dropped() {
    let folder = with_btree();
    let explain = ["explain", "table", "SELECT id FROM t WHERE name = 'n1234'"];
    assert_has(&stdout(&folder.run(&explain)), &["btree: 1,999 ruled out, 1 certain"]);
    folder.run(&["index", "create", "table", "name", "--type=bloom", "--false-positive-rate=0.1"]);
    assert_eq!(listed(&folder), json!([["name", "btree", 1.0], ["name", "bloom", 1.0]]));
    assert_has(&stdout(&folder.run(&["index", "list", "table"])), &["btree", "KiB", "100%"]);

    folder.run(&["index", "drop", "table", "name", "--type", "btree"]);
    assert_eq!(listed(&folder), json!([["name", "bloom", 1.0]]));
    assert!(!stdout(&folder.run(&explain)).contains("btree:"));
    folder.run(&["index", "drop", "table", "name"]);
    assert_eq!(listed(&folder), json!([]));
}

#[test]
fn deferred_rows_wait_for_optimize() {
    let folder = with_btree();
    folder.export("more.parquet", "SELECT * FROM t");
    for (change, covered) in [
        (&["load", "table", "numbers.csv"][..], 0.5),
        (&["sql", "table", "UPDATE t SET id = 0 WHERE id >= 1500"], 0.75),
        (&["compact", "table"], 0.0),
        (&["adopt", "table", "more.parquet"], 1.0 - 2000.0 / 6000.0),
    ] {
        folder.run(&[change, &["--defer-indexes"]].concat());
        let found = listed(&folder)[0][2].as_f64().unwrap();
        assert!((found - covered).abs() < 1e-9, "{change:?}: {found}");
        assert_has(&stderr(&folder.run(&["index", "optimize", "table"])), &["indexed 1 fragment"]);
        assert_eq!(listed(&folder), json!([["name", "btree", 1.0]]));
    }
    folder.run(&["load", "table", "numbers.csv"]);
    assert_eq!(listed(&folder), json!([["name", "btree", 1.0]]));
    assert_eq!(folder.print("SELECT count(*) AS n FROM t WHERE name = 'n7'", "csv"), "n\n4\n");
}

#[test]
fn a_refusal_says_what_would_do_and_writes_nothing() {
    let folder = Folder::with_numbers(17_000);
    for (call, status, part) in [
        ("create table id --type ngram", 1, "bitmap, btree, bloom"),
        ("create table id --type bitmap", 1, "use a btree"),
        ("create table nmae --type btree", 1, "`name`"),
        ("create table id --type hash", 2, "label-list"),
        ("create table id --type bloom --false-positive-rate 2", 2, "between 0 and 1"),
        ("drop table id", 1, "`id` has no secondary index"),
    ] {
        let args: Vec<_> = ["index"].into_iter().chain(call.split(' ')).collect();
        folder.refuses(&args, status, &[part]);
    }
}

#[test]
fn an_index_is_on_expressions_or_several_columns() {
    let folder = Folder::with_numbers(2000);
    folder.run(&["index", "create", "table", "upper(name)", "--type", "btree", "--name", "loud"]);
    folder.run(&["index", "create", "table", "name", "id", "--type", "btree"]);
    assert_eq!(listed(&folder), json!([["upper(name)", "btree", 1.0], ["name, id", "btree", 1.0]]));
    let explain = ["explain", "table", "SELECT id FROM t WHERE UPPER(t.name) = 'N1234'"];
    assert_has(&stdout(&folder.run(&explain)), &["1,999 ruled out, 1 certain"]);

    folder.run(&["index", "drop", "table", "loud"]);
    folder.run(&["index", "drop", "table", "name", "id"]);
    assert_eq!(listed(&folder), json!([]));
    folder.refuses(&["index", "create", "table", "id + random()", "--type=btree"], 1, &["random"]);
}

#[test]
fn a_json_column_is_loaded_indexed_and_printed_as_json() {
    let folder = Folder::new();
    folder.write("a.jsonl", "{\"id\":1,\"doc\":{\"a\": 7}}\n{\"id\":2,\"doc\":\"text\"}\n");
    folder.run(&["load", "table", "a.jsonl", "--column-type", "doc=json"]);
    folder.run(&["index", "create", "table", "doc", "--type=json", "--option", "path=$.a"]);
    // A later file needs no option.
    folder.write("b.jsonl", "{\"id\":3,\"doc\":{\"a\": \"7\"}}\n");
    folder.run(&["load", "table", "b.jsonl"]);
    assert_eq!(folder.print("SELECT id FROM t WHERE doc->>'a' = '7'", "csv"), "id\n1\n3\n");
    let rows = folder.json(&["sql", "table", "SELECT doc FROM t ORDER BY id"]);
    assert_eq!(
        rows,
        [json!({"doc": {"a": 7}}), json!({"doc": "text"}), json!({"doc": {"a": "7"}})]
    );

    folder.write("c.csv", "id,doc\n4,[]\n5,{oops\n");
    folder.refuses(&["load", "table", "c.csv"], 1, &["line 3", "{oops"]);
    folder.refuses(&["sql", "table", "UPDATE t SET doc = 'oops'"], 1, &["`doc`", "JSON"]);
    let create = ["index", "create", "table", "doc", "--type=json", "--option", "paht=a"];
    folder.refuses(&create, 2, &["no option `paht`"]);
}

//! What `explain` says of each part of a filter.

use std::sync::Arc;

use arrow::array::{Int64Array, StringArray};
use serde_json::{Value, json};
use skipstone::Dataset;

use crate::support::{Fixture, with_ids, written};

async fn table() -> Fixture {
    let x = Int64Array::from_iter_values((0..1000).map(|id| id * 7 % 100));
    let name = StringArray::from_iter_values((0..1000).map(|id| format!("name{id}")));
    written(&[with_ids(0, [("x", Arc::new(x) as _), ("name", Arc::new(name) as _)])], 100).await
}

async fn explained(table: &Dataset, filter: &str) -> Value {
    let query = table.sql(&format!("SELECT * FROM t WHERE {filter}"));
    serde_json::to_value(query.explain().await.unwrap()).unwrap()
}

#[tokio::test]
async fn each_index_is_credited_with_what_it_added() {
    let mut table = table().await;
    table.dataset.create_scalar_index("id", "btree", &Default::default()).await.unwrap();
    let report = explained(&table, "id >= 730").await;
    let part = &report["scans"][0]["predicates"][0];
    let expected = json!([
        {"index": "zonemap", "ruled_out": 700, "certain": 200},
        {"index": "btree", "ruled_out": 30, "certain": 70},
    ]);
    assert_eq!((&part["answers"], &part["reason"]), (&expected, &Value::Null));
}

#[tokio::test]
async fn rows_in_doubt_have_a_reason() {
    let mut table = table().await;
    let says = async |table: &Dataset, filter, parts: &[&str]| {
        let query = table.sql(&format!("SELECT * FROM t WHERE {filter}"));
        let text = query.explain().await.unwrap().to_string();
        assert!(parts.iter().all(|part| text.contains(part)), "{text}");
    };
    says(&table, "x = 5", &["1,000 to recheck", "bounds do not decide", "(bitmap, btree, bloom)"])
        .await;
    says(&table, "name LIKE '%e12%'", &["`name` lacks an index that could tell (bitmap, ngram)"])
        .await;
    says(&table, "reverse(name) = 'a'", &["do not carry through reverse(name)", "(bitmap)"]).await;
    says(&table, "x % 7 = id % 3", &["no other kind of index"]).await;
    says(
        &table,
        "id > 5 AND random() < 2",
        &["random() < 2.0\n      no index is asked: it can differ"],
    )
    .await;

    table.dataset.create_scalar_index("x", "bloom", &Default::default()).await.unwrap();
    says(&table, "x = 5", &["the bloom index tells only which rows may match"]).await;
    let insert = table.sql("INSERT INTO t VALUES (1, 1, ''), (2, 9, '')").defer_indexes(true);
    says(&insert.execute().await.unwrap().dataset, "x = 5", &["does not cover all rows"]).await;
}

#[tokio::test]
async fn a_part_is_not_blamed_for_rows_that_another_settles() {
    let report = explained(&*table().await, "id < 100 AND x = 5").await;
    let parts = report["scans"][0]["predicates"].as_array().unwrap();
    assert_eq!(Vec::from_iter(parts.iter().map(|part| &part["to_recheck"])), [0, 100]);
}

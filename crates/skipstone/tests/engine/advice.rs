//! Following advice gives about the gain that it promised.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use rand::prelude::*;
use skipstone::{Advice, CompactOptions, Dataset};

use crate::support::{Fixture, with_ids, work, written};

/// Four times the rows of a sample, so that the estimates are not measurements.
const ROWS: i64 = 32_768;

/// `id` counts up, and the other columns are in no order.
async fn table() -> Fixture {
    let rng = &mut StdRng::seed_from_u64(1);
    let mut numbers = |most| -> ArrayRef {
        Arc::new(Int64Array::from_iter_values((0..ROWS).map(|_| rng.random_range(0..most))))
    };
    let (x, y) = (numbers(10_000), numbers(10_000));
    let key = StringArray::from_iter_values((0..ROWS).map(|id| format!("k{}z", id * 7919 % ROWS)));
    let document = |id| format!(r#"{{"user": {}}}"#, id * 7919 % ROWS);
    let documents = StringArray::from_iter_values((0..ROWS).map(document));
    let columns =
        [("x", x), ("y", y), ("the key", Arc::new(key) as _), ("doc", Arc::new(documents) as _)];
    written(&[with_ids(0, columns)], 32).await
}

async fn rows_read(table: &Dataset, queries: &[&str]) -> f64 {
    let mut rows = 0;
    for sql in queries {
        let done = work(table, sql).await;
        rows += done.rows_live - done.rows_skipped;
    }
    rows as f64
}

async fn advice(table: &Dataset, queries: &[&str]) -> Advice {
    table.advise(&queries.join(";\n"), &Default::default()).await.unwrap()
}

/// Gives the steps, each as its kind and columns.
async fn follow(queries: &[&str]) -> Vec<String> {
    let mut table = table().await;
    let (advice, before) = (advice(&table, queries).await, rows_read(&table, queries).await);
    assert_eq!(advice.rows_read as f64, before);
    assert_eq!(table.latest().await.unwrap().version(), 1);
    for step in &advice.steps {
        let (table, mut options) = (&mut table.dataset, CompactOptions::default());
        match step.kind.as_str() {
            "sort" => options.sort_by = step.columns.clone(),
            "cluster" => options.cluster_by = step.columns.clone(),
            kind => table
                .create_scalar_index(step.columns.clone(), kind, &Default::default())
                .await
                .unwrap(),
        }
        table.compact(&options).await.unwrap();
        let gain = before / rows_read(table, queries).await;
        println!("{} estimated {:.1}, got {gain:.1}", step.kind, step.estimated_gain);
        assert!((0.7..1.4).contains(&(gain / step.estimated_gain)), "a gain of {gain}: {advice}");
    }
    advice.steps.iter().map(|step| format!("{} {}", step.kind, step.columns.join(","))).collect()
}

#[tokio::test]
async fn ranges_of_one_column_want_a_sort() {
    let queries = [
        "SELECT * FROM t WHERE x BETWEEN 4000 AND 4200",
        "SELECT sum(y) FROM t WHERE x BETWEEN 900 AND 1500",
    ];
    assert_eq!(follow(&queries).await, ["sort x"]);
}

#[tokio::test]
async fn ranges_of_two_columns_want_a_clustering() {
    let queries = [
        "SELECT * FROM t WHERE x BETWEEN 4000 AND 4800",
        "DELETE FROM t WHERE y BETWEEN 2000 AND 2800",
    ];
    assert_eq!(follow(&queries).await, ["cluster x,y"]);
}

#[tokio::test]
async fn lookups_want_indexes_and_leave_a_good_order_alone() {
    let queries = [
        "SELECT * FROM t WHERE id BETWEEN 1000 AND 3000",
        "SELECT * FROM t ORDER BY id DESC LIMIT 5",
        r#"SELECT * FROM t WHERE "the key" = 'k777z'"#,
        r#"SELECT * FROM t WHERE "the key" LIKE '%12345z%'"#,
    ];
    assert_eq!(follow(&queries).await, ["btree the key", "ngram the key"]);
}

#[tokio::test]
async fn expressions_and_json_paths_want_indexes_of_their_own() {
    let queries = [
        "SELECT * FROM t WHERE id BETWEEN 1000 AND 3000",
        r#"SELECT * FROM t WHERE upper("the key") = 'K777Z'"#,
        "SELECT * FROM t WHERE doc->>'user' = '77'",
        "SELECT * FROM t WHERE json_get_int(doc, 'user') = 78",
    ];
    assert_eq!(follow(&queries).await, ["json doc", r#"btree upper("the key")"#]);
}

#[tokio::test]
async fn an_equality_with_a_range_wants_an_index_on_both() {
    let queries = [
        "SELECT * FROM t WHERE id BETWEEN 1000 AND 3000",
        "SELECT * FROM t WHERE x % 10 = 3 AND y BETWEEN 100 AND 3000",
    ];
    assert_eq!(follow(&queries).await, ["btree x % 10,y"]);
}

#[tokio::test]
async fn nothing_is_advised_where_nothing_helps() {
    let (table, queries) = (
        table().await,
        ["SELECT * FROM t WHERE id < 500", "SELECT 1 FROM t WHERE (x + y) % 2 = 0"],
    );
    assert!(advice(&table, &queries).await.steps.is_empty());
    for (script, message) in
        [("-- none", "no query"), ("SELECT 1; SELECT z FROM t", "query 2: there is no column")]
    {
        let error = table.advise(script, &Default::default()).await.unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[tokio::test]
async fn grouping_by_a_json_path_wants_the_json_index() {
    let mut table = table().await;
    let queries = ["SELECT doc->>'user', count(*) FROM t GROUP BY 1"];
    let steps = advice(&table, &queries).await.steps;
    assert_eq!(
        Vec::from_iter(steps.iter().map(|it| (&*it.kind, &*it.columns[0]))),
        [("json", "doc")]
    );
    table.dataset.create_scalar_index("doc", "json", &Default::default()).await.unwrap();
    assert!(advice(&table, &queries).await.steps.is_empty());
}

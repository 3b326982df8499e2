//! Windows whose partitions are found by hashing, or by a sort that spills, against DataFusion's.

use std::sync::Arc;

use arrow::array::DictionaryArray;
use arrow::datatypes::Int8Type;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::joins::{keyed, one_of};
use crate::support::{Reference, ids, rows, seeds, with_ids, written};

const AGGREGATES: [&str; 10] = [
    "sum(far)",
    "avg(near)",
    "sum(CAST(near AS DECIMAL(12, 2)))",
    "sum(few * 5e-1)",
    "count(*)",
    "count(name)",
    "min(f)",
    "max(name)",
    "max(huge)",
    "sum(id) FILTER (WHERE few > 2)",
];

fn statement(rng: &mut StdRng) -> String {
    let partitions = one_of(rng, &["few", "near", "word, few", "name", "f", "run", "id % 11", ""]);
    let partitions =
        if partitions.is_empty() { String::new() } else { format!("PARTITION BY {partitions}") };
    let orders = ["few", "word DESC, few NULLS FIRST", "f DESC", "f, few", "huge DESC NULLS LAST"];
    let with_ties = format!("{partitions} ORDER BY {}", one_of(rng, &orders));
    let aggregate = one_of(rng, &AGGREGATES);
    let mut last_clause = String::new();
    let call = match one_of(rng, &["ties", "whole", "rows", "rows", "first"]) {
        "ties" => {
            let call =
                one_of(rng, &["rank()", "dense_rank()", "cume_dist()", aggregate, aggregate]);
            let frames = ["", "RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"];
            format!("{call} OVER ({with_ties} {})", one_of(rng, &frames))
        }
        "whole" => format!("{aggregate} OVER ({partitions})"),
        "first" => {
            last_clause =
                format!("QUALIFY v {}", one_of(rng, &["= 1", "<= 3", "< 3", "= 2", "< 1"]));
            let ranks = [("row_number()", ", id"), ("rank()", ""), ("dense_rank()", "")];
            let (call, tie_break) = ranks[rng.random_range(0..ranks.len())];
            format!("{call} OVER ({with_ties}{tie_break})")
        }
        _ => {
            let others =
                ["row_number()", "lag(name)", "lead(f, 3)", "lag(id, -2)", "first_value(id)"];
            let call = if rng.random_bool(0.5) { aggregate } else { one_of(rng, &others) };
            let frames = [
                "2 PRECEDING AND 1 FOLLOWING",
                "1 FOLLOWING AND 3 FOLLOWING",
                "40 PRECEDING AND 7 PRECEDING",
                "UNBOUNDED PRECEDING AND CURRENT ROW",
                "1 FOLLOWING AND UNBOUNDED FOLLOWING",
            ];
            format!("{call} OVER ({with_ties}, id ROWS BETWEEN {})", one_of(rng, &frames))
        }
    };
    let filter = one_of(rng, &["true", "true", "true", "id > 1234", "id < 0"]);
    format!("SELECT id, word, {call} AS v FROM t WHERE {filter} {last_clause}")
}

#[tokio::test(flavor = "multi_thread")]
async fn random_windows_equal_the_reference() {
    let batch = keyed(6000, &mut StdRng::seed_from_u64(0));
    let batches = Vec::from_iter((0..4).map(|nth| batch.slice(1500 * nth, 1500)));
    let table = written(&batches, 100).await;
    let reference = Reference::new(&batches);
    for seed in seeds("0..100") {
        let sql = statement(&mut StdRng::seed_from_u64(seed));
        let ours = table.sql(&sql).to_table().await;
        let ours = ours.unwrap_or_else(|error| panic!("{seed}: {sql}: {error}"));
        assert!(rows(&ours) == rows(&reference.run(&sql).await.unwrap()), "{seed}: {sql}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn partitions_that_do_not_fit_are_sorted() {
    let table = written(&[keyed(10, &mut StdRng::seed_from_u64(0))], 100).await;
    let sql = "SELECT count(*), max(place), sum(value) FILTER (WHERE place = 1) FROM (SELECT value, \
               rank() OVER (PARTITION BY value % 100 ORDER BY value) AS place FROM range(300000))";
    let ours = table.sql(sql).memory_limit(8 << 20).to_table().await.unwrap();
    assert_eq!(rows(&ours), rows(&table.sql(sql).to_table().await.unwrap()));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_window_that_fails_is_not_run_on() {
    let table = written(&[keyed(10, &mut StdRng::seed_from_u64(0))], 100).await;
    let sql = "SELECT sum(CASE WHEN value < 9 THEN 1 ELSE 9223372036854775807 END) \
               OVER (ORDER BY value ROWS 1 PRECEDING) FROM range(100000)";
    let error = table.sql(sql).to_table().await.unwrap_err();
    assert_eq!(error.kind(), skipstone::ErrorKind::InvalidInput, "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn rows_that_cannot_rank_first_take_no_memory() {
    let table = written(&[keyed(10, &mut StdRng::seed_from_u64(0))], 100).await;
    let sql = "SELECT value FROM range(300000) \
               QUALIFY row_number() OVER (PARTITION BY value % 2 ORDER BY value DESC) = 1 ORDER BY 1";
    let query = table.sql(sql).memory_limit(64 << 10);
    assert_eq!(ids(&query.to_table().await.unwrap()), [299_998, 299_999]);
    assert!(query.explain().await.unwrap().to_string().contains("for the first 1 row(s)"));
}

#[tokio::test]
async fn a_window_takes_more_categories_than_one_dictionary_can_number() {
    let batch = |first: i64| {
        let names: Vec<_> = (first..first + 100).map(|id| format!("v{id}")).collect();
        let names: DictionaryArray<Int8Type> = names.iter().map(String::as_str).collect();
        with_ids(first, [("name", Arc::new(names) as _)])
    };
    let table = written(&[batch(0), batch(100), batch(200)], 100).await;
    let sql = "SELECT count(*) FROM (SELECT id, name, lag(name) OVER (ORDER BY id) AS before, \
               rank() OVER (PARTITION BY name ORDER BY id) AS place FROM t) \
               WHERE before = 'v' || (id - 1) AND name = 'v' || id AND place = 1";
    assert_eq!(ids(&table.sql(sql).to_table().await.unwrap()), [299]);
}

#[tokio::test]
async fn each_call_draws_its_own_random_values() {
    let table = written(&[keyed(100, &mut StdRng::seed_from_u64(0))], 100).await;
    let sql = "SELECT count(*) FROM (SELECT sum(id + random()) OVER w AS a, max(id + random()) OVER w AS b \
               FROM t WINDOW w AS (ORDER BY id ROWS CURRENT ROW)) WHERE a = b";
    assert_eq!(ids(&table.sql(sql).to_table().await.unwrap()), [0]);
}

//! Plans: what small statements skip, and what is kept of them between runs.

use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch};

use crate::statistics::column;
use crate::support::{Reference, ids, rows, with_ids, work, written};

#[tokio::test]
async fn with_few_rules_run_the_rows_and_columns_are_those_of_the_reference() {
    let x = column("3 NaN _ -0.0 0.0 7 -NaN 1", &"Float64".parse().unwrap());
    let batches = [with_ids(0, [("x", x)])];
    let table = written(&batches, 2).await;
    let reference = Reference::new(&batches);
    for sql in [
        "SELECT * FROM t WHERE x > 0 AND x > 1",
        "SELECT x AS a, id, x AS b FROM t WHERE x = 0 OR x IS NULL",
        "SELECT id FROM t WHERE id = 5 LIMIT 3",
        "SELECT id FROM t WHERE x <> 0 ORDER BY x DESC LIMIT 2 OFFSET 1",
        "SELECT count(*), max(id) AS most, avg(id), count(x) FROM t WHERE id > 2",
        "SELECT count(*), min(x), sum(id) FROM t WHERE id > 100",
        "SELECT id FROM t WHERE id = 1 OR CAST(x AS INT) NOT IN (1, 2, 3, 4, NULL)",
        "SELECT count(*), max(x), count(1) FROM t WHERE t.id > 2",
        "SELECT x, t.id FROM t WHERE NOT isnan(X)",
        "SELECT * EXCLUDE (id) FROM t WHERE x > 0",
        "SELECT DISTINCT x FROM t WHERE x > 0",
        "SELECT count(*) FROM t WHERE x > 0 HAVING count(*) > 1",
        "SELECT id + 1 FROM t WHERE x > 0",
        "SELECT id FROM t ORDER BY x",
        "SELECT count(*) FROM (SELECT id FROM t LIMIT 3) WHERE id >= 0",
    ] {
        reference.check(&table, sql).await;
        let ours = table.sql(sql).to_batches().await.unwrap().schema();
        assert_eq!(ours, reference.run(sql).await.unwrap()[0].schema(), "{sql}");
    }
}

fn numbers(first_id: i64, count: i64) -> RecordBatch {
    with_ids(first_id, [("x", Arc::new(Int64Array::from_iter_values(0..count)) as _)])
}

#[tokio::test]
async fn a_plan_that_is_kept_serves_other_versions_and_options() {
    let table = written(&[numbers(0, 10)], 2).await;
    let sql = "SELECT count(*) FROM t WHERE id >= (SELECT max(id) - 20 FROM t)";
    assert_eq!(ids(&table.sql(sql).to_table().await.unwrap()), [10]);
    let later = table.sql("INSERT INTO t VALUES (25, 0)").execute().await.unwrap().dataset;
    for _ in 0..2 {
        assert_eq!(ids(&later.sql(sql).to_table().await.unwrap()), [6]);
        assert_eq!(ids(&table.sql(sql).use_scalar_index(false).to_table().await.unwrap()), [10]);
    }
    let renamed = later.sql("ALTER TABLE t RENAME COLUMN id TO key").execute().await.unwrap();
    assert!(renamed.dataset.sql(sql).to_table().await.is_err());
}

#[tokio::test]
async fn a_plan_that_is_kept_follows_the_tables_that_a_statement_is_given() {
    let table = written(&[numbers(0, 10)], 2).await;
    let other = written(&[numbers(0, 3)], 2).await;
    for (named, count) in [(&table, 10), (&other, 3), (&table, 10)] {
        let query = table.sql("SELECT count(*) FROM u").table("u", named);
        assert_eq!(ids(&query.to_table().await.unwrap()), [count]);
    }
}

#[tokio::test]
async fn no_plan_keeps_the_time_a_parameter_or_a_random_value() {
    let table = written(&[numbers(0, 10)], 2).await;
    for sql in ["SELECT now()", "SELECT CAST(now() + INTERVAL 1 DAY AS TEXT)", "SELECT random()"] {
        let first = rows(&table.sql(sql).to_table().await.unwrap());
        std::thread::sleep(std::time::Duration::from_millis(1));
        assert_ne!(rows(&table.sql(sql).to_table().await.unwrap()), first, "{sql}");
    }
    for id in [3, 7] {
        let value = RecordBatch::try_from_iter([("1", Arc::new(Int64Array::from(vec![id])) as _)]);
        let query = table.sql("SELECT id FROM t WHERE id = ?").parameters(value.unwrap());
        assert_eq!(ids(&query.to_table().await.unwrap()), [id]);
    }
}

#[tokio::test]
async fn a_given_interval_is_not_for_the_scans_of_a_subquery() {
    let table = written(&[numbers(0, 10)], 2).await;
    let filter = "id < 4 AND x + 9 > (SELECT max(id) FROM t)";
    let interval = table.search(filter).await.unwrap().to_arrow().unwrap();
    let query = table.scanner().filter(filter).interval(interval).query().unwrap();
    assert_eq!(ids(&query.to_table().await.unwrap()), [1, 2, 3]);
}

#[tokio::test]
async fn shared_groups_are_made_once_and_only_for_the_keys_that_a_reader_wants() {
    let batches = [numbers(0, 1000)];
    let table = written(&batches, 10).await;
    let reference = Reference::new(&batches);
    let with = "WITH g AS (SELECT id, sum(x) AS total FROM t GROUP BY id)";
    let narrow = format!(
        "{with} SELECT a.total, b.total FROM g AS a, g AS b WHERE a.id IN (5, 6) AND b.id > 990"
    );
    reference.check_alone(&table, &narrow).await;
    let done = work(&table, &narrow).await;
    assert_eq!((done.rows_live, done.rows_skipped), (1000, 980));
    for query in [
        "SELECT count(*) FROM g AS a, g AS b WHERE a.id = 5",
        "SELECT count(*) FROM g AS a, g AS b WHERE a.id = 5 AND b.total < 9",
        "SELECT total, (SELECT max(total) FROM g) FROM g WHERE id = 5",
        "SELECT id FROM g WHERE id < 3 AND total > 0 UNION ALL SELECT id FROM g WHERE id = 0 OR id = 70",
    ] {
        reference.check_alone(&table, &format!("{with} {query}")).await;
    }
}

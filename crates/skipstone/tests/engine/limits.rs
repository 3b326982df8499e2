//! Up to each limit the answer is right, and past it there is a refusal, not a crash.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, RecordBatchIterator, StructArray};
use arrow::datatypes::Field;
use skipstone::{Dataset, ErrorKind};
use tempfile::TempDir;

use crate::support::{Fixture, Reference, uri, with_ids, work, written};

fn numbers() -> ArrayRef {
    Arc::new(Int64Array::from_iter((0..40).map(|id| (id != 7).then_some(id * 3))))
}

async fn table() -> Fixture {
    written(&[with_ids(0, [("x", numbers())])], 8).await
}

fn joined(count: usize, by: &str, term: impl Fn(usize) -> String) -> String {
    (0..count).map(term).collect::<Vec<_>>().join(by)
}

fn nested(depth: usize, before: &str, core: &str, after: &str) -> String {
    format!("{}{core}{}", before.repeat(depth), after.repeat(depth))
}

#[tokio::test]
async fn a_regrouped_chain_means_the_same() {
    let (table, reference) = (table().await, Reference::new(&[with_ids(0, [("x", numbers())])]));
    for filter in [
        joined(80, " OR ", |n| format!("x = {} AND id > {}", n * 2, n % 9)),
        format!("NOT ({})", joined(80, " OR ", |n| format!("x + 1 = {}", n * 2))),
        joined(80, " AND ", |n| format!("x <> {}", n * 2)) + " AND id = id AND 120 / (x + 1) > 2",
        joined(70, " OR ", |n| format!("x BETWEEN {} AND {}", n * 5, n * 5 + 1)) + " OR NULL",
    ] {
        reference.check_alone(&table, &format!("SELECT id FROM t WHERE {filter}")).await;
        reference.check_alone(&table, &format!("SELECT id, {filter} AS p FROM t")).await;
    }
    let named = format!("SELECT {} FROM t", joined(80, " OR ", |n| format!("x > {n}")));
    let theirs = reference.run(&named).await.unwrap()[0].schema();
    let ours = table.sql(&named).to_batches().await.unwrap().schema();
    assert_eq!(ours.field(0).name(), theirs.field(0).name());
    let lookup = joined(500, " OR ", |n| format!("x = 3 AND id = {n}"));
    assert_eq!(work(&table, &format!("SELECT * FROM t WHERE {lookup}")).await.rows_rechecked, 7);
    let others = joined(200, " AND ", |n| format!("a.x + b.x <> {n}"));
    let join = table.sql(&format!("SELECT 1 FROM t a, t b WHERE {others} AND a.id = b.id"));
    assert!(join.explain().await.unwrap().to_string().contains("join: keys=[id = id]"));
}

#[tokio::test(flavor = "multi_thread")]
async fn long_and_deep_filters_are_answered() {
    let table = table().await;
    for (filter, rows) in [
        (format!("x IN ({})", joined(20_000, ",", |n| (n * 2).to_string())), 20),
        (joined(2000, " OR ", |n| format!("x = {}", n * 2)), 20),
        (joined(1000, " OR ", |n| format!("x = {n} AND id > {}", n % 2 + 9)), 30),
        (nested(50, "- ", "x = 3", ""), 1),
        (nested(25, "", "x", "::INT::BIGINT") + " = 3", 1),
        (nested(60, "", "x = 3", " IS TRUE"), 1),
        (nested(10, "coalesce(", "x", ", 1)") + " = 3", 1),
        (nested(8, "x IN (SELECT x FROM t WHERE ", "x = 3", ")"), 1),
        (joined(1000, " AND ", |n| format!("x <> {}", n * 2)), 19),
        (joined(100, " || '|' || ", |_| "x::TEXT".into()) + " LIKE '3|3|%'", 1),
        (nested(250, "(", "x > 100", ")"), 6),
        (nested(62, "NOT ", "x > 100", ""), 6),
        (nested(250, "", "x", " + id") + " = 253", 1),
        (nested(62, "abs(", "x", ")") + " = 3", 1),
        (nested(62, "CASE WHEN id > 0 THEN ", "x", " END") + " = 3", 1),
        (nested(200, "", "x IN (SELECT 3", " UNION ALL SELECT 6") + ")", 2),
        (format!("x IN ({})", nested(50, "SELECT x FROM (", "SELECT 3 AS x", ")")), 1),
        (nested(120, "(id < 9 AND (x = 3 OR ", "x = 6", "))"), 2),
    ] {
        assert_eq!(table.count_rows(Some(&filter)).await.unwrap(), rows, "{filter:.80}");
    }
    let deep = nested(60, "NOT ", "x = 3", "");
    assert_eq!(table.search(&deep).await.unwrap().candidates().count(), 7);
    let update = table.sql(&format!("UPDATE t SET x = 0 WHERE {deep}"));
    for query in [update.clone(), table.sql(&format!("SELECT {deep} FROM t"))] {
        query.analyze().await.unwrap();
    }
    assert_eq!(update.execute().await.unwrap().updated, 1);
}

#[tokio::test]
async fn sql_past_a_limit_is_refused() {
    let table = table().await;
    for (filter, cause) in [
        (format!("x = '{}'", " ".repeat(16 << 20)), "16,777,216 bytes"),
        (format!("x IN ({}1)", "1,".repeat(500_000)), "500,000 listed values"),
        (nested(20_000, "x = 1 OR ", "x = 1", ""), "20,000 terms"),
        (nested(100_000, "(", "x", ")"), "256 levels"),
        (nested(100_000, "(", "x", ""), "256 levels"),
        (nested(100_000, "NOT ", "x", ""), "256 levels"),
        (nested(100_000, "- ", "x", ""), "256 levels"),
        (nested(100_000, "", "x", "+1"), "256 levels"),
        (nested(100_000, "!@", "x", ""), "Expected"),
        (nested(100_000, "", "x", "::INT"), "256 levels"),
        (nested(100_000, "", "x", "[1]"), "256 levels"),
        (nested(100_000, "", "x", " IS NULL"), "256 levels"),
        (nested(10_000, "", "x", " BETWEEN 1 AND 2"), "256 levels"),
        (nested(100, "(", "x", "+1+1+1)"), "256 levels"),
        (nested(16, "nvl(", "x", ",1)") + "=1", "256 levels"),
        (nested(13, "x IN (SELECT x FROM t WHERE ", "x = 3", ")"), "256 levels"),
        (nested(300, "", "x IN (SELECT 1", " UNION SELECT 1") + ")", "256 parts"),
        // Within the limits, but the parser gives up on a long chain.
        (nested(19_000, "x OR ", "", ""), "Expected"),
    ] {
        let in_sql =
            table.sql(&format!("SELECT * FROM t WHERE {filter}")).to_table().await.map(drop);
        for outcome in [in_sql, table.count_rows(Some(&filter)).await.map(drop)] {
            let error = outcome.unwrap_err();
            let is_clear =
                error.kind() == ErrorKind::InvalidInput && error.to_string().contains(cause);
            assert!(is_clear, "{filter:.80}: {:.200}", error.to_string());
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn columns_are_limited_in_number_and_depth() {
    let folder = TempDir::new().unwrap();
    let write = async |batch: RecordBatch| -> skipstone::Result<Dataset> {
        let rows = RecordBatchIterator::new([Ok(batch.clone())], batch.schema());
        skipstone::write_dataset(rows, uri(&folder), &Default::default()).await
    };
    let deep = |depth| {
        let wrap = |inner: ArrayRef, _| -> ArrayRef {
            let field = Arc::new(Field::new("f", inner.data_type().clone(), true));
            Arc::new(StructArray::from(vec![(field, inner)]))
        };
        with_ids(0, [("s", (0..depth).fold(numbers(), wrap))])
    };
    let wide = RecordBatch::try_from_iter((0..10_001).map(|nth| (format!("c{nth}"), numbers())));
    for (batch, cause) in
        [(wide.unwrap(), "limit of 10000"), (deep(33), "`s` is past the limit of 32")]
    {
        let error = write(batch).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    write(deep(32)).await.unwrap();
    let table = Dataset::open(&uri(&folder)).await.unwrap();
    let filter = format!("s{} = 6", "['f']".repeat(32));
    assert_eq!(table.count_rows(Some(&filter)).await.unwrap(), 1);
}

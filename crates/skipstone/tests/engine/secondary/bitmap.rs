//! A bitmap answers whatever depends on its column alone.

use super::{Indexed, ROWS, events};
use crate::support::{rows, work};

async fn statuses() -> Indexed {
    Indexed::new(&events(0..ROWS), "status", &["bitmap"]).await
}

#[tokio::test]
async fn a_rare_value_is_found_without_a_recheck() {
    let it = statuses().await;
    let done = it.assert_saves("SELECT id FROM t WHERE status = 'lost'").await;
    assert_eq!((done.rows_certain, done.rows_rechecked), (4, 0));
    it.assert_exact(&["status IN ('new', 'lost')", "status > 'e'", "status LIKE 'lo%'"]).await;
}

#[tokio::test]
async fn any_expression_of_the_column_runs_on_its_values() {
    let it = statuses().await;
    it.assert_exact(&[
        "upper(status) = 'LOST'",
        "length(status) % 2 = 1",
        "status ~ 'o.[et]$'",
        "coalesce(reverse(status), 'tsol') = 'tsol'",
        "nullif(status, 'new') = 'lost'",
        "CASE WHEN status IS NULL THEN true WHEN status = 'lost' THEN false END",
        "status IS DISTINCT FROM 'lost'",
    ])
    .await;
    for filter in ["length(status) = id", "length(status) + random() < 4"] {
        let plain = work(&it.plain, &format!("SELECT id FROM t WHERE {filter}")).await;
        assert_eq!(it.rechecked(filter).await[0], plain.rows_rechecked, "{filter}");
    }
}

#[tokio::test]
async fn an_expression_may_fail_on_a_value_that_is_deleted() {
    let mut it = statuses().await;
    it.table.dataset.delete("status = 'new'").await.unwrap();
    let ours = it.table.sql("SELECT id FROM t WHERE 1 / (length(status) - 3) = 1");
    let theirs = it.reference.run("SELECT id FROM t WHERE status <> 'new'").await.unwrap();
    assert_eq!(rows(&ours.to_table().await.unwrap()), rows(&theirs));
}

#[tokio::test]
async fn groups_are_counted_without_reading_even_after_deletes() {
    let mut it = statuses().await;
    for gone in ["false", "id % 7 = 0", "id % 7 = 0 OR id % 5000 IN (77, 78)"] {
        it.table.dataset.delete(gone).await.unwrap();
        for sql in [
            "SELECT status, count(*) FROM t WHERE true GROUP BY status",
            "SELECT status, count(*) FROM t WHERE id >= 5000 GROUP BY status",
            "SELECT DISTINCT status FROM t WHERE true",
        ] {
            let live = sql.replace("WHERE", &format!("WHERE NOT ({gone}) AND"));
            let ours = it.table.sql(sql).to_table().await.unwrap();
            assert_eq!(rows(&ours), rows(&it.reference.run(&live).await.unwrap()), "{live}");
            assert_eq!(work(&it.table, sql).await.data_bytes_read, 0, "{live}");
        }
    }
}

#[tokio::test]
async fn groups_take_in_rows_that_are_doubtful_or_uncovered() {
    let mut it = statuses().await;
    let sql = "SELECT status, count(*) FROM t WHERE id > 5050 GROUP BY status";
    it.reference.check(&it.table, sql).await;
    let moved = it.table.sql("UPDATE t SET key = 0 WHERE id % 3 = 0").defer_indexes(true);
    it.table.dataset = moved.execute().await.unwrap().dataset;
    for sql in [sql, "SELECT status, count(status), count(*) FROM t GROUP BY status"] {
        it.reference.check(&it.table, sql).await;
    }
}

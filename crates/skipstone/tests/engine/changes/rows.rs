//! INSERT, DELETE, UPDATE and MERGE: what they change, and what they read.

use skipstone::{Dataset, ErrorKind};
use tempfile::TempDir;

use super::{Files, all_ids, numbered, numbers, reader, select};
use crate::support::{append, optimized, uri, work};

const CHANGES: [&str; 5] = [
    "INSERT INTO t VALUES (100, 1)",
    "DELETE FROM t WHERE id < 5",
    "UPDATE t SET k = 0",
    "MERGE INTO t USING (SELECT 3 AS id) s ON t.id = s.id WHEN MATCHED THEN DELETE",
    "ALTER TABLE t DROP COLUMN k",
];

#[tokio::test]
async fn deleting_certain_rows_reads_no_data() {
    let (folder, table) = numbered(2, 50).await;
    optimized(&table).await;
    let mut files = Files::read(&uri(&folder));
    files.0.retain(|name, _| !name.starts_with("data/"));
    let folder = files.copy();
    let mut table = Dataset::open(&uri(&folder)).await.unwrap();
    assert_eq!(table.delete("id >= 30").await.unwrap().deleted, 70);
    assert_eq!(table.count_rows(None).await.unwrap(), 30);
    assert_eq!(table.delete("id = 3").await.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn only_touched_zones_lose_their_shortcuts() {
    let (folder, rows) = (TempDir::new().unwrap(), 20 * 8192);
    let mut table = append(&uri(&folder), &numbers(0..rows), 8192).await;
    let sql = "SELECT count(*), min(k), max(k), sum(k) FROM t";
    table.delete("id < 8192").await.unwrap();
    assert_eq!(work(&table, sql).await.data_bytes_read, 0, "a zone with no live row needs no read");

    table.delete(&format!("id = {}", rows - 1)).await.unwrap();
    let [some, all] = [work(&table, sql).await, work(&table, "SELECT k FROM t").await]
        .map(|done| done.data_bytes_read);
    assert!(some > 0 && some * 10 < all, "{some} of {all}");
    let expected = [rows - 8193, 81920, (rows - 2) * 10, (8192..rows - 1).sum::<i64>() * 10];
    assert_eq!(select(&table, sql).await, [expected.map(Some)]);
}

#[tokio::test]
async fn a_null_condition_changes_nothing() {
    let (_folder, mut table) = numbered(1, 20).await;
    table.update(&[("k", "NULL")], Some("id >= 10")).await.unwrap();
    for condition in
        ["NULL", "k = NULL", "k NOT IN (1, NULL)", "NOT (k >= 0)", "id >= 10 AND k <> 1"]
    {
        for sql in [
            format!("DELETE FROM t WHERE {condition}"),
            format!("UPDATE t SET k = 1 WHERE {condition}"),
            format!(
                "MERGE INTO t USING (SELECT 12 AS n) s ON id = n WHEN MATCHED AND {condition} THEN DELETE"
            ),
        ] {
            let changed =
                table.sql(&sql).execute().await.unwrap_or_else(|error| panic!("{sql}: {error}"));
            assert_eq!(
                (changed.deleted, changed.updated, changed.dataset.version()),
                (0, 0, 2),
                "{sql}"
            );
        }
    }
}

#[tokio::test]
async fn explaining_a_change_does_not_make_it() {
    let (folder, table) = numbered(1, 20).await;
    let before = Files::read(&uri(&folder));
    for sql in CHANGES {
        table.sql(sql).explain().await.unwrap();
        table.sql(sql).analyze().await.ok();
        table.sql(&format!("EXPLAIN {sql}")).to_table().await.unwrap();
        for explain in ["EXPLAIN", "EXPLAIN ANALYZE"] {
            let query = table.sql(&format!("{explain} {sql}"));
            query.to_table().await.ok();
            query.execute().await.ok();
        }
        assert!(Files::read(&uri(&folder)) == before, "{sql}");
    }
}

#[tokio::test]
async fn a_refused_or_failed_change_leaves_no_file() {
    let (folder, table) = numbered(2, 20).await;
    let before = Files::read(&uri(&folder));
    for (sql, kind) in [
        ("DELETE FROM t WHERE id > 3 LIMIT 1", ErrorKind::Unsupported),
        ("UPDATE t SET k = 1 LIMIT 1", ErrorKind::Unsupported),
        ("UPDATE t SET k = 1 / (id - 39)", ErrorKind::InvalidInput),
        (
            "MERGE INTO t USING (VALUES (1), (1)) s(n) ON id = n WHEN MATCHED THEN UPDATE SET k = 0",
            ErrorKind::InvalidInput,
        ),
    ] {
        assert_eq!(table.sql(sql).execute().await.unwrap_err().kind(), kind, "{sql}");
        assert!(Files::read(&uri(&folder)) == before, "{sql}");
    }
}

#[tokio::test]
async fn a_filter_may_end_in_a_comment() {
    let (_folder, mut table) = numbered(1, 4).await;
    table.delete("id = 1 -- the second").await.unwrap();
    assert_eq!(all_ids(&table).await, [0, 2, 3]);
}

#[tokio::test]
async fn subqueries_choose_the_rows_of_a_change() {
    let (_folder, table) = numbered(2, 3).await;
    for (condition, deleted) in [
        ("id IN (SELECT id + 4 FROM t)", 2),
        ("id NOT IN (SELECT nullif(id, 0) FROM t)", 0),
        ("k > (SELECT avg(k) FROM t)", 3),
        ("EXISTS (SELECT 1 FROM t u WHERE u.id = t.id + 5)", 1),
        ("id IN (SELECT id FROM t ORDER BY id DESC LIMIT 2)", 2),
    ] {
        let mut table = table.clone();
        table.restore().await.unwrap();
        assert_eq!(table.delete(condition).await.unwrap().deleted, deleted, "{condition}");
        assert_eq!(all_ids(&table).await.len() as u64, 6 - deleted);
    }
}

#[tokio::test]
async fn each_row_of_a_merge_goes_to_the_first_clause_that_fits() {
    let (_folder, table) = numbered(2, 3).await;
    let merge = "MERGE INTO t USING (VALUES (0, 1), (1, NULL), (2, -1), (7, 1), (8, -1), (NULL, 2)) s(n, v) ON id = n
        WHEN MATCHED AND v < 0 THEN DELETE
        WHEN MATCHED THEN UPDATE SET k = v
        WHEN NOT MATCHED AND v > 0 THEN INSERT (id, k) VALUES (n, v)
        WHEN NOT MATCHED BY SOURCE AND id = 5 THEN DELETE";
    let changed = table.sql(merge).execute().await.unwrap();
    assert_eq!((changed.inserted, changed.updated, changed.deleted), (2, 2, 2));
    let expected = [
        (Some(0), Some(1)),
        (Some(1), None),
        (Some(3), Some(30)),
        (Some(4), Some(40)),
        (Some(7), Some(1)),
        (None, Some(2)),
    ];
    assert_eq!(
        select(&changed.dataset, "SELECT * FROM t ORDER BY id").await,
        expected.map(<[_; 2]>::from)
    );
}

#[tokio::test]
async fn a_point_query_keeps_skipping_through_every_change() {
    // Updated rows move to the end. Once compacted, the zone in which they start spans from their
    // least id to the table's greatest, so it is a third one if they fill more zones than that.
    for (updated, zones_at_last) in [("id BETWEEN 480 AND 530", 3), ("id = 500", 2), ("id < 50", 2)]
    {
        let (_folder, mut table) = numbered(4, 250).await;
        let check = async |table: &Dataset, zones: u64| {
            assert_eq!(select(table, "SELECT id FROM t WHERE id = 500").await, [[Some(500)]]);
            let done = work(table, "SELECT * FROM t WHERE id = 500").await;
            assert!(
                done.rows_rechecked <= zones * 10,
                "{updated}, at {}: {done:?}",
                table.version()
            );
        };
        table.insert(reader(numbers(1000..1200))).await.unwrap();
        check(&table, 1).await;
        table.delete("id % 7 = 0").await.unwrap();
        check(&table, 1).await;
        table.update(&[("k", "0")], Some(updated)).await.unwrap();
        check(&table, 2).await;
        table.compact(&Default::default()).await.unwrap();
        check(&table, zones_at_last).await;
    }
}

//! Adding, dropping and renaming columns.

use skipstone::Dataset;

use super::{Files, numbered, numbers, reader, select};
use crate::support::{adopted, optimized, uri, work};

async fn run(table: &Dataset, sql: &str) -> Dataset {
    table.sql(sql).execute().await.unwrap().dataset
}

#[tokio::test]
async fn a_dropped_name_returns_as_a_new_column() {
    let (_folder, written) = numbered(1, 30).await;
    let adopted = adopted(&[numbers(0..30)], 10, &Default::default(), false).await;
    for table in [&written, &adopted] {
        let table = run(
            &run(table, "ALTER TABLE t DROP COLUMN k").await,
            "ALTER TABLE t ADD COLUMN k BIGINT",
        )
        .await;
        let table = run(&table, "INSERT INTO t VALUES (30, 7)").await;
        let mut compacted = optimized(&table).await;
        compacted.compact(&Default::default()).await.unwrap();
        for table in [&table, &compacted] {
            assert_eq!(
                select(table, "SELECT count(k), min(k), max(k) FROM t").await,
                [[1, 7, 7].map(Some)]
            );
            assert_eq!(select(table, "SELECT id FROM t WHERE k < 50").await, [[Some(30)]]);
        }
    }
}

#[tokio::test]
async fn an_added_column_skips_the_older_fragments_and_no_data_is_written() {
    let (folder, table) = numbered(3, 30).await;
    let data = Files::read(&uri(&folder)).under("data/");
    let mut table = run(&table, "ALTER TABLE t RENAME COLUMN k TO old, ADD COLUMN k BIGINT").await;
    assert_eq!(Files::read(&uri(&folder)).under("data/"), data);
    table.insert(reader(numbers(90..120))).await.unwrap();
    for table in [&table, &optimized(&table).await] {
        assert_eq!(work(table, "SELECT * FROM t WHERE k = 1000").await.rows_rechecked, 10);
        assert_eq!(work(table, "SELECT * FROM t WHERE old = 100").await.rows_rechecked, 10);
        let nulls = work(table, "SELECT count(*) FROM t WHERE k IS NULL").await;
        assert_eq!((nulls.rows_certain, nulls.data_bytes_read), (90, 0));
    }
}

#[tokio::test]
async fn compaction_rewrites_a_whole_fragment_to_be_rid_of_a_dropped_column() {
    let (folder, table) = numbered(1, 30).await;
    let old = Files::read(&uri(&folder)).under("data/");
    let mut table = run(&table, "ALTER TABLE t DROP COLUMN k").await;
    table.compact(&Default::default()).await.unwrap();
    table.vacuum(&super::no_grace()).await.unwrap();
    let new = Files::read(&uri(&folder)).under("data/");
    assert!(new.len() == 1 && new != old, "{new:?}");
}

#[tokio::test]
async fn a_number_written_into_a_decimal_column_keeps_its_digits() {
    let (_folder, table) = numbered(1, 1).await;
    let table = run(&table, "ALTER TABLE t ADD COLUMN d DECIMAL(30, 2)").await;
    let table = run(&table, "UPDATE t SET d = 12345678901234567890.12").await;
    let table = run(&table, "INSERT INTO t VALUES (1, 1, -12345678901234567890.12)").await;
    let sql = "SELECT count(*) FROM t WHERE CAST(abs(d) AS TEXT) = '12345678901234567890.12'";
    assert_eq!(select(&table, sql).await, [[Some(2)]]);
}

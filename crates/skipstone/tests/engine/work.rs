//! What queries save. An index that skips nothing passes every test of equality.

use std::sync::Arc;

use arrow::array::{Float64Array, Int64Array, RecordBatch, RecordBatchIterator, StringArray};
use futures::StreamExt;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use skipstone::WriteOptions;

use crate::support::{Fixture, Reference, adopted, ids, optimized, uri, with_ids, work, written};

const ROWS: i64 = 20_000;

/// `x` ascends with a NULL now and then, `noise` is scattered, and `text` is wide.
fn batch() -> RecordBatch {
    let x: Float64Array = (0..ROWS).map(|id| (id % 1000 != 999).then_some(id as f64)).collect();
    let noise = Int64Array::from_iter_values((0..ROWS).map(|id| id * 7919 % ROWS));
    let text =
        (0..ROWS as u64).map(|id| format!("{:016x}", id.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let text = StringArray::from_iter_values(text);
    with_ids(
        0,
        [("x", Arc::new(x) as _), ("noise", Arc::new(noise) as _), ("text", Arc::new(text) as _)],
    )
}

/// Written, and adopted from one row group that has neither page index nor statistics.
async fn tables() -> [Fixture; 2] {
    let plain = WriterProperties::builder()
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_dictionary_enabled(false)
        .set_data_page_row_count_limit(100)
        .set_write_batch_size(100);
    [written(&[batch()], 100).await, adopted(&[batch()], 100, &plain.build(), false).await]
}

#[tokio::test]
async fn a_point_query_rechecks_one_zone_and_reads_one_page_of_each_column() {
    for table in tables().await {
        let all = work(&table, "SELECT * FROM t").await;
        let one = work(&table, "SELECT * FROM t WHERE id = 12345").await;
        assert_eq!((all.rows_certain, one.rows_certain, one.rows_rechecked), (20_000, 0, 100));
        assert!(one.data_bytes_read * 150 < all.data_bytes_read, "{one:?} {all:?}");
    }
}

#[tokio::test]
async fn certain_rows_are_counted_without_reading() {
    for table in tables().await {
        for (filter, count) in [
            ("id BETWEEN 100 AND 9999", 9900),
            ("x IS NOT NULL", 19_980),
            ("NOT (x < 1000)", 18_981),
        ] {
            let sql = format!("SELECT count(*) FROM t WHERE {filter}");
            let done = work(&table, &sql).await;
            assert_eq!(
                (done.rows_certain, done.rows_rechecked, done.data_bytes_read),
                (count, 0, 0),
                "{filter}"
            );
            assert_eq!(ids(&table.sql(&sql).to_table().await.unwrap()), [count as i64]);
        }
    }
}

#[tokio::test]
async fn a_column_that_only_a_certain_conjunct_uses_is_not_read() {
    for table in tables().await {
        let bare = work(&table, "SELECT id FROM t WHERE noise % 2 = 0").await;
        let with_text = work(&table, "SELECT id FROM t WHERE text >= '' AND noise % 2 = 0").await;
        assert_eq!(with_text.data_bytes_read, bare.data_bytes_read);
    }
}

#[tokio::test]
async fn other_columns_are_fetched_for_survivors_only() {
    for table in tables().await {
        let filter = work(&table, "SELECT count(*) FROM t WHERE noise % 20000 = 77").await;
        let fetch = work(&table, "SELECT text FROM t WHERE noise % 20000 = 77").await;
        let page = work(&table, "SELECT text FROM t").await.data_bytes_read / 200;
        assert!(fetch.data_bytes_read < filter.data_bytes_read + 2 * page, "{fetch:?} {filter:?}");
    }
}

#[tokio::test]
async fn without_indexes_every_row_is_checked() {
    let table = written(&[batch()], 100).await;
    let query = table.sql("SELECT id FROM t WHERE id = 5").use_scalar_index(false);
    assert_eq!(query.analyze().await.unwrap().counters().unwrap().rows_rechecked, 20_000);
    assert_eq!(ids(&query.to_table().await.unwrap()), [5]);
}

#[tokio::test]
async fn seeds_and_segments_skip_alike() {
    let table = written(&[batch().slice(0, 7000), batch().slice(7000, 13_000)], 100).await;
    let sql = "SELECT id FROM t WHERE x IN (5, 15000) OR x IS NULL";
    for table in [&*table, &optimized(&table).await] {
        let done = work(table, sql).await;
        assert_eq!((done.rows_certain, done.rows_rechecked), (20, 200));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_large_file_streams_in_table_order() {
    let batch = with_ids(0, [("zero", Arc::new(Int64Array::from(vec![0; 300_000])) as _)]);
    let table = written(&[batch], 8192).await;
    let batches: Vec<_> = table
        .sql("SELECT id FROM t WHERE id % 2 = 0")
        .to_batches()
        .await
        .unwrap()
        .map(Result::unwrap)
        .collect()
        .await;
    assert!(batches.len() >= 3);
    assert_eq!(ids(&batches), (0..300_000).step_by(2).collect::<Vec<_>>());
    assert_eq!(work(&table, "SELECT id FROM t LIMIT 3").await.rows_certain, 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn queries_of_every_shape_equal_the_reference() {
    let (table, reference) = (written(&[batch()], 100).await, Reference::new(&[batch()]));
    for sql in [
        "SELECT noise % 3, count(x), max(text) FROM t WHERE id > 15000 GROUP BY 1",
        "SELECT a.id, b.id FROM t a JOIN t b ON a.noise = b.id WHERE a.id < 50 AND b.x > 100",
        "SELECT id FROM t WHERE id > (SELECT max(noise) - 3 FROM t) AND 1 / (id + 5) = 0",
        "SELECT id FROM t WHERE id IN (SELECT noise FROM t WHERE id < 4)",
        "SELECT id FROM t WHERE x > 3 ORDER BY noise DESC LIMIT 5 OFFSET 2",
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT id + 1 FROM t JOIN r ON id = n WHERE id < 4) SELECT * FROM r",
    ] {
        reference.check(&table, sql).await;
        reference.check_indexed(sql).await;
        work(&table, sql).await;
    }
}

#[tokio::test]
async fn null_rows_are_looked_up_only_where_they_could_matter() {
    let bytes = async |filter| {
        let table = written(&[batch()], 100).await;
        work(&table, &format!("SELECT count(*) FROM t WHERE {filter}")).await.index_bytes_read
    };
    assert!(bytes("x < -1").await < bytes("(x < -1) IS NULL").await);
}

#[tokio::test]
async fn groups_of_fragments_are_ruled_out_together_and_lose_no_stray() {
    let stray = |id| match id {
        70 => None,
        150 => Some(f64::NAN),
        290 => Some(-f64::NAN),
        _ => Some(f64::from(id)),
    };
    let batch = with_ids(0, [("x", Arc::new((0..600).map(stray).collect::<Float64Array>()) as _)]);
    let (folder, mut options) = (tempfile::TempDir::new().unwrap(), WriteOptions::default());
    options.max_rows_per_file = 2.try_into().ok();
    let rows = RecordBatchIterator::new([Ok(batch.clone())], batch.schema());
    let table = skipstone::write_dataset(rows, &uri(&folder), &options).await.unwrap();
    let reference = Reference::new(&[batch]);
    for filter in [
        "x IN (127, 128, 599)",
        "x > 590",
        "x < 3",
        "x IS NULL",
        "(x > 1000) IS NULL",
        "x * 2 = 800",
        "x > id",
    ] {
        let sql = format!("SELECT id FROM t WHERE {filter}");
        reference.check(&table, &sql).await;
        assert!(filter == "x > id" || work(&table, &sql).await.rows_skipped >= 580, "{filter}");
    }
}

//! Indexes keep up with changes.

use std::path::Path;
use std::time::Duration;

use arrow::array::RecordBatchIterator;
use skipstone::{CompactOptions, Dataset, Progress, VacuumOptions, WriteMode, WriteOptions};
use tempfile::TempDir;

use super::{create, events, key};
use crate::support::{append, ids, uri, work};

/// 2,000 events with an index of `kind` on `key`.
async fn indexed(kind: &str) -> (TempDir, Dataset) {
    let folder = TempDir::new().unwrap();
    let mut table = append(&uri(&folder), &events(0..2000), 100).await;
    create(&mut table, "key", kind).await;
    (folder, table)
}

async fn covered(table: &Dataset) -> f64 {
    table.list_indices().await.unwrap().pop().unwrap().covered
}

/// Finds the row `id` by its key, and gives the rows rechecked.
async fn find(table: &Dataset, id: i64) -> u64 {
    let sql = format!("SELECT id FROM t WHERE key = {}", key(id));
    assert_eq!(ids(&table.sql(&sql).to_table().await.unwrap()), [id]);
    work(table, &sql).await.rows_rechecked
}

/// The files of secondary indexes that the latest version needs.
async fn segments(folder: &TempDir) -> Vec<std::path::PathBuf> {
    let mut options = VacuumOptions::default();
    (options.older_than, options.orphans_older_than) = (Duration::ZERO, Duration::ZERO);
    Dataset::open(&uri(folder)).await.unwrap().vacuum(&options).await.unwrap();
    let files = Path::new(&uri(folder)).join("_indices").read_dir().unwrap();
    let paths = files.map(|file| file.unwrap().path());
    paths.filter(|path| path.extension().unwrap() == "index").collect()
}

#[tokio::test]
async fn each_change_indexes_its_own_rows_in_its_commit() {
    for kind in ["btree", "bitmap"] {
        let (folder, _) = indexed(kind).await;
        let mut table = append(&uri(&folder), &events(2000..2500), 100).await;
        assert_eq!((table.version(), find(&table, 2222).await), (3, 0));
        table.update(&[("status", "'seen'")], Some("id % 2 = 0")).await.unwrap();
        assert_eq!((table.version(), find(&table, 1234).await), (4, 0));
        table.compact(&CompactOptions::default()).await.unwrap();
        assert_eq!((table.version(), find(&table, 2223).await), (5, 0));
        assert_eq!((covered(&table).await, segments(&folder).await.len()), (1.0, 1));
    }
}

#[tokio::test]
async fn deferred_rows_are_checked_until_they_are_optimized() {
    let ((folder, _), mut options) = (indexed("btree").await, WriteOptions::default());
    (options.mode, options.defer_indexes) = (WriteMode::Append, true);
    let batch = events(2000..4000);
    let rows = RecordBatchIterator::new([Ok(batch.clone())], batch.schema());
    let mut table = skipstone::write_dataset(rows, &uri(&folder), &options).await.unwrap();
    assert_eq!(covered(&table).await, 0.5);
    assert!((100..=2000).contains(&find(&table, 3333).await));
    assert_eq!(table.optimize_indices(&Default::default()).await.unwrap().indexed, 1);
    assert_eq!((covered(&table).await, find(&table, 3333).await), (1.0, 0));

    let mut options = CompactOptions::default();
    options.defer_indexes = true;
    table.compact(&options).await.unwrap();
    assert!(covered(&table).await == 0.0 && find(&table, 3333).await > 0);
    table.optimize_indices(&Default::default()).await.unwrap();
    assert_eq!((segments(&folder).await.len(), find(&table, 3333).await), (1, 0));
}

#[tokio::test]
async fn rows_that_raced_the_creation_are_uncovered() {
    let folder = TempDir::new().unwrap();
    let mut table = append(&uri(&folder), &events(0..2000), 100).await;
    append(&uri(&folder), &events(2000..4000), 100).await;
    create(&mut table, "key", "btree").await;
    assert!(covered(&table).await == 0.5 && find(&table, 3333).await > 0);
}

#[tokio::test]
async fn segments_stay_few_over_appends_of_even_or_falling_size() {
    for fall in [0, 1] {
        let ((folder, mut table), mut rows) = (indexed("btree").await, 2000);
        for size in (0..100).map(|nth| 150 - fall * nth) {
            table = append(&uri(&folder), &events(rows..rows + size), 100).await;
            rows += size;
        }
        let count = segments(&folder).await.len();
        assert!(count <= 8, "{count} segments");
        for id in (0..rows).step_by(1500) {
            assert_eq!(find(&table, id).await, 0);
        }
        table.optimize_indices(&Default::default()).await.unwrap();
        assert_eq!((segments(&folder).await.len(), find(&table, rows - 2).await), (1, 0));
    }
}

#[tokio::test]
async fn a_bitmap_that_is_outgrown_stops_no_write_optimize_or_repair() {
    let (folder, _) = indexed("bitmap").await;
    let mut table = append(&uri(&folder), &events(2000..20_000), 100).await;
    assert!(covered(&table).await < 0.11 && find(&table, 3333).await > 0);
    assert!(table.optimize_indices(&Default::default()).await.unwrap().harvested > 0);
    assert!(covered(&table).await > 0.09);

    let segment = segments(&folder).await.remove(0);
    std::fs::write(&segment, vec![0; segment.metadata().unwrap().len() as usize]).unwrap();
    table.repair(&Progress::default()).await.unwrap();
    assert!(covered(&table).await == 0.0 && find(&table, 1234).await > 0);
}

#[tokio::test]
async fn a_lookup_does_not_look_at_every_fragment() {
    let (folder, _) = indexed("btree").await;
    let mut options = WriteOptions::default();
    (options.mode, options.max_rows_per_file) = (WriteMode::Append, 100.try_into().ok());
    let batch = events(2000..22_000);
    let rows = RecordBatchIterator::new([Ok(batch.clone())], batch.schema());
    let table = skipstone::write_dataset(rows, &uri(&folder), &options).await.unwrap();
    let query = table.sql(&format!("SELECT count(*) FROM t WHERE key = {}", key(12_345)));
    let done = query.analyze().await.unwrap();
    assert!(
        !done.to_string().contains("zonemap") && done.counters().unwrap().requests < 10,
        "{done}"
    );
    assert_eq!(ids(&query.to_table().await.unwrap()), [1]);
}

#[tokio::test]
async fn optimizing_reports_the_rows_that_it_reads() {
    let (folder, mut table) = indexed("btree").await;
    create(&mut table, "trace", "bloom").await;
    table = table
        .sql("INSERT INTO t (id) VALUES (-1)")
        .defer_indexes(true)
        .execute()
        .await
        .unwrap()
        .dataset;
    let (tell, heard) = std::sync::mpsc::channel();
    let progress = Progress::new(move |done, total| tell.send((done, total)).unwrap());
    table.optimize_indices(&progress).await.unwrap();
    let heard: Vec<_> = heard.try_iter().collect();
    assert!(heard.is_sorted() && heard.last() == Some(&(4002, 4002)), "{heard:?}");
    assert_eq!(segments(&folder).await.len(), 2);
}

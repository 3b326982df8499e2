//! Compacting, sorting and clustering.

use std::num::NonZeroU32;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use rand::prelude::*;
use skipstone::{CompactOptions, WriteOptions};
use tempfile::TempDir;

use super::{all_ids, cells, numbered, reader};
use crate::support::{uri, with_ids, work, written};

const ROWS: usize = 20_000;

/// Far less than the rows take, so that an ordering spills.
const MEMORY: Option<u64> = Some(16 << 10);

/// Fragments of random `x`, with NULLs, and skewed `y`.
fn scattered() -> Vec<RecordBatch> {
    let rng = &mut StdRng::seed_from_u64(0);
    let batch = |first| {
        let x: Int64Array =
            (0..ROWS / 10).map(|_| Some(rng.random_range(0..1000)).filter(|&x| x > 5)).collect();
        let y: Int64Array =
            (0..ROWS / 10).map(|_| Some(rng.random_range(0..1000_i64).pow(3))).collect();
        with_ids(first, [("x", Arc::new(x) as ArrayRef), ("y", Arc::new(y))])
    };
    (0..ROWS as i64).step_by(ROWS / 10).map(batch).collect()
}

#[tokio::test]
async fn compaction_drops_deleted_rows_keeps_order_and_then_has_nothing_to_do() {
    let (_folder, mut table) = numbered(70, 2).await;
    table.delete("id % 3 = 0").await.unwrap();
    let before = all_ids(&table).await;
    let done = table.compact(&Default::default()).await.unwrap();
    assert_eq!((done.fragments_removed, done.fragments_added), (70, 1));
    assert_eq!((all_ids(&table).await, table.info().await.unwrap().deleted_rows), (before, 0));
    assert_eq!(
        (table.compact(&Default::default()).await.unwrap(), table.version()),
        (Default::default(), 72)
    );
}

#[tokio::test]
async fn sorting_within_a_tiny_memory_limit_orders_every_row() {
    let (batches, sort_by) = (scattered(), vec!["x".to_string(), "id".into()]);
    let mut expected = cells(&batches);
    expected.sort_by_key(|row| (row[1].is_none(), row[1], row[0]));

    let (mut compacted, mut options) = (written(&batches, 100).await, CompactOptions::default());
    (options.sort_by, options.memory_limit) = (sort_by.clone(), MEMORY);
    compacted.dataset.compact(&options).await.unwrap();

    let (folder, mut options) = (TempDir::new().unwrap(), WriteOptions::default());
    (options.sort_by, options.memory_limit, options.zone_rows) =
        (sort_by, MEMORY, NonZeroU32::new(100));
    let all = arrow::compute::concat_batches(&batches[0].schema(), &batches).unwrap();
    let loaded = skipstone::write_dataset(reader(all), &uri(&folder), &options).await.unwrap();
    for table in [&compacted, &loaded] {
        assert!(cells(&table.scanner().query().unwrap().to_table().await.unwrap()) == expected);
        assert!(work(table, "SELECT * FROM t WHERE x = 500").await.rows_rechecked <= 200);
    }
}

#[tokio::test]
async fn clustering_skips_on_each_column() {
    let (batches, mut options) = (scattered(), CompactOptions::default());
    let mut table = written(&batches, 100).await;
    (options.cluster_by, options.memory_limit) = (vec!["x".into(), "y".into()], MEMORY);
    table.dataset.compact(&options).await.unwrap();
    let mut found = cells(&table.scanner().query().unwrap().to_table().await.unwrap());
    found.sort();
    assert!(found == cells(&batches));
    for filter in ["x = 300", "x = 900", "y = 1000000", "y = 343000000"] {
        let done = work(&table, &format!("SELECT * FROM t WHERE {filter}")).await;
        assert!(done.rows_rechecked < ROWS as u64 / 5, "{filter}: {done:?}");
    }
}

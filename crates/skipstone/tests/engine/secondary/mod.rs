//! The work that secondary indexes save, and their upkeep.

mod bitmap;
mod composite;
mod expressions;
mod inverted;
mod joins;
mod json;
mod keys;
mod labels;
mod lookups;
mod manage;
mod ngram;
mod upkeep;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray, UInt32Array};
use skipstone::{Counters, Dataset, IndexOptions};

use crate::support::{Fixture, Reference, with_ids, work, written};

const ROWS: i64 = 20_000;

/// A table with indexes, the version before them, and the reference.
struct Indexed {
    table: Fixture,
    plain: Dataset,
    reference: Reference,
}

impl Indexed {
    /// Two fragments in zones of 100, with an index of each of `kinds` on `column`.
    async fn new(batch: &RecordBatch, column: &str, kinds: &[&str]) -> Self {
        let (rows, cut) = (batch.num_rows(), batch.num_rows() * 2 / 5);
        let batches = [batch.slice(0, cut), batch.slice(cut, rows - cut)];
        let mut table = written(&batches, 100).await;
        let plain = table.dataset.clone();
        for kind in kinds {
            create(&mut table.dataset, column, kind).await;
        }
        Self { table, plain, reference: Reference::new(&batches) }
    }

    /// Holds `filter` and its negation against the reference, and gives the rows that each rechecks.
    async fn rechecked(&self, filter: &str) -> [u64; 2] {
        let mut counts = Vec::new();
        for not in ["", "NOT"] {
            let sql = format!("SELECT id FROM t WHERE {not} ({filter})");
            self.reference.check(&self.table, &sql).await;
            counts.push(work(&self.table, &sql).await.rows_rechecked);
        }
        [counts[0], counts[1]]
    }

    async fn assert_exact(&self, filters: &[&str]) {
        for filter in filters {
            assert_eq!(self.rechecked(filter).await, [0, 0], "{filter}");
        }
    }

    /// Asserts that the indexes save nine tenths of the rechecks and of the data read.
    async fn assert_saves(&self, sql: &str) -> Counters {
        let (without, with) = (work(&self.plain, sql).await, work(&self.table, sql).await);
        assert!(
            with.rows_rechecked * 10 <= without.rows_rechecked
                && with.data_bytes_read * 10 < without.data_bytes_read,
            "{sql}\n{with:?}\n{without:?}"
        );
        self.reference.check(&self.table, sql).await;
        with
    }
}

async fn create(table: &mut Dataset, column: &str, kind: &str) {
    table.create_scalar_index(column, kind, &IndexOptions::default()).await.unwrap();
}

fn key(id: i64) -> i64 {
    id * 7919 % 1_000_003
}

fn trace(id: i64) -> String {
    format!("{:016x}", (id as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// No zone map helps with these: `key` and `trace` are unique and scattered, and `status` is seldom
/// `lost`. Each has NULLs.
fn events(ids: Range<i64>) -> RecordBatch {
    let keys: Int64Array = ids.clone().map(|id| (id % 1000 != 999).then(|| key(id))).collect();
    let traces: StringArray = ids.clone().map(|id| (id % 1000 != 998).then(|| trace(id))).collect();
    let status = |id| match id % 5000 {
        77 => Some("lost"),
        78 => None,
        _ => Some(["done", "new", "sent"][key(id) as usize % 3]),
    };
    let statuses: StringArray = ids.clone().map(status).collect();
    let columns: [(_, ArrayRef); 3] =
        [("key", Arc::new(keys)), ("trace", Arc::new(traces)), ("status", Arc::new(statuses))];
    with_ids(ids.start, columns)
}

/// 4,000 rows of a column `x` that has all of `values` in every zone.
fn cycled(values: &ArrayRef) -> RecordBatch {
    let places = UInt32Array::from_iter_values((0..4000).map(|row| row % values.len() as u32));
    with_ids(0, [("x", arrow::compute::take(values, &places, None).unwrap())])
}

/// The size of the one secondary index.
async fn index_bytes(table: &Dataset) -> u64 {
    table.list_indices().await.unwrap().pop().unwrap().bytes.unwrap()
}

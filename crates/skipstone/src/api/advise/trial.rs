//! Tries an order or an index on samples of the table, with the real writer and the real queries.
//!
//! A sample has zones of the table's own size, so a column in no order skips as little there as it
//! would in the table. One in order has fewer zones to choose from. How that part of the waste
//! grows, whether not at all, with a root or in step, shows between two samples of different sizes.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, UInt64Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::Int64Type;
use futures::TryStreamExt;
use object_store::memory::InMemory;
use skipstone_table::{FieldPath, Rows, Store, sorted};

use super::workload::Measured;
use crate::api::compact::{asked_order, order_keys, spread};
use crate::filter::Server;
use crate::{CompactOptions, Dataset, Result, WriteOptions};

/// The larger sample has this many zones, if that is within so many rows.
const ZONES: u64 = 256;
const MOST_ROWS: u64 = 1 << 20;
/// The larger sample has this many times the rows of the smaller.
const STEP: usize = 4;

/// Rows from all over the table, in table order, with the columns that the queries name.
pub(super) struct Sample<'a> {
    dataset: &'a Dataset,
    queries: &'a [Measured],
    /// One batch if that is the whole table, and otherwise a larger and a smaller.
    rows: Vec<RecordBatch>,
}

/// The sample as tables in memory.
pub(super) struct Trial<'a> {
    sample: &'a Sample<'a>,
    tables: Vec<Dataset>,
}

impl<'a> Sample<'a> {
    pub(super) async fn new(dataset: &'a Dataset, queries: &'a [Measured]) -> Result<Self> {
        let schema = dataset.schema();
        let all = dataset.table.rows();
        let texts: Vec<_> = queries.iter().map(|query| query.sql.to_lowercase()).collect();
        let filtered: HashSet<_> = queries.iter().flat_map(|query| &query.columns).collect();
        let columns = schema.fields().iter().enumerate().filter(|(nth, field)| {
            let name = field.name().to_lowercase();
            filtered.contains(nth) || texts.iter().any(|sql| sql.contains(&name))
        });
        let columns: Vec<_> = columns.map(|(_, field)| field.name()).collect();
        let zone = u64::from(dataset.table.zone_rows());
        let count = (ZONES * zone).min(MOST_ROWS).max(2 * STEP as u64 * zone).min(all);
        let mut rows = vec![dataset.scanner().columns(&columns).take(&spread(all, count)).await?];
        if count < all {
            let fewer = UInt64Array::from(spread(count, count / STEP as u64));
            rows.push(take_record_batch(&rows[0], &fewer)?);
        }
        Ok(Self { dataset, queries, rows })
    }

    /// With the rows in `order`, and the indexes that the table has.
    pub(super) async fn trial(&'a self, order: &CompactOptions) -> Result<Trial<'a>> {
        let mut tables = Vec::new();
        for batch in &self.rows {
            let mut rows: Rows = Box::new([Ok(batch.clone())].into_iter());
            if let Some(order) = asked_order(order, batch.schema_ref())? {
                rows = sorted(rows, None, order_keys(&order, batch.schema_ref(), batch)?);
            }
            let store = Store::new(Arc::new(InMemory::new()), "sample".into(), "sample");
            let store = store.with_compiler(Arc::new(self.dataset.database.clone()));
            let schema = batch.schema();
            let mut options = WriteOptions::default();
            options.zone_rows = NonZeroU32::new(self.dataset.table.zone_rows());
            let written =
                skipstone_table::write(&store, &options, move |_| Ok((schema, rows)), None);
            tables.push(self.dataset.with_table(written.await?.table));
        }
        let mut trial = Trial { sample: self, tables };
        let snapshot = self.dataset.table.snapshot(&Default::default()).await?;
        for (place, index) in snapshot.secondaries().iter().enumerate() {
            if self.queries.iter().any(|query| query.present.contains(&place)) {
                let keys = index.definition.keys.iter().map(|key| key.text.clone()).collect();
                trial.add_index(&Server { keys, kind: index.definition.kind }).await;
            }
        }
        Ok(trial)
    }
}

impl Trial<'_> {
    /// Says whether it could be built. An expression may not read back as it was printed.
    pub(super) async fn add_index(&mut self, Server { keys, kind }: &Server) -> bool {
        for table in &mut self.tables {
            if table
                .create_scalar_index(keys.clone(), kind.name(), &Default::default())
                .await
                .is_err()
            {
                return false;
            }
        }
        true
    }

    /// Of those tables that have it.
    pub(super) async fn drop_index(&mut self, Server { keys, kind }: &Server) {
        for table in &mut self.tables {
            table.drop_index(keys.clone(), Some(kind.name())).await.ok();
        }
    }

    /// How many different values `keys` have together. Those of several, or of one that fails on a
    /// row, are taken to be all different.
    pub(super) async fn distinct(&self, keys: &[String]) -> usize {
        let [key] = keys else { return usize::MAX };
        let table = &self.tables[0];
        let schema = table.schema();
        let key = FieldPath::find(&schema, key).map_or(key.clone(), |field| field.sql(&schema));
        let count = async {
            let rows = table
                .sql(&format!("SELECT count(DISTINCT {key}) FROM t"))
                .to_batches()
                .await
                .ok()?
                .try_next()
                .await
                .ok()??;
            Some(rows.column(0).as_primitive_opt::<Int64Type>()?.value(0) as usize)
        };
        count.await.unwrap_or(usize::MAX)
    }

    /// The rows that each query would read of the whole table.
    pub(super) async fn estimates(&self) -> Vec<u64> {
        let mut all = Vec::new();
        for query in self.sample.queries {
            // It may need a column that it does not name, as `ORDER BY 3` does.
            all.push(self.estimate(query).await.unwrap_or(query.rows_read));
        }
        all
    }

    async fn estimate(&self, query: &Measured) -> Result<u64> {
        let all = self.sample.dataset.table.rows() as f64;
        let needed = query.rows_needed as f64;
        let mut wasted = Vec::new();
        let mut most = 0.0;
        for table in &self.tables {
            let scans = table.sql(&query.sql).run_scans().await?;
            let read = scans.iter().map(|scan| scan.metrics.rows_read()).sum::<u64>() as f64;
            wasted.push((read - needed * table.table.rows() as f64 / all).max(0.0));
            most = all * scans.len() as f64;
        }
        let steps = (all / self.tables[0].table.rows() as f64).log(STEP as f64);
        let waste = match wasted[..] {
            [more, fewer] => more * (more / fewer.max(1.0)).clamp(1.0, STEP as f64).powf(steps),
            _ => wasted[0],
        };
        Ok((needed + waste).min(most).round() as u64)
    }
}

//! The metadata that a scan loads before its search.

use std::sync::Arc;

use arrow::datatypes::Schema;
use skipstone_mask::{IndexExprResult, RowAddrMask, RowSet};
use skipstone_table::{Io, Snapshot, Table};

use super::ScanRequest;
use crate::Result;
use crate::filter::{Filter, SearchOutcome};

impl ScanRequest {
    pub(super) fn asks_indexes(&self) -> bool {
        !self.options.ignore_indexes && self.options.interval.is_none()
    }

    /// Of a large table, only the fragments that the roll-ups of their segments do not rule out.
    pub(super) async fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let Self { table, filter, order, io, .. } = self;
        if !table.is_pruned() {
            return table.snapshot(io).await;
        }
        // An index that is read in its order goes through the rows of all fragments.
        let may_walk = order.is_some() && table.has_secondary_indexes();
        let mut partial = None;
        if self.asks_indexes() && !may_walk && !filter.conjuncts.is_empty() {
            partial = table.snapshot_for(&filter.on_runs(table.schema()), io).await?;
        }
        let snapshot = match partial {
            Some(partial) => partial,
            None => table.snapshot(io).await?,
        };
        snapshot.check_adopted_files().await?;
        Ok(snapshot)
    }
}

/// Starts on the summaries and indexes of a remote table, for a scan of the columns in `read`.
pub(super) async fn read_ahead(
    table: &Table,
    snapshot: &Snapshot,
    filter: &Filter,
    read: &Schema,
    io: &Io,
) -> Result<()> {
    let filtered = Vec::from_iter(filter.conjuncts.iter().flat_map(|one| one.columns.clone()));
    let mut columns = filtered.clone();
    columns.extend(read.fields().iter().filter_map(|it| table.schema().index_of(it.name()).ok()));
    columns.retain(|&column| column < table.schema().fields().len());
    columns.sort_unstable();
    columns.dedup();
    let on_runs = filter.on_runs(table.schema());
    let summaries = snapshot.read_summaries_ahead(&on_runs, &columns, io);
    futures::try_join!(summaries, snapshot.open_indexes_ahead(&on_runs, &filtered, io)).map(drop)
}

/// Rules out the fragments that a partial `snapshot` lacks, of which the indexes were not asked.
pub(super) fn confined(found: SearchOutcome, snapshot: &Snapshot) -> SearchOutcome {
    let loaded = snapshot.fragments().iter().map(|one| (one.id(), RowSet::from(0..one.rows())));
    let interval = &found.interval & &IndexExprResult::exact(RowAddrMask::allow(loaded.collect()));
    found.with_interval(interval)
}

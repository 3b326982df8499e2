//! Changes to a table's columns. One that gives old rows new values writes only those.

mod alteration;
mod compute;
mod fill;
mod nested;
pub(super) mod statement;
mod values;

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use skipstone_table::{Io, Job, Table, Transaction, blocking};

use crate::Result;
pub(crate) use alteration::Alteration;
use fill::Fill;
pub use values::{ColumnValues, FillOptions};

/// Fills the fragments at some places of a version in other processes. It blocks.
pub(crate) type Workers = Arc<dyn Fn(u64, Vec<usize>) -> Result<Vec<Job>> + Send + Sync>;

/// A change that has written nothing yet.
pub(crate) struct ColumnPlan {
    table: Table,
    transaction: Transaction,
    fill: Option<Fill>,
}

impl ColumnPlan {
    pub(crate) fn into_reads(self) -> Vec<LogicalPlan> {
        self.fill.into_iter().map(|fill| fill.plan).collect()
    }

    pub(crate) async fn execute(mut self, workers: Option<Workers>) -> Result<Table> {
        let prepared = Box::pin(self.fill_all(workers)).await;
        Ok(self.transaction.commit(prepared).await?.table)
    }

    /// One worker's share of it.
    pub(crate) async fn execute_part(mut self, places: Vec<usize>) -> Result<Job> {
        let filled = self.fill_some(places).await;
        let job = self.transaction.into_job();
        if filled.is_err() {
            job.discard(self.table.store()).await;
        }
        filled.map(|()| job)
    }

    async fn fill_all(&mut self, workers: Option<Workers>) -> Result<()> {
        if self.fill.is_none() {
            return Ok(());
        }
        let places = self.transaction.unfilled().await?;
        let Some(workers) = workers else { return self.fill_some(places).await };
        let version = self.table.version();
        let jobs = blocking(move || workers(version, places)).await?;
        // Each is taken over even after a failure, so that its files are removed.
        let absorbed = Vec::from_iter(jobs.into_iter().map(|job| self.transaction.absorb(job)));
        absorbed.into_iter().collect()
    }

    async fn fill_some(&mut self, mut places: Vec<usize>) -> Result<()> {
        let Some(fill) = &self.fill else { return Ok(()) };
        if fill.is_sorted_by_address {
            let snapshot = self.table.snapshot(&Io::default()).await?;
            places.sort_by_key(|&place| snapshot.fragments()[place].id());
        }
        let rows = fill.rows(self.table.clone(), places.clone()).await?;
        self.transaction.fill(&places, rows).await
    }
}

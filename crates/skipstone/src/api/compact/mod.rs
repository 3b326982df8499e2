//! Putting the same rows in better fragments.

mod curve;
mod order;
mod plan;
mod runs;

use std::collections::HashSet;
use std::num::NonZeroU32;

use serde::Serialize;
use skipstone_mask::FragmentId;
use skipstone_table::{
    DEFAULT_FILE_ROWS, Fragment, Io, Operation, RowOrder, Rows, Table, Transaction, sorted,
};

use crate::scan::{ScanOptions, whole_fragments};
use crate::{Dataset, Error, ErrorKind, Progress, Result};
use order::Keys;
pub(crate) use order::{asked_order, order_keys, spread};
use plan::{Group, Plan, Planner};

/// How many rows the ranks of a clustering come from.
const SAMPLE_ROWS: u64 = 1 << 14;

/// How to compact.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct CompactOptions {
    /// The most rows in a new fragment: 1,048,576 unless given. Those under half of it are merged.
    pub max_rows_per_file: Option<NonZeroU32>,
    /// Sorts the whole table by these columns: ascending, with NULL last. It remembers them.
    pub sort_by: Vec<String>,
    /// Orders the whole table so that a filter on any of these columns skips.
    pub cluster_by: Vec<String>,
    /// Forgets the order that the table remembers, and keeps that of the rows.
    pub forget_order: bool,
    /// Touches only the fragments with a row that matches this, which is what would follow WHERE.
    /// An order that is given with it is not remembered.
    pub filter: Option<String>,
    /// Also copies the rows of adopted files into the table's own. It then no longer follows
    /// changes to those files. An ordering of a table that has any needs this.
    pub copy_adopted: bool,
    /// About how many bytes an ordering may hold before it spills: 512 MiB unless given.
    pub memory_limit: Option<u64>,
    /// Leaves the new fragments out of the secondary indexes until they are optimized.
    pub defer_indexes: bool,
    /// Hears how many rows are read.
    pub progress: Progress,
}

/// What a compaction did. With nothing to do, it made no version.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Compacted {
    /// How many fragments left the table.
    pub fragments_removed: usize,
    /// How many stand in their place.
    pub fragments_added: usize,
    /// How many adopted files were left as they are, though they hold deleted rows or dropped
    /// columns.
    pub adopted_fragments_left: usize,
}

impl Dataset {
    /// Merges small fragments and drops deleted rows. It brings back the order that the table
    /// remembers, if there is one and `options` give no other. Adopted files are never changed, and
    /// are copied only on request.
    pub async fn compact(&mut self, options: &CompactOptions) -> Result<Compacted> {
        self.commit(|dataset| Box::pin(dataset.compact_once(options))).await
    }

    async fn compact_once(self, options: &CompactOptions) -> Result<(Table, Compacted)> {
        let snapshot = self.table.snapshot(&Io::default()).await?;
        let fragments = snapshot.fragments();
        let asked = asked_order(options, self.table.schema())?;
        let is_left = |&place: &usize| fragments[place].is_adopted() && !options.copy_adopted;
        let (left, places): (Vec<_>, Vec<_>) = self
            .places_with(options.filter.as_deref(), fragments)
            .await?
            .into_iter()
            .partition(is_left);
        if asked.is_some() && !left.is_empty() {
            let message = "to order the table, the rows of its adopted files must be copied into it, \
                           and it then no longer follows those files: give --copy-adopted";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let file_rows = options.max_rows_per_file.map_or(DEFAULT_FILE_ROWS, NonZeroU32::get).into();
        let planner = Planner { snapshot: snapshot.clone(), places, file_rows };
        let remembered = self.table.order().filter(|_| !options.forget_order);
        let plan = match (&asked, &remembered) {
            (Some(_), _) => planner.afresh(),
            (None, Some(order)) => planner.restoring(&self.table, order).await?,
            (None, None) => planner.in_place(),
        };

        let mut transaction = Transaction::new(&self.table, Operation::Compact);
        transaction.defer_indexes(options.defer_indexes);
        let lasting = asked.as_ref().filter(|_| options.filter.is_none());
        transaction.set_order(lasting.or(remembered.as_ref()));
        let order = asked.or(remembered);
        let prepared = self.write_plan(&mut transaction, &plan, order.as_ref(), options).await;
        let committed = transaction.commit(prepared).await?;
        let compacted = Compacted {
            fragments_removed: plan.groups.iter().map(|group| group.ids.len()).sum(),
            fragments_added: committed.fragments,
            adopted_fragments_left: left
                .iter()
                .filter(|&&it| planner.has_gaps(&fragments[it]))
                .count(),
        };
        Ok((committed.table, compacted))
    }

    /// The places of those of its `fragments` that have a row which matches `filter`.
    async fn places_with(
        &self,
        filter: Option<&str>,
        fragments: &[Fragment],
    ) -> Result<Vec<usize>> {
        let mut places = Vec::from_iter(0..fragments.len());
        if let Some(filter) = filter {
            let (_, rows) = self.scanner().filter(filter).chosen_rows().await?;
            let ids: HashSet<_> = rows.into_iter().map(|(id, _)| id).collect();
            places.retain(|&place| ids.contains(&fragments[place].id()));
        }
        Ok(places)
    }

    /// Writes each of the fragments `ids` again.
    pub(crate) async fn rewrite_in_place(&self, ids: Vec<FragmentId>) -> Result<Table> {
        let groups = ids.into_iter().map(|id| Group { ids: vec![id], needs_sort: false });
        let plan = Plan { groups: groups.collect(), runs: Vec::new() };
        let mut transaction = Transaction::new(&self.table, Operation::Compact);
        let options = CompactOptions::default();
        let prepared = Box::pin(self.write_plan(&mut transaction, &plan, None, &options)).await;
        Ok(transaction.commit(prepared).await?.table)
    }

    async fn write_plan(
        &self,
        transaction: &mut Transaction,
        plan: &Plan,
        order: Option<&RowOrder>,
        options: &CompactOptions,
    ) -> Result<()> {
        for group in &plan.groups {
            let scan = ScanOptions {
                interval: Some(whole_fragments(&group.ids)),
                progress: options.progress.clone(),
                ..Default::default()
            };
            let query = self.scanner().with_row_address(true).query_with(scan);
            let mut rows: Rows = Box::new(query.to_batches().await?.blocking());
            if let Some(order) = order.filter(|_| group.needs_sort) {
                rows = sorted(rows, options.memory_limit, self.keys(order).await?);
            }
            transaction.rewrite(rows, &group.ids, options.max_rows_per_file).await?;
        }
        if let Some(order) = order.filter(|_| !plan.runs.is_empty()) {
            transaction.arrange(order, &plan.runs);
        }
        Ok(())
    }

    async fn keys(&self, order: &RowOrder) -> Result<Keys> {
        let rows = self.table.rows();
        let count = if order.is_clustering { rows.min(SAMPLE_ROWS) } else { 0 };
        let schema = self.table.schema();
        let columns = order.fields.iter().map(|field| schema.field(field.column).name());
        let columns = Vec::from_iter(HashSet::<_>::from_iter(columns));
        let sample = self.scanner().columns(&columns).take(&spread(rows, count)).await?;
        order_keys(order, schema, &sample)
    }
}

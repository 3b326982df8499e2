//! Changes to the rows and columns of an existing table.

use std::num::NonZeroU32;
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use skipstone_mask::{FragmentId, RowAddrSet};

use crate::commit::{Action, Change, Committed, Guard, Operation};
use crate::fill::Filling;
use crate::manifest::{Filled, Order};
use crate::{
    ColumnChange, Filler, Io, Job, Pairs, Result, RowOrder, Rows, SchemaMode, Table, evolve,
    harvest, indexes, write,
};

/// A change to one version. Nothing is visible until [`Self::commit`], which must be called even
/// after a failure, to remove what was written.
pub struct Transaction {
    base: Table,
    change: Change,
}

impl Transaction {
    /// Starts a change to `base`.
    pub fn new(base: &Table, operation: Operation) -> Self {
        Self { base: base.clone(), change: Change::to(base, operation) }
    }

    /// The columns, as they will be.
    pub fn schema(&self) -> SchemaRef {
        self.change.columns.schema.clone()
    }

    /// Changes the columns. No data is written.
    pub fn alter(&mut self, change: &ColumnChange) -> Result<()> {
        self.change.columns = self.change.columns.altered(change)?;
        Ok(())
    }

    /// Gives the columns that have had only NULLs the types that rows of `incoming` have.
    pub fn take_types_of(&mut self, incoming: &Schema) -> Result<()> {
        self.change.columns = self.change.columns.evolved(incoming, SchemaMode::Keep)?;
        Ok(())
    }

    /// Whether the rows that the table has can be read with the columns as they will be.
    pub async fn old_rows_fit(&self) -> Result<bool> {
        let snapshot = self.base.snapshot(&Io::default()).await?;
        let places = Vec::from_iter(0..snapshot.fragments().len());
        Ok(evolve::misfit(&snapshot, &places, &self.change.columns).await?.is_none())
    }

    /// Changes the table's config.
    pub fn configure(&mut self, pairs: Pairs) {
        self.change.push(Action::Configure(pairs));
    }

    /// Changes the table's metadata.
    pub fn set_metadata(&mut self, pairs: Pairs) {
        self.change.push(Action::SetMetadata(pairs));
    }

    /// Whether to leave new rows out of the secondary indexes until they are optimized.
    pub fn defer_indexes(&mut self, yes: bool) {
        self.change.defers_indexes = yes;
    }

    /// Deletes live rows. It is called at most once.
    pub fn delete(&mut self, rows: RowAddrSet) {
        if !rows.is_empty() {
            self.change.push(Action::DeleteRows(rows));
        }
    }

    /// Adds `batches` of `schema` at the end.
    pub async fn append(&mut self, schema: &SchemaRef, batches: Rows) -> Result<()> {
        write::add_fragments(&self.base.store, &mut self.change, schema, batches, None).await
    }

    /// Puts `batches` in the place of the fragments `old`, whose live rows they are. Each has the
    /// table's columns, and then the addresses that its rows have.
    pub async fn rewrite(
        &mut self,
        batches: Rows,
        old: &[FragmentId],
        file_rows: Option<NonZeroU32>,
    ) -> Result<()> {
        let schema = self.schema();
        let old = old.iter().map(|id| id.0).collect();
        write::rewrite_fragments(
            &self.base.store,
            &mut self.change,
            &schema,
            batches,
            old,
            file_rows,
        )
        .await
    }

    /// Gives the table an order to remember, or takes it away.
    pub fn set_order(&mut self, order: Option<&RowOrder>) {
        if self.base.order().as_ref() != order {
            let order = order.map(|order| Order::new(order, &self.change.columns));
            self.change.push(Action::SetOrder(order));
        }
    }

    /// Puts these `runs` of fragments, or of those that replace them, one after another. Each is
    /// then known to be in `order`.
    pub fn arrange(&mut self, order: &RowOrder, runs: &[Vec<FragmentId>]) {
        let order = Order::new(order, &self.change.columns);
        let mut arrangement = Vec::new();
        for ids in runs {
            let run = order.new_run();
            arrangement.extend(ids.iter().map(|id| (id.0, run)));
        }
        self.change.push(Action::Arrange(arrangement));
    }

    /// Gives a column that this has added or replaced the value of `text` in every row.
    pub fn fill_with_constant(&mut self, name: &str, text: String) -> Result<()> {
        let id = self.mark_filled(name)?;
        self.change.push(Action::SetConstant(id, text));
        Ok(())
    }

    /// Says that these columns, which it has added or replaced, get column files. It is called at
    /// most once. Fragments that others add meanwhile go to `filler`, or else are a conflict.
    pub fn begin_filling(&mut self, names: &[&str], filler: Option<Filler>) -> Result<()> {
        let ids = names.iter().map(|name| self.mark_filled(name)).collect::<Result<_>>()?;
        self.change.filling = Some(Filling { ids, filler });
        Ok(())
    }

    fn mark_filled(&mut self, name: &str) -> Result<u32> {
        let columns = &mut self.change.columns;
        let id = columns.ids[columns.find(name)?];
        if columns.history.filled.iter().all(|filled| filled.id != id) {
            Arc::make_mut(&mut columns.history).filled.push(Filled { id, replaces: None });
        }
        Ok(id)
    }

    /// The places of the fragments that still need a column file.
    pub async fn unfilled(&self) -> Result<Vec<usize>> {
        Ok(self.change.unfilled(&*self.base.snapshot(&Io::default()).await?))
    }

    /// Writes the column files of the fragments at `places`, from `rows` as a [`Filler`] gives them.
    pub async fn fill(&mut self, places: &[usize], rows: Rows) -> Result<()> {
        self.change.fill(&self.base, places, rows).await
    }

    /// The column files that it has written, for another process to commit.
    pub fn into_job(self) -> Job {
        Job::filled(&self.base, self.change)
    }

    /// Takes over the column files of the same change in another process.
    pub fn absorb(&mut self, job: Job) -> Result<()> {
        job.hand_over(&self.base, &mut self.change)
    }

    /// Makes the commit fail if `guard` is true of rows that others add first.
    pub fn guard(&mut self, guard: Guard) {
        self.change.push(Action::Require(guard));
    }

    /// Commits, if `prepared` is no error and anything has changed.
    pub async fn commit(mut self, mut prepared: Result<()>) -> Result<Committed> {
        if prepared.is_ok() {
            prepared = Box::pin(self.finish()).await;
        }
        let Self { base, change } = self;
        let is_idle = change.fragments.is_empty()
            && change.actions.iter().all(|action| matches!(action, Action::Require(_)))
            && (change.columns == base.manifest.columns || change.operation != Operation::Alter);
        if prepared.is_ok() && is_idle {
            return Ok(Committed::nothing(&base));
        }
        change.commit(prepared, &base.store, Some(base.clone())).await
    }

    async fn finish(&mut self) -> Result<()> {
        let Self { base, change } = self;
        evolve::require_fit(base, change).await?;
        let old = &base.manifest.columns;
        let is_dropped = |id: &u32| old.ids.contains(id) && !change.columns.ids.contains(id);
        if old.history.filled.iter().any(|filled| is_dropped(&filled.id)) {
            change.push(Action::DetachDropped);
        }
        if change.edits_fragments() {
            let snapshot = base.snapshot(&Io::default()).await?;
            let deleted = change.deleted_rows().into_iter().flat_map(|rows| rows.iter());
            let ids = change.replaced_fragments().chain(change.attachments().map(|(id, _)| id));
            let ids = ids.map(FragmentId).chain(deleted.map(|(id, _)| id));
            let places = ids.filter_map(|id| snapshot.place(id)).collect();
            change.revise(snapshot.complete_records(places).await?);
        }
        if change.operation == Operation::Compact {
            harvest::for_compaction(base, change).await?;
            return indexes::drop_stale_segments(base, change).await;
        }
        write::upkeep(base, change, None).await?;
        match change.filling.as_ref().map(|filling| filling.ids.clone()) {
            Some(ids) => harvest::supplement(base, change, &ids).await,
            None => Ok(()),
        }
    }
}

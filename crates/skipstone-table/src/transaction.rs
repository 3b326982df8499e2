//! Changes to the rows and columns of an existing table.

use std::num::NonZeroU32;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, SchemaRef};
use skipstone_mask::{FragmentId, RowAddrSet};

use crate::commit::{Action, Change, Committed, Guard, Operation};
use crate::manifest::History;
use crate::write::fit::table_schema;
use crate::{ColumnDefault, Error, FieldPath, Io, Result, Table, harvest, indexes, write};

/// A change to one version. Nothing is visible until [`Self::commit`], which must be called even
/// after a failure, to remove what was written.
pub struct Transaction {
    base: Table,
    change: Change,
}

/// One change to the columns.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ColumnChange {
    /// Adds a column at the end. It may be NULL, and is in the rows that the table has.
    Add(Field),
    /// Drops the column of this name.
    Drop(String),
    /// Gives the column of the first name the second.
    Rename(String, String),
    /// Gives the column of this name a default for later rows, or takes it away.
    SetDefault(String, Option<ColumnDefault>),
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
        if matches!(change, ColumnChange::Rename(_, name) if name.is_empty()) {
            return Err(Error::input("a column needs a name"));
        }
        let old = &self.change.columns;
        let mut columns: Vec<_> = old.iter().map(|(id, field)| (id, field.clone())).collect();
        let mut history = History::clone(&old.history);
        let find = |name: &str| match FieldPath::find(&old.schema, name)? {
            FieldPath { column, children } if children.is_empty() => Ok(column),
            _ => Err(Error::input(format_args!("`{name}` is a field of a struct, not a column"))),
        };
        match change {
            ColumnChange::Add(field) => {
                columns.push((history.next_id, Arc::new(field.clone().with_nullable(true))));
                history.next_id += 1;
            }
            ColumnChange::Drop(name) => {
                let (id, _) = columns.remove(find(name)?);
                history.former_names.entry(name.clone()).or_insert(id);
                history.defaults.retain(|(of, _)| *of != id);
            }
            ColumnChange::SetDefault(name, default) => {
                let id = old.ids[find(name)?];
                history.defaults.retain(|(of, _)| *of != id);
                history.defaults.extend(default.clone().map(|default| (id, default)));
            }
            ColumnChange::Rename(from, to) => {
                let (id, field) = &mut columns[find(from)?];
                history.former_names.entry(from.clone()).or_insert(*id);
                *field = Arc::new(Field::clone(field).with_name(to));
            }
        }
        let new = old.with(columns, history);
        table_schema(&new.schema)?;
        self.change.columns = new;
        Ok(())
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

    /// Writes `batches` of `schema`, whose iterator may block. They stand in the place of the
    /// fragments `replaced`, or else at the end.
    pub async fn write(
        &mut self,
        schema: &SchemaRef,
        batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
        replaced: &[FragmentId],
        file_rows: Option<NonZeroU32>,
    ) -> Result<()> {
        let first = self.change.fragments.len();
        write::add_fragments(
            &self.base.store,
            &mut self.change,
            schema,
            Box::new(batches),
            file_rows,
        )
        .await?;
        if !replaced.is_empty() {
            let new = first..self.change.fragments.len();
            let old = replaced.iter().map(|id| id.0).collect();
            self.change.push(Action::ReplaceFragments { old, new });
        }
        Ok(())
    }

    /// Makes the commit fail if `guard` is true of fragments that others add first.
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
            && change.columns == base.manifest.columns;
        if prepared.is_ok() && is_idle {
            return Ok(Committed { table: base, rows: 0, fragments: 0, notes: Vec::new() });
        }
        change.commit(prepared, &base.store, Some(base.clone())).await
    }

    async fn finish(&mut self) -> Result<()> {
        let Self { base, change } = self;
        if change.edits_fragments() {
            let snapshot = base.snapshot(&Io::default()).await?;
            let deleted = change.deleted_rows().into_iter().flat_map(|rows| rows.iter());
            let ids = change.replaced_fragments().map(FragmentId).chain(deleted.map(|(id, _)| id));
            let places = ids.filter_map(|id| snapshot.place(id)).collect();
            change.revise(snapshot.complete_records(places).await?);
        }
        if change.operation == Operation::Compact {
            harvest::for_compaction(base, change).await?;
            indexes::drop_stale_segments(base, change).await?;
        } else if !change.fragments.is_empty() {
            harvest::when_due(&base.store, change, Some(base)).await?;
        }
        Ok(())
    }
}

//! Changes made without writing a statement.

use std::path::PathBuf;

use arrow::array::RecordBatchReader;
use arrow::datatypes::{Field, SchemaRef};
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use skipstone_sql::{Output, Stack, parse_expression};
use skipstone_table::{ColumnChange, FieldPath, Fit, Rows, blocking};

use super::load::Files;
use super::query::Source;
use crate::change::defaults::Incoming;
use crate::change::{ChangePlan, Edit, KeyedMerge, Outcome, When, alter};
use crate::error::{from_datafusion, to_datafusion};
use crate::planner::{Planner, TABLE};
use crate::scan::ScanOptions;
use crate::{Batches, Dataset, Error, ErrorKind, Progress, Query, ReadOptions, Result};
use futures::TryStreamExt;

/// What a change did.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Changed {
    /// The new version, or the old one if nothing changed.
    pub dataset: Dataset,
    /// How many rows were added.
    pub inserted: u64,
    /// How many rows got new values.
    pub updated: u64,
    /// How many rows were deleted.
    pub deleted: u64,
}

impl Changed {
    pub(crate) fn new(before: &Dataset, outcome: Outcome) -> Self {
        let Outcome { table, inserted, updated, deleted } = outcome;
        Self { dataset: before.with_table(table), inserted, updated, deleted }
    }
}

/// The change that gives `values` to the rows that match `filter`, or with none deletes them.
pub fn edit(dataset: &Dataset, values: Option<&[(&str, &str)]>, filter: Option<&str>) -> Query {
    let owned = |&(name, sql): &(&str, &str)| (name.into(), sql.into());
    let values = values.map(|values| values.iter().map(owned).collect());
    let edit = Edit { values, filter: filter.map(Into::into) };
    Query::new(dataset, Source::Edit(edit), ScanOptions::default())
}

/// Each of these makes one commit, and moves to the new version. A change applies to the rows of
/// this version, and fails with a conflict if another writer has changed the same ones.
impl Dataset {
    /// Deletes the rows that match `filter`, which is what would follow WHERE.
    pub async fn delete(&mut self, filter: &str) -> Result<Changed> {
        self.make(edit(self, None, Some(filter))).await
    }

    /// Gives each named column the value of its SQL, in the rows that match `filter`. Those rows
    /// move to the end of the table.
    pub async fn update(
        &mut self,
        values: &[(&str, &str)],
        filter: Option<&str>,
    ) -> Result<Changed> {
        if values.is_empty() {
            return Err(Error::new(ErrorKind::InvalidArgument, "an update needs a column to set"));
        }
        self.make(edit(self, Some(values), filter)).await
    }

    /// Starts a merge of rows that are matched with the table's by the columns `on`.
    pub fn merge_insert(&mut self, on: &[impl AsRef<str>]) -> MergeInsert<'_> {
        let keys = on.iter().map(|name| name.as_ref().into()).collect();
        let merge = KeyedMerge { keys, clauses: Vec::new() };
        MergeInsert { dataset: self, merge, memory_limit: None }
    }

    /// Adds columns that are NULL in the rows that the table has. No data is written.
    pub async fn add_columns(&mut self, fields: impl IntoIterator<Item = Field>) -> Result<()> {
        self.alter(|_| Ok(alter::columns(fields.into_iter().map(ColumnChange::Add).collect())))
            .await
    }

    /// Adds columns, each with a name and the SQL of its values. Every row is written again.
    pub async fn add_computed_columns(&mut self, columns: &[(&str, &str)]) -> Result<()> {
        self.alter(|planner| {
            let mut binder = planner.binder();
            let rows = binder.scan(TABLE, planner.source(false))?;
            let mut new = Vec::new();
            for &(name, sql) in columns {
                let value = alter::new_column(&mut binder, &parse_expression(sql)?, &rows)?;
                new.push(Output { name: name.into(), value });
            }
            alter::computed(&mut binder, &rows, new)
        })
        .await
    }

    /// Drops columns. No data is written, and a name can return as a new column.
    pub async fn drop_columns(&mut self, names: &[impl AsRef<str>]) -> Result<()> {
        self.alter(|_| {
            Ok(alter::columns(
                names.iter().map(|name| ColumnChange::Drop(name.as_ref().into())).collect(),
            ))
        })
        .await
    }

    /// Gives the column of each first name the second, one after another. No data is written.
    pub async fn rename_columns(&mut self, names: &[(&str, &str)]) -> Result<()> {
        self.alter(|_| {
            Ok(alter::columns(
                names
                    .iter()
                    .map(|&(old, new)| ColumnChange::Rename(old.into(), new.into()))
                    .collect(),
            ))
        })
        .await
    }

    async fn alter(
        &mut self,
        plan: impl FnOnce(&Planner) -> datafusion::error::Result<ChangePlan>,
    ) -> Result<()> {
        let planner =
            self.session(ScanOptions { in_table_order: true, ..Default::default() }).planner();
        let plan = plan(&planner).map_err(from_datafusion)?;
        self.table = plan.execute(planner, &self.table, false).await?.table;
        Ok(())
    }

    async fn make(&mut self, change: Query) -> Result<Changed> {
        let changed = change.execute().await?;
        *self = changed.dataset.clone();
        Ok(changed)
    }
}

/// An upsert, or any other merge. A row goes to the first clause that fits it. Conditions are SQL,
/// in which the table is `target` and the new rows are `source`.
#[derive(Debug)]
#[must_use = "a merge does nothing until it is executed"]
pub struct MergeInsert<'a> {
    dataset: &'a mut Dataset,
    merge: KeyedMerge,
    memory_limit: Option<u64>,
}

impl MergeInsert<'_> {
    /// A row of the table that matches one of the source takes its values.
    pub fn when_matched_update_all(self, condition: Option<&str>) -> Self {
        self.when(When::MatchedUpdate, condition)
    }

    /// A row of the table that matches one of the source is deleted.
    pub fn when_matched_delete(self) -> Self {
        self.when(When::MatchedDelete, None)
    }

    /// A row of the source that matches none of the table is added.
    pub fn when_not_matched_insert_all(self) -> Self {
        self.when(When::NotMatchedInsert, None)
    }

    /// A row of the table that matches none of the source is deleted.
    pub fn when_not_matched_by_source_delete(self, condition: Option<&str>) -> Self {
        self.when(When::NotMatchedBySourceDelete, condition)
    }

    fn when(mut self, when: When, condition: Option<&str>) -> Self {
        self.merge.clauses.push((when, condition.map(Into::into)));
        self
    }

    /// As [`Query::memory_limit`].
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.memory_limit = Some(bytes);
        self
    }

    /// Merges `source`, and moves the dataset to the new version. Its
    /// values must fit the table's columns as those of an append do.
    pub async fn execute(self, source: impl RecordBatchReader + Send + 'static) -> Result<Changed> {
        self.merge(source.schema(), Box::new(source.map(|batch| Ok(batch?)))).await
    }

    /// As [`Self::execute`], for files that are read as [`load`](crate::load) appends them. Also
    /// gives the notes of what was detected in them.
    pub async fn execute_files(
        self,
        paths: &[PathBuf],
        read: &ReadOptions,
    ) -> Result<(Changed, Vec<String>)> {
        let files = Files::fetch(paths, self.dataset.table.store()).await?;
        let read = read.clone();
        let target = self.dataset.schema();
        let opened =
            blocking(move || files.open(&read, Some(&target), Progress::default())).await?;
        let rows = opened.rows.map(|rows| {
            let Incoming { batch, lacking } = rows?;
            // Such NULLs would replace the values that the table has.
            let uneven =
                |name| format!("only some of the files have column `{name}`: merge them apart");
            lacking
                .first()
                .map_or(Ok(batch), |name| Err(Error::new(ErrorKind::InvalidInput, uneven(name))))
        });
        Ok((self.merge(opened.schema, Box::new(rows)).await?, opened.notes))
    }

    async fn merge(self, incoming: SchemaRef, rows: Rows) -> Result<Changed> {
        if self.merge.keys.is_empty() || self.merge.clauses.is_empty() {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                "a merge needs a key, and something to do",
            ));
        }
        let schema = self.dataset.schema();
        let fit = Fit::partly(&incoming, &schema)?;
        let given = fit.schema().clone();
        for name in &self.merge.keys {
            FieldPath::find(&schema, name)?;
            FieldPath::find(&given, name)
                .map_err(|error| error.context("the source lacks a key"))?;
        }
        let mut new_rows = RecordBatchReceiverStream::builder(given.clone(), 2);
        let sender = new_rows.tx();
        new_rows.spawn_blocking(move || {
            for batch in rows {
                let batch = batch.and_then(|batch| fit.apply(&batch)).map_err(to_datafusion)?;
                if sender.blocking_send(Ok(batch)).is_err() {
                    break;
                }
            }
            Ok(())
        });
        let table = &self.dataset.table;
        let options = ScanOptions { memory_limit: self.memory_limit, ..Default::default() };
        let mut planner = self.dataset.session(options).planner();
        let change = Box::pin(async {
            let plan = self
                .merge
                .plan(
                    &mut planner,
                    table,
                    Batches::new(given, new_rows.build().map_err(from_datafusion)),
                )
                .await;
            plan.map_err(from_datafusion)?.execute(planner, table, false).await
        });
        let outcome = Stack::for_all(self.merge.texts()).run(change).await?;
        let changed = Changed::new(self.dataset, outcome);
        *self.dataset = changed.dataset.clone();
        Ok(changed)
    }
}

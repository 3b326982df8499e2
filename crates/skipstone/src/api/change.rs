//! Changes to rows, made without writing a statement.

use std::path::PathBuf;
use std::sync::mpsc;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use skipstone_sql::Stack;
use skipstone_table::{FieldPath, Fit, Rows, SchemaMode, blocking};

use super::files::Files;
use super::query::Source;
use crate::change::defaults::Incoming;
use crate::change::{Edit, KeyedMerge, Outcome, When};
use crate::error::from_datafusion;
use crate::scan::ScanOptions;
use crate::{Batches, Dataset, Error, ErrorKind, Progress, Query, ReadOptions, Result};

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
    /// The rows of its RETURNING, if it has one.
    pub returned: Option<RecordBatch>,
}

impl Changed {
    pub(crate) fn new(dataset: Dataset, outcome: Outcome) -> Self {
        let Outcome { counts: [inserted, updated, deleted], returned } = outcome;
        Self { dataset, inserted, updated, deleted, returned }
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
/// this version. If another writer has changed the same ones, it is run again on the latest.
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

    /// A row of the table that matches one of the source fails the merge.
    pub fn when_matched_fail(self) -> Self {
        self.when(When::MatchedFail, None)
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
        let files = Files::find(paths, read, self.dataset.table.store()).await?;
        let target = self.dataset.schema();
        let (sender, notes) = mpsc::channel();
        let open = move || files.open(Some(&target), SchemaMode::Keep, Progress::default(), sender);
        let opened = blocking(open).await?;
        let rows = opened.rows.map(|rows| {
            let Incoming { batch, lacking } = rows?;
            // Such NULLs would replace the values that the table has.
            let uneven =
                |name| format!("only some of the files have column `{name}`: merge them apart");
            lacking
                .first()
                .map_or(Ok(batch), |name| Err(Error::new(ErrorKind::InvalidInput, uneven(name))))
        });
        let changed = self.merge(opened.schema, Box::new(rows)).await?;
        Ok((changed, notes.try_iter().collect()))
    }

    async fn merge(self, incoming: SchemaRef, rows: Rows) -> Result<Changed> {
        if self.merge.keys.is_empty() || self.merge.clauses.is_empty() {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                "a merge needs a key, and something to do",
            ));
        }
        let schema = self.dataset.table.schema_for(&incoming, SchemaMode::Keep)?;
        let fit = Fit::partly(&incoming, &schema)?;
        let given = fit.schema().clone();
        for name in &self.merge.keys {
            FieldPath::find(&schema, name)?;
            FieldPath::find(&given, name)
                .map_err(|error| error.context("the source lacks a key"))?;
        }
        let options = ScanOptions { memory_limit: self.memory_limit, ..Default::default() };
        let first = self.dataset.session(options).planner();
        let rows = Box::new(rows.map(move |batch| fit.apply(&batch?)));
        let source = first.store(Batches::from_blocking(given, rows)).await?;
        let mut dataset = self.dataset.for_change(self.merge.texts());
        let change = dataset.commit(|Dataset { table, .. }| {
            let mut planner = first.on_table(table.clone());
            let plan = self.merge.plan(&mut planner, &table, &source).map_err(from_datafusion);
            Box::pin(async move { plan?.execute(planner, &table, false).await })
        });
        let counts = Stack::for_all(self.merge.texts()).run(change).await?;
        *self.dataset = dataset.clone();
        Ok(Changed::new(dataset, counts))
    }
}

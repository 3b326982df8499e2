//! Changes made without writing a statement.

use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::{Field, SchemaRef};
use datafusion::catalog::MemTable;
use skipstone_sql::{Output, parse_expression};
use skipstone_table::{ColumnChange, FieldPath, Fit, Rows, blocking};

use super::defaults::Incoming;
use super::{ChangePlan, alter};
use crate::load::Files;
use crate::scan::ScanOptions;
use crate::sql::{self, Named, Planner, quoted};
use crate::{Changed, Dataset, Error, ErrorKind, Progress, Query, ReadOptions, Result};

/// Each of these makes one commit, and moves to the new version. A change applies to the rows of
/// this version, and fails with a conflict if another writer has changed the same ones.
impl Dataset {
    /// Deletes the rows that match `filter`, which is what would follow WHERE.
    pub async fn delete(&mut self, filter: &str) -> Result<Changed> {
        self.make(self.sql(&format!("DELETE FROM t WHERE ({filter}\n)"))).await
    }

    /// Gives each named column the value of its SQL, in the rows that match `filter`. Those rows
    /// move to the end of the table.
    pub async fn update(
        &mut self,
        values: &[(&str, &str)],
        filter: Option<&str>,
    ) -> Result<Changed> {
        let values: Vec<_> =
            values.iter().map(|(name, sql)| format!("{} = ({sql}\n)", quoted(name))).collect();
        self.make(self.sql(&format!(
            "UPDATE t SET {} WHERE ({}\n)",
            values.join(", "),
            filter.unwrap_or("true")
        )))
        .await
    }

    /// Starts a merge of rows that are matched with the table's by the columns `on`.
    pub fn merge_insert(&mut self, on: &[impl AsRef<str>]) -> MergeInsert<'_> {
        MergeInsert {
            dataset: self,
            on: on.iter().map(|name| name.as_ref().into()).collect(),
            clauses: String::new(),
        }
    }

    /// Adds columns that are NULL in the rows that the table has. No data is written.
    pub async fn add_columns(&mut self, fields: impl IntoIterator<Item = Field>) -> Result<()> {
        self.alter(|_| Ok(alter::columns(fields.into_iter().map(ColumnChange::Add).collect())))
            .await
    }

    /// Adds columns, each with a name and the SQL of its values. Every row is written again.
    pub async fn add_computed_columns(&mut self, columns: &[(&str, &str)]) -> Result<()> {
        let table = self.table.clone();
        self.alter(|planner| {
            let mut binder = planner.binder();
            let rows = binder.scan(sql::TABLE, planner.source(&table, false))?;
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
            Planner::new(&self.table, ScanOptions { in_table_order: true, ..Default::default() });
        *self =
            plan(&planner).map_err(sql::error)?.execute(planner, &self.table, false).await?.dataset;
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
    on: Vec<String>,
    clauses: String,
}

impl MergeInsert<'_> {
    /// A row of the table that matches one of the source takes its values.
    pub fn when_matched_update_all(self, condition: Option<&str>) -> Self {
        self.when("MATCHED", condition, "UPDATE SET *")
    }

    /// A row of the table that matches one of the source is deleted.
    pub fn when_matched_delete(self) -> Self {
        self.when("MATCHED", None, "DELETE")
    }

    /// A row of the source that matches none of the table is added.
    pub fn when_not_matched_insert_all(self) -> Self {
        self.when("NOT MATCHED", None, "INSERT *")
    }

    /// A row of the table that matches none of the source is deleted.
    pub fn when_not_matched_by_source_delete(self, condition: Option<&str>) -> Self {
        self.when("NOT MATCHED BY SOURCE", condition, "DELETE")
    }

    fn when(mut self, kind: &str, condition: Option<&str>, action: &str) -> Self {
        let condition = condition.map(|sql| format!("AND ({sql}\n)")).unwrap_or_default();
        self.clauses += &format!(" WHEN {kind} {condition} THEN {action}");
        self
    }

    /// Merges `source`, which is held in memory, and moves the dataset to the new version. Its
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
        if self.on.is_empty() || self.clauses.is_empty() {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                "a merge needs a key, and something to do",
            ));
        }
        let schema = self.dataset.schema();
        let fit = Fit::partly(&incoming, &schema)?;
        let given = fit.schema().clone();
        for name in &self.on {
            FieldPath::find(&schema, name)?;
            FieldPath::find(&given, name)
                .map_err(|error| error.context("the source lacks a key"))?;
        }
        let batches: Vec<RecordBatch> =
            blocking(move || rows.map(|batch| fit.apply(&batch?)).collect()).await?;
        let equal: Vec<_> =
            self.on.iter().map(|name| format!("target.{0} = source.{0}", quoted(name))).collect();
        let mut change = self.dataset.sql(&format!(
            "MERGE INTO t AS target USING source ON {} {}",
            equal.join(" AND "),
            self.clauses
        ));
        change.tables.push((
            "source".into(),
            Named::Rows(Arc::new(MemTable::try_new(given, vec![batches]).map_err(sql::error)?)),
        ));
        self.dataset.make(change).await
    }
}

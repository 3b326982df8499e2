//! Writing an append again for the columns that another writer has given the table meanwhile.
//!
//! Its input may have been a stream, so the rows come from the files of its first try.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema, SchemaRef};
use futures::StreamExt;

use super::read_back::{given_columns, live_rows};
use super::{AddDefaults, Rows, Start, WriteMode, WriteOptions};
use crate::commit::turn::Claim;
use crate::commit::{Change, Committed, retry};
use crate::{Error, Fragment, Result, Snapshot, Store, Table, blocking};

/// An append that has ended in a conflict, and still has its files.
pub(super) struct FirstTry {
    pub(super) read: Option<Table>,
    pub(super) change: Change,
    pub(super) took: Duration,
    pub(super) error: Error,
}

impl FirstTry {
    pub(super) async fn write_again(
        self,
        store: &Store,
        options: &WriteOptions,
        add_defaults: AddDefaults,
    ) -> Result<Committed> {
        let options = &WriteOptions { mode: WriteMode::Append, ..options.clone() };
        let outcome = async {
            // Without a table to read, it has lost the race to create one.
            let table = match &self.read {
                Some(read) => read.clone(),
                None => Table::open(store).await?,
            };
            let table = table.with_commit_options(options.commit.clone());
            let attempt = |latest| self.append_to(latest, options, add_defaults.clone());
            retry(&table, Claim::new(self.took, false), self.error.clone(), attempt).await
        };
        let outcome = outcome.await;
        store.discard(&self.change.written).await;
        outcome
    }

    async fn append_to(
        &self,
        latest: Table,
        options: &WriteOptions,
        add_defaults: AddDefaults,
    ) -> Result<Committed> {
        let store = &latest.store.clone();
        let (schema, rows) = self.rows_for(&latest)?;
        let start = Start::on(Some(latest.clone()), store, options).await?;
        let (schema, rows) = blocking(move || add_defaults(&latest, schema, rows)).await?;
        let mut change = start.change(&schema, options)?;
        let prepared = start.prepare(store, &mut change, &schema, rows, options).await;
        change.commit(prepared, store, start.base).await
    }

    /// The rows, under the names that their columns have in `latest`, less those that it has dropped.
    fn rows_for(&self, latest: &Table) -> Result<(SchemaRef, Rows)> {
        let Change { columns: ours, fragments, .. } = &self.change;
        let gathered: Vec<_> = self.change.replacements().flat_map(|(_, new)| new).collect();
        let own = fragments.iter().enumerate().filter(|(nth, _)| !gathered.contains(nth));
        let own = own.map(|(nth, one)| Fragment { id: nth as u32, ..one.clone() });
        let snapshot = Arc::new(Snapshot::of(&latest.store, ours, own.collect(), &[], &[])?);
        let places = Vec::from_iter(0..snapshot.fragments().len());

        let theirs = &latest.manifest.columns;
        let known = self.read.as_ref().map_or(&[][..], |read| &read.manifest.columns.ids);
        let mut columns = Vec::new();
        let mut fields = Vec::new();
        for &column in given_columns(&snapshot, &places).iter() {
            let id = ours.ids[column];
            let field = Field::clone(ours.schema.field(column));
            let name = match theirs.place_of(id) {
                _ if !known.contains(&id) => field.name().clone(),
                Some(place) => theirs.schema.field(place).name().clone(),
                None => continue,
            };
            columns.push(column);
            fields.push(field.with_name(name));
        }
        let schema = Arc::new(Schema::new(fields));
        let mut batches = live_rows(&snapshot, places, columns.into(), Default::default(), 2);
        let runtime = tokio::runtime::Handle::current();
        let renamed = schema.clone();
        let rows = std::iter::from_fn(move || runtime.block_on(batches.next())).map(move |batch| {
            let batch = batch?;
            let columns = batch.columns()[..batch.num_columns() - 1].to_vec();
            let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            Ok(RecordBatch::try_new_with_options(renamed.clone(), columns, &rows)?)
        });
        Ok((schema, Box::new(rows)))
    }
}

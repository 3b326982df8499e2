//! Writes record batches as Parquet fragments with seeds.
//!
//! One thread cuts the input into row groups, all cores encode them, and they are appended to
//! their files in order. Memory is bounded by the row groups in flight.

mod categories;
mod encode;
mod encoding;
mod file;
pub(crate) mod fit;
mod groups;
mod sort;

use std::collections::VecDeque;
use std::num::NonZeroU32;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::future::{BoxFuture, join_all};
use futures::{StreamExt, TryStreamExt};

use crate::commit::{self, Action, Change, Committed, Operation};
use crate::manifest::{Columns, DEFAULT_ZONE_ROWS, hint};
use crate::table::{not_a_table, require_room};
use crate::{Progress, Result, Store, Table, blocking, harvest, indexes, spawn};
use file::FileWriter;
use fit::Fit;
use groups::Cutter;
use skipstone_machine::parallelism;
pub use sort::sorted;

/// The most rows in a fragment, unless another number is given.
pub const DEFAULT_FILE_ROWS: u32 = 1 << 20;

/// More row groups than this in flight would only cost memory: one thread feeds them.
const MOST_IN_FLIGHT: usize = 12;

/// How many full files may be on their way to storage.
const MOST_ENDING: usize = 2;

/// What a write does about a table that is already there.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WriteMode {
    /// Fails if there is one.
    #[default]
    Create,
    /// Adds rows to it, and fails if there is none.
    Append,
    /// Replaces its columns and rows in a new version, if there is one.
    Overwrite,
    /// Adds rows to it, if there is one.
    CreateOrAppend,
}

/// How to write.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct WriteOptions {
    /// What to do about an existing table.
    pub mode: WriteMode,
    /// The rows in a zone: 8,192 unless given. It stays with the table.
    pub zone_rows: Option<NonZeroU32>,
    /// The most rows in a fragment: 1,048,576 unless given.
    pub max_rows_per_file: Option<NonZeroU32>,
    /// Sorts the rows by these columns first: ascending, with NULL last.
    pub sort_by: Vec<String>,
    /// About how many bytes a sort may hold before it spills to temporary files: 512 MiB unless given.
    pub memory_limit: Option<u64>,
    /// Leaves the new rows out of the secondary indexes until they are optimized.
    pub defer_indexes: bool,
    /// Hears how many bytes of the input files are read.
    pub progress: Progress,
}

/// Writes a new version. `open` is given the table that the rows must fit, if any, and returns
/// their own schema and batches; it and the iterator may block.
pub async fn write<I>(
    store: &Store,
    options: &WriteOptions,
    open: impl FnOnce(Option<Table>) -> Result<(SchemaRef, I)> + Send + 'static,
) -> Result<Committed>
where
    I: Iterator<Item = Result<RecordBatch>> + Send + 'static,
{
    let open = |target| open(target).map(|(schema, rows)| (schema, Box::new(rows) as Rows));
    write_rows(store, options, Box::new(open)).await
}

/// Batches, whose iterator may block.
pub type Rows = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;
type Open = Box<dyn FnOnce(Option<Table>) -> Result<(SchemaRef, Rows)> + Send>;

fn write_rows<'a>(
    store: &'a Store,
    options: &'a WriteOptions,
    open: Open,
) -> BoxFuture<'a, Result<Committed>> {
    Box::pin(async move {
        let start = Start::new(store, options).await?;
        let target = start.kept().cloned();
        let open = move || open(target).map(|(schema, rows)| categories::record(&schema, rows));
        let (schema, batches) = blocking(open).await?;
        let mut change = start.change(&schema, options)?;
        let batches = Box::new(sort::by_columns(batches, &schema, options)?);
        let mut prepared =
            add_fragments(store, &mut change, &schema, batches, options.max_rows_per_file).await;
        if prepared.is_ok() {
            prepared = harvest::when_due(store, &mut change, start.kept()).await;
        }
        change.commit(prepared, store, start.base).await
    })
}

/// What a write makes of the table that it finds.
pub(crate) struct Start {
    pub(crate) base: Option<Table>,
    operation: Operation,
    zone_rows: NonZeroU32,
}

impl Start {
    pub(crate) async fn new(store: &Store, options: &WriteOptions) -> Result<Self> {
        let base = Table::open_if_exists(store).await?;
        let operation = match (options.mode, &base) {
            (WriteMode::Create, Some(_)) => return Err(commit::already_exists(store.uri())),
            (WriteMode::Append, None) => return Err(not_a_table(store).await),
            (WriteMode::Create, None) => Operation::Create,
            (WriteMode::Overwrite, _) => Operation::Overwrite,
            (WriteMode::Append | WriteMode::CreateOrAppend, _) => Operation::Append,
        };
        if base.is_none() {
            require_room(store, options.mode != WriteMode::CreateOrAppend).await?;
        }
        hint::require_conditions(store).await?;
        let zone_rows = match &base {
            Some(table) if operation == Operation::Append => {
                commit::zone_rows(table, options.zone_rows)?
            }
            Some(old) => options.zone_rows.unwrap_or(old.manifest.zone_rows),
            None => options.zone_rows.unwrap_or(DEFAULT_ZONE_ROWS),
        };
        Ok(Self { base, operation, zone_rows })
    }

    /// The table, if its rows stay.
    fn kept(&self) -> Option<&Table> {
        self.base.as_ref().filter(|_| self.operation == Operation::Append)
    }

    /// The change for rows of `schema`, with no fragments yet.
    pub(crate) fn change(&self, schema: &SchemaRef, options: &WriteOptions) -> Result<Change> {
        let mut columns = match self.kept() {
            Some(table) => table.manifest.columns.clone(),
            None => Columns::new(fit::table_schema(schema)?),
        };
        let mut new_indexes = Vec::new();
        if let Some(old) = self.base.as_ref().filter(|_| self.operation == Operation::Overwrite) {
            columns.keep_defaults_of(&old.manifest.columns);
            new_indexes = indexes::carried_over(&old.manifest, &columns);
        }
        Ok(Change {
            defers_indexes: options.defer_indexes,
            actions: new_indexes.into_iter().map(Action::CreateIndex).collect(),
            ..Change::new(self.operation, columns, self.zone_rows)
        })
    }
}

/// Fits `batches` of `schema` to the columns of `change`, and writes them as its fragments.
pub(crate) fn add_fragments<'a>(
    store: &'a Store,
    change: &'a mut Change,
    schema: &'a SchemaRef,
    batches: Rows,
    file_rows: Option<NonZeroU32>,
) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        let fit = Fit::new(schema, &change.columns.schema)
            .map_err(|error| error.context(format_args!("cannot append to `{}`", store.uri())))?;
        let file_rows = file_rows.map_or(DEFAULT_FILE_ROWS, NonZeroU32::get);
        let groups =
            Cutter::new(batches.map(move |batch| fit.apply(&batch?)), change.zone_rows, file_rows);
        write_fragments(store, change, groups).await
    })
}

async fn write_fragments<I>(store: &Store, change: &mut Change, groups: Cutter<I>) -> Result<()>
where
    I: Iterator<Item = Result<RecordBatch>> + Send + 'static,
{
    let schema = change.columns.schema.clone();
    let zone_rows = change.zone_rows;
    let groups = futures::stream::try_unfold(groups, |mut groups| {
        blocking(move || Ok(groups.next_group()?.map(|group| (group, groups))))
    });
    let encoded = groups.map_ok(move |group| {
        let schema = schema.clone();
        blocking(move || encode::encode(&schema, &group, zone_rows))
    });
    let mut encoded = encoded.try_buffered((parallelism() + 1).min(MOST_IN_FLIGHT)).boxed();

    // A file is made to last while the next is written.
    let mut open = None::<FileWriter>;
    let mut ending = VecDeque::new();
    let written = async {
        while let Some(group) = encoded.try_next().await? {
            ending.extend(open.take_if(|_| group.rows.start == 0).map(|full| spawn(full.finish())));
            if ending.len() > MOST_ENDING
                && let Some(oldest) = ending.pop_front()
            {
                change.fragments.push(oldest.await?);
            }
            let file = match &mut open {
                Some(file) => file,
                None => open.insert(FileWriter::new(store, change, &group.stored)?),
            };
            file.append(group).await?;
        }
        ending.extend(open.take().map(|last| spawn(last.finish())));
        Ok(())
    };
    let mut written = written.await;
    // After an error too, so that no file appears once the others are removed.
    for ended in join_all(ending).await {
        written = written.and(ended.map(|fragment| change.fragments.push(fragment)));
    }
    written
}

//! Writes: creating a table, overwriting it and appending to it.

mod again;
mod categories;
mod encode;
mod encoding;
mod file;
pub(crate) mod fit;
mod fragments;
mod gather;
mod groups;
pub(crate) mod json;
mod read_back;
mod sort;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Instant;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::future::BoxFuture;

use crate::commit::{self, Action, Change, Committed, Failure, Operation};
use crate::manifest::{Columns, DEFAULT_FAN_OUT, DEFAULT_ZONE_ROWS, Order, hint};
use crate::table::{not_a_table, require_room};
use crate::{
    AutoVacuum, CommitOptions, ErrorKind, FieldPath, Pairs, Progress, Result, RowOrder, SchemaMode,
    Store, Table, blocking, evolve, harvest, indexes,
};
pub(crate) use fragments::{add_fragments, rewrite_fragments, write_exactly};
pub use sort::sorted;

/// The most rows in a fragment, unless another number is given.
pub const DEFAULT_FILE_ROWS: u32 = 1 << 20;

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
    /// What an append does about columns and types that the table lacks.
    pub schema_mode: SchemaMode,
    /// Sorts the rows by these columns first: ascending, with NULL last. A table that has no other
    /// rows remembers the order.
    pub sort_by: Vec<String>,
    /// About how many bytes a sort may hold before it spills to temporary files: 512 MiB unless given.
    pub memory_limit: Option<u64>,
    /// Leaves the new rows out of the secondary indexes until they are optimized.
    pub defer_indexes: bool,
    /// Hears how many bytes of the input files are read.
    pub progress: Progress,
    /// Passes over the files that the table has loaded from the same paths.
    pub skip_loaded: bool,
    /// Lets the commits to a new table run a vacuum now and then.
    pub auto_vacuum: Option<AutoVacuum>,
    /// Its message and token, and how often it is tried again.
    pub commit: CommitOptions,
    /// From the path of each file that the rows come from to what identifies its content.
    #[doc(hidden)]
    pub files: BTreeMap<String, String>,
}

/// Batches, whose iterator may block.
pub type Rows = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// Gives rows of a schema the defaults of the table that they are appended to.
pub type AddDefaults =
    Arc<dyn Fn(&Table, SchemaRef, Rows) -> Result<(SchemaRef, Rows)> + Send + Sync>;

type Open = Box<dyn FnOnce(Option<Table>) -> Result<(SchemaRef, Rows)> + Send>;

/// Writes a new version. `open` is given the table that the rows must fit, if any, and returns
/// their own schema and batches; it and the iterator may block. Only with `add_defaults` can an
/// append that conflicts be written again.
pub fn write<'a, I>(
    store: &'a Store,
    options: &'a WriteOptions,
    open: impl FnOnce(Option<Table>) -> Result<(SchemaRef, I)> + Send + 'static,
    add_defaults: Option<AddDefaults>,
) -> BoxFuture<'a, Result<Committed>>
where
    I: Iterator<Item = Result<RecordBatch>> + Send + 'static,
{
    let open = |target| open(target).map(|(schema, rows)| (schema, Box::new(rows) as Rows));
    Box::pin(write_rows(store, options, Box::new(open), add_defaults))
}

async fn write_rows(
    store: &Store,
    options: &WriteOptions,
    open: Open,
    add_defaults: Option<AddDefaults>,
) -> Result<Committed> {
    let began = Instant::now();
    let base = Table::open_if_exists(store).await?;
    if let Some(base) = &base
        && base.has_token(options.commit.token.as_deref()).await?
    {
        return Ok(Committed::repeat(base));
    }
    let start = Start::on(base, store, options).await?;
    let target = start.kept().cloned();
    let open = move || open(target).map(|(schema, rows)| categories::record(&schema, rows));
    let (schema, batches) = blocking(open).await?;
    let mut change = start.change(&schema, options)?;
    let batches = Box::new(sort::by_columns(batches, &schema, options)?);
    let landed = match start.prepare(store, &mut change, &schema, batches, options).await {
        Ok(()) => change.land(store, start.base.as_ref(), None).await,
        Err(error) => Err(error.into()),
    };
    match (landed, add_defaults) {
        (Err(Failure::Refused(error)), Some(add_defaults))
            if error.kind() == ErrorKind::Conflict && change.operation == Operation::Append =>
        {
            let first = again::FirstTry { read: start.base, change, took: began.elapsed(), error };
            Box::pin(first.write_again(store, options, add_defaults)).await
        }
        (landed, _) => change.conclude(landed, store).await,
    }
}

/// Keeps the indexes up with a change that adds fragments to `base`, and gathers small ones.
pub(crate) async fn upkeep(
    base: &Table,
    change: &mut Change,
    file_rows: Option<NonZeroU32>,
) -> Result<()> {
    if Box::pin(evolve::carry_indexes_over(base, change)).await? || change.fragments.is_empty() {
        return Ok(());
    }
    // A version tells of one move of rows, and a draft may make several.
    if base.draft().is_none() {
        Box::pin(gather::when_due(base, change, file_rows)).await;
    }
    harvest::when_due(&base.store, change, Some(base)).await
}

/// What a write makes of the table that it finds.
pub(crate) struct Start {
    pub(crate) base: Option<Table>,
    operation: Operation,
    zone_rows: NonZeroU32,
}

impl Start {
    pub(crate) async fn on(
        base: Option<Table>,
        store: &Store,
        options: &WriteOptions,
    ) -> Result<Self> {
        options.commit.check()?;
        let operation = match (options.mode, &base) {
            (WriteMode::Create, Some(_)) => return Err(commit::already_exists(store.uri())),
            (WriteMode::Append, None) => return Err(not_a_table(store).await),
            (WriteMode::Create, None) => Operation::Create,
            (WriteMode::Overwrite, _) => Operation::Overwrite,
            (WriteMode::Append | WriteMode::CreateOrAppend, _) => Operation::Append,
        };
        base.iter().try_for_each(Table::require_own_rows)?;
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
            Some(table) => table.manifest.columns.evolved(schema, options.schema_mode)?,
            None => Columns::new(fit::table_schema(schema)?),
        };
        let mut new_indexes = Vec::new();
        if let Some(old) = self.base.as_ref().filter(|_| self.operation == Operation::Overwrite) {
            columns.keep_defaults_of(&old.manifest.columns);
            new_indexes = indexes::carried_over(old, &columns);
        }
        let mut actions: Vec<_> = new_indexes.into_iter().map(Action::CreateIndex).collect();
        if !options.files.is_empty() {
            let must_be_new = options.skip_loaded;
            actions.push(Action::RecordLoad { files: options.files.clone(), must_be_new });
        }
        if self.base.is_none() && options.auto_vacuum.is_some() {
            let values = AutoVacuum::config(options.auto_vacuum).into();
            actions.push(Action::Configure(Pairs { values, replaces: false }));
        }
        Ok(Change {
            defers_indexes: options.defer_indexes,
            options: options.commit.clone(),
            actions,
            fan_out: self.base.as_ref().map_or(DEFAULT_FAN_OUT, |base| base.manifest.fan_out()),
            ..Change::new(self.operation, columns, self.zone_rows)
        })
    }

    /// Writes `batches` of `schema`, which are in the order of `options`, and all else that `change`
    /// needs before it can land.
    async fn prepare(
        &self,
        store: &Store,
        change: &mut Change,
        schema: &SchemaRef,
        batches: Rows,
        options: &WriteOptions,
    ) -> Result<()> {
        if let Some(table) = self.kept() {
            let doing = format!("cannot widen the columns of `{}`", store.uri());
            evolve::require_fit(table, change).await.map_err(|error| error.context(doing))?;
        }
        add_fragments(store, change, schema, batches, options.max_rows_per_file).await?;
        self.note_order(change, &options.sort_by);
        match self.kept() {
            Some(table) => upkeep(table, change, options.max_rows_per_file).await,
            None => harvest::when_due(store, change, None).await,
        }
    }

    fn note_order(&self, change: &mut Change, sort_by: &[String]) {
        let find = |name: &String| FieldPath::find(&change.columns.schema, name).ok();
        let fields: Option<Vec<_>> = sort_by.iter().map(find).collect();
        let Some(fields) = fields.filter(|fields| !fields.is_empty()) else { return };
        let order = Order::new(&RowOrder { fields, is_clustering: false }, &change.columns);
        let run = order.new_run();
        change.fragments.iter_mut().for_each(|fragment| fragment.run = Some(run));
        if self.kept().is_none_or(|table| table.rows() == 0) {
            change.push(Action::SetOrder(Some(order)));
        }
    }
}

//! The ways to put rows in a table.

use std::sync::Arc;

use arrow::array::RecordBatchReader;
use arrow::datatypes::SchemaRef;
use skipstone_table::source::SourcePlace;
use skipstone_table::{AddDefaults, Committed, Io, Rows, SchemaMode, Store, Table};

use crate::api::dataset::default_database;
use crate::change::defaults::with_defaults;
use crate::planner::Database;
use crate::{AdoptOptions, Dataset, Location, Result, WriteOptions};

/// What one call added to a table.
#[derive(Debug)]
#[non_exhaustive]
pub struct Written {
    /// The new version.
    pub dataset: Dataset,
    /// How many rows were added.
    pub rows: u64,
    /// How many fragments were added.
    pub fragments: usize,
    /// What was detected in the files or passed over, a sentence each.
    pub notes: Vec<String>,
    /// Whether nothing was done, because a commit with the same token had landed.
    pub is_repeat: bool,
}

impl Written {
    pub(crate) fn new(Committed { table, rows, fragments, notes, is_repeat }: Committed) -> Self {
        Self { dataset: Dataset::new(table), rows, fragments, notes, is_repeat }
    }
}

/// Writes `data` to the table at `uri` in one commit. If that fails, the table is as it was.
pub async fn write_dataset(
    data: impl RecordBatchReader + Send + 'static,
    uri: impl Into<Location>,
    options: &WriteOptions,
) -> Result<Dataset> {
    let database = default_database();
    write_to(database, &database.store(uri)?, data, options).await.map(Dataset::new)
}

impl Dataset {
    /// Appends `data` to the latest version in one commit, and moves to the new version.
    pub async fn insert(&mut self, data: impl RecordBatchReader + Send + 'static) -> Result<()> {
        let mut options = WriteOptions::default();
        options.mode = crate::WriteMode::Append;
        options.commit = self.table.commit_options().clone();
        self.table = write_to(&self.database, self.table.store(), data, &options).await?;
        Ok(())
    }
}

async fn write_to(
    database: &Database,
    store: &Store,
    data: impl RecordBatchReader + Send + 'static,
    options: &WriteOptions,
) -> Result<Table> {
    let mode = options.schema_mode;
    let again = add_defaults(database, mode);
    let database = database.clone();
    let open = move |table: Option<Table>| rows_for(&database, table.as_ref(), mode, data);
    Ok(skipstone_table::write(store, options, open, Some(again)).await?.table)
}

/// For an append that is written again, for columns that another writer has changed.
pub(super) fn add_defaults(database: &Database, mode: SchemaMode) -> AddDefaults {
    let database = database.clone();
    Arc::new(move |table, schema, rows| {
        with_defaults(&database, Some(table), mode, schema, rows.map(|batch| Ok(batch?.into())))
    })
}

/// Waits a while for the uploads of failed and dropped writes to be aborted. A store charges for
/// their parts, so call this before the process ends.
pub async fn uploads_aborted() {
    default_database().uploads().aborted().await;
}

/// The rows of `data`, with the defaults of the `table` that they are appended to, if any.
pub fn appended(
    table: Option<&Table>,
    mode: SchemaMode,
    data: impl RecordBatchReader + Send + 'static,
) -> Result<(SchemaRef, Rows)> {
    rows_for(default_database(), table, mode, data)
}

fn rows_for(
    database: &Database,
    table: Option<&Table>,
    mode: SchemaMode,
    data: impl RecordBatchReader + Send + 'static,
) -> Result<(SchemaRef, Rows)> {
    with_defaults(database, table, mode, data.schema(), data.map(|batch| Ok(batch?.into())))
}

/// Indexes Parquet files, folders or globs where they are, and adds them to the table at `uri`,
/// which is created, or given more or wider columns, if need be. The files are never changed.
///
/// The only path may also be a Delta table's folder, an Iceberg table's folder or metadata file, or
/// `iceberg+https://HOST/PATH/NAMESPACE.TABLE` in a REST catalog. That source then owns the rows.
pub async fn adopt(
    paths: &[impl AsRef<str>],
    uri: impl Into<Location>,
    options: &AdoptOptions,
) -> Result<Written> {
    let store = default_database().store(uri)?;
    let sources: Vec<_> = paths
        .iter()
        .map(|path| SourcePlace::beside(&store, path.as_ref()))
        .collect::<Result<_>>()?;
    skipstone_table::adopt(&store, &sources, options, &Io::default()).await.map(Written::new)
}

//! The ways to put rows in a table.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use arrow::array::RecordBatchReader;
use skipstone_table::{Committed, Io, Store};

use crate::{AdoptOptions, Dataset, Error, ErrorKind, ReadOptions, Result, WriteOptions};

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
}

impl Written {
    fn new(Committed { table, rows, fragments, notes }: Committed) -> Self {
        Self { dataset: Dataset::new(table), rows, fragments, notes }
    }
}

/// Writes `data` to the table at `uri` in one commit. If that fails, the table is as it was.
pub async fn write_dataset(
    data: impl RecordBatchReader + Send + 'static,
    uri: &str,
    options: &WriteOptions,
) -> Result<Dataset> {
    write_to(&Store::at(uri)?, data, options).await
}

impl Dataset {
    /// Appends `data` to the latest version in one commit, and moves to the new version.
    pub async fn insert(&mut self, data: impl RecordBatchReader + Send + 'static) -> Result<()> {
        let mut options = WriteOptions::default();
        options.mode = crate::WriteMode::Append;
        *self = write_to(self.table.store(), data, &options).await?;
        Ok(())
    }
}

async fn write_to(
    store: &Store,
    data: impl RecordBatchReader + Send + 'static,
    options: &WriteOptions,
) -> Result<Dataset> {
    let open = move |_| Ok((data.schema(), data.map(|batch| Ok(batch?))));
    Ok(Dataset::new(skipstone_table::write(store, options, open).await?.table))
}

/// Copies the rows of Parquet, Arrow IPC, CSV, TSV and JSON files to the table at `uri` in one
/// commit. If that fails, the table is as it was.
pub async fn load(
    paths: &[PathBuf],
    uri: &str,
    read: &ReadOptions,
    options: &WriteOptions,
) -> Result<Written> {
    let (paths, read, progress) = (paths.to_vec(), read.clone(), options.progress.clone());
    let (note, notes) = mpsc::channel();
    let open = move |target: Option<Arc<_>>| {
        let on_bytes = Arc::new(move |done, total| progress.report(done, total));
        let input = skipstone_formats::open(&paths, &read, target.as_deref(), on_bytes)
            .map_err(unreadable)?;
        note.send(input.notes().to_vec()).ok();
        Ok((input.schema(), input.map(|batch| batch.map_err(unreadable))))
    };
    let committed = skipstone_table::write(&Store::at(uri)?, options, open).await?;
    Ok(Written { notes: notes.try_iter().flatten().collect(), ..Written::new(committed) })
}

/// Indexes Parquet files, or folders of them, where they are, and adds them to the table at
/// `uri`, which is created if need be. The files are never changed.
pub async fn adopt(
    paths: &[impl AsRef<str>],
    uri: &str,
    options: &AdoptOptions,
) -> Result<Written> {
    let sources: Vec<_> =
        paths.iter().map(|path| Store::at(path.as_ref())).collect::<Result<_>>()?;
    skipstone_table::adopt(&Store::at(uri)?, &sources, options, &Io::default())
        .await
        .map(Written::new)
}

fn unreadable(error: skipstone_formats::Error) -> Error {
    let kind = match error.kind() {
        skipstone_formats::ErrorKind::NotFound => ErrorKind::NotFound,
        skipstone_formats::ErrorKind::InvalidOption => ErrorKind::InvalidArgument,
        skipstone_formats::ErrorKind::Io => ErrorKind::Io,
        _ => ErrorKind::InvalidInput,
    };
    Error::new(kind, error)
}

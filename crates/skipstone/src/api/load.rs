//! Copying users' files into a table.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use arrow::datatypes::{Schema, SchemaRef};
use skipstone_table::{Store, Table};
use tempfile::TempDir;

use crate::api::dataset::default_database;
use crate::change::defaults::{Incoming, with_defaults};
use crate::{Error, ErrorKind, Location, Progress, ReadOptions, Result, WriteOptions, Written};

/// Copies the rows of Parquet, Arrow IPC, CSV, TSV and JSON files to the table at `uri` in one
/// commit. If that fails, the table is as it was. Files in object storage are read twice, so they
/// are first copied to the temporary folder. A path may be a folder, a glob or a zip archive.
pub async fn load(
    paths: &[PathBuf],
    uri: impl Into<Location>,
    read: &ReadOptions,
    options: &WriteOptions,
) -> Result<Written> {
    load_like(paths, uri.into(), read, options, None).await
}

/// As [`load`]. A new table reads text as if it appended to one with the columns `like`.
pub async fn load_like(
    paths: &[PathBuf],
    uri: Location,
    read: &ReadOptions,
    options: &WriteOptions,
    like: Option<SchemaRef>,
) -> Result<Written> {
    let store = default_database().store(uri)?;
    let files = Files::fetch(paths, &store).await?;
    let read = read.clone();
    let progress = options.progress.clone();
    let (sender, notes) = mpsc::channel();
    let open = move |table: Option<Table>| {
        let target = table.as_ref().map(Table::schema).or(like.as_ref());
        let opened = files.open(&read, target.map(Arc::as_ref), progress)?;
        sender.send(opened.notes).ok();
        with_defaults(default_database(), table.as_ref(), opened.schema, opened.rows)
    };
    let committed = skipstone_table::write(&store, options, open).await?;
    Ok(Written { notes: notes.try_iter().flatten().collect(), ..Written::new(committed) })
}

/// Users' files, on the local disk.
#[derive(Default)]
pub(crate) struct Files {
    paths: Vec<PathBuf>,
    /// Temporary folders, each with the URL of the bucket that it stands for.
    copies: Vec<(TempDir, String)>,
}

pub(crate) struct Opened {
    pub(crate) schema: SchemaRef,
    pub(crate) notes: Vec<String>,
    /// Its `next` blocks.
    pub(crate) rows: Box<dyn Iterator<Item = Result<Incoming>> + Send>,
}

impl Files {
    /// Downloads those of `paths` that are URLs, with the settings of `store`.
    pub(crate) async fn fetch(paths: &[PathBuf], store: &Store) -> Result<Self> {
        let mut files = Self::default();
        for path in paths {
            let url = path.to_str().filter(|text| text.contains("://") && !path.exists());
            let Some(url) = url else {
                files.paths.push(path.clone());
                continue;
            };
            let folder = TempDir::with_prefix("skipstone-").map_err(|error| {
                Error::new(ErrorKind::Io, format_args!("cannot make a temporary folder: {error}"))
            })?;
            let (copy, bucket) = Box::pin(store.beside(url)?.download(folder.path())).await?;
            files.paths.push(copy);
            files.copies.push((folder, bucket));
        }
        Ok(files)
    }

    /// Surveys them, which blocks. Text is parsed as the types of the `target`, if there is one.
    pub(crate) fn open(
        self,
        read: &ReadOptions,
        target: Option<&Schema>,
        progress: Progress,
    ) -> Result<Opened> {
        let on_bytes = Arc::new(move |done, total| progress.report(done, total));
        let input = skipstone_formats::open(&self.paths, read, target, on_bytes);
        let mut input = input.map_err(|error| self.unreadable(&error))?;
        let schema = input.schema();
        let notes = input.notes().iter().map(|note| self.with_urls(note.clone())).collect();
        let next = move || {
            let batch = input.next()?.map_err(|error| self.unreadable(&error));
            Some(batch.map(|batch| Incoming { batch, lacking: input.lacking().to_vec() }))
        };
        Ok(Opened { schema, notes, rows: Box::new(std::iter::from_fn(next)) })
    }

    /// `text` with the URLs of the files in place of the paths of their copies.
    fn with_urls(&self, mut text: String) -> String {
        for (folder, bucket) in &self.copies {
            text = text.replace(&*folder.path().to_string_lossy(), bucket);
        }
        text
    }

    fn unreadable(&self, error: &skipstone_formats::Error) -> Error {
        let kind = match error.kind() {
            skipstone_formats::ErrorKind::NotFound => ErrorKind::NotFound,
            skipstone_formats::ErrorKind::InvalidOption => ErrorKind::InvalidArgument,
            skipstone_formats::ErrorKind::Io => ErrorKind::Io,
            _ => ErrorKind::InvalidInput,
        };
        Error::new(kind, self.with_urls(error.to_string()))
    }
}

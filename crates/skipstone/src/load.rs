//! Copying users' files into a table.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use skipstone_table::Store;
use tempfile::TempDir;

use crate::{Error, ErrorKind, Location, ReadOptions, Result, WriteOptions, Written};

/// Copies the rows of Parquet, Arrow IPC, CSV, TSV and JSON files to the table at `uri` in one
/// commit. If that fails, the table is as it was. Files in object storage are read twice, so they
/// are first copied to the temporary folder. A path may be a folder or a glob.
pub async fn load(
    paths: &[PathBuf],
    uri: impl Into<Location>,
    read: &ReadOptions,
    options: &WriteOptions,
) -> Result<Written> {
    let (store, mut copies, mut paths) = (Store::at(uri)?, Copies::default(), paths.to_vec());
    for path in &mut paths {
        if let Some(url) = path.to_str().filter(|text| text.contains("://") && !path.exists()) {
            *path = Box::pin(copies.add(&store.beside(url)?)).await?;
        }
    }
    let (read, progress, (note, notes)) = (read.clone(), options.progress.clone(), mpsc::channel());
    let open = move |target: Option<Arc<_>>| {
        let on_bytes = Arc::new(move |done, total| progress.report(done, total));
        let input = skipstone_formats::open(&paths, &read, target.as_deref(), on_bytes)
            .map_err(unreadable)?;
        note.send(input.notes().to_vec()).ok();
        Ok((input.schema(), input.map(|batch| batch.map_err(unreadable))))
    };
    let committed = skipstone_table::write(&store, options, open).await;
    let committed =
        committed.map_err(|error| Error::new(error.kind(), copies.name(error.to_string())))?;
    Ok(Written {
        notes: notes.try_iter().flatten().map(|note| copies.name(note)).collect(),
        ..Written::new(committed)
    })
}

/// Temporary folders, each with the URL of the bucket that it stands for.
#[derive(Default)]
struct Copies(Vec<(TempDir, String)>);

impl Copies {
    async fn add(&mut self, source: &Store) -> Result<PathBuf> {
        let failed = |error| {
            Error::new(ErrorKind::Io, format_args!("cannot make a temporary folder: {error}"))
        };
        let folder = TempDir::with_prefix("skipstone-").map_err(failed)?;
        let (path, url) = source.download(folder.path()).await?;
        self.0.push((folder, url));
        Ok(path)
    }

    /// `text` with the URLs of the files in place of the paths of their copies.
    fn name(&self, text: String) -> String {
        self.0
            .iter()
            .fold(text, |text, (folder, url)| text.replace(&*folder.path().to_string_lossy(), url))
    }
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

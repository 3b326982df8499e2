//! Users' data files, on the local disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Sender;

use arrow::datatypes::{Schema, SchemaRef};
use skipstone_formats::{Listing, Target};
use skipstone_table::{SchemaMode, Store, blocking};
use tempfile::TempDir;

use crate::change::defaults::Incoming;
use crate::{Error, ErrorKind, Progress, ReadOptions, Result};

#[derive(Clone)]
pub(crate) struct Files {
    pub(super) listing: Listing,
    pub(super) copies: Arc<Copies>,
}

/// Temporary folders, each with the URL of the bucket that it stands for.
#[derive(Default)]
pub(super) struct Copies(Vec<(TempDir, String)>);

pub(crate) struct Opened {
    pub(crate) schema: SchemaRef,
    /// Its `next` blocks.
    pub(crate) rows: Box<dyn Iterator<Item = Result<Incoming>> + Send>,
}

impl Files {
    /// Lists them. Those of `paths` that are URLs are downloaded, with the settings of `store`.
    pub(crate) async fn find(paths: &[PathBuf], read: &ReadOptions, store: &Store) -> Result<Self> {
        let mut local = Vec::new();
        let mut copies = Copies::default();
        for path in paths {
            let url = path.to_str().filter(|text| text.contains("://") && !path.exists());
            let Some(url) = url else {
                local.push(path.clone());
                continue;
            };
            let folder = std::env::temp_dir().canonicalize();
            let folder = folder.and_then(|folder| TempDir::with_prefix_in("skipstone-", folder));
            let folder = folder.map_err(|error| {
                Error::new(ErrorKind::Io, format_args!("cannot make a temporary folder: {error}"))
            })?;
            let (copy, bucket) = Box::pin(store.beside(url)?.download(folder.path())).await?;
            local.push(copy);
            copies.0.push((folder, bucket));
        }
        let read = read.clone();
        blocking(move || {
            let listing = Listing::new(&local, &read).map_err(|error| copies.unreadable(&error))?;
            Ok(Self { listing, copies: Arc::new(copies) })
        })
        .await
    }

    /// Surveys them, which blocks. Text is parsed as the types of the `target`, if there is one.
    /// The last of the `notes` come once all rows are read.
    pub(crate) fn open(
        self,
        target: Option<&Schema>,
        mode: SchemaMode,
        progress: Progress,
        notes: Sender<String>,
    ) -> Result<Opened> {
        let Self { listing, copies } = self;
        let on_bytes = Arc::new(move |done, total| progress.report(done, total));
        let none = Schema::empty();
        let target =
            Target { schema: target.unwrap_or(&none), may_widen: mode == SchemaMode::Merge };
        let mut input =
            listing.open(Some(target), on_bytes).map_err(|error| copies.unreadable(&error))?;
        let schema = input.schema();
        let mut told = 0;
        let next = move || {
            let batch = input.next();
            for note in &input.notes()[told..] {
                notes.send(copies.with_urls(note.clone())).ok();
                told += 1;
            }
            let batch = batch?.map_err(|error| copies.unreadable(&error));
            Some(batch.map(|batch| Incoming { batch, lacking: input.lacking().to_vec() }))
        };
        Ok(Opened { schema, rows: Box::new(std::iter::from_fn(next)) })
    }
}

impl Copies {
    /// `text` with the URLs of the files in place of the paths of their copies.
    fn with_urls(&self, mut text: String) -> String {
        for (folder, bucket) in &self.0 {
            text = text.replace(&*folder.path().to_string_lossy(), bucket);
        }
        text
    }

    /// The path or URL that the file at `path` came from.
    pub(super) fn origin(&self, path: &Path) -> String {
        self.with_urls(path.to_string_lossy().into_owned())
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

//! A file, a folder or a glob as a source.

use futures::future::BoxFuture;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};
use skipstone_files::paths::{self, Reach};
use tokio::sync::Mutex;

use super::find::Found;
use crate::io::{Lister, Record, Shape, names};
use crate::source::{Source, SourceSnapshot, SourceTable, Wanted};
use crate::{Error, ErrorKind, Result, Store};

pub(super) struct Folder<'a> {
    pub(super) place: Store,
    pub(super) may_be_glob: bool,
    /// Shared, since it remembers which folders are no tables.
    pub(super) lister: &'a Mutex<Lister>,
}

/// The Parquet files at one place.
pub struct FolderFiles {
    pub(super) place: Store,
    pub(super) shape: Shape,
    /// In name order.
    pub(super) files: Vec<Found>,
    /// On what was passed over.
    pub(super) notes: Vec<String>,
}

impl Source for Folder<'_> {
    fn snapshot<'a>(
        &'a self,
        _: &'a Wanted,
        _: Option<&'a SourceTable>,
    ) -> BoxFuture<'a, Result<SourceSnapshot>> {
        Box::pin(async { self.files().await.map(SourceSnapshot::Folder) })
    }
}

impl Folder<'_> {
    pub(super) async fn files(&self) -> Result<FolderFiles> {
        let source = &self.place;
        let uri = source.uri();
        let listed = self.lister.lock().await.list(source, self.may_be_glob).await;
        let listed = listed.map_err(|error| error.context(format_args!("cannot adopt `{uri}`")))?;
        let named_in = (listed.shape == Shape::File).then(|| named_folder(source)).flatten();
        let mut files = Vec::new();
        for (meta, reach) in &listed.files {
            if *reach != Reach::Named && !is_parquet(source, meta).await? {
                continue;
            }
            let real = source.real_path(&meta.location);
            let partitions = match &named_in {
                Some(folder) => paths::partitions(&names(folder), usize::MAX, &folders(&real)),
                None => paths::partitions(&folders(&meta.location), listed.given, &folders(&real)),
            };
            let mut record = Record::listed(source, meta);
            if source.is_local {
                let location = source.location(&real);
                let gone =
                    || Error::new(ErrorKind::NotFound, format_args!("`{location}` has gone"));
                record = Record::of(source, &location).await?.ok_or_else(gone)?;
            }
            files.push(Found::new(record, partitions));
        }
        let mut notes = Vec::from_iter(listed.note.map(|note| format!("`{uri}`: {note}")));
        let others = listed.files.len() - files.len();
        if others > 0 {
            notes.push(format!("`{uri}`: passed over {others} file(s) not named as Parquet"));
        }
        Ok(FolderFiles { place: source.clone(), shape: listed.shape, files, notes })
    }
}

impl FolderFiles {
    pub(super) fn require_some(&self) -> Result<()> {
        if !self.files.is_empty() {
            return Ok(());
        }
        let place = if self.shape == Shape::Glob { "that matches" } else { "at" };
        let message = format!("there is no Parquet file {place} `{}`", self.place.uri());
        Err(Error::new(ErrorKind::NotFound, message))
    }
}

fn folders(file: &Path) -> Vec<&str> {
    let mut names = names(file);
    names.pop();
    names
}

/// The folder in which the caller named a local file, which may be a link to another.
fn named_folder(file: &Store) -> Option<Path> {
    let named = std::path::absolute(file.uri()).ok().filter(|_| file.is_local)?;
    Path::from_filesystem_path(named.parent()?).ok()
}

async fn is_parquet(source: &Store, file: &ObjectMeta) -> Result<bool> {
    Ok(match file.location.filename().and_then(paths::is_parquet_name) {
        Some(by_name) => by_name,
        None if file.size < 4 => false,
        None => paths::starts_as_parquet(&source.objects.get_range(&file.location, 0..4).await?),
    })
}

//! Delta and Iceberg tables among the paths to load.

use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use skipstone_files::paths::TableKind;
use skipstone_formats::is_data_file;
use skipstone_lake::{Snapshot, is_metadata_name};
use skipstone_table::{Store, blocking};

use super::files::Opened;
use crate::change::defaults::Incoming;
use crate::{Error, ErrorKind, Progress, ReadOptions, Result};

/// Whether the local `folder` is a Delta or an Iceberg table.
pub fn is_lake_folder(folder: &Path) -> bool {
    TableKind::at(folder).is_some_and(TableKind::is_readable)
}

/// Only a request tells whether a URL is one.
fn may_be_table(path: &str) -> bool {
    let is_url = path.contains("://") && !Path::new(path).exists();
    let may_be_folder = is_url && !is_data_file(path.as_ref()) && !path.contains(['*', '?', '[']);
    let is_metadata = is_metadata_name(path) && (is_url || Path::new(path).is_file());
    is_metadata || may_be_folder || is_lake_folder(path.as_ref())
}

/// The latest snapshot, if the only one of `paths` is such a table. It has the settings of `store`.
pub(super) async fn find(
    paths: &[PathBuf],
    read: &ReadOptions,
    store: &Store,
) -> Result<Option<Snapshot>> {
    let [path] = paths else { return Ok(None) };
    let Some(path) = path.to_str().filter(|path| may_be_table(path)) else { return Ok(None) };
    let source = store.beside(path)?;
    let snapshot = blocking(move || skipstone_lake::latest(&source)).await?;
    if snapshot.is_some() && *read != ReadOptions::default() {
        let message = format!("`{path}` is a table, so the options for data files do not apply");
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    Ok(snapshot)
}

pub(super) fn open(snapshot: Snapshot, progress: Progress, notes: &Sender<String>) -> Opened {
    for note in snapshot.notes() {
        notes.send(note).ok();
    }
    let schema = snapshot.schema();
    let rows =
        snapshot.rows(progress).map(|batch| Ok(Incoming { batch: batch?, lacking: Vec::new() }));
    Opened { schema, rows: Box::new(rows) }
}

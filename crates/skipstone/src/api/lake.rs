//! Delta and Iceberg tables, read where they are with no table of ours.

use std::path::{Path, PathBuf};

use futures::TryStreamExt;
use skipstone_files::paths::TableKind;
use skipstone_formats::is_data_file;
use skipstone_lake::is_metadata_name;
use skipstone_table::source::{SourcePlace, is_catalog_url};
use skipstone_table::{Io, Store, Table};

use super::dataset::default_database;
use super::files::Opened;
use crate::{Batches, Dataset, Error, ErrorKind, Progress, ReadOptions, Result, Written};

/// Whether `path` is such a table, as far as shows without a request.
pub fn is_lake(path: &str) -> bool {
    let is_url = path.contains("://") && !Path::new(path).exists();
    is_catalog_url(path)
        || is_metadata_name(path) && (is_url || Path::new(path).is_file())
        || TableKind::at(path.as_ref()).is_some_and(TableKind::is_readable)
}

fn may_be_remote_folder(path: &str) -> bool {
    let is_url = path.contains("://") && !Path::new(path).exists();
    is_url && !is_data_file(path.as_ref()) && !path.contains(['*', '?', '['])
}

/// The latest snapshot of the table at `path`, if there is one. It has no index.
pub async fn open_lake(path: &str) -> Result<Option<Written>> {
    open_beside(&default_database().store("memory://")?, path).await
}

pub(super) async fn open_beside(store: &Store, path: &str) -> Result<Option<Written>> {
    if !is_lake(path) && !may_be_remote_folder(path) {
        return Ok(None);
    }
    let place = SourcePlace::beside(store, path)?;
    Ok(Table::of_source(store, &place).await?.map(Written::new))
}

/// As [`open_lake`], if it is the only one of `paths` to load. It has the settings of `store`.
pub(super) async fn find(
    paths: &[PathBuf],
    read: &ReadOptions,
    store: &Store,
) -> Result<Option<Written>> {
    let [path] = paths else { return Ok(None) };
    let Some(path) = path.to_str() else { return Ok(None) };
    let found = open_beside(store, path).await?;
    if found.is_some() && *read != ReadOptions::default() {
        let message = format!("`{path}` is a table, so the options for data files do not apply");
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    Ok(found)
}

/// Its rows. `progress` hears of bytes, as it does for files.
pub(super) async fn rows(lake: &Dataset, progress: Progress) -> Result<Opened> {
    let snapshot = lake.table.snapshot(&Io::default()).await?;
    let bytes: u64 = snapshot.fragments().iter().map(|fragment| fragment.size()).sum();
    let bytes_per_row = bytes as f64 / lake.table.rows().max(1) as f64;
    let mut done = 0;
    let batches = lake.scanner().query()?.to_batches().await?.inspect_ok(move |batch| {
        done += batch.num_rows();
        progress.report((done as f64 * bytes_per_row).round() as u64, bytes);
    });
    let rows = Batches::new(lake.schema(), batches).blocking().map(|batch| Ok(batch?.into()));
    Ok(Opened { schema: lake.schema(), rows: Box::new(rows) })
}

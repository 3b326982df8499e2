//! Adopts Parquet files where they are. They are only ever read.

mod columns;
mod find;
mod footer;
mod scan;
mod statistics;

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use futures::{StreamExt, TryStreamExt};
use tokio::sync::Semaphore;

use crate::commit::{self, Change, Committed, Operation};
use crate::harvest::Harvest;
use crate::io::File;
use crate::manifest::{DEFAULT_ZONE_ROWS, Manifest, Origin, runs};
use crate::summary::Summary;
use crate::table::require_room;
use crate::{Error, Fragment, Io, Progress, Result, Store, Table, parallelism, spawn};
use find::Found;
use footer::Footer;
use scan::Scan;

/// How to adopt.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AdoptOptions {
    /// The rows in a zone: 8,192 unless given. It stays with the table.
    pub zone_rows: Option<NonZeroU32>,
    /// Reads no data page, and takes weaker zones from the files' own statistics.
    pub from_footers: bool,
    /// Hears how many bytes of the files are indexed.
    pub progress: Progress,
}

/// Adds the Parquet files at `sources`, which are files or folders, to a new or existing table.
/// What this reads is counted in `io`.
pub async fn adopt(
    store: &Store,
    sources: &[Store],
    options: &AdoptOptions,
    io: &Io,
) -> Result<Committed> {
    let base = Table::open_if_exists(store).await?;
    let (mut found, mut notes) = find::parquet_files(sources).await?;
    let (columns, zone_rows) = match &base {
        Some(table) => {
            drop_known(table, &mut found, &mut notes).await?;
            if found.is_empty() {
                return Ok(Committed { table: table.clone(), rows: 0, fragments: 0, notes });
            }
            (table.manifest.columns.clone(), commit::zone_rows(table, options.zone_rows)?)
        }
        None => {
            require_room(store, false).await?;
            (
                columns::new_columns(&found, io).await?,
                options.zone_rows.unwrap_or(DEFAULT_ZONE_ROWS),
            )
        }
    };

    let (done, progress) = (AtomicU64::new(0), options.progress.clone());
    let total: u64 = found.iter().map(|found| found.file.size).sum();
    let scan = Arc::new(Scan {
        columns: columns.clone(),
        zone_rows,
        cores: Arc::new(Semaphore::new(parallelism())),
        progress: Box::new(move |bytes| {
            progress.report(done.fetch_add(bytes, Relaxed) + bytes, total)
        }),
    });
    let (from_footers, io) = (options.from_footers, io.clone());
    let count = found.len();
    let index = move |found| spawn(index(found, scan.clone(), from_footers, io.clone()));
    let mut indexed = futures::stream::iter(found).map(index).buffered(parallelism() + 1).boxed();

    let mut change = Change::new(Operation::Adopt, columns, zone_rows);
    let prepared = async {
        let mut harvest = Harvest::new(store, &mut change);
        if let Some(table) = &base {
            harvest.absorb_small(&table.manifest, count).await?;
        }
        while let Some((fragment, summary)) = indexed.try_next().await? {
            harvest.add_new(fragment, summary).await?;
        }
        harvest.flush().await
    };
    let prepared = prepared.await;
    Ok(Committed { notes, ..change.commit(prepared, store, base).await? })
}

/// The summary of an adopted file from its values, to replace one from its footer.
pub(crate) async fn rescan(file: &Arc<File>, manifest: &Manifest, io: &Io) -> Result<Summary> {
    let scan = Arc::new(Scan {
        columns: manifest.columns.clone(),
        zone_rows: manifest.zone_rows,
        cores: Arc::new(Semaphore::new(parallelism())),
        progress: Box::new(drop),
    });
    let footer = Footer::read(file, false, io).await?;
    Ok(scan.summarize(Arc::new(footer)).await?.0)
}

/// Passes over the files that the table has already, which would otherwise count twice.
async fn drop_known(table: &Table, found: &mut Vec<Found>, notes: &mut Vec<String>) -> Result<()> {
    let catalog = table.catalog(&Io::default()).await?;
    let store = &table.store;
    let own = store.real_path(&store.path("data"));
    let mut known = HashMap::new();
    for file in &catalog.files {
        known.insert(store.real_path(&file.path), file);
    }
    if let Some(found) = found.iter().find(|found| found.file.path.prefix_matches(&own)) {
        return Err(found.refused(Error::input("it is in the table's own `data` folder")));
    }
    for file in found.iter().filter_map(|found| known.get(&found.file.path)) {
        file.check().await?;
        notes.push(format!("`{}` is in the table already", file.name));
    }
    found.retain(|found| !known.contains_key(&found.file.path));
    Ok(())
}

async fn index(
    found: Found,
    scan: Arc<Scan>,
    from_footers: bool,
    io: Io,
) -> Result<(Fragment, Summary)> {
    let indexed = async {
        let footer = Arc::new(Footer::read(&found.file, from_footers, &io).await?);
        let (summary, row_bytes) = if from_footers {
            (scan.progress)(found.file.size);
            statistics::summarize(&footer, &scan.columns)?
        } else {
            scan.summarize(footer.clone()).await?
        };
        // A file that was rewritten under the scan would have the zones of neither version.
        found.file.check().await?;
        let mut order: Vec<_> =
            footer.places(&scan.columns)?.into_iter().zip(&*scan.columns.ids).collect();
        order.sort_unstable();
        let fragment = Fragment {
            id: 0,
            rows: footer.rows(),
            path: found.file.name.clone(),
            size: found.file.size,
            row_bytes,
            columns: runs(order.into_iter().map(|(_, &id)| id)),
            origin: Origin::Adopted { stamp: found.stamp.clone() },
        };
        Ok((fragment, summary))
    };
    indexed.await.map_err(|error| found.refused(error))
}

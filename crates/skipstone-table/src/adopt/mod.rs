//! Adopts Parquet files where they are. They are only ever read.

mod columns;
mod find;
mod footer;
mod refresh;
mod rekey;
mod scan;
mod statistics;

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt};
use tokio::sync::Semaphore;

use crate::commit::{self, Change, Committed, Operation};
use crate::harvest::Harvest;
use crate::manifest::{DEFAULT_ZONE_ROWS, Origin, Sources, hint};
use crate::summary::Summary;
use crate::table::require_room;
use crate::{Error, Fragment, Io, Progress, Result, Store, Table, parallelism, spawn};
use find::Listing;
pub(crate) use find::{Found, Layout};
use footer::Footer;
pub use refresh::{Refreshed, refresh};
pub(crate) use rekey::rekey;
use scan::Scan;

/// How to adopt.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AdoptOptions {
    /// The rows in a zone: 8,192 unless given. It stays with the table.
    pub zone_rows: Option<NonZeroU32>,
    /// Reads no data page, and takes weaker zones from the files' own statistics.
    pub from_footers: bool,
    /// Leaves the new files out of the secondary indexes until they are optimized.
    pub defer_indexes: bool,
    /// Whether folders such as `day=2026-01-05` give columns. They do unless this is false, which
    /// then stays with the table for good.
    pub hive_partitioning: Option<bool>,
    /// Hears how many bytes of the files are indexed.
    pub progress: Progress,
}

impl AdoptOptions {
    fn hive_partitioning_after(&self, known: &Sources) -> Result<Option<bool>> {
        if (known.hive_partitioning, self.hive_partitioning) == (Some(false), Some(true)) {
            let message = "Hive folders are off for this table, and the files that it has would \
                           lack their keys: adopt them into a new table";
            return Err(crate::Error::new(crate::ErrorKind::InvalidArgument, message));
        }
        Ok(self.hive_partitioning.or(known.hive_partitioning))
    }
}

/// Adds the Parquet files at `sources`, which are files, folders or globs, to a new or existing table.
/// What this reads is counted in `io`.
pub fn adopt<'a>(
    store: &'a Store,
    sources: &'a [Store],
    options: &'a AdoptOptions,
    io: &'a Io,
) -> BoxFuture<'a, Result<Committed>> {
    Box::pin(async move {
        let Start { base, mut change, found, notes } =
            Start::new(store, sources, options, io).await?;
        if let Some(table) = base.clone().filter(|_| found.is_empty()) {
            return Ok(Committed { table, rows: 0, fragments: 0, notes });
        }
        let prepared = add_files(store, &mut change, base.as_ref(), found, options, io).await;
        Ok(Committed { notes, ..change.commit(prepared, store, base).await? })
    })
}

/// The files that an adoption is to index, and the change that will hold them.
pub(crate) struct Start {
    pub(crate) base: Option<Table>,
    pub(crate) change: Change,
    pub(crate) found: Vec<Found>,
    pub(crate) notes: Vec<String>,
}

impl Start {
    pub(crate) async fn new(
        store: &Store,
        sources: &[Store],
        options: &AdoptOptions,
        io: &Io,
    ) -> Result<Self> {
        let base = Table::open_if_exists(store).await?;
        let Listing { files: mut found, sources, mut notes, .. } =
            Listing::of(store, sources).await?;
        let mut hive = options.hive_partitioning;
        let change = match &base {
            Some(table) => {
                let known = table.manifest.sources(store).await?;
                hive = options.hive_partitioning_after(&known)?;
                drop_known(table, &known, &mut found, &mut notes).await?;
                commit::zone_rows(table, options.zone_rows.filter(|_| !found.is_empty()))?;
                let old = Some(&table.manifest.columns);
                let columns = columns::settle(old, &mut found, hive, &mut notes, io).await?;
                Change { columns, ..Change::to(table, Operation::Adopt) }
            }
            None => {
                require_room(store, false).await?;
                let columns = columns::settle(None, &mut found, hive, &mut notes, io).await?;
                Change::new(
                    Operation::Adopt,
                    columns,
                    options.zone_rows.unwrap_or(DEFAULT_ZONE_ROWS),
                )
            }
        };
        if !found.is_empty() {
            hint::require_conditions(store).await?;
        }
        Ok(Self {
            base,
            change: Change {
                sources: Sources { hive_partitioning: hive, ..sources },
                defers_indexes: options.defer_indexes,
                ..change
            },
            found,
            notes,
        })
    }
}

/// Indexes `found`, and adds them to `change` in that order.
pub(crate) async fn add_files(
    store: &Store,
    change: &mut Change,
    base: Option<&Table>,
    found: Vec<Found>,
    options: &AdoptOptions,
    io: &Io,
) -> Result<()> {
    change.defers_indexes = options.defer_indexes;
    let (done, progress) = (AtomicU64::new(0), options.progress.clone());
    let total: u64 = found.iter().map(|found| found.file.size).sum();
    // A scan of a remote file spends most of its time waiting.
    let width =
        parallelism() * if found.iter().any(|found| found.file.store.is_remote()) { 6 } else { 1 };
    let scan = Arc::new(Scan {
        columns: change.columns.clone(),
        zone_rows: change.zone_rows,
        cores: Arc::new(Semaphore::new(width)),
        progress: Box::new(move |bytes| {
            progress.report(done.fetch_add(bytes, Relaxed) + bytes, total)
        }),
    });
    let (from_footers, io, count) = (options.from_footers, io.clone(), found.len());
    let index = move |found| spawn(index(found, scan.clone(), from_footers, io.clone()));
    let mut indexed = futures::stream::iter(found).map(index).buffered(width + 1).boxed();

    let mut harvest = Harvest::new(store, change);
    if let Some(table) = base {
        harvest.absorb_small(&table.manifest, count).await?;
    }
    while let Some((fragment, summary)) = indexed.try_next().await? {
        harvest.add_new(fragment, summary).await?;
    }
    harvest.flush().await?;
    match base {
        Some(table) => rekey(table, change).await,
        None => Ok(()),
    }
}

/// The summary of the fragment at `place` from its footer and its values, and from no index.
pub(crate) async fn rescan(
    table: &Table,
    place: usize,
    zone_rows: Option<NonZeroU32>,
    io: &Io,
) -> Result<Summary> {
    let (catalog, columns) = (table.catalog(io).await?, table.manifest.columns.clone());
    let fragment = &catalog.fragments()[place];
    let cores = Arc::new(Semaphore::new(parallelism()));
    let scan = Arc::new(Scan {
        columns,
        zone_rows: zone_rows.unwrap_or(table.manifest.zone_rows),
        cores,
        progress: Box::new(drop),
    });
    let footer = Footer::read(&catalog.files[place], false, io).await?;
    if footer.rows() != fragment.rows {
        return Err(crate::Error::damaged(
            &footer.file.file.name,
            "it has other rows than were recorded",
        ));
    }
    let places = footer.places(&scan.columns, &Vec::from_iter(fragment.column_ids()))?;
    let (summary, _) = scan.summarize(Arc::new(footer), &places).await?;
    summary.with_constants(&scan.columns, &fragment.constants)
}

/// Passes over the files whose rows the table has had already, which would otherwise count twice.
async fn drop_known(
    table: &Table,
    Sources { retired, .. }: &Sources,
    found: &mut Vec<Found>,
    notes: &mut Vec<String>,
) -> Result<()> {
    let (catalog, store) = (table.catalog(&Io::default()).await?, &table.store);
    let own = store.location(&store.real_path(&store.path("data"))) + "/";
    if let Some(found) = found.iter().find(|found| found.file.name.starts_with(&own)) {
        return Err(found.refused(Error::input("it is in the table's own `data` folder")));
    }
    let known: HashMap<_, _> = catalog
        .files
        .iter()
        .map(|file| (file.store.location(&file.store.real_path(&file.path)), file))
        .collect();
    for one in std::mem::take(found) {
        if let Some(file) = known.get(&one.file.name) {
            file.compare(one.file.size, &one.stamp)?;
            notes.push(format!("`{}` is in the table already", file.name));
        } else if retired.get(&one.file.name).is_some_and(|old| one.is(old.size, &old.stamp)) {
            notes.push(format!(
                "`{}` was adopted before, and its rows were since compacted or deleted",
                one.file.name
            ));
        } else {
            found.push(one);
        }
    }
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
        let (ids, Layout { columns, constants }) = (found.layout.ids(), found.layout.clone());
        if ids.len() != footer.schema.fields().len() {
            return Err(Error::input("it changed while it was being read"));
        }
        let places = footer.places(&scan.columns, &ids)?;
        let (summary, row_bytes) = if from_footers {
            (scan.progress)(found.file.size);
            statistics::summarize(&footer, &scan.columns, &places)?
        } else {
            scan.summarize(footer.clone(), &places).await?
        };
        // A file that was rewritten under the scan would have the zones of neither version.
        found.file.check().await?;

        let summary = summary.with_constants(&scan.columns, &constants)?;
        let constant_bytes: usize = constants.values().map(|text| text.len() + 4).sum();
        let fragment = Fragment {
            id: 0,
            rows: footer.rows(),
            path: found.file.name.clone(),
            size: found.file.size,
            row_bytes: row_bytes.saturating_add(constant_bytes as u64),
            columns,
            constants,
            deletion: None,
            origin: Origin::Adopted { stamp: found.stamp.clone() },
        };
        Ok((fragment, summary))
    };
    indexed.await.map_err(|error| found.refused(error))
}

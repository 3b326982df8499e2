//! Adopts Parquet files where they are. They are only ever read.

mod choices;
mod columns;
mod content;
mod find;
mod folder;
mod footer;
mod locate;
mod logged;
mod matching;
mod moves;
mod outside;
mod plan;
mod refresh;
mod scan;
mod start;
mod statistics;
mod unindexed;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt};
use tokio::sync::Semaphore;

use crate::commit::{Change, Committed, Operation, Revision};
use crate::harvest::Harvest;
use crate::io::{File, Record};
use crate::manifest::{Layout, Origin, runs};
use crate::source::SourcePlace;
use crate::summary::Summary;
use crate::{CommitOptions, Error, Fragment, Io, Progress, Result, Store, Table, evolve, spawn};
use content::checksums_in;
pub(crate) use content::read_through;
pub(crate) use find::Found;
pub use folder::FolderFiles;
pub(crate) use footer::Footer;
use locate::Compare;
pub(crate) use locate::Whereabouts;
pub use refresh::{Refreshed, refresh, trust};
use scan::Scan;
use skipstone_machine::parallelism;
pub(crate) use start::Start;

/// How to adopt or refresh.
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
    /// Files or folders to take as they are now, although they have changed or gone since the
    /// table deleted, updated or copied rows of them.
    pub accept: Vec<String>,
    /// Files or folders to do without from now on, until they are accepted or adopted by name.
    pub leave_out: Vec<String>,
    /// Folders that the adopted ones stand in for, though they may still be there.
    pub instead_of: Vec<String>,
    /// Files or folders that the table may take new content from, though someone else adopted them.
    pub trust: Vec<String>,
    /// Hears how many bytes of the files are indexed.
    pub progress: Progress,
    /// Its message and token, and how often a refresh is tried again.
    pub commit: CommitOptions,
}

/// Adds the Parquet files at `sources`, which are files, folders or globs, to a new or existing table.
/// Or gives it the rows of one source table. What this reads is counted in `io`.
pub fn adopt<'a>(
    store: &'a Store,
    sources: &[impl Into<SourcePlace> + Clone],
    options: &'a AdoptOptions,
    io: &'a Io,
) -> BoxFuture<'a, Result<Committed>> {
    let sources = Vec::from_iter(sources.iter().cloned().map(Into::into));
    Box::pin(async move {
        Start::adopt(store, &sources, options, io).await?.commit(store, options, io).await
    })
}

impl Start {
    async fn commit(self, store: &Store, options: &AdoptOptions, io: &Io) -> Result<Committed> {
        let Self { base, change, found, report: Refreshed { notes, .. } } = self;
        let Some(mut change) = change else {
            let table = base.ok_or_else(|| Error::internal("a new table needs a commit"))?;
            return Ok(Committed { notes, ..Committed::nothing(&table) });
        };
        change.defers_indexes = options.defer_indexes;
        change.options = options.commit.clone();
        let kept = base.as_ref().filter(|_| change.operation != Operation::Overwrite);
        let prepared = add_files(store, &mut change, kept, found, &options.progress, io).await;
        Ok(Committed { notes, ..change.commit(prepared, store, base).await? })
    }
}

/// Indexes `found`, and adds them to `change` in that order.
pub(crate) async fn add_files(
    store: &Store,
    change: &mut Change,
    base: Option<&Table>,
    found: Vec<Found>,
    progress: &Progress,
    io: &Io,
) -> Result<()> {
    let done = AtomicU64::new(0);
    let progress = progress.clone();
    let total: u64 = found.iter().map(|found| found.record.size).sum();
    let open = |found: &Found| File::adopted(store, &found.record).map(Arc::new);
    let files = found.iter().map(open).collect::<Result<Vec<_>>>()?;
    // A scan of a remote file spends most of its time waiting.
    let width = parallelism() * if files.iter().any(|file| file.store.is_remote()) { 6 } else { 1 };
    let scan = Arc::new(Scan {
        store: store.clone(),
        columns: change.columns.clone(),
        source_table: change.source_table.clone(),
        zone_rows: change.zone_rows,
        cores: Arc::new(Semaphore::new(width)),
        progress: Box::new(move |bytes| {
            progress.report(done.fetch_add(bytes, Relaxed) + bytes, total)
        }),
    });
    let io = io.clone();
    let count = found.len();
    let index = move |(found, file)| spawn(index(found, file, scan.clone(), io.clone()));
    let mut indexed =
        futures::stream::iter(found.into_iter().zip(files)).map(index).buffered(width + 1).boxed();

    let mut harvest = Harvest::new(store, change);
    if let Some(table) = base {
        harvest.absorb_small(table, count).await?;
    }
    while let Some((fragment, summary)) = indexed.try_next().await? {
        harvest.add_new(fragment, summary).await?;
    }
    harvest.flush().await?;
    if let Some(table) = base {
        evolve::require_fit(table, change).await?;
        evolve::carry_indexes_over(table, change).await?;
    }
    Ok(())
}

/// The summary of the fragment at `place` from its footer and its values, and from no index. An
/// adopted file whose pages had never been read also gets a complete record.
pub(crate) async fn rescan(
    table: &Table,
    place: usize,
    zone_rows: Option<NonZeroU32>,
    io: &Io,
) -> Result<(Summary, Option<Revision>)> {
    let snapshot = table.snapshot(io).await?;
    let fragment = &snapshot.fragments()[place];
    let scan = Arc::new(Scan {
        store: table.store.clone(),
        columns: table.manifest.columns.clone(),
        source_table: table.manifest.source_table.clone(),
        zone_rows: zone_rows.unwrap_or(table.manifest.zone_rows),
        cores: Arc::new(Semaphore::new(parallelism())),
        progress: Box::new(drop),
    });
    let mut file = snapshot.files[place].clone();
    let mut record = None;
    if fragment.is_adopted() {
        let found = Box::pin(snapshot.locate(place, Compare::Enough, io)).await?;
        file = Arc::new(File::adopted(&table.store, &found)?);
        record = Some(found);
    }
    let mut footer = Footer::read(&file, false, io).await?;
    if let Some(source) = &scan.source_table {
        footer.match_columns(source, &scan.columns, &Default::default())?;
    }
    let footer = Arc::new(footer);
    if footer.rows() != fragment.rows {
        return Err(Error::damaged(&file.name, "it has other rows than were recorded"));
    }
    let places = footer.places(&scan.columns, &Vec::from_iter(fragment.column_ids()))?;
    let (mut summary, _) = scan.summarize(footer.clone(), &places).await?;
    let mut revision = None;
    if let Some(record) = record {
        revision = Revision::of(fragment, completed(&record, &footer, &summary).await?);
    }
    scan.add_column_files(&fragment.column_files, &mut summary, io).await?;
    Ok((summary.with_constants(&scan.columns, &fragment.constants)?, revision))
}

/// `record` with the content that a scan has found. It fails if the record has another.
async fn completed(record: &Record, footer: &Footer, scanned: &Summary) -> Result<Record> {
    let directories = scanned.columns.iter().filter_map(|column| column.pages.as_ref());
    let content = footer.content(&checksums_in(directories)).await?;
    let recorded = record.content.as_ref().and_then(|content| content.pages.as_ref());
    if recorded.is_some_and(|pages| Some(pages) != content.pages.as_ref()) {
        return Err(footer.file.file.no_longer_adopted("has changed"));
    }
    Ok(record.with_content(Some(content)))
}

async fn index(
    found: Found,
    file: Arc<File>,
    scan: Arc<Scan>,
    io: Io,
) -> Result<(Fragment, Summary)> {
    let indexed = async {
        let mut footer =
            Footer::read(&file, found.from_footers && !found.is_unindexed, &io).await?;
        let Layout { ids, constants, .. } =
            match found.logged.as_ref().zip(scan.source_table.as_ref()) {
                Some((facts, source)) => facts.layout(&mut footer, source, &scan.columns)?,
                None => found.layout.clone(),
            };
        let footer = Arc::new(footer);
        if ids.len() != footer.schema.fields().len() {
            return Err(Error::input("it changed while it was being read"));
        }
        let places = footer.places(&scan.columns, &ids)?;
        let (mut summary, row_bytes) = if found.from_footers {
            (scan.progress)(file.size);
            statistics::summarize(&footer, &scan.columns, &places)?
        } else {
            scan.summarize(footer.clone(), &places).await?
        };
        let content = match &found.record.content {
            _ if summary.scanned => completed(&found.record, &footer, &summary).await?.content,
            Some(known) => Some(known.clone()),
            None => Some(footer.tail_content().await?),
        };
        // A file that was rewritten under the scan would have the zones of neither version.
        let now = Record::of(&file.store, &file.name).await?;
        if !now.is_some_and(|now| found.record.is_untouched(&now)) {
            return Err(Error::input("it changed while it was being read"));
        }

        scan.add_column_files(&found.column_files, &mut summary, &io).await?;
        let summary = summary.with_constants(&scan.columns, &constants)?;
        let constant_bytes: usize = constants.values().map(|text| text.len() + 4).sum();
        let Record { path, size, stamp, ctime, .. } = found.record.clone();
        let fragment = Fragment {
            id: 0,
            rows: footer.rows(),
            path,
            size,
            row_bytes: row_bytes.saturating_add(constant_bytes as u64),
            columns: runs(ids),
            constants,
            deletion: found.deletion.clone(),
            column_files: found.column_files.clone(),
            run: None,
            log_entry: found.logged.as_ref().map(|facts| facts.entry.clone()),
            origin: Origin::Adopted { stamp, ctime, content },
        };
        Ok((fragment, summary))
    };
    indexed.await.map_err(|error| found.refused(error))
}

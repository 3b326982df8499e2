//! Checking every file of a version, and its statistics against its data.

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use skipstone_machine::parallelism;
use skipstone_mask::FragmentId;

use crate::commit::{Change, Member, Operation};
use crate::harvest::Harvest;
use crate::io::{File, Purpose};
use crate::manifest::{Entry, Origin, Segment, Tree, tags, versions};
use crate::summary::{Summary, SummaryFile};
use crate::{
    Error, ErrorKind, FragmentReader, Io, Progress, Result, Snapshot, Store, Table, adopt, spawn,
};

/// What would mend some damage.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Remedy {
    /// Nothing in the table: put the file back, or restore another version.
    None,
    /// [`rebuild_indexes`].
    Reindex,
    /// Writing this fragment's rows again. They are whole, and only its seed or footer is not.
    Rewrite(FragmentId),
}

type Findings = Vec<(Error, Remedy)>;

/// What is wrong with `table`. Nothing is taken from a cache.
pub fn verify<'a>(table: &'a Table, progress: &'a Progress) -> BoxFuture<'a, Result<Findings>> {
    Box::pin(async move {
        let store = table.store.with_empty_cache();
        let io = &Io::default();
        let mut found = Findings::new();
        let table = Table::new(&store, (*table.stored().manifest).clone(), Io::default());
        let manifests = futures::stream::iter(versions::list(&store, io).await?)
            .map(|version| versions::read(&store, version, io).map_ok(drop));
        for read in manifests.buffered(16).boxed().collect::<Vec<_>>().await {
            note(&mut found, read, Remedy::None)?;
        }
        note(&mut found, tags::with_pins(&store).await, Remedy::None)?;
        note(&mut found, table.manifest.sources(&store).await, Remedy::None)?;
        for ledger in [&table.manifest.tokens, &table.manifest.loaded] {
            note(&mut found, ledger.find(&store, &[]).await, Remedy::None)?;
        }
        let Some(snapshot) = note(&mut found, table.snapshot(io).await, Remedy::None)? else {
            return Ok(found);
        };
        let trees = table.manifest.trees(&store, io).await?;
        note(&mut found, check_outlines(&store, &trees.chunks), Remedy::None)?;
        note(&mut found, check_outlines(&store, &trees.segments), Remedy::Reindex)?;
        note(&mut found, check_harvested(&snapshot), Remedy::Reindex)?;
        for segment in &snapshot.segments {
            note(&mut found, read_all(&table, segment).await, Remedy::Reindex)?;
        }
        for index in &snapshot.secondaries {
            for (segment, (file, _)) in index.entry.segments.iter().zip(&index.segments) {
                note(
                    &mut found,
                    check_bytes(file, 0..segment.size, segment.checksum.unwrap_or_default()).await,
                    Remedy::Reindex,
                )?;
            }
        }
        let count = snapshot.fragments().len();
        let checks = futures::stream::iter(0..count)
            .map(|place| spawn(check_fragment(table.clone(), snapshot.clone(), place)));
        let mut checks = checks.buffered(parallelism()).boxed();
        let mut done = 0;
        while let Some(more) = checks.try_next().await? {
            found.extend(more);
            done += 1;
            progress.report(done, count as u64);
        }
        let mut seen = std::collections::HashSet::new();
        found.retain(|(error, remedy)| seen.insert((error.to_string(), *remedy)));
        Ok(found)
    })
}

/// Records damage, and passes on a failure of the storage.
fn note<T>(found: &mut Findings, outcome: Result<T>, remedy: Remedy) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() != ErrorKind::Io => {
            found.push((error, remedy));
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

async fn read_all(table: &Table, segment: &Segment) -> Result<()> {
    let file = SummaryFile::segment(&table.store, segment, segment.ids().map(|_| None).collect());
    let positions = Vec::from_iter(0..file.fragments.len());
    for file in [&file].into_iter().chain(&file.supplements) {
        file.read(&table.manifest.columns, &positions, &Io::default()).await?;
    }
    if !segment.rollups.cover(&file.rollups(&table.manifest.columns, &Io::default()).await?) {
        return Err(Error::damaged(&file.file.name, "it has values outside its roll-ups"));
    }
    Ok(())
}

fn check_outlines<T: Entry>(store: &Store, tree: &Tree<T>) -> Result<()> {
    for (branch, node) in &tree.nodes {
        if !node.outlines().iter().all(|inner| branch.outline.covers(inner)) {
            return Err(Error::damaged(
                &store.name(&branch.path),
                "it has more than its tree says",
            ));
        }
    }
    Ok(())
}

/// A query of a large table finds the fragments of chunks only through their segments.
fn check_harvested(snapshot: &Snapshot) -> Result<()> {
    let in_chunks = snapshot.chunks.last().map_or(0, |last| last.places.end);
    let is_waiting = |&(home, _): &(usize, usize)| home >= snapshot.segments.len();
    let Some(place) = snapshot.homes[..in_chunks].iter().position(is_waiting) else {
        return Ok(());
    };
    Err(Error::damaged(&snapshot.files[place].name, "a chunk lists it, and no segment covers it"))
}

async fn check_fragment(table: Table, snapshot: Arc<Snapshot>, place: usize) -> Result<Findings> {
    let fragment = &snapshot.fragments()[place];
    let io = &Io::default();
    let mut found = Findings::new();
    note(&mut found, snapshot.deleted(place, io).await, Remedy::None)?;
    let (home, position) = snapshot.homes[place];
    for file in &fragment.column_files {
        let seed = SummaryFile::of_column_file(&snapshot.store, file);
        let footer = file.seed.offset + file.seed.size..file.size;
        let checked = async {
            check_bytes(&seed.file, 0..file.seed.offset, file.checksums[0]).await?;
            check_bytes(&seed.file, footer, file.checksums[1]).await?;
            seed.read(&snapshot.columns.only(&Vec::from_iter(file.column_ids())), &[0], io).await
        };
        if note(&mut found, checked.await, Remedy::None)?.is_none() {
            return Ok(found);
        }
    }
    let stored = snapshot.read_summaries(home, &[position], io).await;
    let stored = note(&mut found, stored, Remedy::Reindex)?.and_then(|mut stored| stored.pop());
    if let Origin::Written { seed, checksums } = &fragment.origin {
        if note(
            &mut found,
            check_bytes(&snapshot.files[place], 0..seed.offset, checksums[0]).await,
            Remedy::None,
        )?
        .is_none()
        {
            return Ok(found);
        }
        let rewrite = Remedy::Rewrite(fragment.id());
        let footer = seed.offset + seed.size..fragment.size;
        let seed = SummaryFile::seed(snapshot.files[place].clone(), seed, fragment.id());
        note(&mut found, seed.read(&snapshot.columns, &[0], io).await, rewrite)?;
        if note(
            &mut found,
            check_bytes(&snapshot.files[place], footer, checksums[1]).await,
            rewrite,
        )?
        .is_none()
        {
            return Ok(found);
        }
    } else if stored.is_some()
        && note(&mut found, read_pages(&snapshot, place).await, Remedy::None)?.is_none()
    {
        return Ok(found);
    }
    let zone_rows = stored.as_ref().and_then(Summary::zone_rows);
    let actual = note(&mut found, adopt::rescan(&table, place, zone_rows, io).await, Remedy::None)?;
    if let Some((stored, (actual, _))) = stored.zip(actual)
        && !agree(&stored, &actual)
    {
        let reason =
            format_args!("its statistics are not those of `{}`", snapshot.files[place].name);
        found.push((Error::damaged(&snapshot.summaries[home].file.name, reason), Remedy::Reindex));
    }
    Ok(found)
}

async fn check_bytes(file: &Arc<File>, bytes: std::ops::Range<u64>, expected: u32) -> Result<()> {
    let file = file.open(&Io::default()).await?;
    let mut checksum = crc32fast::Hasher::new();
    adopt::read_through(&file, bytes.clone(), Purpose::Data, |piece| checksum.update(piece))
        .await?;
    let wrong = || {
        Error::damaged(&file.file.name, format_args!("the checksum of bytes {bytes:?} is wrong"))
    };
    (checksum.finalize() == expected).then_some(()).ok_or_else(wrong)
}

/// Reads as a query does, which checks each page against the checksum that adopting took.
async fn read_pages(snapshot: &Arc<Snapshot>, place: usize) -> Result<()> {
    let columns = 0..snapshot.columns.ids.len();
    let reader =
        FragmentReader::new(snapshot.clone(), place, columns.clone().collect(), Io::default());
    for rows in reader.slices() {
        for column in columns.clone() {
            reader.read_in_pieces(column, rows.clone()).await?;
        }
    }
    Ok(())
}

fn agree(stored: &Summary, actual: &Summary) -> bool {
    let fields = |summary: &'_ Summary| {
        summary.columns.iter().flat_map(|column| column.zones.clone()).collect::<Vec<_>>()
    };
    let mut pairs = fields(stored).into_iter().zip(fields(actual));
    pairs.all(|(ours, theirs)| {
        let whole = ours.rollup();
        // NULLs that had no type when they were summarised have no sum.
        let is_exact = stored.scanned && whole.nulls != Some(whole.rows);
        if is_exact { ours.are(theirs) } else { whole.admits(&theirs.rollup()) }
    })
}

/// Makes every segment anew, from seeds that are whole and otherwise from the data.
pub fn rebuild_indexes(table: &Table) -> BoxFuture<'_, Result<Table>> {
    Box::pin(async move {
        let table = &table.stored();
        let store = table.store.with_empty_cache();
        let io = &Io::default();
        let fresh = Table::new(&store, (*table.manifest).clone(), Io::default());
        let snapshot = fresh.snapshot(io).await?;
        let mut change = Change::to(table, Operation::Optimize);
        change.drop_segments(snapshot.segments.iter().map(|segment| segment.path.clone()));
        let mut revisions = Vec::new();
        let prepared = async {
            let mut harvest = Harvest::new(&store, &mut change);
            for (place, fragment) in snapshot.fragments().iter().enumerate() {
                let mut summary = None;
                if let Origin::Written { seed, checksums } = &fragment.origin {
                    let has_later_columns =
                        !fragment.column_files.is_empty() || !fragment.constants.is_empty();
                    let file =
                        SummaryFile::seed(snapshot.files[place].clone(), seed, fragment.id());
                    summary = file
                        .read(&snapshot.columns, &[0], io)
                        .await
                        .ok()
                        .and_then(|mut read| read.pop())
                        .filter(|_| !has_later_columns);
                    if summary.is_none() {
                        // A scan would put new checksums on whatever it reads.
                        check_bytes(&snapshot.files[place], 0..seed.offset, checksums[0]).await?;
                        check_bytes(
                            &snapshot.files[place],
                            seed.offset + seed.size..fragment.size,
                            checksums[1],
                        )
                        .await?;
                    }
                }
                for file in &fragment.column_files {
                    let stored = Arc::new(store.file(&file.path, file.size));
                    check_bytes(&stored, 0..file.seed.offset, file.checksums[0]).await?;
                }
                let summary = match summary {
                    Some(summary) => summary,
                    None => {
                        let (summary, revision) = adopt::rescan(&fresh, place, None, io).await?;
                        revisions.extend(revision);
                        summary
                    }
                };
                harvest.add(Member::Existing(fragment.id), summary).await?;
            }
            harvest.flush().await
        };
        let prepared = prepared.await;
        change.revise(revisions);
        let table = change.commit(prepared, &table.store, Some(table.clone())).await?.table;
        if table.manifest.indexes.is_empty() {
            return Ok(table);
        }
        // These are built from pages, which the new segments are needed to find.
        let mut change = Change::to(&table, Operation::Optimize);
        let prepared = crate::indexes::catch_up(&table, &mut change, true, &Progress::default())
            .await
            .map(drop);
        Ok(change.commit(prepared, &table.store, Some(table.clone())).await?.table)
    })
}

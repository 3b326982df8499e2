//! Keeps the secondary indexes up with the fragments.

use super::build::{Build, Part};
use super::{Secondary, kind_called, secondary};
use crate::commit::{Change, Member};
use crate::manifest::{IndexEntry, Segment, runs};
use crate::{Catalog, Error, Io, Progress, Result, Table};

/// A segment this large is left alone by merges.
const LARGE_BYTES: u64 = 128 << 20;

/// A write merges older segments into its own up to this many rows, or so many times its own.
const MERGE_ROWS: u64 = 4 << 20;
const MERGE_FACTOR: u64 = 16;

/// Adds the new fragments of `change` to each index. If it `merges`, so do the newest segments while
/// those are small beside them. The number of segments so stays logarithmic.
pub(crate) async fn cover_new_fragments(
    read: &Table,
    change: &mut Change,
    merges: bool,
) -> Result<()> {
    if change.fragments.is_empty() || read.manifest.indexes.is_empty() {
        return Ok(());
    }
    let numbered = change
        .fragments
        .iter()
        .zip(0..)
        .map(|(fragment, id)| crate::Fragment { id, ..fragment.clone() });
    let own = |member: &Member| {
        if let Member::New(nth) = member { *nth as u32 } else { Segment::NO_FRAGMENT }
    };
    let segments = change.segments.iter().map(|(segment, members)| Segment {
        fragments: runs(members.iter().map(own)),
        ..segment.clone()
    });
    let new = std::sync::Arc::new(Catalog::of(
        &read.store,
        &change.columns,
        numbered.collect(),
        &Vec::from_iter(segments),
        &[],
    )?);
    let (old, own_rows) = (
        read.catalog(&Io::default()).await?,
        new.fragments().iter().map(|one| u64::from(one.rows)).sum::<u64>(),
    );
    let leaving: std::collections::HashSet<_> =
        change.replacements.iter().flat_map(|(ids, _)| ids).copied().collect();

    for index in &old.secondaries {
        let Some(field) = secondary::field(&change.columns, &index.entry) else { continue };
        let own = || {
            (0..new.fragments().len()).map(|place| Part {
                catalog: new.clone(),
                place,
                member: Member::New(place),
            })
        };
        let (mut rows, mut merged, mut parts) = (own_rows, Vec::new(), Vec::new());
        for (nth, segment) in index
            .entry
            .segments
            .iter()
            .enumerate()
            .rev()
            .filter(|_| merges && old.columns == change.columns)
        {
            let theirs: Vec<_> = index
                .places(&old, nth)
                .filter(|&place| !leaving.contains(&old.fragments()[place].id))
                .collect();
            let more: u64 =
                theirs.iter().map(|&place| u64::from(old.fragments()[place].rows)).sum();
            // Without the factor, appends that shrink a little each time would never merge.
            if more > 2 * rows
                || rows + more > MERGE_ROWS.max(MERGE_FACTOR * own_rows)
                || segment.size >= LARGE_BYTES
            {
                break;
            }
            rows += more;
            merged.push(segment.path.clone());
            parts.splice(..0, theirs.into_iter().map(|place| Part::existing(&old, place)));
        }
        let job = Build {
            index: &index.entry,
            kind: index.kind,
            field: &field,
            progress: &Progress::default(),
        };
        // Neither older files nor values that do not suit an index may stop a write.
        if !merged.is_empty()
            && job.build(change, parts.into_iter().chain(own()).collect()).await.is_ok()
        {
            change.replaced.extend(merged);
        } else {
            job.build_if_suited(change, own().collect()).await?;
        }
    }
    Ok(())
}

/// Replaces the indexes on the columns with these `ids` by ones that are built, unless that is
/// deferred, with the types that `change` gives them.
pub(crate) async fn build_again(read: &Table, change: &mut Change, ids: &[u32]) -> Result<()> {
    let (manifest, old) = (&read.manifest, read.catalog(&Io::default()).await?);
    let leaving: std::collections::HashSet<_> =
        change.replacements.iter().flat_map(|(ids, _)| ids).collect();
    let staying = old.fragments().iter().filter(|one| !leaving.contains(&one.id)).cloned();
    let catalog =
        Catalog::of(&read.store, &change.columns, staying.collect(), &manifest.segments, &[]);
    let (catalog, progress) = (std::sync::Arc::new(catalog?), &Progress::default());
    for index in manifest.indexes.iter().filter(|index| ids.contains(&index.column)) {
        change.new_indexes.push(IndexEntry { segments: Vec::new(), ..index.clone() });
        let known = kind_called(&index.kind).zip(secondary::field(&change.columns, index));
        if let Some((kind, field)) = &known.filter(|_| !change.defers_indexes) {
            let parts = (0..catalog.fragments().len()).map(|place| Part::existing(&catalog, place));
            let job = Build { index, kind: *kind, field, progress };
            job.build_if_suited(change, parts.collect()).await?;
        }
    }
    Ok(())
}

/// The segments of `index` to build again, and the places of the fragments to read for that.
fn backlog(catalog: &Catalog, index: &Secondary, anew: bool) -> Option<(Vec<usize>, Vec<usize>)> {
    let segments = &index.entry.segments;
    let small: Vec<_> =
        (0..segments.len()).filter(|&nth| anew || segments[nth].size < LARGE_BYTES).collect();
    let covered = small.iter().flat_map(|&nth| index.places(catalog, nth));
    let mut places: Vec<_> = covered.chain(index.uncovered.iter().copied()).collect();
    places.sort_unstable();
    (anew || small.len() > 1 || !index.uncovered.is_empty()).then_some((small, places))
}

/// How many rows [`catch_up`] will read.
pub(crate) fn rows_behind(catalog: &Catalog) -> u64 {
    let backlogs = catalog.secondaries.iter().filter_map(|index| backlog(catalog, index, false));
    backlogs.map(|(_, places)| catalog.rows_of(&places)).sum()
}

/// Covers every fragment and merges small segments, or with `anew` builds everything again. Says
/// how many fragments were uncovered, and how many segments were merged.
pub(crate) async fn catch_up(
    table: &Table,
    change: &mut Change,
    anew: bool,
    progress: &Progress,
) -> Result<(usize, usize)> {
    let (catalog, mut counts) = (table.catalog(&Io::default()).await?, (0, 0));
    let (mut done, total) = (0, rows_behind(&catalog));
    for index in &catalog.secondaries {
        let Some((small, places)) = backlog(&catalog, index, anew) else { continue };
        let (segments, progress) = (&index.entry.segments, &progress.step(done, total));
        done += catalog.rows_of(&places);
        let job = Build { index: &index.entry, kind: index.kind, field: &index.field, progress };
        let parts = |places: &[usize]| {
            places.iter().map(|&place| Part::existing(&catalog, place)).collect::<Vec<_>>()
        };
        let named = |error: Error| {
            error.context(format_args!("cannot index `{}`", index.field.name(table.schema())))
        };
        // Values that have outgrown one index must not stop the upkeep of the rest.
        let is_merged = job.build_if_suited(change, parts(&places)).await.map_err(named)?;
        if is_merged || job.build_if_suited(change, parts(&index.uncovered)).await.map_err(named)? {
            counts.0 += index.uncovered.len();
        }
        if is_merged || anew {
            change.replaced.extend(small.iter().map(|&nth| segments[nth].path.clone()));
            counts.1 += small.len();
        }
    }
    Ok(counts)
}

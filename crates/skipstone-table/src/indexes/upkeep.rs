//! Keeps the secondary indexes up with the fragments.

use std::sync::Arc;

use super::build::{Build, Part};
use super::{Definition, Secondary};
use crate::commit::{Action, Change, Member, Operation};
use crate::field::renamed_field;
use crate::manifest::{Columns, FieldId, IndexEntry, Segment, runs};
use crate::{Error, FieldPath, Fragment, Io, Progress, Result, Snapshot, Table};

/// A segment this large is left alone by merges.
const LARGE_BYTES: u64 = 128 << 20;

/// A write merges older segments into its own up to this many rows, or so many times its own.
const MERGE_ROWS: u64 = 4 << 20;
const MERGE_FACTOR: u64 = 16;

/// The indexes of `old` that fit the `columns` which overwrite it, with no segments.
pub(crate) fn carried_over(old: &Table, columns: &Columns) -> Vec<IndexEntry> {
    let before = &old.manifest.columns;
    let namesake = |field: &FieldId| {
        let name = field.path(before)?.name(&before.schema);
        Some(FieldId::of(&FieldPath::find(&columns.schema, &name).ok()?, columns))
    };
    let moved = old.manifest.indexes.iter().filter_map(|index| index.moved(namesake));
    moved.filter(|index| Definition::new(&old.store, columns, index).is_ok()).collect()
}

/// Drops the segments that hold the values of fragments which have left the table, or leave with
/// `change`. Its commit indexes their other fragments again.
pub(crate) async fn drop_stale_segments(read: &Table, change: &mut Change) -> Result<()> {
    let staying = change.staying(&*read.snapshot(&Io::default()).await?);
    for segment in read.manifest.indexes.iter().flat_map(|index| &index.segments) {
        if segment.ids().any(|id| !staying.contains(&id)) {
            change.push(Action::DropSegment(segment.path.clone()));
        }
    }
    Ok(())
}

/// The new fragments of `change`, numbered from 0.
fn snapshot_of_new(read: &Table, change: &Change) -> Result<Arc<Snapshot>> {
    let numbered = change.fragments.iter().zip(0..);
    let fragments = numbered.map(|(fragment, id)| Fragment { id, ..fragment.clone() }).collect();
    let id = |member: &Member| match *member {
        Member::New(nth) => nth as u32,
        Member::Existing(_) => Segment::NO_FRAGMENT,
    };
    let segments = change.summary_segments().map(|(segment, members)| Segment {
        fragments: runs(members.iter().map(id)),
        ..segment.clone()
    });
    let segments = Vec::from_iter(segments);
    Snapshot::of(&read.store, &change.columns, fragments, &segments, &[]).map(Arc::new)
}

fn new_parts(new: &Arc<Snapshot>) -> Vec<Part> {
    let part = |place| Part { snapshot: new.clone(), place, member: Member::New(place) };
    (0..new.fragments().len()).map(part).collect()
}

/// Adds the new fragments of `change` to each index. If it `merges`, so do the newest segments while
/// those are small beside them. The number of segments so stays logarithmic.
pub(crate) async fn cover_new_fragments(
    read: &Table,
    change: &mut Change,
    merges: bool,
) -> Result<()> {
    let is_compaction = change.operation == Operation::Compact;
    if read.manifest.indexes.is_empty() || change.fragments.is_empty() && !is_compaction {
        return Ok(());
    }
    let new = snapshot_of_new(read, change)?;
    let progress = &Progress::default();
    if change.operation == Operation::Overwrite {
        for entry in &change.new_indexes() {
            if let Ok(definition) = &Definition::new(&read.store, &change.columns, entry) {
                Build { entry, definition, progress }
                    .build_if_suited(change, new_parts(&new))
                    .await?;
            }
        }
        return Ok(());
    }

    let old = read.snapshot(&Io::default()).await?;
    let staying = change.staying(&old);
    let has_same_columns = old.columns == change.columns;
    let own_rows: u64 = new.fragments().iter().map(|one| u64::from(one.rows)).sum();
    for index in &old.secondaries {
        let definition = if has_same_columns {
            Ok(index.definition.clone())
        } else {
            Definition::new(&read.store, &change.columns, &index.entry)
        };
        let Ok(definition) = &definition else { continue };
        let mut may_merge = merges && has_same_columns;
        let mut rows = own_rows;
        let mut merged = Vec::new();
        let mut parts = Vec::new();
        for (nth, segment) in index.entry.segments.iter().enumerate().rev() {
            let is_dropped = change.drops_segment(segment);
            if !may_merge && !is_dropped {
                continue;
            }
            let stays = |place: &usize| staying.contains(&old.fragments()[*place].id);
            let theirs: Vec<_> = index.places(&old, nth).filter(stays).collect();
            let more = old.rows_of(&theirs);
            // Without the factor, appends that shrink a little each time would never merge.
            may_merge &= more <= 2 * rows
                && rows + more <= MERGE_ROWS.max(MERGE_FACTOR * own_rows)
                && segment.size < LARGE_BYTES;
            if may_merge || is_dropped {
                rows += more;
                merged.push(segment.path.clone());
                parts.splice(..0, theirs.into_iter().map(|place| Part::existing(&old, place)));
            }
        }
        let job = Build { entry: &index.entry, definition, progress };
        parts.extend(new_parts(&new));
        // Neither older files nor values that do not suit an index may stop a write.
        if !merged.is_empty() && job.build(change, parts).await.is_ok() {
            change.drop_segments(merged);
        } else {
            job.build_if_suited(change, new_parts(&new)).await?;
        }
    }
    Ok(())
}

/// Builds again, unless that is deferred, the indexes of the columns that `change` gives other keys
/// or other values. One that no longer fits its column goes.
pub(crate) async fn build_again(read: &Table, change: &mut Change) -> Result<()> {
    let old = &read.manifest.columns;
    let rekeyed = change.columns.rekeyed_since(old);
    let new = change.columns.clone();
    let successor = |field: &FieldId| {
        let column = new.place_of(field.column)?;
        let was = old.schema.field(field.path(old)?.column).data_type();
        let children = renamed_field(was, &field.children, new.schema.field(column).data_type())?;
        Some(FieldId { column: new.ids[column], children })
    };
    let data_type = |field: &FieldId, columns: &Columns| {
        field.path(columns).map(|path| path.data_type(&columns.schema).clone())
    };
    for index in &read.manifest.indexes {
        let is_changed = |field: &FieldId| {
            let is_retyped = data_type(field, old) != data_type(field, &new);
            !new.ids.contains(&field.column)
                || rekeyed.contains(&field.column)
                || is_retyped && index.only_field().is_none()
        };
        let moved = index.fields().any(is_changed).then(|| index.moved(successor));
        let Some(entry) = &moved.flatten() else { continue };
        let Ok(definition) = &Definition::new(&read.store, &new, entry) else {
            change.push(Action::DropIndex(entry.clone()));
            continue;
        };
        change.push(Action::CreateIndex(entry.clone()));
        if !change.defers_indexes {
            let snapshot = change.preview(read).await?;
            let staying = change.staying(&snapshot);
            let places = 0..snapshot.fragments().len();
            let places = places.filter(|&place| staying.contains(&snapshot.fragments()[place].id));
            let parts = places.map(|place| Part::existing(&snapshot, place)).collect();
            let job = Build { entry, definition, progress: &Progress::default() };
            job.build_if_suited(change, parts).await?;
        }
    }
    Ok(())
}

/// The segments of `index` to build again, and the places of the fragments to read for that.
fn backlog(snapshot: &Snapshot, index: &Secondary, anew: bool) -> Option<(Vec<usize>, Vec<usize>)> {
    let segments = &index.entry.segments;
    let small: Vec<_> = (0..segments.len())
        .filter(|&nth| anew || segments[nth].size < LARGE_BYTES || index.is_outdated(nth))
        .collect();
    let covered = small.iter().flat_map(|&nth| index.places(snapshot, nth));
    let mut places: Vec<_> = covered.chain(index.uncovered.iter().copied()).collect();
    places.sort_unstable();
    (anew || small.len() > 1 || !index.uncovered.is_empty()).then_some((small, places))
}

/// How many rows [`catch_up`] will read.
pub(crate) fn rows_behind(snapshot: &Snapshot) -> u64 {
    let backlogs = snapshot.secondaries.iter().filter_map(|index| backlog(snapshot, index, false));
    backlogs.map(|(_, places)| snapshot.rows_of(&places)).sum()
}

/// Covers every fragment and merges small segments, or with `anew` builds everything again. Says
/// how many fragments were uncovered, and how many segments were merged.
pub(crate) async fn catch_up(
    table: &Table,
    change: &mut Change,
    anew: bool,
    progress: &Progress,
) -> Result<(usize, usize)> {
    let snapshot = table.snapshot(&Io::default()).await?;
    let mut counts = (0, 0);
    let mut done = 0;
    let total = rows_behind(&snapshot);
    for index in &snapshot.secondaries {
        let Some((small, places)) = backlog(&snapshot, index, anew) else { continue };
        let segments = &index.entry.segments;
        let progress = &progress.step(done, total);
        done += snapshot.rows_of(&places);
        let job = Build { entry: &index.entry, definition: &index.definition, progress };
        let parts = |places: &[usize]| {
            places.iter().map(|&place| Part::existing(&snapshot, place)).collect::<Vec<_>>()
        };
        let named = |error: Error| {
            error.context(format_args!("cannot index `{}`", index.definition.text()))
        };
        // Values that have outgrown one index must not stop the upkeep of the rest.
        let is_merged = job.build_if_suited(change, parts(&places)).await.map_err(named)?;
        if is_merged || job.build_if_suited(change, parts(&index.uncovered)).await.map_err(named)? {
            counts.0 += index.uncovered.len();
        }
        if is_merged || anew {
            change.drop_segments(small.iter().map(|&nth| segments[nth].path.clone()));
            counts.1 += small.len();
        }
    }
    Ok(counts)
}

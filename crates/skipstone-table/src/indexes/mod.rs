//! Secondary indexes: creating them, and keeping them up with the fragments.

mod build;
mod secondary;

use futures::future::BoxFuture;
use serde::Serialize;
use skipstone_index::KINDS;
use skipstone_index::secondary::Kind;

use crate::commit::{Change, Member, Operation};
use crate::manifest::{IndexEntry, Segment, runs};
use crate::{Catalog, Error, ErrorKind, FieldPath, Io, Progress, Result, Table};
use build::{Build, Part};
pub use secondary::Secondary;

const FALSE_POSITIVE_RATE: &str = "false_positive_rate";

/// A segment this large is left alone by merges.
const LARGE_BYTES: u64 = 128 << 20;

/// A write merges older segments into its own up to this many rows, or so many times its own.
const MERGE_ROWS: u64 = 4 << 20;
const MERGE_FACTOR: u64 = 16;

/// How to build an index.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct IndexOptions {
    /// For a bloom filter, the share of zones without a value that may still be read for it:
    /// 0.001 unless given.
    pub false_positive_rate: Option<f64>,
    /// Hears how many rows are read.
    pub progress: Progress,
}

/// One index of a table.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct IndexInfo {
    /// The column, or a struct's field as `parent.field`.
    pub column: String,
    /// Its kind, as `index create` takes it.
    pub kind: String,
    /// The size of its files. Zone maps share theirs, and have none here.
    pub bytes: Option<u64>,
    /// The share of the live rows that it covers, from 0 to 1.
    pub covered: f64,
}

/// Kinds are also known in capitals, and by Lance's names.
pub fn kind_name(name: &str) -> String {
    match &*name.to_ascii_lowercase().replace(['-', '_'], "") {
        "bloomfilter" => "bloom".into(),
        "labellist" => "label-list".into(),
        plain => plain.into(),
    }
}

fn kind_called(name: &str) -> Option<&'static dyn Kind> {
    KINDS.into_iter().find(|kind| kind.name() == name)
}

fn entry(table: &Table, field: &FieldPath, kind: &str) -> IndexEntry {
    let (column, children) = (table.manifest.columns.ids[field.column], field.children.clone());
    IndexEntry {
        kind: kind.into(),
        column,
        children,
        segments: Vec::new(),
        details: Default::default(),
    }
}

/// Builds an index of `kind` on `column`, in place of any that is there.
pub fn create_index<'a>(
    table: &'a Table,
    column: &'a str,
    kind: &'a str,
    options: &'a IndexOptions,
) -> BoxFuture<'a, Result<Table>> {
    Box::pin(async move {
        let mut change = begin(table, column, kind, options)?;
        let places = Vec::from_iter(0..table.catalog(&Io::default()).await?.fragments().len());
        let built = build_new(table, &mut change, &places, &options.progress).await;
        Ok(change.commit(built, &table.store, Some(table.clone())).await?.table)
    })
}

/// The change that creates an index, with no segments yet.
pub(crate) fn begin(
    table: &Table,
    column: &str,
    kind: &str,
    options: &IndexOptions,
) -> Result<Change> {
    let field = FieldPath::find(table.schema(), column)?;
    let data_type = field.data_type(table.schema());
    let names = |fit: bool| {
        let kinds = KINDS.iter().filter(|kind| !fit || kind.key_type(data_type).is_some());
        ["zonemap"].into_iter().chain(kinds.map(|kind| kind.name())).collect::<Vec<_>>().join(", ")
    };
    let wrong_call = |message: String| Err(Error::new(ErrorKind::InvalidArgument, message));
    let Some(kind) = kind_called(&kind_name(kind)) else {
        return wrong_call(format!("`{kind}` is no kind of index: there are {}", names(false)));
    };
    if kind.key_type(data_type).is_none() {
        return Err(Error::input(format_args!(
            "`{column}` is {data_type}, which no {} fits: these do: {}",
            kind.name(),
            names(true)
        )));
    }
    let mut index = entry(table, &field, kind.name());
    match options.false_positive_rate {
        Some(_) if kind.name() != "bloom" => {
            return wrong_call("only a bloom filter has a false-positive rate".into());
        }
        Some(rate) if !(rate > 0.0 && rate < 1.0) => {
            return wrong_call(format!(
                "the false-positive rate must be between 0 and 1, not {rate}"
            ));
        }
        rate => index.details.extend(rate.map(|rate| (FALSE_POSITIVE_RATE.into(), rate.into()))),
    }

    Ok(Change { new_indexes: vec![index], ..Change::to(table, Operation::Index) })
}

/// Covers the fragments at `places` in the index that `change` creates.
pub(crate) async fn build_new(
    table: &Table,
    change: &mut Change,
    places: &[usize],
    progress: &Progress,
) -> Result<()> {
    let catalog = table.catalog(&Io::default()).await?;
    for index in &change.new_indexes.clone() {
        let known = kind_called(&index.kind).zip(secondary::field(&change.columns, index));
        let (kind, field) = &known.ok_or_else(|| Error::internal("an index of no known kind"))?;
        let parts = places.iter().map(|&place| Part::existing(&catalog, place)).collect();
        let built = Build { index, kind: *kind, field, progress }.build(change, parts).await;
        built.map_err(|error| {
            error.context(format_args!("cannot index `{}`", field.name(table.schema())))
        })?;
    }
    Ok(())
}

/// Drops the secondary index of `kind` on `column`, or else all that it has.
pub async fn drop_index(table: &Table, column: &str, kind: Option<&str>) -> Result<Table> {
    let (field, kind) = (FieldPath::find(table.schema(), column)?, kind.map(kind_name));
    let mut change = Change::to(table, Operation::Index);
    let is_meant =
        |index: &&IndexEntry| index.is(&entry(table, &field, kind.as_ref().unwrap_or(&index.kind)));
    change.dropped_indexes.extend(table.manifest.indexes.iter().filter(is_meant).cloned());
    if change.dropped_indexes.is_empty() {
        let message = format!(
            "`{column}` has no {} index that can be dropped",
            kind.as_deref().unwrap_or("secondary")
        );
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    Ok(change.commit(Ok(()), &table.store, Some(table.clone())).await?.table)
}

/// Each column's zone map, and then the secondary indexes.
pub async fn list_indexes(table: &Table) -> Result<Vec<IndexInfo>> {
    let (catalog, schema) = (table.catalog(&Io::default()).await?, table.schema());
    let zone_map = |field: &arrow::datatypes::FieldRef| IndexInfo {
        column: field.name().clone(),
        kind: "zonemap".into(),
        bytes: None,
        covered: 1.0,
    };
    let secondary = |index: &IndexEntry| {
        let known = catalog.secondaries.iter().find(|known| known.entry.is(index));
        let uncovered = known.map_or(table.rows(), |known| {
            known.uncovered.iter().map(|&place| catalog.fragments()[place].live_rows()).sum()
        });
        Some(IndexInfo {
            column: secondary::field(&catalog.columns, index)?.name(schema),
            kind: index.kind.clone(),
            bytes: Some(index.segments.iter().map(|segment| segment.size).sum()),
            covered: 1.0 - uncovered as f64 / table.rows().max(1) as f64,
        })
    };
    Ok(schema
        .fields()
        .iter()
        .map(zone_map)
        .chain(table.manifest.indexes.iter().filter_map(secondary))
        .collect())
}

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

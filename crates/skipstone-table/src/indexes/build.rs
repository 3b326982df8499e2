//! Reads an index's keys on all cores, feeds them to a builder, and stores the segments.

use std::io::Read;
use std::sync::Arc;

use arrow::array::{ArrayRef, StructArray};
use arrow::datatypes::Field;
use futures::{StreamExt, TryStreamExt};
use skipstone_index::batches::decoded_bytes;
use skipstone_index::secondary::{SegmentBuilder, Settings};
use skipstone_index::zone_map::Hull;
use skipstone_machine::{parallelism, working_memory};

use super::{Definition, Evaluated};
use crate::commit::{Action, Change, Member};
use crate::io::Upload;
use crate::manifest::{IndexEntry, RollupKey, Rollups, Segment};
use crate::{
    Error, ErrorKind, FragmentReader, Io, Progress, Result, Selection, Snapshot, Store, blocking,
    spawn,
};

const UPLOAD_BYTES: u64 = 8 << 20;

/// An expression runs on so many rows at once.
const STEP_ROWS: usize = 8192;

/// An expression may make values so many times as large as what it reads, or of so many bytes in
/// the rows of one read.
const MOST_GROWTH: u64 = 8;
const LEAST_LIMIT_BYTES: u64 = 64 << 20;

/// A fragment to index.
pub(super) struct Part {
    pub(super) snapshot: Arc<Snapshot>,
    pub(super) place: usize,
    pub(super) member: Member,
}

impl Part {
    pub(super) fn existing(snapshot: &Arc<Snapshot>, place: usize) -> Self {
        Self {
            snapshot: snapshot.clone(),
            place,
            member: Member::Existing(snapshot.fragments()[place].id),
        }
    }

    fn rows(&self) -> u32 {
        self.snapshot.fragments()[self.place].rows
    }
}

pub(super) struct Build<'a> {
    pub(super) entry: &'a IndexEntry,
    pub(super) definition: &'a Definition,
    pub(super) progress: &'a Progress,
}

impl Build<'_> {
    /// As [`Self::build`], but gives false if the values do not suit the kind.
    pub(super) async fn build_if_suited(
        &self,
        change: &mut Change,
        parts: Vec<Part>,
    ) -> Result<bool> {
        match self.build(change, parts).await {
            Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(false),
            built => built.map(|()| true),
        }
    }

    /// Adds segments that cover `parts` to `change`: all of them, or after an error none.
    pub(super) async fn build(&self, change: &mut Change, parts: Vec<Part>) -> Result<()> {
        let Some(store) = parts.first().map(|part| part.snapshot.store.clone()) else {
            return Ok(());
        };
        let settings =
            Settings { zone_rows: change.zone_rows.get(), memory_limit: working_memory() as usize };
        let index = &self.definition.index;
        let definition = Arc::new(self.definition.clone());
        let in_flight = parallelism() * if parts[0].snapshot.is_remote() { 4 } else { 2 };
        let reads: Vec<_> = parts.iter().map(|part| (part.snapshot.clone(), part.place)).collect();
        let reads = reads.into_iter().flat_map(move |(snapshot, place)| {
            let columns = definition.columns().into();
            let reader = Arc::new(FragmentReader::new(snapshot, place, columns, Io::default()));
            let definition = definition.clone();
            reader.slices().map(move |rows| read_keys(reader.clone(), definition.clone(), rows))
        });
        let mut reads =
            futures::stream::iter(reads).map(spawn::<Vec<_>, _>).buffered(in_flight).boxed();

        let total = parts.iter().map(|part| u64::from(part.rows())).sum();
        let mut done = 0;
        let mut builder = SegmentBuilder::new(index, &settings);
        let mut members = Vec::new();
        let mut segments = Vec::new();
        for part in &parts {
            if !builder.has_room(part.rows()) {
                let full = std::mem::replace(&mut builder, SegmentBuilder::new(index, &settings));
                segments.push((upload(&store, change, full).await?, std::mem::take(&mut members)));
            }
            let end = done + u64::from(part.rows());
            while done < end {
                let pieces = reads
                    .try_next()
                    .await?
                    .ok_or_else(|| Error::internal("a fragment ended early"))?;
                done += pieces.iter().map(|piece| piece.values.len() as u64).sum::<u64>();
                builder = blocking(move || {
                    Ok(pieces
                        .iter()
                        .try_for_each(|piece| builder.push(&piece.values, piece.failed.as_ref()))
                        .map(|()| builder)?)
                })
                .await?;
                self.progress.report(done, total);
            }
            builder.end_fragment()?;
            members.push(part);
        }
        segments.push((upload(&store, change, builder).await?, members));
        for (segment, parts) in segments {
            let rollups = self.key_range(&parts).await.unwrap_or_default();
            let segment = Segment { meaning: self.definition.meaning.clone(), rollups, ..segment };
            let members = parts.iter().map(|part| part.member).collect();
            change.push(Action::AddSegment { index: Some(self.entry.clone()), segment, members });
        }
        Ok(())
    }

    /// The roll-up of the first key in `parts`, if that is a field.
    async fn key_range(&self, parts: &[&Part]) -> Option<Rollups> {
        let field = self.definition.keys.first()?.field()?;
        let mut whole = None::<Hull>;
        for Part { snapshot, place, .. } in parts {
            let (home, position) = snapshot.homes[*place];
            let zones = snapshot.zones_in(home, field, &Io::default()).await.ok()??;
            let hull = zones.hull(position)?;
            whole = Some(whole.map_or(hull.clone(), |whole| whole.merge(&hull)));
        }
        Some(Rollups::new([(RollupKey::new(&parts.first()?.snapshot.columns, field), whole?)]))
    }
}

/// The keys of `rows`, in pieces.
async fn read_keys(
    reader: Arc<FragmentReader>,
    definition: Arc<Definition>,
    rows: Selection,
) -> Result<Vec<Evaluated>> {
    let columns = definition.columns();
    let reads = columns.iter().map(|&column| reader.read_in_pieces(column, rows.clone()));
    let mut unread = futures::future::try_join_all(reads).await?;
    let read_bytes: u64 = unread.iter().flatten().map(|piece| decoded_bytes(piece)).sum();
    let mut room = LEAST_LIMIT_BYTES.max(MOST_GROWTH * read_bytes);
    unread.iter_mut().for_each(|pieces| pieces.reverse());
    let mut keys = Vec::new();
    // Each column is cut in its own places.
    while let Some(rows) = unread.iter().map(|pieces| Some(pieces.last()?.len())).min().flatten() {
        let rows = rows.min(STEP_ROWS);
        let mut values = Vec::new();
        for pieces in &mut unread {
            let Some(piece) = pieces.pop() else { break };
            values.push(piece.slice(0, rows));
            pieces.extend((piece.len() > rows).then(|| piece.slice(rows, piece.len() - rows)));
        }
        let piece = evaluate(&definition, &columns, &values)?;
        if definition.keys.iter().any(|key| key.expression.is_some()) {
            let too_large = || Error::input("its values are too large, beside those that it reads");
            room = room.checked_sub(decoded_bytes(&piece.values)).ok_or_else(too_large)?;
        }
        keys.push(piece);
    }
    Ok(keys)
}

/// The keys of some rows, whose `columns` have these `values`. Several keys make a struct.
fn evaluate(definition: &Definition, columns: &[usize], values: &[ArrayRef]) -> Result<Evaluated> {
    let mut keys = Vec::new();
    for key in &definition.keys {
        let inputs = key.fields.iter().map(|field| {
            field.values(&values[columns.partition_point(|&column| column < field.column)])
        });
        keys.push(key.evaluate(&inputs.collect::<Result<Vec<_>>>()?)?);
    }
    if keys.len() == 1 {
        return Ok(keys.remove(0));
    }
    let failed = keys.iter().filter_map(|key| key.failed.clone()).reduce(|all, more| &all | &more);
    let fields =
        keys.iter().map(|key| Field::new("", key.values.data_type().clone(), true)).collect();
    let keys =
        StructArray::try_new(fields, keys.into_iter().map(|key| key.values).collect(), None)?;
    Ok(Evaluated { values: Arc::new(keys), failed })
}

async fn upload(store: &Store, change: &mut Change, builder: SegmentBuilder) -> Result<Segment> {
    let (mut bytes, contents) = blocking(move || Ok(builder.finish()?)).await?;
    let path = Store::fresh_name("_indices", "index");
    let failed = |error| Error::new(ErrorKind::Io, error);
    change.written.push(path.clone());
    let mut upload = Upload::new(store, &path)?.of_size(contents.range().end);
    let mut checksum = crc32fast::Hasher::new();
    let mut size = 0;
    loop {
        let mut piece = Vec::new();
        if bytes.by_ref().take(UPLOAD_BYTES).read_to_end(&mut piece).map_err(failed)? == 0 {
            break;
        }
        checksum.update(&piece);
        size += piece.len() as u64;
        upload.put(piece.into()).await?;
    }
    upload.finish().await?;
    Ok(Segment::new(path, size, contents, Some(checksum.finalize())))
}

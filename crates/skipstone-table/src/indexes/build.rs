//! Reads a field on all cores, feeds it to a builder, and stores the segments.

use std::io::Read;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use skipstone_index::secondary::{Kind, SegmentBuilder, Settings};
use skipstone_machine::parallelism;

use super::FALSE_POSITIVE_RATE;
use crate::commit::{Action, Change, Member};
use crate::io::Upload;
use crate::manifest::{IndexEntry, Segment};
use crate::{
    Error, ErrorKind, FieldPath, FragmentReader, Io, Progress, Result, Snapshot, Store, blocking,
    spawn,
};

const BUILDER_BYTES: usize = 256 << 20;
const UPLOAD_BYTES: u64 = 8 << 20;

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
    pub(super) index: &'a IndexEntry,
    pub(super) kind: &'static dyn Kind,
    pub(super) field: &'a FieldPath,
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
        let settings = Settings {
            data_type: self.field.data_type(&change.columns.schema).clone(),
            zone_rows: change.zone_rows.get(),
            false_positive_rate: self
                .index
                .details
                .get(FALSE_POSITIVE_RATE)
                .and_then(|rate| rate.as_f64())
                .unwrap_or(0.001),
            memory_limit: BUILDER_BYTES,
        };
        let in_flight = parallelism() * if parts[0].snapshot.is_remote() { 4 } else { 2 };
        let reads: Vec<_> = parts
            .iter()
            .map(|part| (part.snapshot.clone(), part.place, self.field.clone()))
            .collect();
        let reads = reads.into_iter().flat_map(|(snapshot, place, field)| {
            let reader = Arc::new(FragmentReader::new(
                snapshot,
                place,
                [field.column].into(),
                Io::default(),
            ));
            reader.slices().map(move |rows| {
                let reader = reader.clone();
                let field = field.clone();
                async move {
                    reader
                        .read_in_pieces(field.column, rows)
                        .await?
                        .iter()
                        .map(|values| field.values(values))
                        .collect()
                }
            })
        });
        let mut reads =
            futures::stream::iter(reads).map(spawn::<Vec<_>, _>).buffered(in_flight).boxed();

        let total = parts.iter().map(|part| u64::from(part.rows())).sum();
        let mut done = 0;
        let mut builder = SegmentBuilder::new(self.kind, &settings);
        let mut members = Vec::new();
        let mut segments = Vec::new();
        for part in &parts {
            if !builder.has_room(part.rows()) {
                let full =
                    std::mem::replace(&mut builder, SegmentBuilder::new(self.kind, &settings));
                segments.push((upload(&store, change, full).await?, std::mem::take(&mut members)));
            }
            let end = done + u64::from(part.rows());
            while done < end {
                let pieces = reads
                    .try_next()
                    .await?
                    .ok_or_else(|| Error::internal("a fragment ended early"))?;
                done += pieces.iter().map(|values| values.len() as u64).sum::<u64>();
                builder = blocking(move || {
                    Ok(pieces
                        .iter()
                        .try_for_each(|values| builder.push(values))
                        .map(|()| builder)?)
                })
                .await?;
                self.progress.report(done, total);
            }
            builder.end_fragment()?;
            members.push(part.member);
        }
        segments.push((upload(&store, change, builder).await?, members));
        for (segment, members) in segments {
            change.push(Action::AddSegment { index: Some(self.index.clone()), segment, members });
        }
        Ok(())
    }
}

async fn upload(store: &Store, change: &mut Change, builder: SegmentBuilder) -> Result<Segment> {
    let (mut bytes, contents) = blocking(move || Ok(builder.finish()?)).await?;
    let path = Store::fresh_name("_indices", "index");
    let failed = |error| Error::new(ErrorKind::Io, error);
    change.written.push(path.clone());
    let mut upload = Upload::new(store, &path)?;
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

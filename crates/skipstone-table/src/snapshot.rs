//! The fragments of one version, and where the summary of each is.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
use skipstone_index::key::KeyType;
use skipstone_index::storage::{BlockSource, Malformed};
use skipstone_index::zone_map::{ZoneMap, ZoneSegment};
use skipstone_mask::{FragmentId, RowAddr, RowAddrMask, RowSet};

use crate::adopt::Whereabouts;
use crate::io::{BlockFile, File};
use crate::manifest::{Columns, Deletion, IndexEntry, Manifest, Origin, Segment, envelope};
use crate::summary::SummaryFile;
use crate::{Error, FieldPath, FieldZones, Fragment, Io, Result, Secondary, Store};

const READS_IN_FLIGHT: usize = 16;
const CHUNKS_IN_FLIGHT: usize = 96;

/// What a query needs of a version, or of [some of its fragments](crate::Table::snapshot_for). A fragment's *place* is its index in table order.
#[derive(Debug)]
pub struct Snapshot {
    pub(crate) columns: Columns,
    fragments: Vec<Fragment>,
    /// Which of them each of the manifest's chunks stands for.
    pub(crate) chunks: Vec<ChunkSpan>,
    pub(crate) files: Vec<Arc<File>>,
    places: HashMap<FragmentId, usize>,
    /// How many live rows there are up to the end of each fragment.
    ends: Vec<u64>,
    pub(crate) segments: Vec<Segment>,
    /// Those segments, then the seeds that wait.
    pub(crate) summaries: Vec<SummaryFile>,
    /// For each fragment, which of `summaries` answers for it, and its position in there.
    pub(crate) homes: Vec<(usize, usize)>,
    pub(crate) secondaries: Vec<Secondary>,
    /// The places of the fragments that have deleted rows.
    with_deletions: Vec<usize>,
    pub(crate) store: Store,
    is_remote: bool,
    pub(crate) whereabouts: Whereabouts,
}

#[derive(Debug)]
pub(crate) struct ChunkSpan {
    pub(crate) places: Range<usize>,
    /// How many of the chunk's fragments have been edited.
    pub(crate) edits: usize,
}

impl Snapshot {
    pub(crate) fn load<'a>(
        store: &'a Store,
        manifest: &'a Manifest,
        io: &'a Io,
    ) -> BoxFuture<'a, Result<Self>> {
        Box::pin(async move {
            let trees = manifest.trees(store, io).await?;
            let listed = Vec::from_iter(trees.chunks.entries().chain(&manifest.chunks));
            let reads =
                listed.iter().map(|it| envelope::read::<Vec<Fragment>>(store, &it.path, io));
            let reads = futures::stream::iter(Vec::from_iter(reads)).buffered(CHUNKS_IN_FLIGHT);
            let (chunks, mut edits) =
                futures::try_join!(reads.try_collect::<Vec<_>>(), manifest.edits.read(store, io))?;
            let damaged = |reason| manifest.damaged(store, reason);
            for (chunk, fragments) in listed.iter().zip(&chunks) {
                chunk.check_holds(fragments).map_err(damaged)?;
            }

            let mut fragments = Vec::new();
            let mut spans = Vec::new();
            for chunk in chunks {
                let start = fragments.len();
                let edits_before = edits.len();
                for stored in chunk {
                    fragments.extend(edits.remove(&stored.id).unwrap_or(Some(stored)));
                }
                spans.push(ChunkSpan {
                    places: start..fragments.len(),
                    edits: edits_before - edits.len(),
                });
            }
            fragments.extend(manifest.recent.iter().cloned());
            manifest.check_fragments(&fragments).map_err(damaged)?;
            let segments =
                Vec::from_iter(trees.segments.entries().chain(&manifest.segments).cloned());
            let snapshot =
                Self::of(store, &manifest.columns, fragments, &segments, &manifest.indexes)?;
            Ok(Self { chunks: spans, whereabouts: Whereabouts::of(manifest), ..snapshot })
        })
    }

    pub(crate) fn of(
        store: &Store,
        columns: &Columns,
        fragments: Vec<Fragment>,
        segments: &[Segment],
        indexes: &[IndexEntry],
    ) -> Result<Self> {
        let file = |fragment: &Fragment| match fragment.record() {
            None => Ok(store.file(&fragment.path, fragment.size)),
            Some(record) => File::adopted(store, &record),
        };
        let files: Vec<_> =
            fragments.iter().map(|f| file(f).map(Arc::new)).collect::<Result<_>>()?;
        let places: HashMap<_, _> = fragments.iter().map(Fragment::id).zip(0..).collect();

        let mut covered = vec![None; fragments.len()];
        for (nth, segment) in segments.iter().enumerate() {
            for (position, id) in segment.ids().enumerate() {
                if let Some(&place) = places.get(&FragmentId(id)) {
                    covered[place] = Some((nth, position));
                }
            }
        }
        let mut summaries = Vec::new();
        for (nth, segment) in segments.iter().enumerate() {
            let answers = |(position, id)| {
                Some(FragmentId(id)).filter(|id| {
                    places.get(id).is_some_and(|&place| covered[place] == Some((nth, position)))
                })
            };
            let ids = segment.ids().enumerate().map(answers).collect();
            summaries.push(SummaryFile::segment(store, segment, ids));
        }
        let mut homes = Vec::new();
        for ((fragment, file), home) in fragments.iter().zip(&files).zip(covered) {
            homes.push(match (home, &fragment.origin) {
                (Some(home), _) => home,
                (None, Origin::Written { seed, .. }) => {
                    summaries.push(SummaryFile::seed(file.clone(), seed, fragment.id()));
                    (summaries.len() - 1, 0)
                }
                (None, Origin::Adopted { .. }) => {
                    return Err(Error::damaged(
                        store.uri(),
                        format_args!("`{}` has no index", file.name),
                    ));
                }
            });
        }
        let columns = columns.clone();
        let store = store.clone();
        let mut secondaries: Vec<_> = indexes
            .iter()
            .filter_map(|index| Secondary::new(&store, &columns, &fragments, index))
            .collect();
        secondaries.sort_by_key(|index| {
            skipstone_index::KINDS
                .iter()
                .position(|kind| kind.name() == index.definition.kind.name())
        });
        let with_deletions =
            (0..fragments.len()).filter(|&place| fragments[place].deletion.is_some()).collect();
        let ends = fragments.iter().scan(0, |end, fragment| {
            *end += fragment.live_rows();
            Some(*end)
        });
        let ends = ends.collect();
        let is_remote = store.is_remote() || files.iter().any(|file| file.store.is_remote());
        Ok(Self {
            is_remote,
            columns,
            fragments,
            chunks: Vec::new(),
            files,
            places,
            ends,
            segments: segments.to_vec(),
            summaries,
            homes,
            secondaries,
            with_deletions,
            store,
            whereabouts: Whereabouts::default(),
        })
    }

    /// Whether reads take long, so that few should wait for one another.
    pub fn is_remote(&self) -> bool {
        self.is_remote
    }

    /// The fragments, in table order.
    pub fn fragments(&self) -> &[Fragment] {
        &self.fragments
    }

    /// How many rows the files at `places` have.
    pub(crate) fn rows_of(&self, places: &[usize]) -> u64 {
        places.iter().map(|&place| u64::from(self.fragments[place].rows)).sum()
    }

    /// The secondary indexes, in the order in which to ask them.
    pub fn secondaries(&self) -> &[Secondary] {
        &self.secondaries
    }

    /// Whether a file of `fragment` still holds a column which was dropped.
    pub fn holds_dropped_column(&self, fragment: &Fragment) -> bool {
        fragment.stored_ids().any(|id| !self.columns.ids.contains(&id))
    }

    /// The place of the fragment `id`, if this version has it.
    pub fn place(&self, id: FragmentId) -> Option<usize> {
        self.places.get(&id).copied()
    }

    /// The address of the live row at `position` in table order.
    pub async fn address_at(&self, position: u64, io: &Io) -> Result<Option<RowAddr>> {
        let place = self.ends.partition_point(|&end| end <= position);
        let Some(fragment) = self.fragments.get(place) else { return Ok(None) };
        let nth = fragment.live_rows() - (self.ends[place] - position);
        let deleted = self.deleted(place, io).await?;
        // The least offset up to which there are more than `nth` live rows.
        let mut low = nth as u32;
        let mut high = (nth + deleted.len()) as u32;
        while low < high {
            let middle = low.midpoint(high);
            if u64::from(middle) + 1 - deleted.count_in(0..middle + 1) > nth {
                high = middle
            } else {
                low = middle + 1
            }
        }
        Ok(Some(RowAddr::new(fragment.id(), low)))
    }

    /// How many bytes the segments and unharvested seeds take.
    pub fn index_bytes(&self) -> u64 {
        let secondary = self
            .secondaries
            .iter()
            .flat_map(|index| &index.entry.segments)
            .map(|segment| segment.size);
        let supplements = self.summaries.iter().flat_map(|summary| &summary.supplements);
        self.summaries.iter().chain(supplements).map(|file| file.size).chain(secondary).sum()
    }

    /// Whether the zones of the fragment at `place` come from its values, and not from its footer.
    pub(crate) async fn is_scanned(&self, place: usize, io: &Io) -> Result<bool> {
        let (home, position) = self.homes[place];
        Ok(self.summaries[home].contents(io).await?.scanned.get(position) != Some(&false))
    }

    /// The deleted rows of the fragment at `place`.
    pub async fn deleted(&self, place: usize, io: &Io) -> Result<Arc<RowSet>> {
        let fragment = &self.fragments[place];
        let Some(Deletion { path, size, block, rows }) = &fragment.deletion else {
            return Ok(Arc::default());
        };
        let source: &dyn BlockSource = &BlockFile::new(&Arc::new(self.store.file(path, *size)), io);
        let mut sets = source
            .load(&[*block], |_, bytes| RowSet::from_bytes(bytes).map_err(Malformed::new))
            .await?;
        let set = sets.remove(0);
        if set.len() != u64::from(*rows) || set.next_from(fragment.rows).is_some() {
            return Err(source.damaged("its rows are not those that the manifest counts").into());
        }
        Ok(set)
    }

    /// Blocks the deleted rows of the fragments in which `mask` may select rows.
    pub async fn live_rows(&self, mask: &RowAddrMask, io: &Io) -> Result<RowAddrMask> {
        let matters = |place: &&usize| {
            mask.allow_list().is_none_or(|rows| rows.get(self.fragments[**place].id()).is_some())
        };
        let read = |&place: &usize| async move {
            Ok::<_, Error>((
                self.fragments[place].id(),
                Arc::unwrap_or_clone(self.deleted(place, io).await?),
            ))
        };
        let reads: Vec<_> = self.with_deletions.iter().filter(matters).map(read).collect();
        let deleted: Vec<_> =
            futures::stream::iter(reads).buffered(READS_IN_FLIGHT).try_collect().await?;
        Ok(RowAddrMask::block(deleted.into_iter().collect()))
    }

    /// The zone maps of `fields`, to be searched together.
    pub async fn zone_map(&self, fields: &[FieldPath], io: &Io) -> Result<ZoneMap> {
        let segments = self.summaries.iter().enumerate().map(|(home, summary)| async move {
            let fields =
                try_join_all(fields.iter().map(|field| self.zones_in(home, field, io))).await?;
            Ok::<_, Error>(ZoneSegment {
                fields: fields.into_iter().collect(),
                fragments: summary.fragments.clone(),
            })
        });
        Ok(ZoneMap::new(try_join_all(segments).await?))
    }

    /// The zones of `field`, to be read fragment by fragment.
    pub async fn field_zones(self: &Arc<Self>, field: &FieldPath, io: &Io) -> Result<FieldZones> {
        let key_type = KeyType::of(field.data_type(&self.columns.schema));
        let open = (0..self.summaries.len()).map(|home| self.zones_in(home, field, io));
        Ok(FieldZones { snapshot: self.clone(), key_type, segments: try_join_all(open).await? })
    }
}

//! Ruling out whole runs of fragments by their roll-ups, and loading only the others.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use futures::future::{BoxFuture, try_join_all};
use skipstone_index::key::KeyType;
use skipstone_index::zone_map::{Hull, Verdict, ZoneRule};

use crate::adopt::Whereabouts;
use crate::manifest::{
    Columns, IdSet, Manifest, Outline, RollupKey, Rollups, Segment, Tree, envelope,
};
use crate::{FieldPath, Fragment, Io, Result, Snapshot, Store, Table};

/// How many partial snapshots a handle keeps, and how many fragments they may have together.
const KEPT_SNAPSHOTS: usize = 64;
const KEPT_FRAGMENTS: usize = 1 << 16;

/// A filter, as the roll-ups of runs of fragments see it.
pub trait RunFilter: Sync {
    /// The fields that it tests.
    fn fields(&self) -> Vec<FieldPath>;

    /// For each of `runs`, whether some row may match. A wrong `false` loses rows.
    fn may_match(&self, runs: &Runs) -> Vec<bool>;
}

/// Some runs of fragments.
pub struct Runs<'a> {
    pub(crate) columns: &'a Columns,
    /// How many there are.
    pub count: usize,
    /// The hull of a field in each, where that is known.
    pub(crate) hulls: &'a dyn Fn(&FieldPath) -> Vec<Option<Hull>>,
}

impl Runs<'_> {
    /// What `then` makes of the runs that have these `rollups`.
    pub(crate) fn of<T>(
        columns: &Columns,
        rollups: &[&Rollups],
        then: impl FnOnce(&Runs) -> T,
    ) -> T {
        let hulls = |field: &FieldPath| {
            let key = RollupKey::new(columns, field);
            rollups.iter().map(|rollups| rollups.hull(&key)).collect()
        };
        then(&Runs { columns, count: rollups.len(), hulls: &hulls })
    }

    /// For each run, what holds of a `rule` on `fields` in all its rows.
    pub fn judge(&self, fields: &[FieldPath], rule: &dyn ZoneRule) -> Vec<Verdict> {
        if fields.is_empty() {
            return vec![Verdict::UNKNOWN; self.count];
        }
        let hulls = |field: &FieldPath| {
            let key_type = KeyType::of(field.data_type(&self.columns.schema));
            let usable = |hull: Option<Hull>| {
                hull.filter(|it| it.key_type() == key_type).unwrap_or(Hull::unknown(key_type))
            };
            (self.hulls)(field).into_iter().map(usable).collect()
        };
        Hull::judge(rule, fields.iter().map(hulls).collect(), self.count)
    }
}

/// The partial snapshots that a handle has made last.
#[derive(Debug, Default)]
pub(crate) struct PartialSnapshots(Mutex<VecDeque<Arc<Snapshot>>>);

impl PartialSnapshots {
    fn find(&self, segments: &[Segment]) -> Option<Arc<Snapshot>> {
        let kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.iter().find(|snapshot| snapshot.segments == segments).cloned()
    }

    fn keep(&self, snapshot: Arc<Snapshot>) {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.push_front(snapshot);
        let mut fragments = 0;
        let fits = |snapshot: &&Arc<Snapshot>| {
            fragments += snapshot.fragments().len();
            fragments <= KEPT_FRAGMENTS
        };
        let count = kept.iter().take(KEPT_SNAPSHOTS).take_while(fits).count();
        kept.truncate(count.max(1));
    }
}

impl Table {
    /// Whether a query may load only some of its fragments. Each adopted local file is checked,
    /// though no query reads it, so a table of those loads all.
    pub fn is_pruned(&self) -> bool {
        let has_adopted = self.manifest.sources.is_some() || self.manifest.source_table.is_some();
        let checks_files = has_adopted && !self.store.is_remote();
        self.manifest.segment_tree.is_some() && !checks_files && !self.is_in_memory()
    }

    /// A snapshot with the fragments in which `filter` may match, unless that spares too little.
    /// What its indexes say of the other fragments means nothing.
    pub fn snapshot_for<'a>(
        &'a self,
        filter: &'a dyn RunFilter,
        io: &'a Io,
    ) -> BoxFuture<'a, Result<Option<Arc<Snapshot>>>> {
        Box::pin(async move {
            let Manifest { columns, segment_tree, segments: newest, .. } = &*self.manifest;
            let may_match = |outlines: &[Outline]| {
                let rollups = Vec::from_iter(outlines.iter().map(|outline| &outline.rollups));
                Runs::of(columns, &rollups, |runs| filter.may_match(runs))
            };
            let root = segment_tree.as_ref();
            let segments = Tree::search(&self.store, root, newest, &may_match, io).await?;
            if segments.iter().map(Segment::len).sum::<usize>() > self.fragment_count() / 2 {
                return Ok(None);
            }
            self.snapshot_of(&segments, io).await.map(Some)
        })
    }

    /// What an append may gather and merge: the recent fragments, and those of the last segments
    /// while these are small.
    pub(crate) async fn newest_snapshot(&self) -> Result<Arc<Snapshot>> {
        let segments = &self.manifest.segments;
        let is_large = |segment: &Segment| !segment.is_small(self.manifest.fan_out());
        let after_large = segments.iter().rposition(is_large).map_or(0, |at| at + 1);
        let start = after_large.min(self.manifest.segments_before_recent());
        self.snapshot_of(&segments[start..], &Io::default()).await
    }

    /// That of the fragments which `segments` cover, and of those which none does.
    async fn snapshot_of(&self, segments: &[Segment], io: &Io) -> Result<Arc<Snapshot>> {
        if let Some(snapshot) = self.loaded.partial.find(segments) {
            return Ok(snapshot);
        }
        io.absorb(&self.opening);
        let manifest = &*self.manifest;
        let ids = IdSet::new(segments.iter().flat_map(|segment| segment.fragments.clone()));
        let mut fragments = Box::pin(fragments_in_chunks(&self.store, manifest, &ids, io)).await?;
        let is_wanted = |one: &&Fragment| ids.has(one.id) || !manifest.is_harvested(one);
        fragments.extend(manifest.recent.iter().filter(is_wanted).cloned());
        manifest.check_ids(&fragments).map_err(|reason| manifest.damaged(&self.store, reason))?;

        let mut snapshot =
            Snapshot::of(&self.store, &manifest.columns, fragments, segments, &manifest.indexes)?;
        snapshot.whereabouts = Whereabouts::of(manifest);
        let snapshot = Arc::new(snapshot);
        self.loaded.partial.keep(snapshot.clone());
        Ok(snapshot)
    }
}

/// Those that have one of the `ids`, as they are now, in table order.
async fn fragments_in_chunks(
    store: &Store,
    manifest: &Manifest,
    ids: &IdSet,
    io: &Io,
) -> Result<Vec<Fragment>> {
    let has_any = |outlines: &[Outline]| outlines.iter().map(|it| ids.has_any(&it.ids)).collect();
    let root = manifest.chunk_tree.as_ref();
    let chunks = Tree::search(store, root, &manifest.chunks, &has_any, io).await?;
    if chunks.is_empty() {
        return Ok(Vec::new());
    }
    let reads = chunks.iter().map(|it| envelope::read_shared::<Vec<Fragment>>(store, &it.path, io));
    let reads = try_join_all(Vec::from_iter(reads));
    let (stored, mut edits) = futures::try_join!(reads, manifest.edits.read(store, io))?;
    let mut fragments = Vec::new();
    for (chunk, stored) in chunks.iter().zip(stored) {
        chunk.check_holds(&stored).map_err(|reason| manifest.damaged(store, reason))?;
        for one in stored.iter().filter(|one| ids.has(one.id)) {
            fragments.extend(edits.remove(&one.id).unwrap_or_else(|| Some(one.clone())));
        }
    }
    Ok(fragments)
}

//! Harvesting: gathers seeds and small segments into larger segments.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt};

use crate::commit::{Action, Change, Member};
use crate::manifest::{Origin, Segment, Supplement};
use crate::summary::{self, Encoded, Summary, SummaryFile};
use crate::{ErrorKind, Fragment, Io, Result, Snapshot, Store, Table};

/// A write harvests by itself once this many fragments wait.
pub(crate) const MOST_WAITING: usize = 16;

/// A segment is built in memory, so it takes no more summaries once it is about this large.
const SEGMENT_BYTES: u64 = 16 << 20;

/// A query of a large table loads all the fragments of the segments that it cannot rule out.
fn most_fragments(fan_out: usize) -> usize {
    fan_out * fan_out / 8
}

/// Whether a segment of so many `bytes` and `fragments` is worth merging with others.
fn is_small(bytes: u64, fragments: usize, fan_out: usize) -> bool {
    bytes < SEGMENT_BYTES / 4 && fragments < most_fragments(fan_out) / 4
}

impl Segment {
    pub(crate) fn is_small(&self, fan_out: usize) -> bool {
        is_small(self.size, self.len(), fan_out)
    }
}

/// Packs summaries into segments, and adds those to a change.
pub(crate) struct Harvest<'a> {
    store: &'a Store,
    change: &'a mut Change,
    members: Vec<Member>,
    seen: HashSet<Member>,
    summaries: Vec<Summary>,
    bytes: u64,
}

impl<'a> Harvest<'a> {
    pub(crate) fn new(store: &'a Store, change: &'a mut Change) -> Self {
        Self {
            store,
            change,
            members: Vec::new(),
            seen: HashSet::new(),
            summaries: Vec::new(),
            bytes: 0,
        }
    }

    /// Adds a fragment to the change, with its summary.
    pub(crate) async fn add_new(&mut self, fragment: Fragment, summary: Summary) -> Result<()> {
        self.change.fragments.push(fragment);
        self.add(Member::New(self.change.fragments.len() - 1), summary).await
    }

    pub(crate) async fn add(&mut self, member: Member, summary: Summary) -> Result<()> {
        // Writers that raced may have harvested one fragment each.
        if !self.seen.insert(member) {
            return Ok(());
        }
        self.bytes += summary.stored_size();
        self.members.push(member);
        self.summaries.push(summary);
        let is_full = self.bytes >= SEGMENT_BYTES
            || self.members.len() >= most_fragments(self.change.fan_out);
        if is_full { self.flush().await } else { Ok(()) }
    }

    /// Adds the change's own fragments.
    async fn add_new_seeds(&mut self) -> Result<()> {
        let store = self.store;
        let columns = &self.change.columns.clone();
        let read = |fragment: Fragment| async move {
            let Origin::Written { seed, .. } = &fragment.origin else { return Ok(None) };
            let file = store.file(&fragment.path, fragment.size).into();
            let seed = SummaryFile::seed(file, seed, fragment.id());
            Result::<_>::Ok(seed.read(columns, &[0], &Io::default()).await?.pop())
        };
        let fragments = futures::stream::iter(self.change.fragments.clone());
        let mut seeds = fragments.map(read).buffered(MOST_WAITING).enumerate().boxed();
        while let Some((nth, summary)) = seeds.next().await {
            if let Some(summary) = summary? {
                self.add(Member::New(nth), summary).await?;
            }
        }
        Ok(())
    }

    /// Takes over those of the `staying` fragments that the summaries at `homes` answer for.
    async fn absorb(&mut self, old: &Old, homes: impl IntoIterator<Item = usize>) -> Result<()> {
        let read = |home: usize| async move {
            let (positions, ids): (Vec<_>, Vec<_>) = old.staying_in(home).unzip();
            if positions.is_empty() {
                return Ok((home, ids, Vec::new()));
            }
            let summaries = old.snapshot.read_summaries(home, &positions, &Io::default()).await?;
            Result::<_>::Ok((home, ids, summaries))
        };
        // A segment is large in memory, and a seed is not.
        let (segments, seeds): (Vec<_>, Vec<_>) =
            homes.into_iter().partition(|&home| home < old.segments().len());
        let segments = futures::stream::iter(segments).then(read);
        let mut all =
            segments.chain(futures::stream::iter(seeds).map(read).buffered(MOST_WAITING)).boxed();
        while let Some((home, ids, summaries)) = all.try_next().await? {
            for (id, summary) in ids.into_iter().zip(summaries) {
                self.add(Member::Existing(id), summary).await?;
            }
            self.change.drop_segments(old.segments().get(home).map(|segment| segment.path.clone()));
        }
        Ok(())
    }

    /// Merges the small segments that workers wrote for the change, and gives their paths.
    pub(crate) async fn merge_own(&mut self) -> Result<Vec<String>> {
        let mut small = Vec::new();
        for action in std::mem::take(&mut self.change.actions) {
            match action {
                Action::AddSegment { index: None, segment, members }
                    if is_small(segment.size, members.len(), self.change.fan_out) =>
                {
                    small.push((segment, members));
                }
                other => self.change.push(other),
            }
        }
        for (segment, members) in &small {
            let file = SummaryFile::segment(self.store, segment, [].into());
            let positions = Vec::from_iter(0..members.len());
            for (member, summary) in members
                .iter()
                .zip(file.read(&self.change.columns, &positions, &Io::default()).await?)
            {
                self.add(*member, summary).await?;
            }
        }
        self.flush().await?;
        Ok(small.into_iter().map(|(segment, _)| segment.path).collect())
    }

    /// Takes over the newest segments of `base` while they are small beside the `incoming`
    /// fragments. The number of segments so stays logarithmic, as does the cost of a fragment.
    pub(crate) async fn absorb_small(&mut self, base: &Table, incoming: usize) -> Result<()> {
        let old = Old::new(base, self.change).await?;
        self.absorb(&old, old.small_segments(incoming)).await
    }

    /// Takes over every summary of `base` that the change does not replace already.
    pub(crate) async fn absorb_all(&mut self, base: &Table) -> Result<()> {
        let old = Old::new(base, self.change).await?;
        let is_left = |&home: &usize| {
            old.segments().get(home).is_none_or(|it| !self.change.drops_segment(it))
        };
        let homes = Vec::from_iter((0..old.snapshot.summaries.len()).filter(is_left));
        self.absorb(&old, homes).await?;
        self.flush().await
    }

    /// Writes a segment of the summaries added since the last one.
    pub(crate) async fn flush(&mut self) -> Result<()> {
        if self.summaries.is_empty() {
            return Ok(());
        }
        let Encoded { bytes, contents, root_bytes } =
            summary::encode(&self.change.columns, &self.summaries)?;
        let size = bytes.len() as u64;
        let path = self.change.put(self.store, "_indices", "segment", bytes).await?;
        let segment = Segment {
            rollups: summary::rollups_of(&self.change.columns, &self.summaries),
            root_bytes: Some(root_bytes),
            ..Segment::new(path, size, contents, None)
        };
        let members = std::mem::take(&mut self.members);
        self.change.push(Action::AddSegment { index: None, segment, members });
        (self.summaries, self.bytes) = (Vec::new(), 0);
        Ok(())
    }
}

/// The summaries of the version that a change has read.
struct Old {
    /// With the columns that the change gives it.
    snapshot: Arc<Snapshot>,
    staying: HashSet<u32>,
    fan_out: usize,
}

impl Old {
    async fn new(base: &Table, change: &Change) -> Result<Self> {
        Ok(Self::of(change.preview(base).await?, change))
    }

    fn of(snapshot: Arc<Snapshot>, change: &Change) -> Self {
        Self { staying: change.staying(&snapshot), snapshot, fan_out: change.fan_out }
    }

    fn segments(&self) -> &[Segment] {
        &self.snapshot.segments
    }

    fn is_small(&self, home: usize) -> bool {
        self.segments()[home].is_small(self.fan_out)
    }

    /// The position and id of each staying fragment that the summary at `home` answers for.
    fn staying_in(&self, home: usize) -> impl Iterator<Item = (usize, u32)> {
        let answers = self.snapshot.summaries[home].fragments.iter().enumerate();
        answers
            .filter_map(|(at, id)| Some((at, (*id)?.0)))
            .filter(|(_, id)| self.staying.contains(id))
    }

    fn seeds(&self) -> Range<usize> {
        self.segments().len()..self.snapshot.summaries.len()
    }

    fn small_segments(&self, mut incoming: usize) -> Range<usize> {
        let is_small = |&home: &usize| {
            let fragments = self.staying_in(home).count();
            let is_small = fragments <= incoming && self.is_small(home);
            incoming += fragments;
            is_small
        };
        let count = (0..self.segments().len()).rev().take_while(is_small).count();
        self.segments().len() - count..self.segments().len()
    }
}

/// Harvests as part of a compaction. Segments that describe other rows or columns than those that
/// stay are written again without them, since zones hold values.
pub(crate) async fn for_compaction(base: &Table, change: &mut Change) -> Result<()> {
    let old = Old::new(base, change).await?;
    let mut is_stale = Vec::new();
    for (segment, file) in old.segments().iter().zip(&old.snapshot.summaries) {
        let mut has_dropped_column = false;
        for file in [file].into_iter().chain(&file.supplements) {
            has_dropped_column |=
                file.contents(&Io::default()).await?.has_others_than(&change.columns);
        }
        is_stale.push(has_dropped_column || segment.ids().any(|id| !old.staying.contains(&id)));
    }
    if !change.edits_fragments() && !is_stale.contains(&true) {
        return Ok(());
    }
    let is_due = |&home: &usize| is_stale[home] || old.is_small(home);
    let homes = Vec::from_iter((0..old.segments().len()).filter(is_due).chain(old.seeds()));
    let mut harvest = Harvest::new(&base.store, change);
    harvest.absorb(&old, homes).await?;
    harvest.add_new_seeds().await?;
    harvest.flush().await
}

/// Gives each large segment of `base` the summaries of the columns with these `ids`, which the
/// change attaches to its fragments.
pub(crate) async fn supplement(base: &Table, change: &mut Change, ids: &[u32]) -> Result<()> {
    let old = Old::new(base, change).await?;
    let columns = change.columns.only(ids);
    for (home, segment) in old.segments().iter().enumerate() {
        if old.staying_in(home).count() < MOST_WAITING || change.drops_segment(segment) {
            continue;
        }
        let positions = Vec::from_iter(0..segment.ids().count());
        let summaries =
            old.snapshot.later_summaries(home, &positions, &columns, &Io::default()).await?;
        let Encoded { bytes, contents, .. } = summary::encode(&columns, &summaries)?;
        let size = bytes.len() as u64;
        let path = change.put(&base.store, "_indices", "segment", bytes).await?;
        change.push(Action::Supplement(segment.path.clone(), Supplement { path, size, contents }));
    }
    Ok(())
}

/// Harvests as part of a write, if enough fragments would wait after it.
pub(crate) async fn when_due(
    store: &Store,
    change: &mut Change,
    kept: Option<&Table>,
) -> Result<()> {
    if_waiting(store, change, kept, MOST_WAITING).await
}

/// Harvests as part of a write, if at `least` so many fragments would wait after it.
pub(crate) fn if_waiting<'a>(
    store: &'a Store,
    change: &'a mut Change,
    kept: Option<&'a Table>,
    least: usize,
) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        let actions = change.actions.len();
        match take_seeds(store, change, kept, least).await {
            // The write itself needs no older file, and those of a slow writer may have been vacuumed.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Damaged) => {
                tracing::warn!(%error, "older fragments were not harvested");
                change.actions.truncate(actions);
                take_seeds(store, change, None, least).await
            }
            gathered => gathered,
        }
    })
}

async fn take_seeds(
    store: &Store,
    change: &mut Change,
    kept: Option<&Table>,
    least: usize,
) -> Result<()> {
    let waiting = kept.map_or(0, Table::unharvested_fragments) + change.fragments.len();
    // A fragment that replaces others may land in a chunk, where none may wait.
    if waiting < least && !change.replaces_fragments() {
        return Ok(());
    }
    let mut harvest = Harvest::new(store, change);
    if let Some(table) = kept {
        let old = Old::of(harvest.change.preview_newest(table).await?, harvest.change);
        let staying = old.seeds().filter(|&home| old.staying_in(home).next().is_some()).count();
        let incoming = staying + harvest.change.fragments.len();
        harvest.absorb(&old, old.small_segments(incoming).chain(old.seeds())).await?;
    }
    harvest.add_new_seeds().await?;
    harvest.flush().await
}

//! Harvesting: gathers seeds and small segments into larger segments.

use std::collections::HashSet;

use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt};

use crate::commit::{Action, Change, Member};
use crate::manifest::{Manifest, Origin, Segment};
use crate::summary::{self, Summary, SummaryFile};
use crate::{ErrorKind, Fragment, Io, Result, Store, Table};

/// A write harvests by itself once this many fragments wait.
const MOST_WAITING: usize = 16;

/// A segment is built in memory, so it takes no more summaries once it is about this large.
pub(crate) const SEGMENT_BYTES: u64 = 16 << 20;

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
        if self.bytes >= SEGMENT_BYTES { self.flush().await } else { Ok(()) }
    }

    async fn add_seeds(&mut self, fragments: Vec<(Member, Fragment)>) -> Result<()> {
        let store = self.store;
        let columns = &self.change.columns.clone();
        let read = |(member, fragment): (Member, Fragment)| async move {
            let Origin::Written { seed, .. } = &fragment.origin else {
                return Ok((member, Vec::new()));
            };
            let seed = SummaryFile::seed(
                store.file(&fragment.path, fragment.size).into(),
                seed,
                fragment.id(),
            );
            Result::<_>::Ok((member, seed.read(columns, &[0], &Io::default()).await?))
        };
        let mut seeds = futures::stream::iter(fragments).map(read).buffered(MOST_WAITING).boxed();
        while let Some((member, summaries)) = seeds.try_next().await? {
            for summary in summaries {
                self.add(member, summary).await?;
            }
        }
        Ok(())
    }

    /// Merges the small segments that workers wrote for the change, and gives their paths.
    pub(crate) async fn merge_own(&mut self) -> Result<Vec<String>> {
        let mut small = Vec::new();
        for action in std::mem::take(&mut self.change.actions) {
            match action {
                Action::AddSegment { index: None, segment, members }
                    if segment.size < SEGMENT_BYTES / 4 =>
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

    /// Takes over the fragments of `file` that it answers for.
    async fn add_segment(&mut self, segment: &Segment, file: &SummaryFile) -> Result<()> {
        let live = file.fragments.iter().enumerate().filter_map(|(at, id)| Some((at, (*id)?)));
        let (positions, ids): (Vec<_>, Vec<_>) = live.unzip();
        let summaries = file.read(&self.change.columns, &positions, &Io::default()).await?;
        for (id, summary) in ids.into_iter().zip(summaries) {
            self.add(Member::Existing(id.0), summary).await?;
        }
        self.change.push(Action::DropSegment(segment.path.clone()));
        Ok(())
    }

    /// Takes over the newest segments of `base` while they are small beside the `incoming`
    /// fragments. The number of segments so stays logarithmic, as does the cost of a fragment.
    pub(crate) async fn absorb_small(
        &mut self,
        base: &Manifest,
        mut incoming: usize,
    ) -> Result<()> {
        let small = |segment: &&Segment| {
            let fragments = segment.ids().count();
            let small = fragments <= incoming && segment.size < SEGMENT_BYTES / 4;
            incoming += fragments;
            small
        };
        let count = base.segments.iter().rev().take_while(small).count();
        for segment in &base.segments[base.segments.len() - count..] {
            let ids = segment.ids().map(|id| Some(skipstone_mask::FragmentId(id))).collect();
            self.add_segment(segment, &SummaryFile::segment(self.store, segment, ids)).await?;
        }
        Ok(())
    }

    /// Takes over every summary of `base` that the change does not replace already.
    pub(crate) async fn absorb_all(&mut self, base: &Table) -> Result<()> {
        let snapshot = base.snapshot(&Io::default()).await?;
        for (segment, file) in base.manifest.segments.iter().zip(&snapshot.summaries) {
            if !self.change.drops_segment(segment) {
                self.add_segment(segment, file).await?;
            }
        }
        let waiting = base.manifest.waiting().map(|old| (Member::Existing(old.id), old.clone()));
        self.add_seeds(waiting.collect()).await?;
        self.flush().await
    }

    /// Writes a segment of the summaries added since the last one.
    pub(crate) async fn flush(&mut self) -> Result<()> {
        if self.summaries.is_empty() {
            return Ok(());
        }
        let (bytes, contents) = summary::encode(&self.change.columns, &self.summaries)?;
        let size = bytes.len() as u64;
        let path = self.change.put(self.store, "_indices", "segment", bytes).await?;
        let segment = Segment { path, size, contents, checksum: None, fragments: Vec::new() };
        let members = std::mem::take(&mut self.members);
        self.change.push(Action::AddSegment { index: None, segment, members });
        (self.summaries, self.bytes) = (Vec::new(), 0);
        Ok(())
    }
}

/// Harvests as part of a compaction. Segments that describe other rows or columns than those that
/// stay are written again without them, since zones hold values.
pub(crate) async fn for_compaction(base: &Table, change: &mut Change) -> Result<()> {
    let io = &Io::default();
    let snapshot = base.snapshot(io).await?;
    let staying = change.staying(&snapshot);
    let mut is_stale = Vec::new();
    for (segment, file) in base.manifest.segments.iter().zip(&snapshot.summaries) {
        let has_dropped_column = file.contents(io).await?.has_others_than(&change.columns);
        is_stale.push(has_dropped_column || segment.ids().any(|id| !staying.contains(&id)));
    }
    if !change.replaces_fragments() && !is_stale.contains(&true) {
        return Ok(());
    }

    let waiting = base.manifest.waiting().filter(|old| staying.contains(&old.id));
    let waiting = waiting.map(|old| (Member::Existing(old.id), old.clone()));
    let new = change.fragments.iter().enumerate().map(|(nth, new)| (Member::New(nth), new.clone()));
    let seeds = waiting.chain(new).collect();
    let mut harvest = Harvest::new(&base.store, change);
    for (nth, segment) in base.manifest.segments.iter().enumerate() {
        if is_stale[nth] || segment.size < SEGMENT_BYTES / 4 {
            let answers = snapshot.summaries[nth].fragments.iter();
            let ids = answers.map(|id| id.filter(|id| staying.contains(&id.0))).collect();
            harvest.add_segment(segment, &SummaryFile::segment(&base.store, segment, ids)).await?;
        }
    }
    harvest.add_seeds(seeds).await?;
    harvest.flush().await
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
        match gather(store, change, kept, least).await {
            // The write itself needs no older file, and those of a slow writer may have been vacuumed.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Damaged) => {
                tracing::warn!(%error, "older fragments were not harvested");
                change.actions.truncate(actions);
                gather(store, change, None, least).await
            }
            gathered => gathered,
        }
    })
}

async fn gather(
    store: &Store,
    change: &mut Change,
    kept: Option<&Table>,
    least: usize,
) -> Result<()> {
    let old = kept.into_iter().flat_map(|table| table.manifest.waiting());
    let goes = |old: &&Fragment| change.replaced_fragments().any(|id| id == old.id);
    let old = old
        .filter(|old| !goes(old))
        .map(|fragment| (Member::Existing(fragment.id), fragment.clone()));
    let new = change.fragments.iter().enumerate().map(|(nth, one)| (Member::New(nth), one.clone()));
    let waiting: Vec<_> = old.chain(new).collect();
    // A fragment that replaces others may land in a chunk, where none may wait.
    if waiting.len() < least && !change.replaces_fragments() {
        return Ok(());
    }
    let mut harvest = Harvest::new(store, change);
    if let Some(table) = kept {
        harvest.absorb_small(&table.manifest, waiting.len()).await?;
    }
    harvest.add_seeds(waiting).await?;
    harvest.flush().await
}

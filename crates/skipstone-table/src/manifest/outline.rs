//! What a tree's branch says of the fragments below it, so that most branches need not be read.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Chunk, Rollups, Segment};

const MOST_RUNS: usize = 8;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outline {
    pub(crate) fragments: usize,
    /// The live rows of chunks, and 0 for segments.
    pub(crate) rows: u64,
    /// They have every fragment's id, and perhaps others.
    pub(crate) ids: Vec<Range<u32>>,
    #[serde(default, skip_serializing_if = "Rollups::is_empty")]
    pub(crate) rollups: Rollups,
}

impl Outline {
    pub(super) fn of_chunk(chunk: &Chunk) -> Self {
        let ids = chunk.ids.clone().unwrap_or_else(|| Vec::from_iter(Some(0..u32::MAX)));
        Self { fragments: chunk.fragments, rows: chunk.rows, ids, rollups: Rollups::default() }
    }

    pub(super) fn of_segment(segment: &Segment) -> Self {
        let ids = segment.fragments.clone();
        Self { fragments: segment.len(), rows: 0, ids, rollups: segment.rollups.clone() }
    }

    /// The fragments and the rows of `all`.
    pub(super) fn counts(all: &[Self]) -> (usize, u64) {
        let fragments = all.iter().map(|one| one.fragments).fold(0, usize::saturating_add);
        (fragments, all.iter().map(|one| one.rows).fold(0, u64::saturating_add))
    }

    pub(super) fn merge(all: &[Self]) -> Self {
        let (fragments, rows) = Self::counts(all);
        let ids = IdSet::new(all.iter().flat_map(|one| one.ids.clone())).coarse();
        let rollups = Rollups::merge(&Vec::from_iter(all.iter().map(|one| &one.rollups)));
        Self { fragments, rows, ids, rollups }
    }

    /// Whether it is true of all that `inner` is of.
    pub(crate) fn covers(&self, inner: &Self) -> bool {
        let ids = IdSet::new(self.ids.clone());
        inner.ids.iter().all(|run| ids.has_all(run)) && self.rollups.cover(&inner.rollups)
    }
}

/// Ids of fragments, as ascending runs with gaps between.
pub(crate) struct IdSet(Vec<Range<u32>>);

impl IdSet {
    pub(crate) fn new(runs: impl IntoIterator<Item = Range<u32>>) -> Self {
        let mut runs = Vec::from_iter(runs.into_iter().filter(|run| !run.is_empty()));
        runs.sort_unstable_by_key(|run| run.start);
        Self(bridged(runs, 0))
    }

    /// The first run that ends after `id`.
    fn run_from(&self, id: u32) -> Option<&Range<u32>> {
        self.0.get(self.0.partition_point(|run| run.end <= id))
    }

    pub(crate) fn has(&self, id: u32) -> bool {
        self.run_from(id).is_some_and(|run| run.start <= id)
    }

    pub(crate) fn has_any(&self, runs: &[Range<u32>]) -> bool {
        runs.iter().any(|run| self.run_from(run.start).is_some_and(|ours| ours.start < run.end))
    }

    fn has_all(&self, run: &Range<u32>) -> bool {
        let holds = |ours: &Range<u32>| ours.start <= run.start && run.end <= ours.end;
        run.is_empty() || self.run_from(run.start).is_some_and(holds)
    }

    /// A few runs that have all of them, and leave out the widest gaps.
    pub(crate) fn coarse(self) -> Vec<Range<u32>> {
        let mut gaps = Vec::from_iter(self.0.windows(2).map(|pair| pair[1].start - pair[0].end));
        gaps.sort_unstable();
        let widest_bridged = gaps.iter().rev().nth(MOST_RUNS - 1).copied();
        bridged(self.0, widest_bridged.unwrap_or(0))
    }
}

/// Joins those of the ascending `runs` that are at most `gap` apart.
fn bridged(mut runs: Vec<Range<u32>>, gap: u32) -> Vec<Range<u32>> {
    runs.dedup_by(|next, last| {
        let joins = next.start.saturating_sub(last.end) <= gap;
        if joins {
            last.end = last.end.max(next.end);
        }
        joins
    });
    runs
}

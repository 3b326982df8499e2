//! From an interval to the pieces of work that read it. There is no I/O here.

use std::ops::Range;

use skipstone_mask::{FragmentId, IndexExprResult, RowAddrSet, RowSet};
use skipstone_table::Selection;

/// A morsel is made of blocks of this many rows, leaving out those that have no candidate.
const BLOCK_ROWS: u32 = 16 * Selection::ALIGNMENT;

/// A morsel has about this many rows in its blocks, or this many decoded bytes.
const MORSEL_ROWS: u64 = 128 << 10;
pub(super) const MORSEL_BYTES: u64 = 32 << 20;

/// Morsels end at multiples of this where they can, which is where pages end.
const CUT_ROWS: u32 = 8192;

/// What planning needs to know of a fragment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct FragmentShape {
    /// Its place in table order.
    pub(crate) place: usize,
    pub(crate) id: FragmentId,
    pub(crate) rows: u32,
    pub(crate) row_bytes: u64,
    /// The most decoded bytes in one of its morsels.
    pub(crate) morsel_bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct FragmentPlan {
    pub(crate) shape: FragmentShape,
    /// The rows that may match.
    pub(crate) candidates: RowSet,
    /// Those of them that certainly do.
    pub(crate) certain: RowSet,
}

impl FragmentPlan {
    pub(crate) fn doubtful(&self) -> RowSet {
        &self.candidates - &self.certain
    }

    /// The plan for those of its rows that are in `rows`.
    pub(crate) fn only(&self, rows: &RowSet) -> Self {
        let candidates = &self.candidates & rows;
        let is_exact = self.certain.len() == self.candidates.len();
        let certain = if is_exact { candidates.clone() } else { &self.certain & rows };
        Self { shape: self.shape, candidates, certain }
    }

    /// Cuts the candidates into morsels, and gives the spans of each.
    pub(super) fn morsels(&self) -> impl Iterator<Item = Vec<Range<u32>>> + use<> {
        let shape = self.shape;
        let rows = self.candidates.clone();
        let most_rows = (shape.morsel_bytes / shape.row_bytes.max(1))
            .clamp(Selection::ALIGNMENT.into(), MORSEL_ROWS);
        let most_rows = 1 << most_rows.ilog2();
        let block = BLOCK_ROWS.min(most_rows);
        let cut = CUT_ROWS.min(most_rows);
        let mut next = rows.next_from(0);
        std::iter::from_fn(move || {
            let mut spans = Vec::<Range<u32>>::new();
            let mut size = 0;
            while let Some(row) = next {
                let start = row - row % block;
                let crosses =
                    |cut| spans.last().is_some_and(|last| (last.end - 1) / cut != start / cut);
                // A long run is cut where row groups end, so that each dictionary serves one morsel.
                if size >= most_rows && crosses(cut) || size >= most_rows / 2 && crosses(most_rows)
                {
                    break;
                }
                let end = start.saturating_add(block).min(shape.rows);
                match spans.last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => spans.push(start..end),
                }
                size += block;
                next = rows.next_from(end);
            }
            (!spans.is_empty()).then_some(spans)
        })
    }
}

/// The fragments to read, in table order. Each has a candidate.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct ReadPlan(pub(crate) Vec<FragmentPlan>);

impl FromIterator<FragmentPlan> for ReadPlan {
    fn from_iter<I: IntoIterator<Item = FragmentPlan>>(plans: I) -> Self {
        Self(plans.into_iter().filter(|plan| !plan.candidates.is_empty()).collect())
    }
}

impl ReadPlan {
    pub(super) fn new(
        fragments: impl IntoIterator<Item = FragmentShape>,
        interval: &IndexExprResult,
    ) -> Self {
        let plan = |shape: FragmentShape| FragmentPlan {
            shape,
            candidates: interval.upper().rows_in(shape.id, shape.rows),
            certain: interval.lower().rows_in(shape.id, shape.rows),
        };
        fragments.into_iter().map(plan).collect()
    }

    /// How many rows may match.
    pub(crate) fn candidates(&self) -> u64 {
        self.0.iter().map(|fragment| fragment.candidates.len()).sum()
    }

    /// How many certainly do.
    pub(crate) fn certain(&self) -> u64 {
        self.0.iter().map(|fragment| fragment.certain.len()).sum()
    }

    /// The plan for the `rows` of each fragment.
    pub(crate) fn only(&self, rows: impl Fn(&FragmentPlan) -> RowSet) -> Self {
        self.0.iter().map(|plan| plan.only(&rows(plan))).collect()
    }

    /// The plan once it is known that the filter lies within `interval`.
    pub(crate) fn within(&self, interval: &IndexExprResult) -> Self {
        let narrowed = |plan: &FragmentPlan| {
            let FragmentShape { id, rows, .. } = plan.shape;
            let mut plan = plan.only(&interval.upper().rows_in(id, rows));
            let certain = &plan.candidates & &interval.lower().rows_in(id, rows);
            plan.certain = &plan.certain | &certain;
            plan
        };
        self.0.iter().map(narrowed).collect()
    }

    /// The plan for those of its rows that are in `rows`.
    pub(crate) fn among(&self, rows: &RowAddrSet) -> Self {
        self.0.iter().filter_map(|plan| Some(plan.only(rows.get(plan.shape.id)?))).collect()
    }

    /// The plan for its other rows.
    pub(crate) fn without(&self, rows: &RowAddrSet) -> Self {
        let rest = |plan: &FragmentPlan| match rows.get(plan.shape.id) {
            Some(rows) => plan.only(&(&plan.candidates - rows)),
            None => plan.clone(),
        };
        self.0.iter().map(rest).collect()
    }

    /// Which of the fragments is the one at `place`.
    pub(crate) fn nth_of(&self, place: usize) -> usize {
        self.0.partition_point(|plan| plan.shape.place < place)
    }

    /// Splits off everything up to the last of the first `count` of the `counted` rows.
    pub(super) fn split_off_front(
        &mut self,
        mut count: u64,
        counted: fn(&FragmentPlan) -> &RowSet,
    ) -> Self {
        let mut whole = 0;
        while let Some(plan) = self.0.get(whole).filter(|plan| counted(plan).len() < count) {
            (count, whole) = (count - counted(plan).len(), whole + 1);
        }
        let mut front: Vec<_> = self.0.drain(..whole).collect();
        if let Some(plan) = self.0.first_mut()
            && let Some(last) = count.checked_sub(1).and_then(|nth| counted(plan).nth(nth))
        {
            front.push(plan.only(&(0..last + 1).into()));
            *plan = plan.only(&(last + 1..plan.shape.rows).into());
            if plan.candidates.is_empty() {
                self.0.remove(0);
            }
        }
        Self(front)
    }

    /// How many certain rows come before the first doubtful one.
    pub(super) fn leading_certain(&self) -> u64 {
        let mut count = 0;
        for plan in &self.0 {
            match plan.doubtful().next_from(0) {
                Some(first) => return count + plan.certain.count_in(0..first),
                None => count += plan.certain.len(),
            }
        }
        count
    }

    /// About the most decoded bytes in one of its morsels.
    pub(super) fn morsel_bytes(&self) -> u64 {
        let bytes = |plan: &FragmentPlan| {
            let rows = MORSEL_ROWS.min(plan.shape.rows.into());
            plan.shape.row_bytes.saturating_mul(rows).min(plan.shape.morsel_bytes)
        };
        self.0.iter().map(bytes).max().unwrap_or(0)
    }

    /// Whether it is at most one morsel, or two short ones, as at the ends of a range.
    pub(super) fn is_small(&self) -> bool {
        let morsels: Vec<_> = self.0.iter().flat_map(FragmentPlan::morsels).take(3).collect();
        let rows: usize = morsels.iter().flatten().map(Range::len).sum();
        let row_bytes = self.0.first().map_or(0, |plan| plan.shape.row_bytes);
        let is_short =
            rows as u64 <= MORSEL_ROWS / 4 && rows as u64 * row_bytes <= MORSEL_BYTES / 8;
        morsels.len() < 2 || morsels.len() == 2 && is_short
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(place: usize, rows: u32, candidates: RowSet, certain: Range<u32>) -> FragmentPlan {
        let shape = FragmentShape {
            place,
            id: FragmentId(place as u32),
            rows,
            row_bytes: 8,
            morsel_bytes: MORSEL_BYTES,
        };
        FragmentPlan { shape, candidates, certain: certain.into() }
    }

    #[test]
    fn a_split_counts_only_the_rows_asked_for() {
        let fragment =
            |place, candidates: Range<u32>, certain| plan(place, 20, candidates.into(), certain);
        let mut rest: ReadPlan = (0..3).map(|place| fragment(place, 2..10, 2..6)).collect();
        assert_eq!(rest.leading_certain(), 4);
        let front = rest.split_off_front(6, |plan| &plan.certain);
        assert_eq!(front.0, [fragment(0, 2..10, 2..6), fragment(1, 2..4, 2..4)]);
        assert_eq!(rest.0, [fragment(1, 4..10, 4..6), fragment(2, 2..10, 2..6)]);
        assert_eq!(rest.split_off_front(0, |plan| &plan.certain), ReadPlan::default());
    }

    #[test]
    fn one_long_run_is_cut_into_many_morsels() {
        let cuts: Vec<_> =
            plan(0, 300_000, (5000..300_000).into(), 0..0).morsels().flatten().collect();
        assert_eq!(cuts, [4096..131_072, 131_072..262_144, 262_144..300_000]);
    }

    #[test]
    fn scattered_rows_share_a_morsel() {
        let cuts: Vec<_> =
            plan(0, 1 << 20, [7, 900_000].into_iter().collect(), 0..0).morsels().collect();
        assert_eq!(cuts, [[0..1024, 899_072..900_096]]);
    }
}

//! From an interval to the pieces of work that read it. There is no I/O here.

use std::ops::Range;

use skipstone_mask::{FragmentId, IndexExprResult, RowSet};
use skipstone_table::Selection;

/// A morsel is made of blocks of this many rows, leaving out those that have no candidate.
const BLOCK_ROWS: u32 = 16 * Selection::ALIGNMENT;

/// A morsel has about this many rows in its blocks, or this many decoded bytes.
const MORSEL_ROWS: u64 = 64 << 10;
const MORSEL_BYTES: u64 = 32 << 20;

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
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct FragmentPlan {
    pub(crate) shape: FragmentShape,
    /// The rows that may match.
    pub(crate) candidates: RowSet,
    /// Those of them that certainly do.
    pub(crate) certain: RowSet,
}

/// The fragments to read, in table order.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct ReadPlan(pub(crate) Vec<FragmentPlan>);

impl ReadPlan {
    /// Plans `fragments`, up to the row by which `limit` rows are certain to have matched.
    pub(crate) fn new(
        fragments: impl IntoIterator<Item = FragmentShape>,
        interval: &IndexExprResult,
        limit: Option<usize>,
    ) -> Self {
        let mut wanted = limit.map(|limit| limit as u64);
        let mut plans = Vec::new();
        for shape in fragments {
            if wanted == Some(0) {
                break;
            }
            let mut certain = interval.lower().rows_in(shape.id, shape.rows);
            let mut end = shape.rows;
            if let Some(wanted) = &mut wanted {
                end = certain.nth(*wanted - 1).map_or(end, |last| last + 1);
                certain = &certain & &(0..end).into();
                *wanted -= certain.len();
            }
            let candidates = interval.upper().rows_in(shape.id, end);
            if !candidates.is_empty() {
                plans.push(FragmentPlan { shape, candidates, certain });
            }
        }
        Self(plans)
    }

    /// How many rows may match.
    pub(crate) fn candidates(&self) -> u64 {
        self.0.iter().map(|fragment| fragment.candidates.len()).sum()
    }
}

/// Cuts `rows` of a fragment into morsels, and gives the spans of each.
pub(crate) fn morsels(shape: FragmentShape, rows: RowSet) -> impl Iterator<Item = Vec<Range<u32>>> {
    let most_rows =
        (MORSEL_BYTES / shape.row_bytes.max(1)).clamp(Selection::ALIGNMENT.into(), MORSEL_ROWS);
    let most_rows = 1 << most_rows.ilog2();
    let (block, cut) = (BLOCK_ROWS.min(most_rows), CUT_ROWS.min(most_rows));
    let mut next = rows.next_from(0);
    std::iter::from_fn(move || {
        let (mut spans, mut size) = (Vec::<Range<u32>>::new(), 0);
        while let Some(row) = next {
            let start = row - row % block;
            if size >= most_rows
                && spans.last().is_some_and(|last| (last.end - 1) / cut != start / cut)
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

#[cfg(test)]
mod tests {
    use skipstone_mask::RowAddrMask;

    use super::*;

    fn shape(place: usize, rows: u32) -> FragmentShape {
        FragmentShape { place, id: FragmentId(place as u32), rows, row_bytes: 8 }
    }

    fn in_each_fragment(rows: Range<u32>) -> RowAddrMask {
        RowAddrMask::allow((0..3).map(|id| (FragmentId(id), rows.clone().into())).collect())
    }

    #[test]
    fn a_limit_counts_only_certain_rows() {
        let interval =
            IndexExprResult::new(in_each_fragment(4..8), in_each_fragment(0..10)).unwrap();
        let plan = ReadPlan::new((0..3).map(|place| shape(place, 20)), &interval, Some(6));
        let rows: Vec<_> = plan.0.into_iter().map(|plan| (plan.candidates, plan.certain)).collect();
        assert_eq!(rows, [((0..10).into(), (4..8).into()), ((0..6).into(), (4..6).into())]);
    }

    #[test]
    fn one_long_run_is_cut_into_many_morsels() {
        let cuts: Vec<_> = morsels(shape(0, 150_000), (5000..150_000).into()).flatten().collect();
        assert_eq!(cuts, [4096..73_728, 73_728..139_264, 139_264..150_000]);
    }

    #[test]
    fn scattered_rows_share_a_morsel() {
        let cuts: Vec<_> = morsels(shape(0, 1 << 20), [7, 900_000].into_iter().collect()).collect();
        assert_eq!(cuts, [[0..1024, 899_072..900_096]]);
    }
}

//! A set of offsets as one `bool` a row, and generators that reach both of `RowSet`'s forms.

use std::ops::Range;

use proptest::prelude::*;
use skipstone_mask::{RowSet, RowSetBuilder};

/// Wide enough for a roaring bitset on each side of a chunk boundary.
pub(crate) const WIDTH: u32 = 18_000;

/// Cell 0 stands for all rows before some base, the last cell for all rows from `base + width`,
/// and each cell between for one row.
pub(crate) type Cells = Vec<bool>;

/// A recipe for [`Cells`], which shrinks and prints better than they do.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    before: bool,
    after: bool,
    /// Equal stretches of the window, each with its own pattern.
    stretches: Vec<Pattern>,
}

#[derive(Clone, Debug)]
enum Pattern {
    Solid(bool),
    Run(u16, u16),
    Stripes { period: u32, phase: u32 },
    Noise { per_mille: u64, seed: u64 },
}

impl Pattern {
    fn holds(&self, row: u32, width: u32) -> bool {
        match *self {
            Self::Solid(value) => value,
            Self::Run(a, b) => {
                (u32::from(a.min(b))..u32::from(a.max(b))).contains(&((row << 16) / width))
            }
            Self::Stripes { period, phase } => (row + phase) % period < period / 2,
            Self::Noise { per_mille, seed } => {
                let hash = (seed ^ u64::from(row)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                ((hash ^ hash >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) % 1000 < per_mille
            }
        }
    }
}

impl Shape {
    pub(crate) fn cells(&self, width: u32) -> Cells {
        let stretch = width.div_ceil(self.stretches.len() as u32);
        let rows = (0..width).map(|row| self.stretches[(row / stretch) as usize].holds(row, width));
        [self.before].into_iter().chain(rows).chain([self.after]).collect()
    }
}

pub(crate) fn shape() -> impl Strategy<Value = Shape> {
    let density = prop::sample::select(vec![1, 2, 3, 30, 230, 500, 700, 970, 998]);
    let pattern = prop_oneof![
        2 => any::<bool>().prop_map(Pattern::Solid),
        2 => any::<(u16, u16)>().prop_map(|(a, b)| Pattern::Run(a, b)),
        1 => (prop_oneof![2..12u32, 12..1200u32], 0..2u32).prop_map(|(period, phase)| Pattern::Stripes { period, phase }),
        3 => (density, any::<u64>()).prop_map(|(per_mille, seed)| Pattern::Noise { per_mille, seed }),
    ];
    let outside = || prop::bool::weighted(0.15);
    (outside(), outside(), prop::collection::vec(pattern, 1..4))
        .prop_map(|(before, after, stretches)| Shape { before, after, stretches })
}

/// Windows at both ends of the offsets, and across a chunk boundary.
pub(crate) fn base() -> impl Strategy<Value = u32> {
    prop_oneof![
        Just(0),
        65_536 - WIDTH..65_536,
        Just((1 << 31) - WIDTH / 2),
        Just(u32::MAX - WIDTH)
    ]
}

/// The maximal runs of `cells`.
pub(crate) fn runs_of(cells: &[bool], base: u32) -> Vec<Range<u32>> {
    let edge = |cell: usize| match cell {
        0 => 0,
        _ if cell == cells.len() => u32::MAX,
        _ => base + (cell as u32 - 1),
    };
    let (mut runs, mut at) = (Vec::new(), 0);
    for group in cells.chunk_by(|a, b| a == b) {
        let run = edge(at)..edge(at + group.len());
        if group[0] && !run.is_empty() {
            runs.push(run);
        }
        at += group.len();
    }
    runs
}

pub(crate) fn build(runs: impl IntoIterator<Item = Range<u32>>) -> RowSet {
    let mut builder = RowSetBuilder::default();
    runs.into_iter().for_each(|run| builder.push_run(run));
    builder.finish()
}

/// Tells the forms apart by their size: runs take nothing, or eight bytes each.
pub(crate) fn is_bitmap(set: &RowSet) -> bool {
    ![0, 8 * set.runs().count()].contains(&set.heap_size())
}

//! Set operations and comparisons, for every pair of forms.

use std::ops::{BitAnd, BitOr, Sub};
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::{Form, RowSet, Run, Storage, bitmap, merge, runs};
use crate::search::seek;

impl RowSet {
    /// Whether every member is also in `other`.
    pub fn is_subset(&self, other: &Self) -> bool {
        other.plainly_covers(self)
            || match (self.form(), other.form()) {
                (Form::Runs(a), Form::Runs(b)) => runs::is_subset(a, b),
                (Form::Runs(a), Form::Bitmap(b)) => {
                    a.iter().all(|run| b.contains_range(run.clone()))
                }
                (Form::Bitmap(a), Form::Runs(b)) => runs::gaps(b)
                    .all(|gap| a.range(gap.start..).next().is_none_or(|row| row >= gap.end)),
                (Form::Bitmap(a), Form::Bitmap(b)) => a.is_subset(b),
            }
    }

    /// An O(1) test that implies `other.is_subset(self)`.
    #[inline]
    fn plainly_covers(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            _ if other.is_empty() => true,
            (Storage::Inline(run), _) => {
                let span = other.span();
                run.start <= span.start && span.end <= run.end
            }
            (Storage::Runs(a), Storage::Runs(b)) => Arc::ptr_eq(a, b),
            (Storage::Bitmap(a), Storage::Bitmap(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// The shortest run that holds every member.
    #[inline]
    pub(super) fn span(&self) -> Run {
        match &self.0 {
            Storage::Inline(run) => run.clone(),
            Storage::Runs(runs) => runs[0].start..runs[runs.len() - 1].end,
            Storage::Bitmap(bitmap) => {
                bitmap.min().unwrap_or(0)..bitmap.max().map_or(0, |last| last + 1)
            }
        }
    }
}

/// `runs` as a bitmap, unless that could cost more than turning `other` into runs. This keeps a
/// long run from becoming thousands of containers for the sake of a few scattered rows.
fn bitmap_to_match(runs: &[Run], other: &RoaringBitmap) -> Option<RoaringBitmap> {
    // Half of what `RowSet::full` would take, so that no operand is large enough to justify that.
    const MAX_BYTES: u64 = 1 << 28;

    let budget = MAX_BYTES.min(other.len() * size_of::<Run>() as u64);
    bitmap::fits(runs, budget).then(|| bitmap::from_runs(runs))
}

/// The members of `scattered`, whose bitmap is `rows`, that lie in `runs`.
fn keep(scattered: &RowSet, rows: &RoaringBitmap, runs: &[Run]) -> RowSet {
    let runs: Vec<Run> = runs::within(runs, scattered.span()).collect();
    RowSet::from_bitmap(match bitmap_to_match(&runs, rows) {
        Some(kept) => kept & rows,
        None => runs.into_iter().flat_map(|run| rows.range(run)).collect(),
    })
}

impl BitAnd for &RowSet {
    type Output = RowSet;

    fn bitand(self, other: Self) -> RowSet {
        if let (Storage::Inline(a), Storage::Inline(b)) = (&self.0, &other.0) {
            return (a.start.max(b.start)..a.end.min(b.end)).into();
        }
        if other.plainly_covers(self) {
            return self.clone();
        }
        if self.plainly_covers(other) {
            return other.clone();
        }
        match (self.form(), other.form()) {
            (Form::Runs(a), Form::Runs(b)) if merge::suits(a, b) => merge::intersection(a, b),
            (Form::Runs(a), Form::Runs(b)) => runs::intersection(a, b),
            (Form::Runs(a), Form::Bitmap(b)) => keep(other, b, a),
            (Form::Bitmap(a), Form::Runs(b)) => keep(self, a, b),
            (Form::Bitmap(a), Form::Bitmap(b)) => RowSet::from_bitmap(a & b),
        }
    }
}

impl BitOr for &RowSet {
    type Output = RowSet;

    fn bitor(self, other: Self) -> RowSet {
        if self.plainly_covers(other) {
            return self.clone();
        }
        if other.plainly_covers(self) {
            return other.clone();
        }
        match (self.form(), other.form()) {
            (Form::Runs(a), Form::Runs(b)) if merge::suits(a, b) => merge::union(a, b),
            (Form::Runs(a), Form::Runs(b)) => runs::union(a.iter().cloned(), b),
            (Form::Runs(_), Form::Bitmap(_)) => other | self,
            (Form::Bitmap(a), Form::Runs(b)) => match bitmap_to_match(b, a) {
                Some(b) => RowSet::from_bitmap(b | a),
                None => runs::union(self.runs(), b),
            },
            (Form::Bitmap(a), Form::Bitmap(b)) => RowSet::from_bitmap(a | b),
        }
    }
}

impl Sub for &RowSet {
    type Output = RowSet;

    fn sub(self, other: Self) -> RowSet {
        if other.is_empty() {
            return self.clone();
        }
        if other.plainly_covers(self) {
            return RowSet::new();
        }
        match (self.form(), other.form()) {
            (Form::Runs(a), Form::Runs(mut b)) => runs::difference(a, |run| {
                b = seek(b, |hole| hole.end <= run.start);
                runs::clipped(b, run)
            }),
            (Form::Runs(a), Form::Bitmap(b)) => match bitmap_to_match(a, b) {
                Some(a) => RowSet::from_bitmap(a - b),
                None => runs::difference(a, |run| bitmap::runs_within(b, run)),
            },
            (Form::Bitmap(a), Form::Runs(b)) => match bitmap_to_match(b, a) {
                Some(b) => RowSet::from_bitmap(a - &b),
                None => keep(self, a, &runs::gaps(b).collect::<Vec<_>>()),
            },
            (Form::Bitmap(a), Form::Bitmap(b)) => RowSet::from_bitmap(a - b),
        }
    }
}

impl PartialEq for RowSet {
    fn eq(&self, other: &Self) -> bool {
        match (self.form(), other.form()) {
            (Form::Runs(a), Form::Runs(b)) => std::ptr::eq(a, b) || a == b,
            (Form::Bitmap(a), Form::Bitmap(b)) => std::ptr::eq(a, b) || a == b,
            _ => self.runs().eq(other.runs()),
        }
    }
}

impl Eq for RowSet {}

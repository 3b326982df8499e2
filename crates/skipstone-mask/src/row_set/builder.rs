//! Building a set, and choosing its form.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::{RowSet, Run, Storage, bitmap, runs};

/// Up to this many runs are never worth a bitmap.
const FEW_RUNS: usize = 32;

/// A bitmap whose runs average this length goes back to runs.
const LONG_RUN: u64 = 1024;

/// Collects runs into a [`RowSet`].
#[derive(Clone, Debug, Default)]
pub struct RowSetBuilder {
    closed: Vec<Run>,
    /// Kept apart so that one run needs no allocation. Empty only until the first push.
    open: Run,
    unsorted: bool,
}

impl RowSetBuilder {
    /// Adds the rows of `run`. Runs may be empty, touch or overlap. Any order gives the right
    /// set, but ascending order saves a sort.
    #[inline]
    pub fn push_run(&mut self, run: Range<u32>) {
        if run.is_empty() {
            return;
        }
        if self.open.is_empty() {
            self.open = run;
        } else if (self.open.start..=self.open.end).contains(&run.start) {
            self.open.end = self.open.end.max(run.end);
        } else {
            self.unsorted |= run.start < self.open.start;
            self.closed.push(mem::replace(&mut self.open, run));
        }
    }

    /// Adds one row, unless it is `u32::MAX`.
    #[inline]
    pub(crate) fn push(&mut self, row: u32) {
        self.push_run(row..row.saturating_add(1));
    }

    /// The set of all the rows added.
    #[inline]
    pub fn finish(mut self) -> RowSet {
        if self.closed.is_empty() {
            return self.open.into();
        }
        self.closed.push(self.open);
        if self.unsorted {
            runs::sort_and_merge(&mut self.closed);
        }
        RowSet::from_runs(&self.closed)
    }
}

impl RowSet {
    /// Takes the smaller form. The runs must be ascending, not empty and not touching.
    pub(super) fn from_runs(runs: &[Run]) -> Self {
        match runs {
            [] => Self::new(),
            [run] => run.clone().into(),
            _ if runs.len() > FEW_RUNS && bitmap::fits(runs, size_of_val(runs) as u64) => {
                Self(Storage::Bitmap(Arc::new(bitmap::from_runs(runs))))
            }
            _ => Self(Storage::Runs(runs.into())),
        }
    }

    /// Goes back to runs if they are few or long. The bitmap must not hold `u32::MAX`.
    ///
    /// Counting every run would cost more than the operation that made the bitmap, so this gives
    /// up as soon as the runs seen so far look scattered.
    pub(super) fn from_bitmap(bitmap: RoaringBitmap) -> Self {
        let mut runs = Vec::with_capacity(FEW_RUNS + 1);
        let mut covered = 0;
        let mut members = bitmap.iter();
        while let Some(run) = bitmap::next_run(&mut members) {
            covered += runs::len(&run);
            runs.push(run);
            if runs.len() > FEW_RUNS + (covered / LONG_RUN) as usize {
                return Self(Storage::Bitmap(Arc::new(bitmap)));
            }
        }
        Self::from_runs(&runs)
    }
}

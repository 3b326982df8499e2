//! The sums of all frames of a window at once.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray};
use datafusion::common::Result;

use super::SumCall;
use super::result::Finish;
use super::total::{Summand, Tally};

/// As in a sliding sum, nothing is subtracted: a frame is some older rows, summed from their end
/// backwards, and the newer ones after them.
pub(super) fn sums<S: Summand>(
    call: &SumCall,
    values: &ArrayRef,
    frames: &[Range<usize>],
) -> Result<ArrayRef> {
    let summands = call.summands(std::slice::from_ref(values))?;
    let summands = summands.as_primitive::<S>();
    let tally = |row| {
        let value = summands.is_valid(row).then(|| Tally::of(S::widen(summands.value(row))));
        value.unwrap_or_default()
    };
    let mut older = vec![Tally::default()];
    let mut newer_rows = 0..0;
    let mut newer = Tally::default();
    let mut sums = Vec::with_capacity(frames.len());
    for frame in frames {
        if frame.start > newer_rows.start {
            let end = newer_rows.end.max(frame.start);
            older.truncate(1);
            for row in (frame.start..end).rev() {
                older.push(tally(row).plus(older[older.len() - 1]));
            }
            newer_rows = end..end;
            newer = Tally::default();
        }
        newer = (newer_rows.end..frame.end).fold(newer, |sum, row| sum.plus(tally(row)));
        newer_rows.end = frame.end;
        sums.push(older[newer_rows.start - frame.start].plus(newer));
    }
    S::Total::finish(&sums, call)
}

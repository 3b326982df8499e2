//! Merging two long lists of runs of like length, in one pass and with one buffer.

use std::convert::Infallible;

use super::{RowSet, Run};

/// With fewer runs the buffer costs more than it saves.
const MIN_RUNS: usize = 8;

/// If one list is this many times longer, searching it beats walking it.
const MAX_SKEW: usize = 8;

pub(super) fn suits(a: &[Run], b: &[Run]) -> bool {
    let few = a.len().min(b.len());
    let many = a.len().max(b.len());
    few >= MIN_RUNS && many / MAX_SKEW < few
}

pub(super) fn intersection(a: &[Run], b: &[Run]) -> RowSet {
    let mut out = Vec::with_capacity(a.len() + b.len());
    overlaps(a, b, |run| out.push(run));
    RowSet::from_runs(&out)
}

/// Visits the runs that both lists hold, ascending. Returns `None` once either list runs out.
#[inline]
fn overlaps(a: &[Run], b: &[Run], mut visit: impl FnMut(Run)) -> Option<Infallible> {
    let mut a = a.iter().cloned();
    let mut b = b.iter().cloned();
    let mut x = a.next()?;
    let mut y = b.next()?;
    loop {
        while x.end <= y.start {
            x = a.next()?;
        }
        while y.end <= x.start {
            y = b.next()?;
        }
        if y.start < x.end {
            visit(x.start.max(y.start)..x.end.min(y.end));
            if x.end <= y.end {
                x = a.next()?;
            } else {
                y = b.next()?;
            }
        }
    }
}

/// Neither list may be empty.
pub(super) fn union(mut a: &[Run], mut b: &[Run]) -> RowSet {
    let mut out = vec![0..0; a.len() + b.len()];
    let mut last = 0;
    let mut end = a[0].start.min(b[0].start);
    out[0].start = end;
    let mut add = |run: &Run| {
        if run.start > end {
            out[last].end = end;
            last += 1;
            out[last].start = run.start;
        }
        end = end.max(run.end);
    };
    while let ([x, after_x @ ..], [y, after_y @ ..]) = (a, b) {
        if x.start <= y.start {
            add(x);
            a = after_x;
        } else {
            add(y);
            b = after_y;
        }
    }
    a.iter().chain(b).for_each(add);
    out[last].end = end;
    RowSet::from_runs(&out[..=last])
}

//! Algorithms on runs that are ascending, not empty and not touching.

use std::iter;

use super::{RowSet, RowSetBuilder, Run};
use crate::search::seek;

#[inline]
pub(super) fn len(run: &Run) -> u64 {
    u64::from(run.end - run.start)
}

/// The runs from the first that holds `row` or a later row.
pub(super) fn ending_after(runs: &[Run], row: u32) -> &[Run] {
    &runs[runs.partition_point(|run| run.end <= row)..]
}

/// The parts of the runs that lie in `window`, which must not start after its end.
pub(super) fn within(runs: &[Run], window: Run) -> impl Iterator<Item = Run> {
    clipped(ending_after(runs, window.start), window)
}

/// [`within`] for runs that all end after the window's start.
pub(super) fn clipped(runs: &[Run], window: Run) -> impl Iterator<Item = Run> {
    let Run { start, end } = window;
    runs.iter()
        .take_while(move |run| run.start < end)
        .map(move |run| run.start.max(start)..run.end.min(end))
}

/// The runs of the complement.
pub(super) fn gaps(runs: &[Run]) -> impl Iterator<Item = Run> {
    let starts = iter::once(0).chain(runs.iter().map(|run| run.end));
    let ends = runs.iter().map(|run| run.start).chain([u32::MAX]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty())
}

pub(super) fn nth(runs: &[Run], mut n: u32) -> Option<u32> {
    for run in runs {
        match n.checked_sub(run.end - run.start) {
            Some(left) => n = left,
            None => return Some(run.start + n),
        }
    }
    None
}

/// Puts any non-empty runs into the order that the rest of this module needs.
pub(super) fn sort_and_merge(runs: &mut Vec<Run>) {
    runs.sort_unstable_by_key(|run| run.start);
    runs.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
}

pub(super) fn is_subset(ours: &[Run], mut theirs: &[Run]) -> bool {
    ours.iter().all(|run| {
        theirs = seek(theirs, |other| other.end < run.end);
        theirs.first().is_some_and(|other| other.start <= run.start)
    })
}

pub(super) fn intersection(a: &[Run], b: &[Run]) -> RowSet {
    let (few, mut many) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let mut out = RowSetBuilder::default();
    for run in few {
        many = seek(many, |other| other.end <= run.start);
        for other in many.iter().take_while(|other| other.start < run.end) {
            out.push_run(run.start.max(other.start)..run.end.min(other.end));
        }
    }
    out.finish()
}

pub(super) fn union(ours: impl Iterator<Item = Run>, mut theirs: &[Run]) -> RowSet {
    let mut out = RowSetBuilder::default();
    for run in ours {
        while let [other, later @ ..] = theirs
            && other.start < run.start
        {
            out.push_run(other.clone());
            theirs = later;
        }
        out.push_run(run);
    }
    theirs.iter().for_each(|other| out.push_run(other.clone()));
    out.finish()
}

/// `ours` without the runs that `holes_in` gives for each of them, ascending and clipped to it.
pub(super) fn difference<I>(ours: &[Run], mut holes_in: impl FnMut(Run) -> I) -> RowSet
where
    I: Iterator<Item = Run>,
{
    let mut out = RowSetBuilder::default();
    for run in ours {
        let mut start = run.start;
        for hole in holes_in(run.clone()) {
            out.push_run(start..hole.start);
            start = hole.end;
        }
        out.push_run(start..run.end);
    }
    out.finish()
}

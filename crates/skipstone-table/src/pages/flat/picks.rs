//! The values that a read wants of one page.

use std::ops::Range;

use arrow::array::NullBufferBuilder;
use arrow::buffer::BooleanBuffer;

use crate::Selection;

/// Shorter runs than this are quicker to list bit by bit.
const SHORT_RUN: usize = 16;

pub(super) enum Picks {
    Run(Range<usize>),
    /// Ascending.
    Each(Vec<usize>),
}

impl Picks {
    /// The places among `page`, a range of rows, of those that are `wanted`.
    pub(super) fn of(wanted: &Selection, page: Range<u32>) -> Self {
        let mut runs = wanted
            .runs_in(page.clone())
            .map(|run| (run.start - page.start) as usize..(run.end - page.start) as usize);
        let mut first = runs.next().unwrap_or(0..0);
        while let Some(run) = runs.next() {
            if run.start == first.end {
                first.end = run.end;
                continue;
            }
            let mut each = Vec::with_capacity(page.len().min(wanted.len()));
            if first.len() + run.len() < 2 * SHORT_RUN {
                wanted.for_each_in(page.clone(), |row| each.push((row - page.start) as usize));
            } else {
                [first, run].into_iter().chain(runs).for_each(|run| each.extend(run));
            }
            return Self::Each(each);
        }
        Self::Run(first)
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Run(run) => run.len(),
            Self::Each(each) => each.len(),
        }
    }

    /// How many values must be decoded to reach them all.
    pub(super) fn end(&self) -> usize {
        match self {
            Self::Run(run) => run.end,
            Self::Each(each) => each.last().map_or(0, |last| last + 1),
        }
    }

    pub(super) fn copy<S: Copy, T>(&self, from: &[S], to: &mut Vec<T>, convert: impl Fn(S) -> T) {
        match self {
            Self::Run(run) => to.extend(from[run.clone()].iter().copied().map(convert)),
            Self::Each(each) => to.extend(each.iter().map(|&nth| convert(from[nth]))),
        }
    }

    /// Turns picks among rows into picks among the `valid` ones, which are all that a page stores.
    pub(super) fn among(self, valid: &BooleanBuffer, nulls: &mut NullBufferBuilder) -> Self {
        let between =
            |from, to| valid.inner().count_set_bits_offset(valid.offset() + from, to - from);
        match self {
            Self::Run(run) => {
                nulls.append_buffer(&valid.slice(run.start, run.len()).into());
                Self::Run(between(0, run.start)..between(0, run.end))
            }
            Self::Each(each) => {
                let (mut last, mut before) = (0, 0);
                let place = |row| {
                    (before, last) = (before + between(last, row), row);
                    nulls.append(valid.value(row));
                    valid.value(row).then_some(before)
                };
                Self::Each(each.into_iter().filter_map(place).collect())
            }
        }
    }
}

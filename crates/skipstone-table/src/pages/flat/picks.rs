//! The values that a read wants of one page.

use std::ops::Range;

use arrow::array::NullBufferBuilder;
use skipstone_machine::cpu::fast;

use crate::Selection;
use crate::pages::bitmap::Bitmap;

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
        for run in runs {
            if run.start != first.end {
                return Self::Each(wanted.bitmap(page).ones());
            }
            first.end = run.end;
        }
        Self::Run(first)
    }

    /// The places of the `wanted` rows among the `valid` ones, which are all that a page stores.
    pub(super) fn among(wanted: &Bitmap, valid: &Bitmap, nulls: &mut NullBufferBuilder) -> Self {
        let mut are_valid = Bitmap::with_capacity(wanted.len());
        let mut are_wanted = Bitmap::with_capacity(valid.len());
        fast(
            #[inline(always)]
            |cpu| {
                for (&wanted, &valid) in wanted.words().iter().zip(valid.words()) {
                    are_valid.push(cpu.extract(valid, wanted), wanted.count_ones() as usize);
                    are_wanted.push(cpu.extract(wanted, valid), valid.count_ones() as usize);
                }
            },
        );
        nulls.append_buffer(&are_valid.finish().into());
        are_wanted.only_run().map_or_else(|| Self::Each(are_wanted.ones()), Self::Run)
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
}

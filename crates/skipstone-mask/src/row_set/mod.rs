//! Sets of offsets within one fragment.

mod bitmap;
mod bits;
mod builder;
mod format;
mod in_place;
mod merge;
mod ops;
mod runs;

use std::ops::Range;
use std::sync::Arc;
use std::{fmt, iter, slice};

use roaring::RoaringBitmap;

pub use builder::RowSetBuilder;

type Run = Range<u32>;

/// An immutable set of row offsets, each below `u32::MAX`. Cloning it is O(1).
///
/// It holds runs, which cost the same whatever their length, and turns into a roaring bitmap when
/// its rows are scattered. The form never shows in a result.
#[derive(Clone)]
pub struct RowSet(Storage);

#[derive(Clone)]
enum Storage {
    /// One run, or `0..0` for the empty set.
    Inline(Run),
    /// Two or more runs: ascending, not empty and not touching.
    Runs(Arc<[Run]>),
    /// Never empty, and never holds `u32::MAX`.
    Bitmap(Arc<RoaringBitmap>),
}

/// A borrowed [`Storage`], in which any number of runs looks alike.
enum Form<'a> {
    Runs(&'a [Run]),
    Bitmap(&'a RoaringBitmap),
}

impl RowSet {
    /// The empty set.
    pub const fn new() -> Self {
        Self(Storage::Inline(0..0))
    }

    /// Every offset.
    ///
    /// Prefer `0..rows` when the row count is known. This set is too long for a bitmap, so taking
    /// scattered rows out of it leaves a run for every hole.
    pub const fn full() -> Self {
        Self(Storage::Inline(0..u32::MAX))
    }

    /// Whether there are no members.
    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(&self.0, Storage::Inline(run) if run.is_empty())
    }

    /// The number of members.
    pub fn len(&self) -> u64 {
        match self.form() {
            Form::Runs(runs) => runs.iter().map(runs::len).sum(),
            Form::Bitmap(bitmap) => bitmap.len(),
        }
    }

    /// Whether `row` is a member.
    pub fn contains(&self, row: u32) -> bool {
        match self.form() {
            Form::Runs(runs) => {
                runs::ending_after(runs, row).first().is_some_and(|run| run.start <= row)
            }
            Form::Bitmap(bitmap) => bitmap.contains(row),
        }
    }

    /// The members, ascending.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        let (runs, bitmap) = self.parts();
        runs.iter().cloned().flatten().chain(bitmap.into_iter().flatten())
    }

    /// The maximal runs of members, ascending.
    pub fn runs(&self) -> impl Iterator<Item = Range<u32>> {
        let (runs, bitmap) = self.parts();
        let mut members = bitmap.map(RoaringBitmap::iter);
        runs.iter().cloned().chain(iter::from_fn(move || bitmap::next_run(members.as_mut()?)))
    }

    /// The least member that is `row` or greater.
    pub fn next_from(&self, row: u32) -> Option<u32> {
        match self.form() {
            Form::Runs(runs) => runs::ending_after(runs, row).first().map(|run| run.start.max(row)),
            Form::Bitmap(bitmap) => bitmap.range(row..).next(),
        }
    }

    /// The number of members in `rows`.
    pub fn count_in(&self, rows: Range<u32>) -> u64 {
        if rows.is_empty() {
            return 0;
        }
        match self.form() {
            Form::Runs(runs) => runs::within(runs, rows).map(|run| runs::len(&run)).sum(),
            Form::Bitmap(bitmap) => bitmap.range_cardinality(rows),
        }
    }

    /// The member that has `n` members below it.
    pub fn nth(&self, n: u64) -> Option<u32> {
        let n = u32::try_from(n).ok()?;
        match self.form() {
            Form::Runs(runs) => runs::nth(runs, n),
            Form::Bitmap(bitmap) => bitmap.select(n),
        }
    }

    /// Roughly the bytes held on the heap, which clones share. Zero for up to one run.
    pub fn heap_size(&self) -> usize {
        match &self.0 {
            Storage::Inline(_) => 0,
            Storage::Runs(runs) => size_of_val::<[Run]>(runs),
            Storage::Bitmap(bitmap) => bitmap::heap_size(bitmap),
        }
    }

    #[inline]
    fn form(&self) -> Form<'_> {
        match &self.0 {
            Storage::Inline(run) if run.is_empty() => Form::Runs(&[]),
            Storage::Inline(run) => Form::Runs(slice::from_ref(run)),
            Storage::Runs(runs) => Form::Runs(runs),
            Storage::Bitmap(bitmap) => Form::Bitmap(bitmap),
        }
    }

    /// Both forms, one of them empty, so that an iterator over either has one type.
    fn parts(&self) -> (&[Run], Option<&RoaringBitmap>) {
        match self.form() {
            Form::Runs(runs) => (runs, None),
            Form::Bitmap(bitmap) => (&[], Some(bitmap)),
        }
    }
}

impl Default for RowSet {
    fn default() -> Self {
        Self::new()
    }
}

impl From<Range<u32>> for RowSet {
    #[inline]
    fn from(run: Range<u32>) -> Self {
        if run.is_empty() { Self::new() } else { Self(Storage::Inline(run)) }
    }
}

/// Takes offsets in any order. `u32::MAX` is not an offset and is ignored.
impl FromIterator<u32> for RowSet {
    fn from_iter<I: IntoIterator<Item = u32>>(rows: I) -> Self {
        let mut builder = RowSetBuilder::default();
        rows.into_iter().for_each(|row| builder.push(row));
        builder.finish()
    }
}

impl fmt::Debug for RowSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.runs()).finish()
    }
}

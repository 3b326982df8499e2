//! Sets of the rows of one window, and how a window lies over fragments.

use std::ops::Range;

use arrow::array::BooleanBufferBuilder;
use arrow::datatypes::ToByteSlice;
use skipstone_machine::cpu::fast;
use skipstone_mask::RowSet;

use crate::secondary::Segment;

pub(super) const WINDOW_ROWS: u32 = 1 << 16;
pub(super) const WINDOW_WORDS: usize = WINDOW_ROWS as usize / 64;

/// A bit for each row of a window. Where one is optional, `None` is the empty set.
#[derive(Debug, Clone)]
pub(super) struct Bits(pub(super) Box<[u64]>);

impl Bits {
    pub(super) fn none() -> Self {
        Self(vec![0; WINDOW_WORDS].into())
    }

    pub(super) fn all() -> Self {
        Self(vec![u64::MAX; WINDOW_WORDS].into())
    }

    /// Each byte has eight rows, the first in its lowest bit.
    pub(super) fn from_bytes(bytes: &[u8]) -> Self {
        let mut padded = bytes.to_vec();
        padded.resize(8 * WINDOW_WORDS, 0);
        Self(padded.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect())
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    #[inline]
    pub(super) fn contains(&self, row: u16) -> bool {
        self.0[usize::from(row) / 64] >> (row % 64) & 1 == 1
    }

    #[inline]
    pub(super) fn insert(&mut self, row: u16) {
        self.0[usize::from(row) / 64] |= 1 << (row % 64);
    }

    pub(super) fn len(&self) -> u32 {
        fast(
            #[inline(always)]
            |_| self.0.iter().map(|word| word.count_ones()).sum(),
        )
    }

    /// Its members from `start` on, ascending.
    #[inline]
    pub(super) fn iter_from(&self, start: u32) -> impl Iterator<Item = u16> {
        let mut nth = start as usize / 64;
        let mut word = self.0.get(nth).map_or(0, |word| word & u64::MAX << (start % 64));
        std::iter::from_fn(move || {
            while word == 0 {
                nth += 1;
                word = *self.0.get(nth)?;
            }
            let row = 64 * nth as u32 + word.trailing_zeros();
            word &= word - 1;
            Some(row as u16)
        })
    }

    pub(super) fn and(self, other: &Self) -> Option<Self> {
        self.combined(other, |ours, theirs| ours & theirs)
    }

    pub(super) fn without(self, other: &Self) -> Option<Self> {
        self.combined(other, |ours, theirs| ours & !theirs)
    }

    pub(super) fn or(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours |= theirs);
        self
    }

    fn combined(mut self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Option<Self> {
        let mut any = 0;
        for (ours, theirs) in self.0.iter_mut().zip(&other.0) {
            *ours = combine(*ours, *theirs);
            any |= *ours;
        }
        (any != 0).then_some(self)
    }
}

impl FromIterator<u16> for Bits {
    fn from_iter<I: IntoIterator<Item = u16>>(rows: I) -> Self {
        let mut bits = Self::none();
        rows.into_iter().for_each(|row| bits.insert(row));
        bits
    }
}

/// The rows that a window shares with one fragment.
pub(super) struct Overlap {
    pub(super) position: usize,
    /// In the fragment.
    pub(super) offsets: Range<u32>,
    /// The first of them, in the window.
    pub(super) start: u32,
}

impl Overlap {
    /// Whether `rows`, which has a set for each fragment, has one of them.
    pub(super) fn meets(&self, rows: &[RowSet]) -> bool {
        let next = rows.get(self.position).and_then(|rows| rows.next_from(self.offsets.start));
        next.is_some_and(|row| row < self.offsets.end)
    }
}

pub(super) fn window_count(part: &Segment) -> u32 {
    (part.span().len() as u32).div_ceil(WINDOW_ROWS)
}

/// In order.
pub(super) fn overlaps(part: &Segment, window: u32) -> impl Iterator<Item = Overlap> {
    let span = part.span();
    let first = span.start + window * WINDOW_ROWS;
    let end = span.end.min(first.saturating_add(WINDOW_ROWS));
    let mut next = first;
    std::iter::from_fn(move || {
        let (position, fragment) = part.fragment_of(next).filter(|_| next < end)?;
        let start = std::mem::replace(&mut next, end.min(fragment.end));
        let offsets = start - fragment.start..next - fragment.start;
        Some(Overlap { position: position as usize, offsets, start: start - first })
    })
}

/// Those of `rows` that are in a window. There is a set for each fragment.
pub(super) fn rows_in_window(part: &Segment, window: u32, rows: &[RowSet]) -> Option<Bits> {
    overlaps(part, window).find(|overlap| overlap.meets(rows))?;
    let mut bits = BooleanBufferBuilder::new(WINDOW_ROWS as usize);
    for Overlap { position, offsets, .. } in overlaps(part, window) {
        let lead = offsets.start as usize % 64;
        let mut words = vec![0; (lead + offsets.len()).div_ceil(64)];
        if let Some(rows) = rows.get(position) {
            rows.write_bits(offsets.start - lead as u32, &mut words);
        }
        bits.append_packed_range(lead..lead + offsets.len(), words.to_byte_slice());
    }
    Some(Bits::from_bytes(bits.as_slice()))
}

//! The rows that one read works on, as bits.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, BooleanArray};
use arrow::buffer::{BooleanBuffer, Buffer};
use arrow::util::bit_chunk_iterator::{BitChunks, UnalignedBitChunk};
use arrow::util::bit_iterator::{BitIndexIterator, BitSliceIterator};
use skipstone_machine::cpu::{count_ones, fast};
use skipstone_mask::RowSet;

use super::bitmap::Bitmap;

/// Some rows of a fragment: a few spans, and a bit for each row in them.
///
/// Selections that derive from one another share their spans, and only those may be combined.
#[derive(Debug, Clone)]
pub struct Selection {
    /// Each with the place of its first bit.
    spans: Arc<[(Range<u32>, usize)]>,
    bits: BooleanBuffer,
    len: usize,
}

fn count(bits: &BooleanBuffer) -> usize {
    let words = UnalignedBitChunk::new(bits.values(), bits.offset(), bits.len());
    let ends = words.prefix().into_iter().chain(words.suffix());
    count_ones(words.chunks().iter().copied()) + count_ones(ends)
}

impl Selection {
    /// Spans start at multiples of this, and end at them or at the fragment's end.
    pub const ALIGNMENT: u32 = 64;

    /// Those of `rows` that lie in `spans`, which ascend.
    pub fn new(spans: &[Range<u32>], rows: &RowSet) -> Self {
        let placed = spans.iter().scan(0, |end, span| {
            debug_assert_eq!(span.start % Self::ALIGNMENT, 0);
            Some((span.clone(), std::mem::replace(end, *end + span.len())))
        });
        Self::of(placed.collect(), rows)
    }

    fn of(spans: Arc<[(Range<u32>, usize)]>, rows: &RowSet) -> Self {
        let width = spans.last().map_or(0, |(span, place)| place + span.len());
        let mut words = vec![0; width.div_ceil(64)];
        for (span, place) in spans.iter() {
            rows.write_bits(span.start, &mut words[place / 64..(place + span.len()).div_ceil(64)]);
        }
        words.iter_mut().for_each(|word| *word = word.to_le());
        let bits = BooleanBuffer::new(Buffer::from_vec(words), 0, width);
        Self { spans, len: count(&bits), bits }
    }

    fn is_full(&self) -> bool {
        self.len == self.bits.len()
    }

    fn none(&self) -> Self {
        Self { spans: self.spans.clone(), len: 0, bits: BooleanBuffer::new_unset(self.bits.len()) }
    }

    fn with_bits(&self, bits: BooleanBuffer) -> Self {
        Self { spans: self.spans.clone(), len: count(&bits), bits }
    }

    /// How many rows are selected.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether none is.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether `wider` has every one of these rows.
    pub fn is_within(&self, wider: &Self) -> bool {
        self.bits.ptr_eq(&wider.bits) || self.len <= wider.len && self.and(wider).len == self.len
    }

    /// The rows of both.
    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        match () {
            _ if self.is_empty() || other.is_full() || self.bits.ptr_eq(&other.bits) => {
                self.clone()
            }
            _ if other.is_empty() || self.is_full() => other.clone(),
            _ => self.with_bits(&self.bits & &other.bits),
        }
    }

    /// The rows of either.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        match () {
            _ if other.is_empty() => self.clone(),
            _ if self.is_empty() => other.clone(),
            _ => self.with_bits(&self.bits | &other.bits),
        }
    }

    /// These rows, less those of `other`.
    #[must_use]
    pub fn without(&self, other: &Self) -> Self {
        match () {
            _ if self.is_empty() || other.is_empty() => self.clone(),
            _ if other.is_full() || self.bits.ptr_eq(&other.bits) => self.none(),
            _ => self.with_bits(&self.bits & &!&other.bits),
        }
    }

    /// The rows for which `passed`, with an entry for each selected row, is TRUE.
    #[must_use]
    pub fn keep(&self, passed: &BooleanArray) -> Self {
        let passed = match passed.nulls() {
            Some(nulls) => passed.values() & nulls.inner(),
            None => passed.values().clone(),
        };
        if self.is_full() && passed.len() == self.len {
            return self.with_bits(passed);
        }
        let words =
            |bits: &BooleanBuffer| Vec::from_iter(bits.bit_chunks().iter_padded().chain([0]));
        let mut kept = words(&self.bits);
        let passed = words(&passed);
        fast(
            #[inline(always)]
            |cpu| {
                let mut taken = 0;
                for word in &mut kept {
                    let at = |nth| u128::from(passed.get(taken / 64 + nth).copied().unwrap_or(0));
                    let verdicts = ((at(0) | at(1) << 64) >> (taken % 64)) as u64;
                    taken += word.count_ones() as usize;
                    *word = cpu.deposit(verdicts, *word).to_le();
                }
            },
        );
        self.with_bits(BooleanBuffer::new(Buffer::from_vec(kept), 0, self.bits.len()))
    }

    /// For each row of `wider`, whether it is selected here.
    pub fn within(&self, wider: &Self) -> BooleanArray {
        let ours = self.bits.bit_chunks();
        let theirs = wider.bits.bit_chunks();
        let mut selected = Bitmap::with_capacity(wider.len);
        fast(
            #[inline(always)]
            |cpu| {
                for (ours, theirs) in ours.iter_padded().zip(theirs.iter_padded()) {
                    selected.push(cpu.extract(ours, theirs), theirs.count_ones() as usize);
                }
            },
        );
        selected.finish().into()
    }

    /// Those of `rows` that are selected here.
    #[must_use]
    pub fn among(&self, rows: &RowSet) -> Self {
        if rows.is_empty() { self.none() } else { self.and(&Self::of(self.spans.clone(), rows)) }
    }

    /// These rows and their near neighbours, if the gaps are many and short. Decoding those too
    /// is then quicker than leaving them out.
    #[must_use]
    pub fn widened(&self) -> Self {
        let words =
            || self.bits.bit_chunks().into_iter().chain([self.bits.bit_chunks().remainder_bits()]);
        if self.is_full() || words().filter(|&word| word != 0 && word != u64::MAX).nth(8).is_none()
        {
            return self.clone();
        }
        let filled: Vec<_> = words().map(|word| if word == 0 { 0 } else { u64::MAX }).collect();
        let wide = self.with_bits(BooleanBuffer::new(Buffer::from_vec(filled), 0, self.bits.len()));
        if wide.len <= 6 * self.len { wide } else { self.clone() }
    }

    /// The first `count` rows, and the rest.
    pub fn split(&self, count: usize) -> (Self, Self) {
        let head = self.keep(&BooleanBuffer::collect_bool(self.len, |nth| nth < count).into());
        (head.clone(), self.without(&head))
    }

    /// The selected rows' offsets in the fragment.
    pub fn offsets(&self) -> impl Iterator<Item = u32> + '_ {
        self.spans_with_bits().flat_map(|(span, bits)| {
            bits.set_indices().map(|nth| span.start + nth as u32).collect::<Vec<_>>()
        })
    }

    /// The pieces of spans that lie in `rows`, each with the place of its first bit.
    fn pieces_in(&self, rows: Range<u32>) -> impl Iterator<Item = (Range<u32>, usize)> + '_ {
        let first = self.spans.partition_point(|(span, _)| span.end <= rows.start);
        let spans = self.spans[first..].iter().take_while(move |(span, _)| span.start < rows.end);
        spans.map(move |(span, place)| {
            let piece = span.start.max(rows.start)..span.end.min(rows.end);
            (piece.clone(), self.bits.offset() + place + (piece.start - span.start) as usize)
        })
    }

    /// The runs of selected rows in `rows`. Two may touch.
    pub(super) fn runs_in(&self, rows: Range<u32>) -> impl Iterator<Item = Range<u32>> + '_ {
        self.pieces_in(rows).flat_map(|(piece, place)| {
            let runs = BitSliceIterator::new(self.bits.values(), place, piece.len());
            runs.map(move |(from, to)| piece.start + from as u32..piece.start + to as u32)
        })
    }

    /// For each of `rows`, whether it is selected.
    pub(super) fn bitmap(&self, rows: Range<u32>) -> Bitmap {
        let mut bitmap = Bitmap::with_capacity(rows.len());
        for (piece, place) in self.pieces_in(rows.clone()) {
            bitmap.push_run(false, (piece.start - rows.start) as usize - bitmap.len());
            let words = BitChunks::new(self.bits.values(), place, piece.len());
            words.iter().for_each(|word| bitmap.push(word, 64));
            bitmap.push(words.remainder_bits(), words.remainder_len());
        }
        bitmap
    }

    /// The least selected row that is `row` or later.
    pub(super) fn next_from(&self, row: u32) -> Option<u32> {
        self.pieces_in(row..u32::MAX).find_map(|(piece, place)| {
            let nth = BitIndexIterator::new(self.bits.values(), place, piece.len()).next()?;
            Some(piece.start + nth as u32)
        })
    }

    /// Each span with its bits.
    pub(super) fn spans_with_bits(&self) -> impl Iterator<Item = (Range<u32>, BooleanBuffer)> + '_ {
        self.spans.iter().map(|(span, place)| (span.clone(), self.bits.slice(*place, span.len())))
    }
}

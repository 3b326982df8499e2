//! The rows that one read works on, as bits.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, BooleanArray, BooleanBufferBuilder};
use arrow::buffer::{BooleanBuffer, Buffer};
use skipstone_mask::RowSet;

/// Some rows of a fragment: a few spans, and a bit for each row in them.
///
/// Selections that derive from one another share their spans, and only those may be combined.
#[derive(Debug, Clone)]
pub struct Selection {
    spans: Arc<[Range<u32>]>,
    bits: BooleanBuffer,
    len: usize,
}

impl Selection {
    /// Spans start at multiples of this, and end at them or at the fragment's end.
    pub const ALIGNMENT: u32 = 64;

    /// Those of `rows` that lie in `spans`, which ascend.
    pub fn new(spans: Arc<[Range<u32>]>, rows: &RowSet) -> Self {
        let mut words = Vec::new();
        for span in spans.iter() {
            debug_assert_eq!(span.start % Self::ALIGNMENT, 0);
            let from = words.len();
            words.resize(from + span.len().div_ceil(64), 0);
            rows.write_bits(span.start, &mut words[from..]);
        }
        words.iter_mut().for_each(|word| *word = word.to_le());
        let bits =
            BooleanBuffer::new(Buffer::from_vec(words), 0, spans.iter().map(|s| s.len()).sum());
        Self { spans, len: bits.count_set_bits(), bits }
    }

    fn with_bits(&self, bits: BooleanBuffer) -> Self {
        Self { spans: self.spans.clone(), len: bits.count_set_bits(), bits }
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
        self.with_bits(&self.bits & &other.bits)
    }

    /// The rows of either.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        self.with_bits(&self.bits | &other.bits)
    }

    /// These rows, less those of `other`.
    #[must_use]
    pub fn without(&self, other: &Self) -> Self {
        self.with_bits(&self.bits & &!&other.bits)
    }

    /// The rows for which `passed`, with an entry for each selected row, is TRUE.
    #[must_use]
    pub fn keep(&self, passed: &BooleanArray) -> Self {
        let passed = match passed.nulls() {
            Some(nulls) => passed.values() & nulls.inner(),
            None => passed.values().clone(),
        };
        let mut bits = BooleanBufferBuilder::new(self.bits.len());
        let mut taken = 0;
        for (start, end) in self.bits.set_slices() {
            bits.append_n(start - bits.len(), false);
            let from = passed.offset() + taken;
            bits.append_packed_range(from..from + end - start, passed.values());
            taken += end - start;
        }
        bits.append_n(self.bits.len() - bits.len(), false);
        self.with_bits(bits.finish())
    }

    /// For each row of `wider`, whether it is selected here.
    pub fn within(&self, wider: &Self) -> crate::Result<BooleanArray> {
        let array = |selection: &Self| BooleanArray::new(selection.bits.clone(), None);
        let kept = arrow::compute::filter(&array(self), &array(wider))?;
        Ok(arrow::array::AsArray::as_boolean(&kept).clone())
    }

    /// Those of `rows` that are selected here.
    #[must_use]
    pub fn among(&self, rows: &RowSet) -> Self {
        Self::new(self.spans.clone(), rows).and(self)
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

    /// Gives a bit for each row of the ranges that it is called with, which must ascend.
    pub(super) fn cursor(&self) -> impl FnMut(Range<u32>) -> BooleanBuffer + '_ {
        let mut spans = self.spans_with_bits().peekable();
        move |rows| {
            let mut wanted = BooleanBufferBuilder::new(rows.len());
            while let Some((span, bits)) = spans.peek().filter(|(span, _)| span.start < rows.end) {
                let (from, to) = (span.start.max(rows.start), span.end.min(rows.end));
                if from < to {
                    wanted.advance((from - rows.start) as usize - wanted.len());
                    wanted.append_buffer(
                        &bits.slice((from - span.start) as usize, (to - from) as usize),
                    );
                }
                if span.end > rows.end {
                    break;
                }
                spans.next();
            }
            wanted.advance(rows.len() - wanted.len());
            wanted.finish()
        }
    }

    /// Each span with its bits.
    pub(super) fn spans_with_bits(&self) -> impl Iterator<Item = (Range<u32>, BooleanBuffer)> + '_ {
        let mut from = 0;
        self.spans.iter().map(move |span| {
            from += span.len();
            (span.clone(), self.bits.slice(from - span.len(), span.len()))
        })
    }
}

//! Bits that are written up to a word at a time.

use std::ops::Range;

use arrow::buffer::{BooleanBuffer, Buffer};
use skipstone_machine::cpu::fast;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Bitmap {
    /// All are 0 after the last bit, and there is one to spare.
    words: Vec<u64>,
    len: usize,
}

/// A word whose lowest `count` bits are set.
#[inline(always)]
pub(super) fn low_bits(count: usize) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

impl Bitmap {
    /// It cannot grow beyond so many `bits`.
    pub(super) fn with_capacity(bits: usize) -> Self {
        Self { words: vec![0; bits / 64 + 2], len: 0 }
    }

    /// Adds the lowest `count` bits of `word`, which has no others.
    #[inline(always)]
    pub(super) fn push(&mut self, word: u64, count: usize) {
        let shift = self.len % 64;
        self.words[self.len / 64] |= word << shift;
        self.words[self.len / 64 + 1] = word >> 1 >> (63 - shift);
        self.len += count;
    }

    #[inline(always)]
    pub(super) fn push_run(&mut self, is_set: bool, mut count: usize) {
        while is_set && count > 0 {
            let part = count.min(64);
            self.push(low_bits(part), part);
            count -= part;
        }
        self.len += count;
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn words(&self) -> &[u64] {
        &self.words[..self.len.div_ceil(64)]
    }

    pub(super) fn count_ones(&self) -> usize {
        fast(
            #[inline(always)]
            |_| self.words().iter().map(|word| word.count_ones() as usize).sum(),
        )
    }

    /// The places of the bits that are set, if there is no gap among them.
    pub(super) fn only_run(&self) -> Option<Range<usize>> {
        let words = self.words();
        let Some(first) = words.iter().position(|&word| word != 0) else { return Some(0..0) };
        let last = words.iter().rposition(|&word| word != 0)?;
        let start = 64 * first + words[first].trailing_zeros() as usize;
        let end = 64 * (last + 1) - words[last].leading_zeros() as usize;
        (end - start == self.count_ones()).then_some(start..end)
    }

    /// The places of the bits that are set.
    pub(super) fn ones(&self) -> Vec<usize> {
        // Places are written so many at a time, since a branch for each would be mispredicted.
        const STEP: usize = 4;
        let mut places = vec![0; self.count_ones() + STEP];
        let mut filled = 0;
        fast(
            #[inline(always)]
            |_| {
                for (nth, mut word) in self.words().iter().copied().enumerate() {
                    let end = filled + word.count_ones() as usize;
                    while filled < end {
                        for place in &mut places[filled..filled + STEP] {
                            *place = 64 * nth + word.trailing_zeros() as usize;
                            word &= word.wrapping_sub(1);
                        }
                        filled += STEP;
                    }
                    filled = end;
                }
            },
        );
        places.truncate(filled);
        places
    }

    pub(super) fn finish(mut self) -> BooleanBuffer {
        self.words.iter_mut().for_each(|word| *word = word.to_le());
        BooleanBuffer::new(Buffer::from_vec(self.words), 0, self.len)
    }
}

//! Snappy, decoded only as far as it is read. Others' pages are large, and a lookup needs on average
//! half of one, which no library can give.

use std::hint::select_unpredictable as select;

use skipstone_machine::cpu::fast;

use super::varint;

/// The quick loops copy so many bytes whatever they need, and the next copy overwrites the excess.
const STRIDE: usize = 16;

/// They stop so far from the end of the input and of the output: the longest copy, and a stride.
const MARGIN: usize = 64 + STRIDE;

/// The kinds of element, in the low bits of its first byte. The copies differ in their offset's size.
const LITERAL: usize = 0;
const SHORT_COPY: usize = 1;
const LONG_COPY: usize = 3;

/// A compressed block, and what has been decoded of it.
#[derive(Debug)]
pub struct Snappy<'a> {
    input: &'a [u8],
    output: &'a mut [u8],
    read: usize,
    written: usize,
    has_words: bool,
}

/// The length and offset of a copy that is not a long one, from its first three bytes.
#[inline(always)]
fn copy_of(bytes: usize) -> (usize, usize) {
    let is_short = bytes & 3 == SHORT_COPY;
    let len = select(is_short, (bytes >> 2 & 7) + 4, (bytes >> 2 & 63) + 1);
    (len, select(is_short, (bytes >> 5 & 7) << 8 | bytes >> 8 & 0xff, bytes >> 8 & 0xffff))
}

impl<'a> Snappy<'a> {
    /// `output` must have the block's size. `has_words` says that it holds numbers of 8 bytes.
    pub fn new(mut input: &'a [u8], output: &'a mut [u8], has_words: bool) -> Option<Self> {
        let size = varint(&mut input)?;
        (size == output.len() as u64).then_some(Self {
            input,
            output,
            read: 0,
            written: 0,
            has_words,
        })
    }

    /// How many bytes it has when decoded.
    pub fn size(&self) -> usize {
        self.output.len()
    }

    /// Its first bytes: at least `wanted`, or all. `None` if it is damaged.
    pub fn first(&mut self, wanted: usize) -> Option<&[u8]> {
        let wanted = wanted.min(self.size());
        fast(
            #[inline(always)]
            |_| {
                while self.written < wanted {
                    if self.has_words {
                        self.words(wanted);
                    } else {
                        self.short_elements(wanted);
                    }
                    if self.written < wanted {
                        self.element()?;
                    }
                }
                Some(())
            },
        )?;
        let has_excess = self.written == self.size() && self.read < self.input.len();
        (!has_excess).then_some(&self.output[..self.written])
    }

    /// Where a quick loop must stop reading, and writing.
    fn ends(&self, wanted: usize) -> (usize, usize) {
        (self.input.len().saturating_sub(MARGIN), wanted.min(self.size().saturating_sub(MARGIN)))
    }

    /// Decodes literals and copies of at most a stride, with no branch on which is which.
    #[inline(always)]
    fn short_elements(&mut self, wanted: usize) {
        let (input_end, output_end) = self.ends(wanted);
        let input = self.input.as_ptr();
        let output = self.output.as_mut_ptr();
        let Self { mut read, mut written, .. } = *self;
        while read < input_end && written < output_end {
            // SAFETY: a margin follows `read`.
            let bytes = u32::from_le_bytes(unsafe { *input.add(read).cast() }) as usize;
            let kind = bytes & 3;
            let (len, offset) = copy_of(bytes);
            let is_odd_copy = (kind == LONG_COPY) | (offset < len) | (offset > written);
            if (len > STRIDE) | (kind != LITERAL) & is_odd_copy {
                break;
            }
            let earlier = output.wrapping_add(written).wrapping_sub(offset).cast_const();
            // SAFETY: a margin follows `read` and `written`, and a copy starts within the output.
            unsafe {
                let from = select(kind == LITERAL, input.add(read + 1), earlier);
                *output.add(written).cast::<[u8; STRIDE]>() = *from.cast();
            }
            read += 1 + select(kind == LITERAL, len, kind);
            written += len;
        }
        self.read = read;
        self.written = written;
    }

    /// Decodes numbers that are each a literal of their low bytes, and a copy of an earlier one's high
    /// bytes. The last number stays in a register, since reading what was just written is slow.
    #[inline(always)]
    fn words(&mut self, wanted: usize) {
        let (input_end, output_end) = self.ends(wanted);
        let Some(last) = self.output[..self.written].last_chunk() else { return };
        let mut last = u64::from_le_bytes(*last);
        let input = self.input.as_ptr();
        let output = self.output.as_mut_ptr();
        let Self { mut read, mut written, .. } = *self;
        while read < input_end && written < output_end {
            // SAFETY: a margin follows `read`.
            let bytes = u64::from_le_bytes(unsafe { *input.add(read).cast() });
            if bytes & 0xf3 != 0 {
                break;
            }
            let low_bytes = (bytes >> 2 & 3) as usize + 1;
            let copy = (bytes >> (8 * low_bytes + 8)) as usize;
            let mut earlier = last;
            if copy & 0xffff == 8 << 8 | (4 - low_bytes) << 2 | SHORT_COPY {
                read += low_bytes + 3;
            } else {
                let (len, offset) = copy_of(copy);
                let is_other = matches!(copy & 3, LITERAL | LONG_COPY) | (low_bytes + len != 8);
                if is_other | (offset < 8) | (offset > written) {
                    break;
                }
                // SAFETY: those 8 bytes lie before `written`.
                earlier = u64::from_le_bytes(unsafe { *output.add(written - offset).cast() });
                read += low_bytes + 2 + (copy & 3);
            }
            let high = u64::MAX << (8 * low_bytes);
            last = bytes >> 8 & !high | earlier & high;
            // SAFETY: a margin follows `written`.
            unsafe { *output.add(written).cast() = last.to_le_bytes() };
            written += 8;
        }
        self.read = read;
        self.written = written;
    }

    /// Takes a number of so many `bytes` from the input.
    #[inline(always)]
    fn number(&mut self, bytes: usize) -> Option<usize> {
        let digits = self.input.get(self.read..self.read + bytes)?;
        self.read += bytes;
        Some(digits.iter().rfold(0, |number, &digit| number << 8 | usize::from(digit)))
    }

    /// Decodes one element of any kind.
    #[inline(always)]
    fn element(&mut self) -> Option<()> {
        let tag = self.number(1)?;
        let (len, offset) = match tag & 3 {
            LITERAL if tag >> 2 < 60 => return self.literal((tag >> 2) + 1),
            LITERAL => {
                return self
                    .number((tag >> 2) - 59)
                    .and_then(|it| self.literal(it.checked_add(1)?));
            }
            SHORT_COPY => copy_of(tag | self.number(1)? << 8),
            LONG_COPY => ((tag >> 2) + 1, self.number(4)?),
            _ => copy_of(tag | self.number(2)? << 8),
        };
        let from = self.written.checked_sub(offset).filter(|_| offset > 0)?;
        let both = &mut self.output[from..];
        if offset >= 8 && both.len() >= offset + len + 8 {
            (0..len).step_by(8).for_each(|at| both.copy_within(at..at + 8, offset + at));
        } else {
            let both = both.get_mut(..offset + len)?;
            (0..len).for_each(|at| both[offset + at] = both[at]);
        }
        self.written += len;
        Some(())
    }

    #[inline(always)]
    fn literal(&mut self, len: usize) -> Option<()> {
        let from = &self.input[self.read..];
        let to = &mut self.output[self.written..];
        match (from.first_chunk::<STRIDE>(), to.first_chunk_mut()) {
            (Some(from), Some(to)) if len <= STRIDE => *to = *from,
            _ => to.get_mut(..len)?.copy_from_slice(from.get(..len)?),
        }
        self.read += len;
        self.written += len;
        Some(())
    }
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use rand::prelude::*;

    use super::*;

    /// Numbers that rise, repeat or scatter, or text with repeats at all distances.
    fn block(rng: &mut StdRng) -> Vec<u8> {
        let mut bytes = vec![7; rng.random_range(0..9)];
        let step = 1 << rng.random_range(0..40);
        let mut number = rng.random::<u64>() >> rng.random_range(0..64);
        let is_text = rng.random_bool(0.3);
        for _ in 0..rng.random_range(0..600) {
            number = number.wrapping_add(rng.random_range(0..step)).wrapping_sub(step / 3);
            if !is_text || bytes.is_empty() || rng.random() {
                bytes.extend(number.to_le_bytes());
                continue;
            }
            let reach = 1 << rng.random_range(0..12);
            let offset = rng.random_range(1..=bytes.len().min(reach));
            (0..rng.random_range(1..80)).for_each(|_| bytes.push(bytes[bytes.len() - offset]));
        }
        bytes
    }

    #[test]
    fn whole_and_damaged_blocks_decode_as_in_the_library() {
        let rng = &mut StdRng::seed_from_u64(0);
        for round in 0..3000 {
            let bytes = block(rng);
            let mut input = snap::raw::Encoder::new().compress_vec(&bytes).unwrap();
            if round % 2 == 1 && input.len() > 3 {
                let place = rng.random_range(3..input.len());
                input[place] = rng.random();
                input.truncate(input.len() - usize::from(round % 10 == 1));
            }
            let expected = snap::raw::Decoder::new().decompress_vec(&input).ok();
            for has_words in [false, true] {
                let mut output = vec![0xaa; bytes.len()];
                let mut ours = Snappy::new(&input, &mut output, has_words).unwrap();
                let wanted = rng.random_range(0..=bytes.len());
                let first = ours.first(wanted).map(<[u8]>::to_vec);
                if let Some(expected) = &expected {
                    assert_eq!(first.as_ref().unwrap()[..wanted], expected[..wanted], "{round}");
                }
                let whole = first.and_then(|_| ours.first(usize::MAX).map(<[u8]>::to_vec));
                assert_eq!(whole, expected, "{round}");
            }
        }
    }

    #[test]
    fn only_what_is_wanted_is_decoded() {
        let bytes: Vec<_> = (0..10_000_u64).flat_map(u64::to_le_bytes).collect();
        let input = snap::raw::Encoder::new().compress_vec(&bytes).unwrap();
        let mut output = vec![0; bytes.len()];
        let mut ours = Snappy::new(&input, &mut output, true).unwrap();
        assert!(ours.first(800).unwrap().len() < 900);
    }
}

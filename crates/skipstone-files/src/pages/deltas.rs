//! Integers that are stored as packed differences. The sums wrap, so they can be cut to any width.

use super::packed::{one, signed, unpack, varint};

/// How many differences are unpacked at a time.
const STEP: usize = 256;

/// The values of a page in the encoding `DELTA_BINARY_PACKED`.
#[derive(Debug)]
pub struct Deltas<'a> {
    bytes: &'a [u8],
    count: usize,
    /// A block has so many parts, each of so many differences of one width.
    parts: usize,
    part: usize,
    first: u64,
}

/// Some differences: each is `least` plus a value of `width` bits, from the `first` in `packed` on.
struct Step<'a> {
    /// The place of the value that the first of them leads to.
    start: usize,
    len: usize,
    least: u64,
    width: usize,
    packed: &'a [u8],
    first: usize,
}

impl Step<'_> {
    /// Fills `out` with the values after `last`, and gives the last of those.
    #[inline]
    fn fill<T>(
        &self,
        mut last: u64,
        out: &mut [T],
        unpacked: &mut [u32; STEP],
        narrow: impl Fn(u64) -> T,
    ) -> u64 {
        let Self { least, width, packed, first, .. } = *self;
        if width == 0 {
            for out in out {
                last = last.wrapping_add(least);
                *out = narrow(last);
            }
        } else if width <= 32 {
            unpack(packed, width, first, &mut unpacked[..out.len()]);
            for (out, &delta) in out.iter_mut().zip(&*unpacked) {
                last = last.wrapping_add(least.wrapping_add(delta.into()));
                *out = narrow(last);
            }
        } else {
            for (nth, out) in (first..).zip(out) {
                last = last.wrapping_add(least.wrapping_add(one(packed, width, nth)));
                *out = narrow(last);
            }
        }
        last
    }

    /// The sum of the first `len` differences.
    #[inline]
    fn sum(&self, len: usize, unpacked: &mut [u32; STEP]) -> u64 {
        let Self { least, width, packed, first, .. } = *self;
        let rest = if width == 0 {
            0
        } else if width <= 32 {
            unpack(packed, width, first, &mut unpacked[..len]);
            unpacked[..len].iter().map(|&delta| u64::from(delta)).sum()
        } else {
            (first..first + len).fold(0_u64, |sum, nth| sum.wrapping_add(one(packed, width, nth)))
        };
        least.wrapping_mul(len as u64).wrapping_add(rest)
    }
}

impl<'a> Deltas<'a> {
    /// `bytes` must hold `count` values.
    pub fn new(mut bytes: &'a [u8], count: usize) -> Option<Self> {
        let mut size = || usize::try_from(varint(&mut bytes)?).ok();
        let block = size()?;
        let parts = size()?;
        let stated = size()?;
        let part = block.checked_div(parts).filter(|part| (1..1 << 20).contains(part))?;
        let first = signed(&mut bytes)?;
        (stated == count && part % 32 == 0 && part * parts == block).then_some(Self {
            bytes,
            count,
            parts,
            part,
            first,
        })
    }

    /// Visits the steps that lead to the first `wanted` values, and gives the bytes after the
    /// block that ends the first `passed`.
    #[inline]
    fn walk(&self, wanted: usize, passed: usize, mut visit: impl FnMut(Step)) -> Option<&'a [u8]> {
        let mut bytes = self.bytes;
        let mut done = 1;
        let part = self.part;
        while done < passed {
            let least = signed(&mut bytes)?;
            let mut widths = bytes.split_off(..self.parts)?;
            while let Some(&width) = widths.first().filter(|_| done < self.count) {
                // Neighbouring parts of one width are as one.
                let alike = widths.iter().take_while(|&&other| other == width).count();
                let alike = if done + alike * part <= self.count { alike } else { 1 };
                let part = alike * part;
                widths = &widths[alike..];
                let width = Some(usize::from(width)).filter(|&width| width <= 64)?;
                let packed = bytes;
                bytes = bytes.get(part / 8 * width..)?;
                let mut start = done;
                let end = wanted.min(done + part);
                while start < end {
                    let len = STEP.min(end - start);
                    visit(Step { start, len, least, width, packed, first: start - done });
                    start += len;
                }
                done += part;
            }
        }
        Some(bytes)
    }

    /// Adds the first `wanted` values to `out`, and gives the bytes after them all.
    pub fn extend<T: Copy>(
        &self,
        wanted: usize,
        out: &mut Vec<T>,
        narrow: impl Fn(u64) -> T,
    ) -> Option<&'a [u8]> {
        let mut last = self.first;
        let mut unpacked = [0; STEP];
        let before = out.len();
        out.resize(before + wanted, narrow(last));
        let out = &mut out[before..];
        self.walk(wanted, self.count, |step| {
            last = step.fill(last, &mut out[step.start..][..step.len], &mut unpacked, &narrow)
        })
    }

    /// Adds the values at a few ascending `places` to `out`. Summing is quicker than storing.
    pub fn pick<T>(
        &self,
        mut places: &[usize],
        out: &mut Vec<T>,
        narrow: impl Fn(u64) -> T,
    ) -> Option<()> {
        let mut value = self.first;
        let mut unpacked = [0; STEP];
        let end = places.last()? + 1;
        if let [0, rest @ ..] = places {
            out.push(narrow(value));
            places = rest;
        }
        self.walk(end, end, |step| {
            while let [place, rest @ ..] = places
                && *place < step.start + step.len
            {
                out.push(narrow(
                    value.wrapping_add(step.sum(place + 1 - step.start, &mut unpacked)),
                ));
                places = rest;
            }
            value = value.wrapping_add(step.sum(step.len, &mut unpacked));
        })?;
        places.is_empty().then_some(())
    }
}

/// The 32-bit values in `bytes`, of which there are at most `most`, if their writer took the
/// differences in 64 bits and some number does not fit in 32.
pub(super) fn wide_deltas(bytes: &[u8], most: usize) -> Option<Vec<i32>> {
    let mut header = bytes;
    let [_, _, count] = [(); 3].map(|()| varint(&mut header));
    let count = usize::try_from(count?).ok().filter(|count| *count <= most)?;
    let deltas = Deltas::new(bytes, count)?;
    let is_wide = |number: u64| i32::try_from(number as i64).is_err();
    let mut has_wide = is_wide(deltas.first);
    deltas.walk(count, count, |step| has_wide |= is_wide(step.least) || step.width > 32)?;
    if !has_wide {
        return None;
    }
    let mut values = Vec::new();
    deltas.extend(count, &mut values, |value| value as i32)?;
    Some(values)
}

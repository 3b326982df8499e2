//! Integers that are stored as packed differences. The sums wrap, so they can be cut to any width.

use super::bits::{one, unpack, varint};

/// How many differences are unpacked at a time.
const STEP: usize = 64;

pub(super) struct Deltas<'a> {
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
    /// Calls `visit` with each of the first `len` differences.
    #[inline]
    fn map<T>(&self, len: usize, out: &mut Vec<T>, mut visit: impl FnMut(u64) -> T) {
        match self.width {
            0 => out.extend((0..len).map(|_| visit(self.least))),
            1..=32 => {
                let unpacked = &mut [0; STEP][..len];
                unpack(self.packed, self.width, self.first, unpacked);
                out.extend(unpacked.iter().map(|&n| visit(self.least.wrapping_add(n.into()))));
            }
            width => {
                let places = self.first..self.first + len;
                out.extend(
                    places.map(|nth| visit(self.least.wrapping_add(one(self.packed, width, nth)))),
                );
            }
        }
    }

    /// The sum of the first `len` differences.
    fn sum(&self, len: usize) -> u64 {
        let packed = match self.width {
            0 => 0,
            1..=32 => {
                let unpacked = &mut [0; STEP][..len];
                unpack(self.packed, self.width, self.first, unpacked);
                unpacked.iter().map(|&n| u64::from(n)).sum()
            }
            width => (0..len).fold(0_u64, |sum, nth| {
                sum.wrapping_add(one(self.packed, width, self.first + nth))
            }),
        };
        self.least.wrapping_mul(len as u64).wrapping_add(packed)
    }
}

fn signed(bytes: &mut &[u8]) -> Option<u64> {
    varint(bytes).map(|n| n >> 1 ^ (n & 1).wrapping_neg())
}

impl<'a> Deltas<'a> {
    /// `bytes` must hold `count` values.
    pub(super) fn new(mut bytes: &'a [u8], count: usize) -> Option<Self> {
        let mut size = || usize::try_from(varint(&mut bytes)?).ok();
        let (block, parts, stated) = (size()?, size()?, size()?);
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
        let (mut bytes, mut done, part) = (self.bytes, 1, self.part);
        while done < passed {
            let least = signed(&mut bytes)?;
            for &width in bytes.split_off(..self.parts)? {
                if done >= self.count {
                    break;
                }
                let (width, packed) =
                    (Some(usize::from(width)).filter(|&width| width <= 64)?, bytes);
                bytes = bytes.get(part / 8 * width..)?;
                let (mut start, end) = (done, wanted.min(done + part));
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
    pub(super) fn extend<T>(
        &self,
        wanted: usize,
        out: &mut Vec<T>,
        narrow: impl Fn(u64) -> T,
    ) -> Option<&'a [u8]> {
        let mut last = self.first;
        out.reserve(wanted);
        out.extend((wanted > 0).then(|| narrow(last)));
        self.walk(wanted, self.count, |step| {
            let mut value = last;
            step.map(step.len, out, |delta| {
                value = value.wrapping_add(delta);
                narrow(value)
            });
            last = value;
        })
    }

    /// Adds the values at a few ascending `places` to `out`. Summing is quicker than storing.
    pub(super) fn pick<T>(
        &self,
        mut places: &[usize],
        out: &mut Vec<T>,
        narrow: impl Fn(u64) -> T,
    ) -> Option<()> {
        let (mut value, end) = (self.first, places.last()? + 1);
        if let [0, rest @ ..] = places {
            out.push(narrow(value));
            places = rest;
        }
        self.walk(end, end, |step| {
            while let [place, rest @ ..] = places
                && *place < step.start + step.len
            {
                out.push(narrow(value.wrapping_add(step.sum(place + 1 - step.start))));
                places = rest;
            }
            value = value.wrapping_add(step.sum(step.len));
        })?;
        places.is_empty().then_some(())
    }
}

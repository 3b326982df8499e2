//! Integers that are stored as packed differences. The sums wrap, so they can be cut to any width.

use std::mem::MaybeUninit;
use std::ops::Range;

use skipstone_machine::cpu::{Cpu, fast};

use super::packed::{one, signed, unpack, varint};

/// An integer of 32 or 64 bits.
///
/// # Safety
///
/// Any 4 or 8 bytes must be one.
pub unsafe trait Integer: Copy {
    /// The one that has the low bits of `value`.
    fn wrap(value: u64) -> Self;

    /// Its bits, as the low ones of a word.
    fn bits(self) -> u64;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        // SAFETY: it is a plain integer of such a size.
        unsafe impl Integer for $integer {
            fn wrap(value: u64) -> Self {
                value as Self
            }

            fn bits(self) -> u64 {
                self as u64
            }
        }
    )*};
}

integers!(i32, u32, i64);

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
    #[inline(always)]
    fn fill<T: Integer>(&self, cpu: Cpu, mut last: u64, out: &mut [MaybeUninit<T>]) -> u64 {
        let Self { least, width, packed, first, .. } = *self;
        let filled = if cpu.has_avx2() { self.fill_groups(last, out) } else { 0 };
        if let Some(value) = out[..filled].last() {
            // SAFETY: so many have been written.
            last = unsafe { value.assume_init() }.bits();
        }
        if filled + 8 <= out.len() && width <= 32 {
            let mut unpacked = [0; STEP];
            unpack(Cpu::BASIC, packed, width, first + filled, &mut unpacked[..out.len() - filled]);
            for (out, delta) in out[filled..].iter_mut().zip(unpacked) {
                last = last.wrapping_add(least.wrapping_add(delta.into()));
                out.write(T::wrap(last));
            }
            return last;
        }
        for (nth, out) in (first + filled..).zip(&mut out[filled..]) {
            last = last.wrapping_add(least.wrapping_add(one(packed, width, nth)));
            out.write(T::wrap(last));
        }
        last
    }

    /// Fills as much of `out` as AVX2 can, which the processor must have. Says how much.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn fill_groups<T: Integer>(&self, before: u64, out: &mut [MaybeUninit<T>]) -> usize {
        use super::avx2::{Differences, SUMMED_WIDTH};
        let Self { least, width, .. } = *self;
        let packed = &self.packed[self.first / 8 * width..];
        let differences = Differences { packed, width, least, before, groups: out.len() / 8 };
        // SAFETY: `out` has room for those groups, and any bytes are a `T`.
        8 * unsafe {
            match size_of::<T>() {
                4 if width <= 32 => differences.write_narrow(out.as_mut_ptr().cast()),
                8 if width <= SUMMED_WIDTH => differences.write_wide(out.as_mut_ptr().cast()),
                _ => 0,
            }
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn fill_groups<T>(&self, _: u64, _: &mut [T]) -> usize {
        0
    }

    /// Puts what each difference has beyond the least in `unpacked`, unless they are too wide.
    #[inline(always)]
    fn unpack<'u>(&self, cpu: Cpu, unpacked: &'u mut [u32; STEP]) -> Option<&'u [u32]> {
        let unpacked = unpacked.get_mut(..self.len).filter(|_| self.width <= 32)?;
        unpack(cpu, self.packed, self.width, self.first, unpacked);
        Some(unpacked)
    }

    /// The sum of the differences at `places`.
    #[inline(always)]
    fn sum(&self, places: Range<usize>, unpacked: Option<&[u32]>) -> u64 {
        let mut sum = self.least.wrapping_mul(places.len() as u64);
        if let Some(unpacked) = unpacked {
            for &delta in &unpacked[places] {
                sum = sum.wrapping_add(delta.into());
            }
            return sum;
        }
        let delta = |nth| one(self.packed, self.width, self.first + nth);
        places.map(delta).fold(sum, u64::wrapping_add)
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
    #[inline(always)]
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
    pub fn extend<T: Integer>(&self, wanted: usize, out: &mut Vec<T>) -> Option<&'a [u8]> {
        let wanted = Some(wanted).filter(|&wanted| wanted <= self.count)?;
        out.reserve(wanted);
        let slots = &mut out.spare_capacity_mut()[..wanted];
        if let Some(first) = slots.first_mut() {
            first.write(T::wrap(self.first));
        }
        let rest = fast(
            #[inline(always)]
            |cpu| {
                let mut last = self.first;
                self.walk(
                    wanted,
                    self.count,
                    #[inline(always)]
                    |step| {
                        last = step.fill(cpu, last, &mut slots[step.start..][..step.len]);
                    },
                )
            },
        )?;
        // SAFETY: the steps of a whole walk lead to every value after the first.
        unsafe { out.set_len(out.len() + wanted) };
        Some(rest)
    }

    /// Adds the values at a few ascending `places` to `out`. Summing is quicker than storing.
    pub fn pick<T: Integer>(&self, mut places: &[usize], out: &mut Vec<T>) -> Option<()> {
        let mut value = self.first;
        let mut unpacked = [0; STEP];
        let end = places.last()? + 1;
        if let [0, rest @ ..] = places {
            out.push(T::wrap(value));
            places = rest;
        }
        fast(
            #[inline(always)]
            |cpu| {
                self.walk(
                    end,
                    end,
                    #[inline(always)]
                    |step| {
                        let unpacked = step.unpack(cpu, &mut unpacked);
                        let mut summed = 0;
                        while let [place, rest @ ..] = places
                            && *place < step.start + step.len
                        {
                            let end = place + 1 - step.start;
                            value = value.wrapping_add(step.sum(summed..end, unpacked));
                            summed = end;
                            out.push(T::wrap(value));
                            places = rest;
                        }
                        value = value.wrapping_add(step.sum(summed..step.len, unpacked));
                    },
                )
            },
        )?;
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
    deltas.extend(count, &mut values)?;
    Some(values)
}

//! Unpacks eight values at a time, and adds up differences, with AVX2.
//!
//! Each function here needs a processor that has it, and is meant to be inlined where that is known.

use std::arch::x86_64::*;

/// A value of more bits may lie in five bytes.
const FOUR_BYTE_WIDTH: usize = 25;

/// The sum of eight values of more bits may not fit in 32.
pub(super) const SUMMED_WIDTH: usize = 29;

/// For each width, and each of eight values: its first four bytes, its fifth, and its first bit.
/// The last four values count from the middle byte of the group.
static PLACES: [[[u32; 8]; 3]; 33] = {
    let mut all = [[[0; 8]; 3]; 33];
    let mut nth = 0;
    while nth < 8 * all.len() {
        let width = nth / 8;
        let value = nth % 8;
        let bit = (value * width - value / 4 * (width / 2 * 8)) as u32;
        all[width][0][value] = bit / 8 * 0x0101_0101 + 0x0302_0100;
        all[width][1][value] = bit / 8 + 0x8080_8004;
        all[width][2][value] = bit % 8;
        nth += 1;
    }
    all
};

/// Calls `take` for at most `count` groups of eight values of `width` bits, which is at most 32. It
/// stops some bytes before the end of `packed`, and says how many groups it took.
#[inline(always)]
pub(super) unsafe fn groups(
    packed: &[u8],
    width: usize,
    count: usize,
    mut take: impl FnMut(usize, __m256i),
) -> usize {
    let middle = width / 2;
    let Some(last_start) = packed.len().checked_sub(middle + 16) else { return 0 };
    let count = if count * width <= last_start { count } else { last_start / width };
    // SAFETY: 16 bytes follow the start and the middle of each of those groups.
    unsafe {
        let [four, fifth, shifts] = &PLACES[width];
        let four = _mm256_loadu_si256(four.as_ptr().cast());
        let fifth = _mm256_loadu_si256(fifth.as_ptr().cast());
        let shifts = _mm256_loadu_si256(shifts.as_ptr().cast());
        let rest = _mm256_sub_epi32(_mm256_set1_epi32(32), shifts);
        let mask = _mm256_set1_epi32(((1_u64 << width) - 1) as i32);
        for group in 0..count {
            let start = packed.as_ptr().add(group * width);
            let bytes = _mm256_loadu2_m128i(start.add(middle).cast(), start.cast());
            let mut values = _mm256_srlv_epi32(_mm256_shuffle_epi8(bytes, four), shifts);
            if width > FOUR_BYTE_WIDTH {
                let high = _mm256_sllv_epi32(_mm256_shuffle_epi8(bytes, fifth), rest);
                values = _mm256_or_si256(values, high);
            }
            take(group, _mm256_and_si256(values, mask));
        }
    }
    count
}

/// Each of eight values, plus those before it.
#[inline(always)]
unsafe fn running_sums(values: __m256i) -> __m256i {
    // SAFETY: the caller has checked for AVX2.
    unsafe {
        let pairs = _mm256_add_epi32(values, _mm256_slli_si256::<4>(values));
        let halves = _mm256_add_epi32(pairs, _mm256_slli_si256::<8>(pairs));
        let totals = _mm256_shuffle_epi32::<0xff>(halves);
        _mm256_add_epi32(halves, _mm256_permute2x128_si256::<0x08>(totals, totals))
    }
}

/// Some packed differences, each of which is `least` more than its bits say, and the value before.
#[derive(Clone, Copy)]
pub(super) struct Differences<'a> {
    pub(super) packed: &'a [u8],
    pub(super) width: usize,
    pub(super) least: u64,
    pub(super) before: u64,
    /// How many groups of eight are wanted.
    pub(super) groups: usize,
}

impl Differences<'_> {
    /// Writes the values in 32 bits to `out`, which has room. Says how many groups it wrote.
    #[inline(always)]
    pub(super) unsafe fn write_narrow(self, out: *mut __m256i) -> usize {
        // SAFETY: the caller has checked for AVX2, and for room.
        unsafe {
            let least = _mm256_set1_epi32(self.least as i32);
            let mut before = _mm256_set1_epi32(self.before as i32);
            groups(
                self.packed,
                self.width,
                self.groups,
                #[inline(always)]
                |group, bits| {
                    let sums = running_sums(_mm256_add_epi32(bits, least));
                    _mm256_storeu_si256(out.add(group), _mm256_add_epi32(sums, before));
                    let total = _mm256_permutevar8x32_epi32(sums, _mm256_set1_epi32(7));
                    before = _mm256_add_epi32(before, total);
                },
            )
        }
    }

    /// As [`Self::write_narrow`], in 64 bits. The width must be at most [`SUMMED_WIDTH`].
    #[inline(always)]
    pub(super) unsafe fn write_wide(self, out: *mut __m256i) -> usize {
        let after = |steps: u64| self.before.wrapping_add(self.least.wrapping_mul(steps)) as i64;
        // SAFETY: the caller has checked for AVX2, and for room.
        unsafe {
            let four_least = _mm256_set1_epi64x(self.least.wrapping_mul(4) as i64);
            let mut base = _mm256_setr_epi64x(after(1), after(2), after(3), after(4));
            groups(
                self.packed,
                self.width,
                self.groups,
                #[inline(always)]
                |group, bits| {
                    let sums = running_sums(bits);
                    let first = _mm256_cvtepu32_epi64(_mm256_castsi256_si128(sums));
                    let second = _mm256_cvtepu32_epi64(_mm256_extracti128_si256::<1>(sums));
                    _mm256_storeu_si256(out.add(2 * group), _mm256_add_epi64(first, base));
                    base = _mm256_add_epi64(base, four_least);
                    _mm256_storeu_si256(out.add(2 * group + 1), _mm256_add_epi64(second, base));
                    let total = _mm256_permute4x64_epi64::<0xff>(second);
                    base = _mm256_add_epi64(base, _mm256_add_epi64(total, four_least));
                },
            )
        }
    }
}

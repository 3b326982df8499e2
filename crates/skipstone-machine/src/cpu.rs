//! Hot loops, compiled again for the x86 processors that have AVX2, and for those with AVX-512.

/// What the processor at hand can do.
#[derive(Debug, Clone, Copy)]
pub struct Cpu {
    has_avx2: bool,
}

/// Runs `work` with the best instructions there are. They reach only what is inlined into it, so
/// mark it `#[inline(always)]`.
#[inline(always)]
pub fn fast<T>(work: impl FnOnce(Cpu) -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi2,popcnt")]
        fn with_avx2<T>(work: impl FnOnce(Cpu) -> T) -> T {
            work(Cpu { has_avx2: true })
        }
        #[target_feature(enable = "avx2,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")]
        fn with_avx512<T>(work: impl FnOnce(Cpu) -> T) -> T {
            work(Cpu { has_avx2: true })
        }
        if Cpu::detect().has_avx2 {
            use std::arch::is_x86_feature_detected as has;
            // Processors from before VBMI2 slow their clocks for AVX-512.
            if has!("avx512vbmi2") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
                // SAFETY: the processor has these features, and each implies `avx512f`.
                return unsafe { with_avx512(work) };
            }
            // SAFETY: the processor has these features.
            return unsafe { with_avx2(work) };
        }
    }
    work(Cpu::BASIC)
}

impl Cpu {
    /// Uses only what every processor has.
    pub const BASIC: Self = Self { has_avx2: false };

    /// Asks the processor. That is cheap after the first time.
    #[inline]
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("bmi2") && has!("popcnt") {
                return Self { has_avx2: true };
            }
        }
        Self::BASIC
    }

    /// Whether code that needs AVX2 may run.
    #[inline(always)]
    pub fn has_avx2(self) -> bool {
        self.has_avx2
    }

    /// The top bit of each of `bytes`.
    #[inline(always)]
    fn top_bits(self, bytes: &[u8; 64]) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2 {
            use std::arch::x86_64::{_mm256_loadu_si256, _mm256_movemask_epi8};
            // SAFETY: `detect` has found AVX2, and 32 bytes follow both addresses.
            return unsafe {
                let low = _mm256_movemask_epi8(_mm256_loadu_si256(bytes.as_ptr().cast()));
                let high = _mm256_movemask_epi8(_mm256_loadu_si256(bytes[32..].as_ptr().cast()));
                u64::from(low as u32) | u64::from(high as u32) << 32
            };
        }
        // The product has the eight bits side by side in its top byte.
        let gather = |eight: &[u8; 8]| {
            (u64::from_le_bytes(*eight) & 0x8080_8080_8080_8080).wrapping_mul(0x0002_0408_1020_4081)
                >> 56
        };
        bytes.as_chunks().0.iter().rfold(0, |word, eight| word << 8 | gather(eight))
    }

    /// Puts the low bits of `bits`, in order, in the places that are set in `mask`.
    #[inline(always)]
    pub fn deposit(self, mut bits: u64, mut mask: u64) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2 {
            // SAFETY: `detect` has found BMI2.
            return unsafe { std::arch::x86_64::_pdep_u64(bits, mask) };
        }
        if mask == u64::MAX {
            return bits;
        }
        let mut deposited = 0;
        while mask != 0 {
            deposited |= mask & mask.wrapping_neg() & (bits & 1).wrapping_neg();
            bits >>= 1;
            mask &= mask - 1;
        }
        deposited
    }

    /// The bits of `bits` at the places that are set in `mask`, in order, as low bits.
    #[inline(always)]
    pub fn extract(self, bits: u64, mut mask: u64) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2 {
            // SAFETY: `detect` has found BMI2.
            return unsafe { std::arch::x86_64::_pext_u64(bits, mask) };
        }
        if mask == u64::MAX {
            return bits;
        }
        let mut extracted = 0;
        for place in 0..mask.count_ones() {
            extracted |= (bits >> mask.trailing_zeros() & 1) << place;
            mask &= mask - 1;
        }
        extracted
    }
}

/// Starts to bring `value` into the processor's cache.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every such processor has the instruction, which cannot fault.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}

/// What `make` gives for each of `values`. It is compiled as by [`fast`].
#[inline(always)]
pub fn map<S: Copy, T>(values: &[S], mut make: impl FnMut(S) -> T) -> Vec<T> {
    map_pairs(
        values,
        values,
        #[inline(always)]
        move |value, _| make(value),
    )
}

/// As [`map`], for two slices side by side.
#[inline(always)]
pub fn map_pairs<L: Copy, R: Copy, T>(
    left: &[L],
    right: &[R],
    mut make: impl FnMut(L, R) -> T,
) -> Vec<T> {
    let len = left.len().min(right.len());
    let mut made = Vec::with_capacity(len);
    let slots = made.spare_capacity_mut();
    fast(
        #[inline(always)]
        move |_| {
            for ((slot, &left), &right) in slots.iter_mut().zip(left).zip(right) {
                slot.write(make(left, right));
            }
        },
    );
    // SAFETY: so many have been written.
    unsafe { made.set_len(len) };
    made
}

/// What `make` gives for the entry of each of `codes`. One beyond the end stands for the last.
#[inline(always)]
pub fn look_up<S: Copy, T>(entries: &[S], codes: &[u32], make: impl Fn(S) -> T) -> Vec<T> {
    let Some(last) = entries.len().checked_sub(1) else { return Vec::new() };
    // SAFETY: no place is beyond `last`.
    map(codes, move |code| make(unsafe { *entries.get_unchecked(last.min(code as usize)) }))
}

/// How many bits of `words` are set.
pub fn count_ones(words: impl Iterator<Item = u64>) -> usize {
    fast(
        #[inline(always)]
        |_| {
            let mut count = 0;
            for word in words {
                count += word.count_ones() as usize;
            }
            count
        },
    )
}

/// The least and the greatest of `values`.
pub fn range<T: Copy + Ord + Into<i64>>(values: &[T]) -> Option<(i64, i64)> {
    let first = *values.first()?;
    let (low, high) = fast(
        #[inline(always)]
        |_| {
            let mut low = first;
            let mut high = first;
            for &value in values {
                low = low.min(value);
                high = high.max(value);
            }
            (low, high)
        },
    );
    Some((low.into(), high.into()))
}

/// A bit for each of `values` that says whether it passes `test`, in little-endian words.
#[inline]
pub fn test_each<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> Vec<u64> {
    let mut words = vec![0; values.len().div_ceil(64)];
    let (whole, rest) = values.as_chunks::<64>();
    fast(
        #[inline(always)]
        |cpu| {
            for (word, values) in words.iter_mut().zip(whole) {
                let mut passed = [0; 64];
                for (passed, &value) in passed.iter_mut().zip(values) {
                    *passed = u8::from(test(value)).wrapping_neg();
                }
                *word = cpu.top_bits(&passed).to_le();
            }
        },
    );
    if let Some(last) = words.get_mut(whole.len()) {
        *last = rest.iter().rfold(0_u64, |word, &value| word << 1 | u64::from(test(value))).to_le();
    }
    words
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_processor_moves_bits_alike(bits: u64, mask: u64) {
            let bytes = std::array::from_fn(|nth| (bits.rotate_right(nth as u32) as u8).reverse_bits());
            prop_assert_eq!(Cpu::BASIC.top_bits(&bytes), bits);
            prop_assert_eq!(fast(|cpu| cpu.top_bits(&bytes)), bits);
            for mask in [mask, 0, u64::MAX] {
                let extracted = fast(|cpu| cpu.extract(bits, mask));
                prop_assert_eq!(Cpu::BASIC.extract(bits, mask), extracted);
                prop_assert_eq!(Cpu::BASIC.deposit(extracted, mask), bits & mask);
                prop_assert_eq!(fast(|cpu| cpu.deposit(extracted, mask)), bits & mask);
            }
        }

        #[test]
        fn each_value_gets_its_own_bit(values: Vec<bool>) {
            let words = test_each(&values, |value| value);
            let bit = |nth: usize| u64::from_le(words[nth / 64]) >> (nth % 64) & 1 == 1;
            prop_assert_eq!(Vec::from_iter((0..values.len()).map(bit)), values);
        }
    }
}

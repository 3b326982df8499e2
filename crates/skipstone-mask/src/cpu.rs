//! Hot loops, compiled a second time for the x86 processors that have AVX2 and BMI2.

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
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2") && has!("bmi2") && has!("popcnt") {
            // SAFETY: the processor has these features.
            return unsafe { with_avx2(work) };
        }
    }
    work(Cpu::BASIC)
}

impl Cpu {
    /// Uses only what every processor has.
    pub const BASIC: Self = Self { has_avx2: false };

    /// Whether code that needs AVX2 may run.
    #[inline(always)]
    pub fn has_avx2(self) -> bool {
        self.has_avx2
    }

    /// Puts the low bits of `bits`, in order, in the places that are set in `mask`.
    #[inline(always)]
    pub fn deposit(self, mut bits: u64, mut mask: u64) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2 {
            // SAFETY: `fast` has found BMI2.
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
            // SAFETY: `fast` has found BMI2.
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

/// A bit for each of `values` that says whether it passes `test`, in little-endian words.
#[inline]
pub fn test_each<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> Vec<u64> {
    /// Moves the low bit of each of eight bytes into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut words = vec![0; values.len().div_ceil(64)];
    fast(
        #[inline(always)]
        |_| {
            for (word, values) in words.iter_mut().zip(values.chunks(64)) {
                let mut passed = [0; 64];
                for (passed, &value) in passed.iter_mut().zip(values) {
                    *passed = u8::from(test(value));
                }
                let mut bytes = [0; 8];
                for (byte, eight) in bytes.iter_mut().zip(passed.as_chunks().0) {
                    *byte = (u64::from_le_bytes(*eight).wrapping_mul(GATHER) >> 56) as u8;
                }
                *word = u64::from_ne_bytes(bytes);
            }
        },
    );
    words
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_processor_moves_bits_alike(bits: u64, mask: u64) {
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

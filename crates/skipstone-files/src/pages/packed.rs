//! Parquet's integers: in bit-packed groups, and of variable length.

use skipstone_machine::cpu::Cpu;

/// The `nth` value of `width` bits, which is at most 64.
#[inline]
pub fn one(packed: &[u8], width: usize, nth: usize) -> u64 {
    let bit = nth * width;
    let rest = packed.get(bit / 8..).unwrap_or_default();
    let window = match (rest.first_chunk(), packed.last_chunk()) {
        (Some(bytes), _) => u128::from_le_bytes(*bytes),
        (_, Some(last)) => u128::from_le_bytes(*last).unbounded_shr(128 - 8 * rest.len() as u32),
        _ => rest.iter().rfold(0, |window, &byte| window << 8 | u128::from(byte)),
    };
    (window >> (bit % 8) & ((1 << width) - 1)) as u64
}

/// Fills groups of 8 for as long as it can load whole words, and says how many values it filled.
fn groups<const WIDTH: usize>(mut packed: &[u8], out: &mut [u32]) -> usize {
    let mut filled = 0;
    for group in out.as_chunks_mut::<8>().0 {
        let Some(bytes) = packed.first_chunk::<40>() else { break };
        *group = std::array::from_fn(|nth| {
            let word = bytes[nth * WIDTH / 8..].first_chunk().copied().unwrap_or_default();
            (u64::from_le_bytes(word) >> (nth * WIDTH % 8) & ((1 << WIDTH) - 1)) as u32
        });
        (packed, filled) = (&packed[WIDTH..], filled + 8);
    }
    filled
}

/// Fills `out` with the values of `width` bits, at most 32, from the `first` on. Call it within
/// [`skipstone_machine::cpu::fast`].
#[inline(always)]
pub fn unpack(cpu: Cpu, packed: &[u8], width: usize, first: usize, out: &mut [u32]) {
    let mut filled = 0;
    if cpu.has_avx2() {
        filled = (first.next_multiple_of(8) - first).min(out.len());
        if filled > 0 {
            unpack_portably(packed, width, first, &mut out[..filled]);
        }
        #[cfg(target_arch = "x86_64")]
        {
            let aligned = packed.get((first + filled) / 8 * width..).unwrap_or_default();
            let groups = out[filled..].as_chunks_mut::<8>().0;
            // SAFETY: the processor has AVX2, and a group has 32 bytes.
            filled += 8 * unsafe {
                super::avx2::groups(
                    aligned,
                    width,
                    groups.len(),
                    #[inline(always)]
                    |nth, values| {
                        std::arch::x86_64::_mm256_storeu_si256(
                            groups[nth].as_mut_ptr().cast(),
                            values,
                        );
                    },
                )
            };
        }
    }
    if filled < out.len() {
        unpack_portably(packed, width, first + filled, &mut out[filled..]);
    }
}

fn unpack_portably(packed: &[u8], width: usize, first: usize, out: &mut [u32]) {
    if width == 0 {
        return out.fill(0);
    }
    let head = (first.next_multiple_of(8) - first).min(out.len());
    let aligned = packed.get((first + head) / 8 * width..).unwrap_or_default();
    macro_rules! by_width {
        ($($width:literal)*) => {
            match width { $($width => groups::<$width>(aligned, &mut out[head..]),)* _ => 0 }
        };
    }
    let filled = by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16
        17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
    for nth in (0..head).chain(head + filled..out.len()) {
        out[nth] = one(packed, width, first + nth) as u32;
    }
}

/// Takes an integer of seven bits to a byte off the front of `bytes`.
#[inline]
pub fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// A varint in zigzag form, as the bits of an `i64`.
#[inline]
pub fn signed(bytes: &mut &[u8]) -> Option<u64> {
    varint(bytes).map(|n| n >> 1 ^ (n & 1).wrapping_neg())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_processor_unpacks_every_width() {
        let packed: Vec<_> =
            (0..400_u32).map(|nth| (nth.wrapping_mul(0x9e37_79b9) >> 24) as u8).collect();
        for width in 0..=32 {
            for first in [0, 3, 8] {
                let count = 8 * packed.len() / width.max(1) - first;
                let expected: Vec<_> =
                    (0..count).map(|nth| one(&packed, width, first + nth) as u32).collect();
                for cpu in [Cpu::detect(), Cpu::BASIC] {
                    let mut found = vec![0; count];
                    unpack(cpu, &packed, width, first, &mut found);
                    assert_eq!(found, expected, "{width} bits from {first}");
                }
            }
        }
    }
}

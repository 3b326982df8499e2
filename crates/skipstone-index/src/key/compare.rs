//! Whether each value of an array is in a set of keys, without making the keys first.

use arrow::array::{Array, BooleanArray};
use arrow::buffer::{BooleanBuffer, Buffer};
use arrow::datatypes::DataType;

use super::array::total_order;
use super::{Key, KeySet};

impl KeySet {
    /// For each of `values`, whether its key is in the set; NULL for NULL. Gives `None` unless
    /// they are numbers or times of a common width, and the set is one range or all but one.
    pub fn contains(&self, values: &dyn Array) -> Option<BooleanArray> {
        use DataType::*;
        let number = |key: &Key| match key {
            Key::Narrow(key) => Some(i128::from(*key)),
            Key::Wide(key) => key.to_i128(),
            Key::Bytes(_) => None,
        };
        let (low, high) = match &self.flips[..] {
            [low] => (number(low)?, i128::MAX),
            [low, end] => (number(low)?, number(end)?.checked_sub(1)?),
            _ => return None,
        };
        let start = low as i64;
        let end = high.min(i64::MAX.into()) as i64;
        let data = values.to_data();
        let len = values.len();
        let is_in = move |key: i64| (start <= key) & (key <= end);
        let between = match values.data_type() {
            Int64 | Timestamp(..) | Date64 | Time64(_) | Duration(_) => {
                test(&data.buffer(0)[..len], is_in)
            }
            Int32 | Date32 | Time32(_) => {
                test(&data.buffer::<i32>(0)[..len], |value| is_in(value.into()))
            }
            Float64 => test(&data.buffer(0)[..len], |bits| is_in(total_order(bits, i64::MAX))),
            Float32 => test(&data.buffer::<i32>(0)[..len], |bits| {
                is_in(total_order(bits.into(), i32::MAX.into()))
            }),
            Decimal128(..) => {
                test(&data.buffer::<i128>(0)[..len], |value| (low <= value) & (value <= high))
            }
            _ => return None,
        };
        Some(BooleanArray::new(
            if self.starts_inside { !&between } else { between },
            values.nulls().cloned(),
        ))
    }
}

/// Chooses vector instructions at run time, so that one build runs anywhere.
fn test<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> BooleanBuffer {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> BooleanBuffer {
            to_bits(values, passes)
        }
        // SAFETY: this processor has AVX2.
        return unsafe { with_avx2(values, passes) };
    }
    to_bits(values, passes)
}

#[inline(always)]
fn to_bits<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> BooleanBuffer {
    let mut bits = Vec::with_capacity(values.len().next_multiple_of(64) / 8);
    let mut bytes = [0_u8; 256];
    for values in values.chunks(bytes.len()) {
        for (byte, &value) in bytes.iter_mut().zip(values) {
            *byte = u8::from(passes(value));
        }
        // The product gathers the low bit of each byte in its top byte.
        let pack = |bytes: &[u8; 8]| {
            (u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
        };
        bits.extend(bytes.as_chunks().0[..values.len().div_ceil(8)].iter().map(pack));
    }
    BooleanBuffer::new(Buffer::from_vec(bits), 0, values.len())
}

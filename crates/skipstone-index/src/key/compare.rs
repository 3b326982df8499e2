//! Whether each value of an array is in a set of keys, without making the keys first.

use arrow::array::{Array, BooleanArray};
use arrow::buffer::{BooleanBuffer, Buffer};
use arrow::datatypes::DataType;
use skipstone_machine::cpu::test_each;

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
        // The keys of decimals may lie beyond their values, if those come as 64-bit integers.
        let start = i64::try_from(low.max(i64::MIN.into()));
        let end = i64::try_from(high.min(i64::MAX.into()));
        let (start, end) = start.ok().zip(end.ok()).unwrap_or((1, 0));
        let data = values.to_data();
        let len = values.len();
        let is_in = move |key: i64| (start <= key) & (key <= end);
        let between = match values.data_type() {
            Int64 | Timestamp(..) | Date64 | Time64(_) | Duration(_) => {
                test(&data.buffer(0)[..len], is_in)
            }
            Int32 | Date32 | Time32(_) => {
                test_narrow(&data.buffer(0)[..len], start, end, |value| value)
            }
            Float64 => test(&data.buffer(0)[..len], |bits| is_in(total_order(bits, i64::MAX))),
            Float32 => test_narrow(&data.buffer(0)[..len], start, end, |bits| {
                bits ^ ((bits >> 31) & i32::MAX)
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

fn test<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> BooleanBuffer {
    BooleanBuffer::new(Buffer::from_vec(test_each(values, passes)), 0, values.len())
}

/// Keys of 32 bits are compared twice as many at a time.
fn test_narrow(values: &[i32], start: i64, end: i64, key: impl Fn(i32) -> i32) -> BooleanBuffer {
    let start = i32::try_from(start.max(i32::MIN.into()));
    let end = i32::try_from(end.min(i32::MAX.into()));
    let (start, end) = start.ok().zip(end.ok()).unwrap_or((1, 0));
    test(values, |value| (start <= key(value)) & (key(value) <= end))
}

//! The wide type that each kind of value is added up in.

use std::fmt::Debug;

use arrow::array::{Array, PrimitiveArray};
use arrow::datatypes::{
    ArrowPrimitiveType, Decimal64Type, Decimal128Type, Decimal256Type, Float64Type, Int8Type,
    Int16Type, Int32Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType, UInt8Type,
    UInt16Type, UInt32Type, UInt64Type, i256,
};

use super::result::Finish;
use super::state::State;

/// So many 32-bit numbers cannot overflow a 64-bit sum.
const CHUNK: usize = 1 << 30;

/// A running total. Each has at least 64 bits more than its values, so adding needs no check.
pub(super) trait Total: Copy + Default + Debug + Send + Sync + 'static {
    fn plus(self, other: Self) -> Self;
}

/// The totals of a value that is added up in pieces: the months, days and nanoseconds of an
/// interval, or the high and low half of a 256-bit decimal.
pub(super) type Pieces = [i256; 3];

impl Total for i128 {
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
}

impl Total for i256 {
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
}

impl Total for f64 {
    fn plus(self, other: Self) -> Self {
        self + other
    }
}

impl Total for Pieces {
    fn plus(self, other: Self) -> Self {
        std::array::from_fn(|piece| self[piece].plus(other[piece]))
    }
}

/// A total, and how many values are in it.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Tally<T> {
    pub(super) total: T,
    pub(super) count: u64,
}

impl<T: Total> Tally<T> {
    pub(super) fn of(total: T) -> Self {
        Self { total, count: 1 }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self { total: self.total.plus(other.total), count: self.count + other.count }
    }
}

/// A type of value that can be summed.
pub(super) trait Summand: ArrowPrimitiveType + Debug + Sized {
    type Total: State + Finish;

    fn widen(value: Self::Native) -> Self::Total;

    fn sum_slice(values: &[Self::Native]) -> Self::Total {
        values.iter().fold(Self::Total::default(), |total, value| total.plus(Self::widen(*value)))
    }

    /// The total of an integer, or of a decimal's unscaled value, if its values are such.
    fn of_integer(_: i64) -> Option<Self::Total> {
        None
    }

    /// The total of the values that are not NULL.
    fn sum_array(array: &PrimitiveArray<Self>) -> Self::Total {
        let Some(nulls) = array.nulls() else { return Self::sum_slice(array.values()) };
        let runs =
            nulls.valid_slices().map(|(start, end)| Self::sum_slice(&array.values()[start..end]));
        runs.fold(Self::Total::default(), Total::plus)
    }
}

/// The inner loops add 64-bit numbers, which the compiler vectorizes.
macro_rules! integer_summands {
    (narrow: $($narrow:ty),*; wide: $($wide:ty),*) => {
        $(impl Summand for $narrow {
            type Total = i128;

            fn widen(value: Self::Native) -> i128 {
                value.into()
            }

            fn of_integer(value: i64) -> Option<i128> {
                Some(value.into())
            }

            fn sum_slice(values: &[Self::Native]) -> i128 {
                let sum = |chunk: &[Self::Native]| chunk.iter().map(|v| i64::from(*v)).sum::<i64>();
                values.chunks(CHUNK).map(|chunk| i128::from(sum(chunk))).sum()
            }
        })*
        $(impl Summand for $wide {
            type Total = i128;

            fn widen(value: Self::Native) -> i128 {
                value.into()
            }

            fn of_integer(value: i64) -> Option<i128> {
                Some(value.into())
            }

            fn sum_slice(values: &[Self::Native]) -> i128 {
                let mut total = 0;
                for chunk in values.chunks(CHUNK) {
                    let mut high: Self::Native = 0;
                    let mut low: Self::Native = 0;
                    for value in chunk {
                        high += value >> 32;
                        low += value & 0xffff_ffff;
                    }
                    total += (i128::from(high) << 32) + i128::from(low);
                }
                total
            }
        })*
    };
}

integer_summands!(
    narrow: Int8Type, Int16Type, Int32Type, UInt8Type, UInt16Type, UInt32Type;
    wide: Int64Type, UInt64Type, Decimal64Type
);

impl Summand for Float64Type {
    type Total = f64;

    fn widen(value: f64) -> f64 {
        value
    }

    fn sum_array(array: &PrimitiveArray<Self>) -> f64 {
        arrow::compute::sum(array).unwrap_or_default()
    }
}

impl Summand for Decimal128Type {
    type Total = i256;

    fn widen(value: i128) -> i256 {
        i256::from_i128(value)
    }

    fn of_integer(value: i64) -> Option<i256> {
        Some(value.into())
    }
}

impl Summand for Decimal256Type {
    type Total = Pieces;

    fn widen(value: i256) -> Pieces {
        let (low, high) = value.to_parts();
        [i256::from_i128(high), i256::from_parts(low, 0), i256::ZERO]
    }
}

impl Summand for IntervalMonthDayNanoType {
    type Total = Pieces;

    fn widen(value: IntervalMonthDayNano) -> Pieces {
        [value.months.into(), value.days.into(), value.nanoseconds.into()]
    }
}

//! Integer keys as the digits of one number, so that small ranges need no hash.

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, Int64Array};
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::compute::{cast, max, min};
use arrow::datatypes::{ArrowNativeType, DataType};
use skipstone_machine::cpu::{fast, map, range, test_each};

/// Values that are equal only if their bits are, and that fit in 64 of them.
pub(super) enum Integers {
    Narrow(Int32Array),
    Wide(Int64Array),
}

/// Runs `$body` with `$values` as a slice of either width.
macro_rules! with_values {
    ($integers:expr, $values:ident => $body:expr) => {
        match $integers {
            Integers::Narrow(array) => {
                let $values = &array.values()[..];
                $body
            }
            Integers::Wide(array) => {
                let $values = &array.values()[..];
                $body
            }
        }
    };
}

pub(super) fn bits<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

impl Integers {
    pub(super) fn of(array: &ArrayRef) -> Option<Self> {
        use DataType::*;
        let nulls = array.nulls().cloned();
        Some(match array.data_type() {
            Int32 | Date32 | Time32(_) | Decimal32(..) => {
                Self::Narrow(Int32Array::new(bits(array), nulls))
            }
            Int64 | UInt64 | Date64 | Time64(_) | Timestamp(..) | Duration(_) | Decimal64(..) => {
                Self::Wide(Int64Array::new(bits(array), nulls))
            }
            Boolean | Int8 | Int16 | UInt8 | UInt16 | UInt32 => {
                Self::Wide(cast(array, &Int64).ok()?.as_primitive().clone())
            }
            _ => return None,
        })
    }

    fn nulls(&self) -> Option<&NullBuffer> {
        let nulls = match self {
            Self::Narrow(array) => array.nulls(),
            Self::Wide(array) => array.nulls(),
        };
        nulls.filter(|nulls| nulls.null_count() > 0)
    }

    /// The least digit that tells these values apart. `None` if their range is too wide.
    pub(super) fn digit(&self) -> Option<Digit> {
        let (low, high) = match self {
            _ if self.nulls().is_none() => with_values!(self, values => range(values)),
            Self::Narrow(array) => min(array).map(i64::from).zip(max(array).map(i64::from)),
            Self::Wide(array) => min(array).zip(max(array)),
        }
        .unwrap_or_default();
        Digit::between(low, high)
    }

    /// Each value's `digit`, whose base must fit in 32 bits.
    pub(super) fn digits(&self, digit: Digit) -> Vec<u32> {
        let mut digits = with_values!(self, values => map(values, |value| digit.of(value) as u32));
        for (start, end) in
            self.nulls().map(|nulls| !nulls.inner()).iter().flat_map(|it| it.set_slices())
        {
            digits[start..end].fill(digit.base() as u32 - 1);
        }
        digits
    }

    /// Appends each value's `digit` to the number of its row.
    pub(super) fn append_to(&self, numbers: &mut [usize], digit: Digit) {
        let base = digit.base();
        with_values!(self, values => {
            fast(
                #[inline(always)]
                |_| {
                    for (number, &value) in numbers.iter_mut().zip(values) {
                        *number = *number * base + digit.of(value);
                    }
                },
            );
            for row in self.nulls().map(|nulls| !nulls.inner()).iter().flat_map(|it| it.set_indices()) {
                numbers[row] += base - 1 - digit.of(values[row]);
            }
        });
    }

    /// Whether each value's `digit` passes `test`. A NULL gives anything.
    pub(super) fn test(&self, digit: Digit, test: impl Fn(usize) -> bool) -> BooleanBuffer {
        with_values!(self, values => {
            let words = test_each(values, |value| test(digit.of(value)));
            BooleanBuffer::new(words.into(), 0, values.len())
        })
    }
}

/// Numbers `span` integers from `low` on. Then comes one number for all others, and one for NULL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Digit {
    low: i64,
    span: usize,
}

impl Digit {
    fn between(low: i64, high: i64) -> Option<Self> {
        let base = usize::try_from(high.abs_diff(low).checked_add(3)?).ok()?;
        Some(Self { low, span: base - 2 })
    }

    fn high(self) -> i64 {
        self.low.wrapping_add((self.span - 1) as i64)
    }

    /// The least that tells apart the values of both.
    pub(super) fn union(self, other: Self) -> Option<Self> {
        Self::between(self.low.min(other.low), self.high().max(other.high()))
    }

    pub(super) fn base(self) -> usize {
        self.span + 2
    }

    #[inline]
    fn of(self, value: impl Into<i64>) -> usize {
        (value.into().wrapping_sub(self.low) as u64).min(self.span as u64) as usize
    }
}

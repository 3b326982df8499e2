//! The order of values, written once.
//!
//! Every orderable Arrow value maps to a [`Key`] that sorts as the value does, so an index never
//! looks at a data type. Floats take IEEE total order: `-NaN < -inf < -0.0 < 0.0 < inf < NaN`.

mod array;
mod compare;
mod set;
mod widen;

use std::ops::RangeInclusive;

use arrow::datatypes::{DataType, i256};

pub use array::Keys;
pub use set::{Comparison, KeySet};
pub use widen::{KeyForm, widen_f16, widen_f32};

/// A value, reduced to its place in the order. Keys of one [`KeyType`] share one variant.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    /// A value of up to 64 bits.
    Narrow(i64),
    /// A decimal of 128 or 256 bits.
    Wide(i256),
    /// A string or a binary.
    Bytes(Vec<u8>),
}

impl Key {
    /// The key of an `f64`.
    pub(crate) fn of_float(float: f64) -> Self {
        Self::Narrow(array::total_order(float.to_bits() as i64, i64::MAX))
    }

    /// The `f64` whose key this is.
    pub(crate) fn to_float(&self) -> Option<f64> {
        let Self::Narrow(key) = self else { return None };
        Some(f64::from_bits(array::total_order(*key, i64::MAX) as u64))
    }

    /// Bytes that sort as the key does among those of its type.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Narrow(key) => narrow_bytes(*key).into(),
            Self::Wide(key) => wide_bytes(*key).into(),
            Self::Bytes(key) => key.clone(),
        }
    }

    /// The key of `key_type` whose [`Self::to_bytes`] are `bytes`.
    pub(crate) fn from_bytes(key_type: KeyType, bytes: &[u8]) -> Option<Self> {
        Some(match key_type {
            KeyType::Text | KeyType::Binary => Self::Bytes(bytes.into()),
            KeyType::Wide => Self::Wide(i256::from_be_bytes(bytes.try_into().ok()?) ^ i256::MIN),
            _ => Self::Narrow(i64::from_be_bytes(bytes.try_into().ok()?) ^ i64::MIN),
        })
    }

    /// The least key above this one, if there is one.
    fn successor(&self) -> Option<Self> {
        match self {
            Self::Narrow(key) => key.checked_add(1).map(Self::Narrow),
            Self::Wide(key) => key.checked_add(i256::ONE).map(Self::Wide),
            Self::Bytes(key) => Some(Self::Bytes([key.as_slice(), &[0]].concat())),
        }
    }
}

fn narrow_bytes(key: i64) -> [u8; 8] {
    (key ^ i64::MIN).to_be_bytes()
}

fn wide_bytes(key: i256) -> [u8; 32] {
    (key ^ i256::MIN).to_be_bytes()
}

/// How the values of a data type become keys. The numbers are stored, and never change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum KeyType {
    /// Values have no order that an index uses; only NULL is tracked.
    Unordered = 0,
    /// Whatever fits an `i64` as it is: integers, booleans, times and short decimals.
    Integer = 1,
    /// A `u64` with its top bit flipped.
    Unsigned = 2,
    /// The total-order bits of an `f16`.
    Float16 = 3,
    /// The total-order bits of an `f32`.
    Float32 = 4,
    /// The total-order bits of an `f64`.
    Float64 = 5,
    /// The unscaled value of a long decimal.
    Wide = 6,
    /// UTF-8 bytes.
    Text = 7,
    /// Any bytes.
    Binary = 8,
}

impl KeyType {
    /// The key type of `data_type`. A dictionary is ordered by its values.
    pub fn of(data_type: &DataType) -> Self {
        use DataType::*;
        match data_type {
            Boolean | Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 | Date32 | Date64
            | Time32(_) | Time64(_) | Timestamp(..) | Duration(_) | Decimal32(..)
            | Decimal64(..) => Self::Integer,
            UInt64 => Self::Unsigned,
            Float16 => Self::Float16,
            Float32 => Self::Float32,
            Float64 => Self::Float64,
            Decimal128(..) | Decimal256(..) => Self::Wide,
            Utf8 | LargeUtf8 | Utf8View => Self::Text,
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Self::Binary,
            Dictionary(_, values) => Self::of(values),
            _ => Self::Unordered,
        }
    }

    /// The key type that is stored as `number`.
    pub(crate) fn from_number(number: u8) -> Option<Self> {
        use KeyType::*;
        let all = [Unordered, Integer, Unsigned, Float16, Float32, Float64, Wide, Text, Binary];
        all.into_iter().find(|&key_type| key_type as u8 == number)
    }

    /// For floats, the keys of the positive NaNs. The key of `-x` is `!key(x)` in every width.
    pub fn positive_nans(self) -> Option<RangeInclusive<i64>> {
        match self {
            Self::Float16 => Some(0x7c01..=0x7fff),
            Self::Float32 => Some(0x7f80_0001..=0x7fff_ffff),
            Self::Float64 => Some(0x7ff0_0000_0000_0001..=i64::MAX),
            _ => None,
        }
    }

    /// Whether values of this type can be NaN.
    pub fn is_float(self) -> bool {
        self.positive_nans().is_some()
    }

    /// The first and last key that compare equal to `key`. They differ only for the two zeros.
    pub fn equal_keys(self, key: &Key) -> (Key, Key) {
        match key {
            Key::Narrow(-1 | 0) if self.is_float() => (Key::Narrow(-1), Key::Narrow(0)),
            _ => (key.clone(), key.clone()),
        }
    }
}

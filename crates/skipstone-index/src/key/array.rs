//! Arrow arrays to keys, and back.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, Decimal256Array, FixedSizeBinaryArray, Int64Array,
    PrimitiveArray, UInt32Array, make_array, new_null_array,
};
use arrow::compute::{cast, take};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Decimal128Type, Decimal256Type, Float16Type, Float32Type,
    Float64Type, Int32Type, Int64Type, UInt64Type, i256,
};
use arrow::error::ArrowError;
use half::f16;

use super::{Key, KeyType};

type Result<T> = std::result::Result<T, ArrowError>;

/// A column of keys, some of which may be absent.
#[derive(Debug, Clone)]
pub enum Keys {
    /// See [`Key::Narrow`].
    Narrow(Int64Array),
    /// See [`Key::Wide`].
    Wide(Decimal256Array),
    /// See [`Key::Bytes`].
    Bytes(BinaryViewArray),
}

/// Turns a float's sign-extended bits into its key, and back: negative floats sort in reverse.
pub(super) fn total_order(bits: i64, magnitude: i64) -> i64 {
    bits ^ ((bits >> 63) & magnitude)
}

/// The same buffers under another type of the same width.
fn reinterpret(array: &dyn Array, data_type: &DataType) -> Result<ArrayRef> {
    let data = array.to_data().into_builder().data_type(data_type.clone());
    Ok(make_array(data.build()?))
}

fn narrow<T: ArrowPrimitiveType>(array: &dyn Array, key: impl Fn(T::Native) -> i64) -> Keys {
    Keys::Narrow(array.as_primitive::<T>().unary(key))
}

fn from_narrow<T: ArrowPrimitiveType>(keys: &Int64Array, f: impl Fn(i64) -> T::Native) -> ArrayRef {
    Arc::new(keys.unary::<_, T>(f))
}

impl Keys {
    /// The keys of `array`; a NULL has none, and neither has a value of an unordered type.
    pub fn from_array(array: &dyn Array) -> Result<Self> {
        use DataType::*;
        Ok(match array.data_type() {
            Dictionary(..) => {
                let array = array.as_any_dictionary();
                Self::from_array(array.values())?.take(array.keys())?
            }
            Int64 => Self::Narrow(array.as_primitive().clone()),
            Int32 => narrow::<Int32Type>(array, i64::from),
            Boolean | Int8 | Int16 | UInt8 | UInt16 | UInt32 => {
                Self::from_array(&cast(array, &Int64)?)?
            }
            Date32 | Time32(_) | Decimal32(..) => Self::from_array(&reinterpret(array, &Int32)?)?,
            Date64 | Time64(_) | Timestamp(..) | Duration(_) | Decimal64(..) => {
                Self::from_array(&reinterpret(array, &Int64)?)?
            }
            UInt64 => narrow::<UInt64Type>(array, |value| value as i64 ^ i64::MIN),
            Float16 => narrow::<Float16Type>(array, |value| {
                total_order((value.to_bits() as i16).into(), i16::MAX.into())
            }),
            Float32 => narrow::<Float32Type>(array, |value| {
                total_order((value.to_bits() as i32).into(), i32::MAX.into())
            }),
            Float64 => {
                narrow::<Float64Type>(array, |value| total_order(value.to_bits() as i64, i64::MAX))
            }
            Decimal128(..) => {
                Self::Wide(array.as_primitive::<Decimal128Type>().unary(i256::from_i128))
            }
            Decimal256(..) => Self::Wide(array.as_primitive().clone()),
            BinaryView => Self::Bytes(array.as_binary_view().clone()),
            Utf8View => Self::Bytes(array.as_string_view().clone().to_binary_view()),
            Utf8 | LargeUtf8 => Self::from_array(&cast(array, &Utf8View)?)?,
            Binary | LargeBinary => Self::from_array(&cast(array, &BinaryView)?)?,
            FixedSizeBinary(_) => Self::Bytes(array.as_fixed_size_binary().iter().collect()),
            _ => Self::Narrow(Int64Array::new_null(array.len())),
        })
    }

    /// Gathers keys of `key_type` into a column.
    pub fn collect<'a>(key_type: KeyType, keys: impl Iterator<Item = Option<&'a Key>>) -> Self {
        macro_rules! gather {
            ($variant:ident, $key:ident => $value:expr) => {
                Self::$variant(
                    keys.map(|key| match key? {
                        Key::$variant($key) => Some($value),
                        _ => None,
                    })
                    .collect(),
                )
            };
        }
        match key_type {
            KeyType::Wide => gather!(Wide, key => *key),
            KeyType::Text | KeyType::Binary => gather!(Bytes, key => key.as_slice()),
            _ => gather!(Narrow, key => *key),
        }
    }

    /// The values that these keys stand for. A key that is no value of `data_type` gives NULL.
    pub fn to_array(&self, data_type: &DataType) -> Result<ArrayRef> {
        use DataType::*;
        Ok(match (self, data_type) {
            // Arrow cannot pack these values, but it can cast those of a dictionary.
            (Self::Narrow(keys), Dictionary(index, values))
                if matches!(**values, Boolean | Duration(_)) =>
            {
                let packed = cast(keys, &Dictionary(index.clone(), Box::new(Int64)))?;
                cast(&packed, data_type)?
            }
            (_, Dictionary(_, values)) if matches!(**values, Null | Interval(_)) => {
                new_null_array(data_type, self.as_array().len())
            }
            (_, Dictionary(_, values)) => cast(&self.to_array(values)?, data_type)?,
            (Self::Narrow(keys), Boolean | Int8 | Int16 | Int32 | UInt8 | UInt16 | UInt32) => {
                cast(keys, data_type)?
            }
            (Self::Narrow(keys), Date32 | Time32(_) | Decimal32(..)) => {
                reinterpret(&cast(keys, &Int32)?, data_type)?
            }
            (
                Self::Narrow(keys),
                Int64 | Date64 | Time64(_) | Timestamp(..) | Duration(_) | Decimal64(..),
            ) => reinterpret(keys, data_type)?,
            (Self::Narrow(keys), UInt64) => {
                from_narrow::<UInt64Type>(keys, |key| (key ^ i64::MIN) as u64)
            }
            (Self::Narrow(keys), Float16) => from_narrow::<Float16Type>(keys, |key| {
                f16::from_bits(total_order(key, i16::MAX.into()) as u16)
            }),
            (Self::Narrow(keys), Float32) => from_narrow::<Float32Type>(keys, |key| {
                f32::from_bits(total_order(key, i32::MAX.into()) as u32)
            }),
            (Self::Narrow(keys), Float64) => from_narrow::<Float64Type>(keys, |key| {
                f64::from_bits(total_order(key, i64::MAX) as u64)
            }),
            (Self::Wide(keys), Decimal128(..)) => {
                let values: PrimitiveArray<Decimal128Type> = keys.unary_opt(i256::to_i128);
                reinterpret(&values, data_type)?
            }
            (Self::Wide(keys), Decimal256(..)) => reinterpret(keys, data_type)?,
            (Self::Bytes(keys), Binary | LargeBinary | BinaryView) => cast(keys, data_type)?,
            (Self::Bytes(keys), Utf8 | LargeUtf8 | Utf8View) => {
                cast(&cast(&cast(keys, &Binary)?, &Utf8)?, data_type)?
            }
            (Self::Bytes(keys), FixedSizeBinary(size)) => {
                let whole = |key: &&[u8]| key.len() == *size as usize;
                let values = keys.iter().map(|key| key.filter(whole));
                Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(values, *size)?)
            }
            _ => new_null_array(data_type, self.as_array().len()),
        })
    }

    /// The keys as an array that sorts as they do.
    pub fn as_array(&self) -> &dyn Array {
        match self {
            Self::Narrow(keys) => keys,
            Self::Wide(keys) => keys,
            Self::Bytes(keys) => keys,
        }
    }

    /// The key at `index`, if it is present.
    pub fn get(&self, index: usize) -> Option<Key> {
        self.as_array().is_valid(index).then(|| match self {
            Self::Narrow(keys) => Key::Narrow(keys.value(index)),
            Self::Wide(keys) => Key::Wide(keys.value(index)),
            Self::Bytes(keys) => Key::Bytes(keys.value(index).to_vec()),
        })
    }

    /// Calls `visit` with the place and the [`Key::to_bytes`] of each key that is present.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(u32, &[u8])) {
        macro_rules! each {
            ($keys:ident, $key:ident => $bytes:expr) => {
                for (row, key) in (0..).zip($keys) {
                    if let Some($key) = key {
                        visit(row, $bytes);
                    }
                }
            };
        }
        match self {
            Self::Narrow(keys) => each!(keys, key => &super::narrow_bytes(key)),
            Self::Wide(keys) => each!(keys, key => &super::wide_bytes(key)),
            Self::Bytes(keys) => each!(keys, key => key),
        }
    }

    /// Calls `visit` with the [`Key::to_bytes`] of the key at `index`, if that is present.
    pub(crate) fn with_bytes<T>(&self, index: usize, visit: impl FnOnce(Option<&[u8]>) -> T) -> T {
        match self {
            _ if self.as_array().is_null(index) => visit(None),
            Self::Narrow(keys) => visit(Some(&super::narrow_bytes(keys.value(index)))),
            Self::Wide(keys) => visit(Some(&super::wide_bytes(keys.value(index)))),
            Self::Bytes(keys) => visit(Some(keys.value(index))),
        }
    }

    pub(crate) fn slice(&self, offset: usize, len: usize) -> Self {
        match self {
            Self::Narrow(keys) => Self::Narrow(keys.slice(offset, len)),
            Self::Wide(keys) => Self::Wide(keys.slice(offset, len)),
            Self::Bytes(keys) => Self::Bytes(keys.slice(offset, len)),
        }
    }

    pub(crate) fn take_rows(&self, rows: &[u32]) -> Result<Self> {
        self.take(&UInt32Array::from(rows.to_vec()))
    }

    fn take(&self, indices: &dyn Array) -> Result<Self> {
        let taken = take(self.as_array(), indices, None)?;
        Ok(match self {
            Self::Narrow(_) => Self::Narrow(taken.as_primitive::<Int64Type>().clone()),
            Self::Wide(_) => Self::Wide(taken.as_primitive::<Decimal256Type>().clone()),
            Self::Bytes(_) => Self::Bytes(taken.as_binary_view().clone()),
        })
    }
}

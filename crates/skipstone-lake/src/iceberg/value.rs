//! Single values, as manifests and schemas spell them. Each becomes an array of one row.

use std::sync::Arc;

use apache_avro::types::Value as Avro;
use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, Float32Array, Float64Array,
    Int32Array, Int64Array, StringArray, new_null_array,
};
use arrow::datatypes::{DataType, Field};
use serde_json::Value;
use skipstone_files::types::conform;
use skipstone_files::{Error, Result};

use crate::unsupported;

fn bytes(value: &[u8]) -> ArrayRef {
    Arc::new(BinaryArray::from(vec![value]))
}

/// From its two's complement, big-endian.
fn unscaled(value: &[u8]) -> Option<i128> {
    let mut wide = [if *value.first()? >= 0x80 { 0xff } else { 0 }; 16];
    wide[16_usize.checked_sub(value.len())?..].copy_from_slice(value);
    Some(i128::from_be_bytes(wide))
}

fn decimal(value: &[u8], of: &DataType) -> Option<ArrayRef> {
    Some(Arc::new(Decimal128Array::from(vec![unscaled(value)?]).with_data_type(of.clone())))
}

/// A value that a partition has for `field`, which may have been widened since.
pub(super) fn of_partition(value: &Avro, field: &Field) -> Result<ArrayRef> {
    let of = field.data_type();
    let wrong = || Error::input(format_args!("a partition has {value:?} for `{}`", field.name()));
    let stored: ArrayRef = match (value, of) {
        (Avro::Union(_, value), _) => return of_partition(value, field),
        (Avro::Null, _) => new_null_array(of, 1),
        (Avro::Decimal(value), DataType::Decimal128(..)) => {
            decimal(&Vec::try_from(value).map_err(Error::input)?, of).ok_or_else(wrong)?
        }
        (Avro::Bytes(value) | Avro::Fixed(_, value), DataType::Decimal128(..)) => {
            decimal(value, of).ok_or_else(wrong)?
        }
        (Avro::Bytes(value) | Avro::Fixed(_, value), _) => bytes(value),
        (Avro::Uuid(value), _) => bytes(value.as_bytes()),
        (Avro::Boolean(value), _) => Arc::new(BooleanArray::from(vec![*value])),
        (Avro::Date(value), _) => Arc::new(Date32Array::from(vec![*value])),
        (Avro::Int(value), _) => Arc::new(Int32Array::from(vec![*value])),
        (Avro::Float(value), _) => Arc::new(Float32Array::from(vec![*value])),
        (Avro::Double(value), _) => Arc::new(Float64Array::from(vec![*value])),
        (Avro::String(value), _) => Arc::new(StringArray::from(vec![&**value])),
        (
            Avro::Long(value)
            | Avro::TimeMicros(value)
            | Avro::TimestampMicros(value)
            | Avro::LocalTimestampMicros(value)
            | Avro::TimestampNanos(value)
            | Avro::LocalTimestampNanos(value),
            _,
        ) => Arc::new(Int64Array::from(vec![*value])),
        _ => return Err(wrong()),
    };
    conform(&stored, of).map_err(|_| wrong())
}

/// The `initial-default` of `field`.
pub(super) fn of_default(value: &Value, field: &Field) -> Result<ArrayRef> {
    let of = field.data_type();
    let name = field.name();
    let wrong = || Error::input(format_args!("`{name}` cannot have the default {value}"));
    let stored: ArrayRef = match (value, of) {
        (Value::Array(_) | Value::Object(_), _) => {
            return Err(unsupported(format_args!("`{name}` has a nested default")));
        }
        (Value::String(text), DataType::Binary | DataType::FixedSizeBinary(_)) => {
            bytes(&hex::decode(text.replace('-', "")).map_err(|_| wrong())?)
        }
        (Value::String(text), _) => Arc::new(StringArray::from(vec![&**text])),
        (other, _) => Arc::new(StringArray::from(vec![other.to_string()])),
    };
    conform(&stored, of).map_err(|_| wrong())
}

/// A partition's `value` in the one form that it has, however its column has been widened.
pub(super) fn widest(value: &Avro) -> Avro {
    let number = |value| {
        let bytes = Vec::try_from(value).ok()?;
        Some(Avro::String(unscaled(&bytes)?.to_string()))
    };
    match value {
        Avro::Int(value) | Avro::Date(value) => Avro::Long((*value).into()),
        Avro::Float(value) => Avro::Double((*value).into()),
        Avro::Decimal(decimal) => number(decimal).unwrap_or_else(|| value.clone()),
        other => other.clone(),
    }
}

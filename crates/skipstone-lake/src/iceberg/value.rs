//! Single values, as manifests and schemas spell them. Each becomes an array of one row.

use std::sync::Arc;

use apache_avro::types::Value as Avro;
use arrow::array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, Float32Array,
    Float64Array, Int32Array, Int64Array, ListArray, MapArray, StringArray, StructArray,
    new_empty_array, new_null_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::concat;
use arrow::datatypes::{DataType, Field};
use serde_json::Value;
use skipstone_files::types::conform;
use skipstone_files::{Error, Result};

use crate::column::{Column, fields_of};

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

/// The `initial-default` of `column`.
pub(super) fn of_default(value: &Value, column: &Column) -> Result<ArrayRef> {
    let of = column.field.data_type();
    let name = column.field.name();
    let wrong = || Error::input(format_args!("`{name}` cannot have the default {value}"));
    let all = |values: &Value, column: &Column| -> Result<ArrayRef> {
        let mut all = new_empty_array(column.field.data_type());
        for value in values.as_array().ok_or_else(wrong)? {
            all = concat(&[&all, &of_default(value, column)?])?;
        }
        Ok(all)
    };
    let stored: ArrayRef = match (value, of) {
        (Value::Null, _) => new_null_array(of, 1),
        (Value::Object(given), DataType::Struct(fields)) => {
            let child = |child: &Column| match (given.get(&child.key), &child.default) {
                (None, Some(default)) => Ok(default.clone()),
                (value, _) => of_default(value.unwrap_or_default(), child),
            };
            let children = column.children.iter().map(child).collect::<Result<_>>()?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), children, None, 1)?)
        }
        (_, DataType::List(item)) => {
            let items = all(value, &column.children[0])?;
            let offsets = OffsetBuffer::from_lengths([items.len()]);
            Arc::new(ListArray::try_new(item.clone(), offsets, items, None)?)
        }
        (_, DataType::Map(entry, _)) => {
            let keys = all(&value["keys"], &column.children[0])?;
            let values = all(&value["values"], &column.children[1])?;
            let entries =
                StructArray::try_new(fields_of(&column.children), vec![keys, values], None)?;
            let offsets = OffsetBuffer::from_lengths([entries.len()]);
            Arc::new(MapArray::try_new(entry.clone(), offsets, entries, None, false)?)
        }
        (Value::Array(_) | Value::Object(_), _) => return Err(wrong()),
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

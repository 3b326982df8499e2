//! Types by their names in SQL.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, TimeUnit};
use datafusion::common::{Result, plan_err};
use datafusion::sql::sqlparser::ast::{self, ArrayElemTypeDef, ExactNumberInfo, TimezoneInfo};
use skipstone_exact::Typed;

use super::literal::{number, time_unit};
use super::{INTERVAL, plain, untyped_text};
use crate::bind::identifier;
use crate::error::{quote, refuse};

const UTC: &str = "UTC";

/// A new column of a table.
pub fn column_field(name: &str, sql: &ast::DataType) -> Result<Field> {
    let field = Field::new(name, data_type(sql, &DataType::Utf8)?, true);
    let extension = match sql {
        ast::DataType::JSON => return Ok(skipstone_json::json_field(field)),
        ast::DataType::Uuid => "arrow.uuid",
        _ => return Ok(field),
    };
    let metadata = [("ARROW:extension:name", extension), ("ARROW:extension:metadata", "")];
    let metadata = metadata.map(|(key, value)| (key.to_owned(), value.to_owned()));
    Ok(field.with_metadata(std::collections::HashMap::from(metadata)))
}

/// The type of `CAST(value AS sql)`. Where `sql` states no precision, `value` keeps its digits.
pub(crate) fn cast_target(value: &Typed, sql: &ast::DataType) -> Result<DataType> {
    use ast::DataType::{Datetime, Dec, Decimal, Numeric, Timestamp};
    let target = data_type(sql, &DataType::Utf8View)?;
    let source = plain(&value.data_type);
    let text = untyped_text(value);
    Ok(match (sql, target) {
        (Timestamp(None, _) | Datetime(None), DataType::Timestamp(unit, zone)) => match source {
            DataType::Timestamp(own_unit, own_zone) => {
                let zone = zone.map(|utc| own_zone.clone().unwrap_or(utc));
                DataType::Timestamp(unit.max(*own_unit), zone)
            }
            _ => DataType::Timestamp(text.map_or(unit, time_unit), zone),
        },
        (Numeric(digits) | Decimal(digits) | Dec(digits), target)
            if *digits == ExactNumberInfo::None =>
        {
            match text.and_then(number).map_or(source.clone(), |number| number.data_type()) {
                decimal if decimal.is_decimal() => decimal,
                integer if integer.is_integer() => DataType::Decimal128(20, 0),
                _ => target,
            }
        }
        (_, target) => target,
    })
}

fn data_type(sql: &ast::DataType, text: &DataType) -> Result<DataType> {
    use ast::DataType as Sql;
    let unknown = || refuse(format_args!("the type {}", quote(sql)));
    Ok(match sql {
        Sql::Bool | Sql::Boolean => DataType::Boolean,
        Sql::TinyInt(None) => DataType::Int8,
        Sql::SmallInt(None) | Sql::Int2(None) | Sql::Int16 => DataType::Int16,
        Sql::Int(None) | Sql::Integer(None) | Sql::Int4(None) | Sql::Int32 => DataType::Int32,
        Sql::BigInt(None) | Sql::Int8(None) | Sql::Int64 => DataType::Int64,
        Sql::HugeInt | Sql::Int128 => DataType::Decimal128(38, 0),
        Sql::UTinyInt | Sql::TinyIntUnsigned(None) | Sql::UInt8 => DataType::UInt8,
        Sql::USmallInt | Sql::SmallIntUnsigned(None) | Sql::Int2Unsigned(None) | Sql::UInt16 => {
            DataType::UInt16
        }
        Sql::IntUnsigned(None)
        | Sql::IntegerUnsigned(None)
        | Sql::Int4Unsigned(None)
        | Sql::UInt32 => DataType::UInt32,
        Sql::UBigInt | Sql::BigIntUnsigned(None) | Sql::Int8Unsigned(None) | Sql::UInt64 => {
            DataType::UInt64
        }
        Sql::Real
        | Sql::Float4
        | Sql::Float(ExactNumberInfo::None | ExactNumberInfo::Precision(1..=24)) => {
            DataType::Float32
        }
        Sql::Double(ExactNumberInfo::None)
        | Sql::DoublePrecision
        | Sql::Float8
        | Sql::Float(ExactNumberInfo::Precision(25..=53)) => DataType::Float64,
        Sql::Numeric(digits) | Sql::Decimal(digits) | Sql::Dec(digits) => decimal(digits)?,
        // As in DuckDB, a length neither cuts nor pads.
        Sql::Text
        | Sql::String(_)
        | Sql::Varchar(_)
        | Sql::Nvarchar(_)
        | Sql::Char(_)
        | Sql::Character(_)
        | Sql::CharVarying(_)
        | Sql::CharacterVarying(_) => text.clone(),
        Sql::JSON => DataType::Utf8,
        Sql::Uuid => DataType::FixedSizeBinary(16),
        Sql::Bytea
        | Sql::Blob(None)
        | Sql::Binary(None)
        | Sql::Varbinary(None)
        | Sql::Bytes(None) => DataType::Binary,
        Sql::Date => DataType::Date32,
        Sql::Time(None, TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) => {
            DataType::Time64(TimeUnit::Nanosecond)
        }
        Sql::Datetime(None) => DataType::Timestamp(TimeUnit::Microsecond, None),
        Sql::Timestamp(precision, zone) => {
            let unit = match precision {
                Some(0) => TimeUnit::Second,
                Some(3) => TimeUnit::Millisecond,
                Some(6) | None => TimeUnit::Microsecond,
                Some(9) => TimeUnit::Nanosecond,
                Some(_) => return unknown(),
            };
            let is_zoned = matches!(zone, TimezoneInfo::Tz | TimezoneInfo::WithTimeZone);
            DataType::Timestamp(unit, is_zoned.then(|| UTC.into()))
        }
        Sql::Interval { fields: None, precision: None } => INTERVAL,
        Sql::Array(
            ArrayElemTypeDef::AngleBracket(item) | ArrayElemTypeDef::SquareBracket(item, None),
        ) => DataType::new_list(data_type(item, text)?, true),
        Sql::Array(ArrayElemTypeDef::SquareBracket(item, Some(size @ 1..=100_000))) => {
            DataType::new_fixed_size_list(data_type(item, text)?, *size as i32, true)
        }
        Sql::Struct(fields, _) => DataType::Struct(struct_fields(fields, text)?),
        Sql::Map(key, value, _) => {
            let key = Field::new("key", data_type(key, text)?, false);
            let value = Field::new("value", data_type(value, text)?, true);
            DataType::Map(Arc::new(Field::new_struct("entries", vec![key, value], false)), false)
        }
        Sql::Custom(name, modifiers) if modifiers.is_empty() => {
            match name.to_string().to_lowercase().as_str() {
                "int1" => DataType::Int8,
                "uinteger" => DataType::UInt32,
                "long" => DataType::Int64,
                "timestamp_s" => DataType::Timestamp(TimeUnit::Second, None),
                "timestamp_ms" => DataType::Timestamp(TimeUnit::Millisecond, None),
                "timestamp_us" => DataType::Timestamp(TimeUnit::Microsecond, None),
                "timestamp_ns" => DataType::Timestamp(TimeUnit::Nanosecond, None),
                _ => return unknown(),
            }
        }
        _ => return unknown(),
    })
}

fn decimal(digits: &ExactNumberInfo) -> Result<DataType> {
    let (precision, scale) = match *digits {
        ExactNumberInfo::None => (38, 10),
        ExactNumberInfo::Precision(precision) => (precision, 0),
        ExactNumberInfo::PrecisionAndScale(precision, scale) => (precision, scale),
    };
    let scale_fits = u64::try_from(scale).is_ok_and(|scale| scale <= precision);
    match precision {
        1..=38 if scale_fits => Ok(DataType::Decimal128(precision as u8, scale as i8)),
        39..=76 if scale_fits => Ok(DataType::Decimal256(precision as u8, scale as i8)),
        _ => plan_err!("a decimal has 1 to 76 digits, and at most all of them after the point"),
    }
}

fn struct_fields(fields: &[ast::StructField], text: &DataType) -> Result<Fields> {
    let field = |(nth, field): (usize, &ast::StructField)| {
        let ast::StructField { field_name, field_type, options } = field;
        if options.is_some() {
            return refuse("OPTIONS on a field");
        }
        let name = field_name.as_ref().map_or_else(|| format!("c{nth}"), identifier);
        Ok(Field::new(name, data_type(field_type, text)?, true))
    };
    fields.iter().enumerate().map(field).collect()
}

//! Parses text into an array of a settled type. A value that would change is refused.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::timezone::Tz;
use arrow::array::{
    ArrayRef, BooleanBuilder, Date32Builder, Decimal128Builder, FixedSizeBinaryBuilder,
    Float32Builder, Float64Builder, Int64Builder, StringArray, StringBuilder, UInt64Builder,
    new_null_array,
};
use arrow::datatypes::{DataType, Date32Type, TimeUnit};
use arrow::error::ArrowError;
use chrono::{NaiveTime, TimeZone, Timelike};

use super::moment::{self, Moment};
use super::number;
use crate::options::{DateOrder, DecimalMark};
use crate::schema::strict_cast;

/// How one column of one file spells its values.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Style {
    pub(crate) mark: DecimalMark,
    /// Without one, a date that both orders read differently is refused.
    pub(crate) order: Option<DateOrder>,
}

pub(crate) struct Builder {
    data_type: DataType,
    style: Style,
    values: Values,
}

/// Each family of types is gathered in its widest member, and narrowed at the end.
enum Values {
    Boolean(BooleanBuilder),
    Integer(Int64Builder, RangeInclusive<i64>),
    Unsigned(UInt64Builder),
    Float32(Float32Builder),
    Float64(Float64Builder),
    Decimal(Decimal128Builder, u8, i8),
    Date(Date32Builder),
    Time(Int64Builder, TimeUnit),
    Timestamp(Int64Builder, TimeUnit, Option<Tz>),
    Text(StringBuilder),
    Uuid(FixedSizeBinaryBuilder),
    /// A type that inference never gives, left to Arrow's cast from text.
    Other(StringBuilder),
}

impl Builder {
    pub(crate) fn new(data_type: &DataType, style: Style, rows: usize) -> Self {
        use DataType::*;
        let longs = || Int64Builder::with_capacity(rows);
        let integer = |low: i64, high: i64| Values::Integer(longs(), low..=high);
        let values = match value_type(data_type) {
            Boolean => Values::Boolean(BooleanBuilder::with_capacity(rows)),
            Int8 => integer(i8::MIN.into(), i8::MAX.into()),
            Int16 => integer(i16::MIN.into(), i16::MAX.into()),
            Int32 => integer(i32::MIN.into(), i32::MAX.into()),
            Int64 => integer(i64::MIN, i64::MAX),
            UInt8 => integer(0, u8::MAX.into()),
            UInt16 => integer(0, u16::MAX.into()),
            UInt32 => integer(0, u32::MAX.into()),
            UInt64 => Values::Unsigned(UInt64Builder::with_capacity(rows)),
            Float16 | Float32 => Values::Float32(Float32Builder::with_capacity(rows)),
            Float64 => Values::Float64(Float64Builder::with_capacity(rows)),
            &(Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p @ ..=38, s)) => {
                Values::Decimal(Decimal128Builder::with_capacity(rows), p, s)
            }
            Date32 | Date64 => Values::Date(Date32Builder::with_capacity(rows)),
            Time32(unit) | Time64(unit) => Values::Time(longs(), *unit),
            Timestamp(unit, zone) => {
                Values::Timestamp(longs(), *unit, zone.as_ref().and_then(|zone| zone.parse().ok()))
            }
            Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView => {
                Values::Text(StringBuilder::with_capacity(rows, rows * 4))
            }
            FixedSizeBinary(16) => Values::Uuid(FixedSizeBinaryBuilder::with_capacity(rows, 16)),
            _ => Values::Other(StringBuilder::new()),
        };
        Self { data_type: data_type.clone(), style, values }
    }

    pub(crate) fn is_text(&self) -> bool {
        matches!(self.values, Values::Text(_))
    }

    /// `None`, with nothing added, if `text` is not a value of the type.
    #[inline]
    pub(crate) fn push(&mut self, text: &str) -> Option<()> {
        let Style { mark, order } = self.style;
        let exact = |scale| number::read(text, mark, |plain| number::scaled(plain, scale));
        // Rust parses a number that is too large as an infinity.
        let overflowed = |infinite: bool| infinite && text.ends_with(|c: char| c.is_ascii_digit());
        match &mut self.values {
            Values::Boolean(values) => {
                values.append_value(super::boolean(text).or_else(|| flag(text))?)
            }
            Values::Integer(values, range) => {
                let value = text.parse().ok().or_else(|| exact(0)?.try_into().ok());
                values.append_value(value.filter(|value| range.contains(value))?);
            }
            Values::Unsigned(values) => {
                values.append_value(text.parse().ok().or_else(|| exact(0)?.try_into().ok())?)
            }
            Values::Float32(values) => {
                let value = number::read(text, mark, |plain| plain.parse::<f32>().ok());
                values.append_value(value.filter(|value| !overflowed(value.is_infinite()))?);
            }
            Values::Float64(values) => {
                let value = number::read(text, mark, |plain| plain.parse::<f64>().ok());
                values.append_value(value.filter(|value| !overflowed(value.is_infinite()))?);
            }
            Values::Decimal(values, precision, scale) => {
                let limit = 10_u128.checked_pow((*precision).into())?;
                values.append_value(exact(*scale).filter(|value| value.unsigned_abs() < limit)?);
            }
            Values::Date(values) => {
                let (moment, order) = ordered(text, order)?;
                let midnight = moment.time.is_none_or(|time| time == NaiveTime::MIN);
                let date =
                    moment.date(order).filter(|_| midnight && moment.offset.unwrap_or(0) == 0)?;
                values.append_value(Date32Type::from_naive_date(date));
            }
            Values::Time(values, unit) => {
                let time = moment::time(text)?;
                values.append_value(moment::ticks(
                    time.num_seconds_from_midnight().into(),
                    time.nanosecond(),
                    *unit,
                )?);
            }
            Values::Timestamp(values, unit, zone) => {
                let (moment, order) = ordered(text, order)?;
                let local = moment.local(order)?;
                let seconds = match (moment.offset, zone) {
                    (None, None) => local.and_utc().timestamp(),
                    (Some(offset), Some(_)) => local.and_utc().timestamp() - i64::from(offset),
                    (None, Some(zone)) => zone.from_local_datetime(&local).single()?.timestamp(),
                    (Some(_), None) => return None,
                };
                values.append_value(moment::ticks(seconds, local.nanosecond(), *unit)?);
            }
            Values::Text(values) => values.append_value(text),
            Values::Uuid(values) => values.append_value(uuid::Uuid::try_parse(text).ok()?).ok()?,
            Values::Other(values) => {
                let value = strict_cast(&StringArray::from(vec![text]), &self.data_type).ok();
                value.filter(|_| {
                    !self.data_type.is_nested()
                        || matches!(self.data_type, DataType::Dictionary(..))
                })?;
                values.append_value(text);
            }
        }
        Some(())
    }

    #[inline]
    pub(crate) fn push_null(&mut self) {
        match &mut self.values {
            Values::Boolean(values) => values.append_null(),
            Values::Integer(values, _)
            | Values::Time(values, _)
            | Values::Timestamp(values, ..) => values.append_null(),
            Values::Unsigned(values) => values.append_null(),
            Values::Float32(values) => values.append_null(),
            Values::Float64(values) => values.append_null(),
            Values::Decimal(values, ..) => values.append_null(),
            Values::Date(values) => values.append_null(),
            Values::Uuid(values) => values.append_null(),
            Values::Text(values) | Values::Other(values) => values.append_null(),
        }
    }

    pub(crate) fn finish(self) -> Result<ArrayRef, ArrowError> {
        let value_type = value_type(&self.data_type);
        let wide: ArrayRef = match self.values {
            Values::Boolean(mut values) => Arc::new(values.finish()),
            Values::Time(mut values, TimeUnit::Second | TimeUnit::Millisecond) => {
                strict_cast(&values.finish(), &DataType::Int32)?
            }
            Values::Integer(mut values, _)
            | Values::Time(mut values, _)
            | Values::Timestamp(mut values, ..) => Arc::new(values.finish()),
            Values::Unsigned(mut values) => Arc::new(values.finish()),
            Values::Float32(mut values) => Arc::new(values.finish()),
            Values::Float64(mut values) => Arc::new(values.finish()),
            Values::Decimal(mut values, precision, scale) => {
                Arc::new(values.finish().with_precision_and_scale(precision, scale)?)
            }
            Values::Date(mut values) => Arc::new(values.finish()),
            Values::Uuid(mut values) => Arc::new(values.finish()),
            Values::Text(mut values) | Values::Other(mut values) => Arc::new(values.finish()),
        };
        if wide.null_count() == wide.len() {
            return Ok(new_null_array(&self.data_type, wide.len()));
        }
        strict_cast(&strict_cast(&wide, value_type)?, &self.data_type)
    }
}

fn value_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => values,
        other => other,
    }
}

/// Spellings that are too common as text to infer a boolean from.
fn flag(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "t" | "y" | "yes" => Some(true),
        "0" | "f" | "n" | "no" => Some(false),
        _ => None,
    }
}

fn ordered(text: &str, order: Option<DateOrder>) -> Option<(Moment, DateOrder)> {
    let moment = Moment::parse(text)?;
    let agree = || {
        !moment.needs_order()
            || moment.date(DateOrder::DayFirst) == moment.date(DateOrder::MonthFirst)
    };
    Some((moment, order.or_else(|| agree().then_some(DateOrder::DayFirst))?))
}

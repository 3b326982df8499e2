//! What casts and arithmetic need to know of a type.

use std::ops::RangeInclusive;

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::TimeUnit::Nanosecond;
use arrow::datatypes::{FieldRef, IntervalUnit};

pub(crate) const INTERVAL: DataType = Interval(IntervalUnit::MonthDayNano);

/// The type of the values, however they are encoded.
pub(crate) fn plain(data_type: &DataType) -> &DataType {
    match data_type {
        Dictionary(_, values) => values,
        RunEndEncoded(_, values) => values.data_type(),
        _ => data_type,
    }
}

pub(crate) fn list_item(data_type: &DataType) -> Option<&FieldRef> {
    match data_type {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => Some(item),
        FixedSizeList(item, _) => Some(item),
        _ => None,
    }
}

pub(crate) fn integer_range(data_type: &DataType) -> Option<RangeInclusive<i128>> {
    if !data_type.is_integer() {
        return None;
    }
    let count = 1_i128 << (8 * data_type.primitive_width()?);
    Some(if data_type.is_signed_integer() { -count / 2..=count / 2 - 1 } else { 0..=count - 1 })
}

pub(crate) fn holds(outer: &RangeInclusive<i128>, inner: &RangeInclusive<i128>) -> bool {
    outer.contains(inner.start()) && outer.contains(inner.end())
}

/// How many digits an integer or decimal type has before and after the point.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Digits {
    pub(crate) whole: i16,
    pub(crate) scale: i16,
}

impl Digits {
    pub(crate) fn of(data_type: &DataType) -> Option<Self> {
        match *data_type {
            Decimal32(precision, scale)
            | Decimal64(precision, scale)
            | Decimal128(precision, scale)
            | Decimal256(precision, scale) => {
                Some(Self { whole: i16::from(precision) - i16::from(scale), scale: scale.into() })
            }
            _ => integer_range(data_type).map(|range| Self::of_integer(*range.end())),
        }
    }

    pub(crate) fn of_integer(value: i128) -> Self {
        Self { whole: value.unsigned_abs().checked_ilog10().unwrap_or(0) as i16 + 1, scale: 0 }
    }

    pub(crate) fn precision(self) -> i16 {
        self.whole + self.scale
    }
}

/// What SQL calls `data_type`.
pub fn type_name(data_type: &DataType) -> String {
    let data_type = plain(data_type);
    if let Some(item) = list_item(data_type) {
        return format!("{}[]", type_name(item.data_type()));
    }
    if let Some(digits) = Digits::of(data_type).filter(|_| data_type.is_decimal()) {
        return format!("DECIMAL({},{})", digits.precision(), digits.scale);
    }
    let name = match data_type {
        Null => "NULL",
        Boolean => "BOOLEAN",
        Int8 => "TINYINT",
        Int16 => "SMALLINT",
        Int32 => "INTEGER",
        Int64 => "BIGINT",
        UInt8 => "UTINYINT",
        UInt16 => "USMALLINT",
        UInt32 => "UINTEGER",
        UInt64 => "UBIGINT",
        Float16 | Float32 => "FLOAT",
        Float64 => "DOUBLE",
        Utf8 | LargeUtf8 | Utf8View => "VARCHAR",
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => "BLOB",
        Date32 | Date64 => "DATE",
        Time32(_) | Time64(_) => "TIME",
        Timestamp(Nanosecond, None) => "TIMESTAMP(9)",
        Timestamp(Nanosecond, Some(_)) => "TIMESTAMPTZ(9)",
        Timestamp(_, None) => "TIMESTAMP",
        Timestamp(_, Some(_)) => "TIMESTAMPTZ",
        Duration(_) | Interval(_) => "INTERVAL",
        Struct(_) => "STRUCT",
        Map(..) => "MAP",
        Union(..) => "UNION",
        other => return other.to_string(),
    };
    name.into()
}

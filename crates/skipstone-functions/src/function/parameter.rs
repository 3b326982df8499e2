//! What a parameter accepts, and the type that its argument is cast to.
//!
//! Every parameter accepts its own result unchanged, since a plan may be coerced twice.

use std::sync::Arc;

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{IntervalUnit, TimeUnit};

#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    name: &'static str,
    coerce: fn(&DataType) -> Option<DataType>,
    /// Whether a timestamp is moved to the zone of an earlier argument.
    shares_zone: bool,
}

impl Parameter {
    pub(crate) const fn new(name: &'static str, coerce: fn(&DataType) -> Option<DataType>) -> Self {
        Self { name, coerce, shares_zone: false }
    }

    pub(crate) const fn sharing_zone(self) -> Self {
        Self { shares_zone: true, ..self }
    }
}

pub(crate) const MICROS: DataType = Timestamp(TimeUnit::Microsecond, None);

pub(crate) fn utc_micros() -> DataType {
    Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
}

/// Whether it may be a literal that takes its type from the parameter.
pub(crate) fn is_untyped(data_type: &DataType) -> bool {
    data_type.is_null() || data_type.is_string()
}

pub(crate) fn kept_if(accepted: bool, data_type: &DataType) -> Option<DataType> {
    accepted.then(|| data_type.clone())
}

pub(crate) const ANY: Parameter = Parameter::new("any value", |given| Some(given.clone()));

pub(crate) const TEXT: Parameter = Parameter::new("text", |given| match given {
    Null => Some(Utf8),
    _ => kept_if(given.is_string(), given),
});

/// Text in the one layout that all of DataFusion's functions take.
pub(crate) const UTF8: Parameter =
    Parameter::new("text", |given| is_untyped(given).then_some(Utf8));

/// Any value, as a cast to text prints it.
pub(crate) const PRINTED: Parameter =
    Parameter::new("any value", |given| kept_if(given.is_string(), given).or(Some(Utf8)));

pub(crate) const BLOB: Parameter = Parameter::new("blob", |given| match given {
    FixedSizeBinary(_) => Some(Binary),
    _ => kept_if(matches!(given, Binary | LargeBinary | BinaryView), given),
});

pub(crate) const INTEGER: Parameter =
    Parameter::new("integer", |given| (given.is_integer() || is_untyped(given)).then_some(Int64));

/// An integer that keeps its width.
pub(crate) const SIZED_INTEGER: Parameter =
    Parameter::new("integer", |given| kept_if(given.is_integer(), given));

pub(crate) const DECIMAL: Parameter = Parameter::new("decimal", |given| match given {
    Decimal32(precision, scale) | Decimal64(precision, scale) => {
        Some(Decimal128(*precision, *scale))
    }
    _ => kept_if(matches!(given, Decimal128(..) | Decimal256(..)), given),
});

pub(crate) const DOUBLE: Parameter =
    Parameter::new("number", |given| (given.is_numeric() || is_untyped(given)).then_some(Float64));

/// A float that keeps its width. Any other number becomes a double.
pub(crate) const FLOAT: Parameter = Parameter::new("number", |given| match given {
    Float16 | Float32 => Some(Float32),
    _ => (DOUBLE.coerce)(given),
});

pub(crate) const TIMESTAMP: Parameter = Parameter::new("timestamp", |given| match given {
    Timestamp(..) => Some(given.clone()),
    _ => (matches!(given, Date32 | Date64) || is_untyped(given)).then_some(MICROS),
});

pub(crate) const DATE: Parameter =
    Parameter::new("date", |given| kept_if(matches!(given, Date32 | Date64), given));

pub(crate) const TIME: Parameter =
    Parameter::new("time", |given| kept_if(matches!(given, Time32(_) | Time64(_)), given));

/// An interval, or the difference of two timestamps.
pub(crate) const SPAN: Parameter = Parameter::new("interval", |given| match given {
    Interval(_) => Some(Interval(IntervalUnit::MonthDayNano)),
    _ => kept_if(matches!(given, Duration(_)), given),
});

pub(crate) const INTERVAL: Parameter = Parameter::new("interval", |given| {
    let accepted = matches!(given, Interval(_) | Duration(_)) || is_untyped(given);
    accepted.then_some(Interval(IntervalUnit::MonthDayNano))
});

/// A date, a time, a timestamp or an interval.
pub(crate) const TEMPORAL: Parameter = Parameter::new("date, time or interval", |given| {
    [DATE, TIME, SPAN, TIMESTAMP].iter().find_map(|parameter| (parameter.coerce)(given))
});

pub(crate) const LIST: Parameter = Parameter::new("list", |given| match given {
    List(_) | LargeList(_) => Some(given.clone()),
    _ => Some(DataType::new_list(item_type(given)?.clone(), true)),
});

pub(crate) const LIST_OR_NULL: Parameter = Parameter::new("list", |given| match given {
    Null => Some(DataType::new_list(Null, true)),
    _ => (LIST.coerce)(given),
});

pub(crate) fn item_type(list: &DataType) -> Option<&DataType> {
    match list {
        List(item) | LargeList(item) | FixedSizeList(item, _) => Some(item.data_type()),
        ListView(item) | LargeListView(item) => Some(item.data_type()),
        _ => None,
    }
}

pub(super) struct Parameters {
    list: Vec<Parameter>,
    pub(super) optional: usize,
    pub(super) repeats: bool,
}

impl Parameters {
    pub(super) fn new(list: &[Parameter]) -> Self {
        Self { list: list.to_vec(), optional: 0, repeats: false }
    }

    pub(super) fn coerce(&self, types: &[DataType]) -> Option<Vec<DataType>> {
        let too_many = types.len() > self.list.len() && !self.repeats;
        if too_many || types.len() + self.optional < self.list.len() {
            return None;
        }
        let mut coerced = Vec::new();
        let mut zone: Option<Arc<str>> = None;
        for (position, given) in types.iter().enumerate() {
            let parameter = self.list.get(position).or(self.list.last())?;
            let plain = if let Dictionary(_, values) = given { values } else { given };
            let mut data_type = (parameter.coerce)(plain)?;
            if let Timestamp(_, own_zone) = &mut data_type {
                if parameter.shares_zone && zone.is_some() {
                    own_zone.clone_from(&zone);
                }
                zone.clone_from(own_zone);
            }
            coerced.push(data_type);
        }
        Some(coerced)
    }

    pub(super) fn usage(&self) -> String {
        let required = self.list.len() - self.optional;
        let mut names = Vec::new();
        for (position, Parameter { name, .. }) in self.list.iter().enumerate() {
            names.push(if position < required { name.to_string() } else { format!("[{name}]") });
        }
        format!("({}{})", names.join(", "), if self.repeats { ", ..." } else { "" })
    }
}

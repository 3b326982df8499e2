//! The type that holds the values of several others, as for CASE, UNION and VALUES.

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, Field, TimeUnit};
use datafusion::common::{Result, ScalarValue, plan_err};
use skipstone_exact::{Typed, cast, cast_value};

use super::fit::Exact;
use super::literal::{number, time_unit};
use super::{INTERVAL, element_type, plain, type_name, untyped_text};

/// `values`, each cast to their common type. `what` names them in an error.
pub(crate) fn unify(values: Vec<Typed>, what: &str) -> Result<Vec<Typed>> {
    let data_type = common_type(&values, what)?;
    values.into_iter().map(|value| cast(value, &data_type)).collect()
}

pub(crate) fn common_type<'a>(
    values: impl IntoIterator<Item = &'a Typed> + Clone,
    what: &str,
) -> Result<DataType> {
    // Literals come last, since their type depends on what they meet.
    let rank = |value: &Typed| match &value.data_type {
        Utf8 if untyped_text(value).is_some() => 2,
        Int64 if value.expr.as_literal().is_some() => 1,
        _ => 0,
    };
    let mut common = Null;
    for turn in 0..3 {
        for value in values.clone().into_iter().filter(|value| rank(value) == turn) {
            let own = type_beside(value, &common);
            let Some(both) = supertype(&common, &own) else {
                let first = type_name(&common);
                let second = type_name(&own);
                return plan_err!("{what} cannot mix {first} and {second}; add a CAST");
            };
            common = both;
        }
    }
    Ok(common)
}

/// The type that `value` needs beside values of the type `other`.
pub(super) fn type_beside(value: &Typed, other: &DataType) -> DataType {
    let other = plain(other);
    if let Some(text) = untyped_text(value) {
        return match other {
            Null => Utf8,
            Timestamp(_, zone) => Timestamp(time_unit(text), zone.clone()),
            Time32(_) | Time64(_) => Time64(time_unit(text)),
            Duration(_) => INTERVAL,
            FixedSizeBinary(16) if cast_value(&text.into(), other).is_ok() => other.clone(),
            FixedSizeBinary(_) => Binary,
            _ if other.is_decimal() || other.is_integer() => match number(text) {
                Some(number) if other.is_decimal() || number.data_type().is_integer() => {
                    type_beside(&Typed::literal(number), other)
                }
                _ => other.clone(),
            },
            _ => other.clone(),
        };
    }
    match value.expr.as_literal() {
        Some(ScalarValue::Int64(Some(0..))) if *other == UInt64 => UInt64,
        Some(ScalarValue::Int64(Some(integer))) if other.is_decimal() => {
            Decimal128(integer.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1, 0)
        }
        _ => value.data_type.clone(),
    }
}

pub(super) fn supertype(left: &DataType, right: &DataType) -> Option<DataType> {
    if left == right {
        return Some(left.clone());
    }
    let left = plain(left);
    let right = plain(right);
    if left == right {
        return Some(left.clone());
    }
    supertype_in_order(left, right).or_else(|| supertype_in_order(right, left))
}

/// Each rule is written for one order of the two types.
fn supertype_in_order(left: &DataType, right: &DataType) -> Option<DataType> {
    if let (Some(left), Some(right)) = (element_type(left), element_type(right)) {
        return Some(DataType::new_list(supertype(left, right)?, true));
    }
    Some(match (left, right) {
        (_, Null) => left.clone(),
        _ if left.is_numeric() && right.is_numeric() => numeric_supertype(left, right)?,
        (Utf8View, Utf8 | LargeUtf8) | (LargeUtf8, Utf8) => left.clone(),
        (BinaryView, Binary | LargeBinary | FixedSizeBinary(_))
        | (LargeBinary, Binary | FixedSizeBinary(_))
        | (Binary, FixedSizeBinary(_)) => left.clone(),
        (FixedSizeBinary(_), FixedSizeBinary(_)) => Binary,
        (Binary | LargeBinary | BinaryView, Utf8 | LargeUtf8 | Utf8View) => left.clone(),
        (Date64, Date32) => Date64,
        (Timestamp(unit, zone), Date32 | Date64) => Timestamp(*unit, zone.clone()),
        (Timestamp(unit, zone), Timestamp(other_unit, other_zone)) => {
            Timestamp(*unit.max(other_unit), zone.clone().or(other_zone.clone()))
        }
        (Time32(unit) | Time64(unit), Time32(other) | Time64(other)) => match *unit.max(other) {
            unit @ (TimeUnit::Second | TimeUnit::Millisecond) => Time32(unit),
            unit => Time64(unit),
        },
        (Duration(unit), Duration(other)) => Duration(*unit.max(other)),
        (Interval(_), Interval(_) | Duration(_)) => INTERVAL,
        (_, Utf8 | LargeUtf8 | Utf8View) if left.is_temporal() => left.clone(),
        (Utf8 | LargeUtf8 | Utf8View, _) if right.is_numeric() || *right == Boolean => left.clone(),
        (Struct(fields), Struct(others)) if fields.len() == others.len() => {
            let same_names = fields.iter().all(|field| others.find(field.name()).is_some());
            let field = |(nth, field): (usize, &std::sync::Arc<Field>)| {
                let other = if same_names { others.find(field.name())?.1 } else { &others[nth] };
                let data_type = supertype(field.data_type(), other.data_type())?;
                Some(Field::new(field.name(), data_type, true))
            };
            Struct(fields.iter().enumerate().map(field).collect::<Option<_>>()?)
        }
        (Map(..), Map(..)) => datafusion::logical_expr::binary::comparison_coercion(left, right)?,
        _ => return None,
    })
}

fn numeric_supertype(left: &DataType, right: &DataType) -> Option<DataType> {
    if *left == Float64 || *right == Float64 {
        return Some(Float64);
    }
    if left.is_floating() || right.is_floating() {
        return Some(Float32);
    }
    let left_range = Exact::of(left)?;
    let right_range = Exact::of(right)?;
    if left.is_integer() && right.is_integer() {
        let holds_both = |candidate: &DataType| {
            Exact::of(candidate).is_some_and(|range| {
                range.least <= left_range.least.min(right_range.least)
                    && range.greatest >= left_range.greatest.max(right_range.greatest)
            })
        };
        let integers = [Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64];
        return integers.into_iter().find(holds_both).or(Some(Decimal128(20, 0)));
    }
    let scale = left_range.scale.max(right_range.scale);
    let whole_digits = left_range.whole_digits.max(right_range.whole_digits);
    let precision = (whole_digits + i16::from(scale)).min(DECIMAL256_MAX_PRECISION.into()) as u8;
    Some(if precision <= DECIMAL128_MAX_PRECISION {
        Decimal128(precision, scale)
    } else {
        Decimal256(precision, scale)
    })
}

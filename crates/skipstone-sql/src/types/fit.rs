//! Where a literal lies among the values of a type that counts in steps.
//!
//! A comparison then needs no cast of the column, so it is exact and every index can answer it.

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{TimeUnit, i256};
use datafusion::common::ScalarValue;
use skipstone_exact::cast_value;

use super::literal::number;

const NANOS_IN_A_DAY: i64 = 86_400_000_000_000;

/// Up to here, a double holds every integer.
const DENSE_DOUBLES: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

#[derive(Debug)]
pub(super) enum Fit {
    Equal(ScalarValue),
    /// It is above this value, and below the next if there is one.
    Above(ScalarValue),
    BelowAll,
}

/// The values of an integer or decimal type, which are stored times ten to the `scale`.
pub(super) struct Exact {
    pub(super) least: i256,
    pub(super) greatest: i256,
    pub(super) scale: i8,
    pub(super) whole_digits: i16,
}

impl Exact {
    pub(super) fn of(data_type: &DataType) -> Option<Self> {
        let integer = |least: i128, greatest: i128| Self {
            least: i256::from_i128(least),
            greatest: i256::from_i128(greatest),
            scale: 0,
            whole_digits: greatest.ilog10() as i16 + 1,
        };
        let bits = 8 * data_type.primitive_width()?;
        Some(match *data_type {
            Decimal32(precision, scale)
            | Decimal64(precision, scale)
            | Decimal128(precision, scale)
            | Decimal256(precision, scale) => {
                let greatest = power_of_ten(precision.into())? - i256::ONE;
                let whole_digits = i16::from(precision) - i16::from(scale);
                Self { least: -greatest, greatest, scale, whole_digits }
            }
            _ if data_type.is_unsigned_integer() => integer(0, (1 << bits) - 1),
            _ if data_type.is_signed_integer() => integer(-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => return None,
        })
    }
}

/// `None` if the two do not count the same kind of thing.
pub(super) fn fit(literal: &ScalarValue, target: &DataType) -> Option<Fit> {
    if target.is_temporal() { fit_time(literal, target) } else { fit_number(literal, target) }
}

fn fit_number(literal: &ScalarValue, target: &DataType) -> Option<Fit> {
    let range = Exact::of(target)?;
    if let ScalarValue::Float64(Some(double)) = literal {
        // Here the double's shortest digits compare as the double itself would.
        let is_safe = if target.is_integer() {
            double.abs() < DENSE_DOUBLES
        } else {
            range.whole_digits + i16::from(range.scale) <= f64::DIGITS as i16
        };
        let digits = number(&double.to_string()).filter(|digits| digits.data_type() != Float64);
        return fit_number(&digits.filter(|_| is_safe)?, target);
    }
    let value = stored_integer(literal)?;
    let extra_scale = i16::from(Exact::of(&literal.data_type())?.scale) - i16::from(range.scale);
    let factor = power_of_ten(extra_scale.unsigned_abs().into())?;
    if extra_scale >= 0 {
        return place(value, factor, &range, target);
    }
    let past_the_end = if value.is_negative() { i256::MIN } else { i256::MAX };
    place(value.checked_mul(factor).unwrap_or(past_the_end), i256::ONE, &range, target)
}

fn fit_time(literal: &ScalarValue, target: &DataType) -> Option<Fit> {
    let source = literal.data_type();
    match (&source, target) {
        (Date32 | Date64 | Timestamp(_, None), Timestamp(_, Some(zone))) => {
            let unit = if let Timestamp(unit, _) = source { unit } else { TimeUnit::Second };
            return fit_time(
                &cast_value(literal, &Timestamp(unit, Some(zone.clone()))).ok()?,
                target,
            );
        }
        // The column's values are read in the literal's zone.
        (Timestamp(_, Some(zone)), Date32 | Date64 | Timestamp(_, None))
            if !["UTC", "+00:00"].contains(&&**zone) =>
        {
            return None;
        }
        (Interval(_), Duration(_)) => {
            let finest = cast_value(literal, &Duration(TimeUnit::Nanosecond));
            let duration =
                finest.or_else(|_| cast_value(literal, &Duration(TimeUnit::Microsecond)));
            return fit_time(&duration.ok()?, target);
        }
        (Date32 | Date64 | Timestamp(..), Date32 | Date64 | Timestamp(..))
        | (Time32(_) | Time64(_), Time32(_) | Time64(_))
        | (Duration(_), Duration(_)) => {}
        _ => return None,
    }
    let nanos = stored_integer(literal)? * i256::from(nanos_in_a_step(&source)?);
    let range = Exact::of(&storage(target))?;
    place(nanos, nanos_in_a_step(target)?.into(), &range, target)
}

/// Places `value` among the multiples of `step`, which `target` stores as their counts of steps.
fn place(value: i256, step: i256, range: &Exact, target: &DataType) -> Option<Fit> {
    let remainder = value % step;
    let floor = value / step - if remainder.is_negative() { i256::ONE } else { i256::ZERO };
    Some(if floor < range.least {
        Fit::BelowAll
    } else if floor > range.greatest || remainder != i256::ZERO {
        Fit::Above(from_stored(floor.min(range.greatest), target)?)
    } else {
        Fit::Equal(from_stored(floor, target)?)
    })
}

fn power_of_ten(exponent: u32) -> Option<i256> {
    i256::from(10).checked_pow(exponent)
}

pub(super) fn nanos_in_a_step(data_type: &DataType) -> Option<i64> {
    Some(match data_type {
        Date32 => NANOS_IN_A_DAY,
        Date64 => 1_000_000,
        Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) => match unit {
            TimeUnit::Second => 1_000_000_000,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1_000,
            TimeUnit::Nanosecond => 1,
        },
        _ => return None,
    })
}

/// The integer type that a time is stored as.
fn storage(time: &DataType) -> DataType {
    if matches!(time, Date32 | Time32(_)) { Int32 } else { Int64 }
}

fn stored_integer(value: &ScalarValue) -> Option<i256> {
    Some(match value {
        ScalarValue::Int64(value) => (*value)?.into(),
        ScalarValue::Int32(value) => (*value)?.into(),
        ScalarValue::UInt64(value) => i256::from_i128((*value)?.into()),
        ScalarValue::Decimal32(value, ..) => (*value)?.into(),
        ScalarValue::Decimal64(value, ..) => (*value)?.into(),
        ScalarValue::Decimal128(value, ..) => i256::from_i128((*value)?),
        ScalarValue::Decimal256(value, ..) => (*value)?,
        _ if value.data_type().is_integer() || value.data_type().is_temporal() => {
            stored_integer(&value.cast_to(&storage(&value.data_type())).ok()?)?
        }
        _ => return None,
    })
}

/// `stored` must be in the range of `target`.
fn from_stored(stored: i256, target: &DataType) -> Option<ScalarValue> {
    let narrow = stored.as_i128();
    Some(match *target {
        Decimal32(digits, scale) => ScalarValue::Decimal32(Some(narrow as i32), digits, scale),
        Decimal64(digits, scale) => ScalarValue::Decimal64(Some(narrow as i64), digits, scale),
        Decimal128(digits, scale) => ScalarValue::Decimal128(Some(narrow), digits, scale),
        Decimal256(digits, scale) => ScalarValue::Decimal256(Some(stored), digits, scale),
        UInt64 => (narrow as u64).into(),
        Int32 | Date32 | Time32(_) => ScalarValue::from(narrow as i32).cast_to(target).ok()?,
        _ => ScalarValue::from(narrow as i64).cast_to(target).ok()?,
    })
}

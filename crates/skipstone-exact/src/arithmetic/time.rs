//! The types of arithmetic on dates, times, timestamps and intervals.

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::TimeUnit::{self, Microsecond, Nanosecond, Second};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::Operator::{self, *};

use super::checked_call;
use crate::ticks::MICROSECOND;
use crate::types::INTERVAL;
use crate::{Typed, cast};

/// `None` if SQL has no such operator.
pub(super) fn plan(left: Typed, op: Operator, right: Typed) -> Result<Option<Typed>> {
    let can_swap = matches!(op, Plus | Multiply);
    let (left, right, types) = match types(&left, op, &right) {
        Some(types) => (left, right, types),
        None => match types(&right, op, &left) {
            Some(types) if can_swap => (right, left, types),
            _ => return Ok(None),
        },
    };
    let [left_type, right_type, result] = types;
    Ok(Some(checked_call(cast(left, &left_type)?, op, cast(right, &right_type)?, result)))
}

/// The types of the two operands and of the result.
fn types(left: &Typed, op: Operator, right: &Typed) -> Option<[DataType; 3]> {
    let finest = unit(left).max(unit(right));
    let zone = zone(left).or(zone(right));
    let moment = Timestamp(finest.max(Microsecond), zone.clone());
    let is_integer = right.data_type.is_integer() || right.data_type.is_null();
    Some(match (&left.data_type, op, &right.data_type) {
        (Date32 | Date64, Plus | Minus, _) if is_integer => [Date32, Int64, Date32],
        (Date32 | Date64 | Null, Minus, Date32 | Date64) => [Date32, Date32, Int64],
        (Date32 | Date64 | Timestamp(..) | Null, Minus, Date32 | Date64 | Timestamp(..)) => {
            let both = Timestamp(finest, zone);
            [both.clone(), both, Duration(finest)]
        }
        (Date32 | Date64 | Timestamp(..), Plus | Minus, Interval(_) | Null) => {
            [moment.clone(), INTERVAL, moment]
        }
        (Date32 | Date64 | Timestamp(..), Plus | Minus, Duration(_)) => {
            [moment.clone(), Duration(finest.max(Microsecond)), moment]
        }
        // A time is in nanoseconds whatever its digits, and those would end in the year 2262.
        (Date32 | Date64, Plus, Time32(_) | Time64(_)) => {
            let moment = Timestamp(Microsecond, None);
            [moment.clone(), Duration(Microsecond), moment]
        }
        (Time32(_) | Time64(_), Plus | Minus, Interval(_) | Duration(_) | Null) => {
            let time = Time64(finest.max(Microsecond));
            [time.clone(), INTERVAL, time]
        }
        (Time32(_) | Time64(_) | Null, Minus, Time32(_) | Time64(_))
        | (Duration(_) | Null, Plus | Minus, Duration(_))
        | (Duration(_), Minus, Null) => [Duration(finest), Duration(finest), Duration(finest)],
        (Interval(_) | Duration(_) | Null, Plus | Minus, Interval(_) | Duration(_) | Null) => {
            [INTERVAL, INTERVAL, INTERVAL]
        }
        (Interval(_) | Duration(_), Multiply, _) if is_integer => [INTERVAL, Int64, INTERVAL],
        (Interval(_) | Duration(_), Multiply | Divide, number)
            if number.is_numeric() || number.is_null() =>
        {
            [INTERVAL, Float64, INTERVAL]
        }
        _ => return None,
    })
}

/// The coarsest unit that loses nothing of `value`.
fn unit(value: &Typed) -> TimeUnit {
    match (&value.data_type, value.expr.as_literal()) {
        (Timestamp(unit, _) | Duration(unit) | Time32(unit) | Time64(unit), _) => *unit,
        (_, Some(ScalarValue::IntervalMonthDayNano(Some(interval))))
            if interval.nanoseconds % MICROSECOND != 0 =>
        {
            Nanosecond
        }
        _ => Second,
    }
}

fn zone(value: &Typed) -> Option<std::sync::Arc<str>> {
    match &value.data_type {
        Timestamp(_, zone) => zone.clone(),
        _ => None,
    }
}

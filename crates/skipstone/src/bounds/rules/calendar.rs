//! `date_trunc`, `date_bin`, the year, the epoch, AT TIME ZONE, and adding an interval.
//!
//! These keep order except over short distances: clocks go back, and both the 30th and the 31st of
//! January are followed in a month by the end of February. A span that may be affected is widened
//! by more than that distance, and the results at its new ends enclose all the others.

use arrow::array::timezone::Tz;
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::TimeUnit;
use chrono::{DateTime, Offset, TimeZone};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::ScalarFunctionExpr;
use skipstone_index::key::Key;

use crate::bounds::call::Shape;
use crate::bounds::values::Span;
use crate::bounds::{Compiler, Operation, exact_cast};
use crate::expr::{ExprRef, literal};

const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;

/// No clock has gone back by more than a day, or changed twice within two.
const CLOCK_DAYS: i128 = 2;
const MONTH_END_DAYS: i128 = 4;

/// The nanoseconds within which calendars work, and no cast wraps.
const RANGE: i128 = 200_000 * 365 * DAY;

#[derive(Debug)]
pub(super) struct Calendar {
    /// The nanoseconds in one step of the input, and of the result if it is a time.
    unit: i128,
    result_unit: Option<i128>,
    zone: Option<Tz>,
    /// How far every span is widened.
    days: i128,
}

pub(super) fn shape(compiler: &Compiler, expr: &ExprRef) -> Option<Box<dyn Shape>> {
    let calendar =
        |operand| Calendar::new(&compiler.data_type(operand)?, &compiler.data_type(expr)?);
    if let Some(operation) = Operation::of(expr) {
        return plus_interval(compiler, &operation);
    }
    let call = expr.downcast_ref::<ScalarFunctionExpr>()?;
    let [first, operand, rest @ ..] = call.args() else {
        return None;
    };
    let rises = match (call.name(), literal(first)?) {
        ("date_trunc", _) => true,
        ("timezone", _) => return calendar(operand)?.always_wider(),
        // Months are counted from the origin, whose day a shorter month may lack.
        ("date_bin", stride) => {
            rest.iter().all(|origin| literal(origin).is_some())
                && (rest.is_empty() || months_and_days(stride)?.0 == 0)
        }
        ("date_part", part) => {
            let part = part.try_as_str()??.to_ascii_lowercase();
            matches!(&*part, "year" | "epoch")
                && matches!(compiler.data_type(operand)?, Date32 | Date64 | Timestamp(..))
        }
        _ => false,
    };
    rises.then_some(Box::new(calendar(operand)?))
}

fn plus_interval(compiler: &Compiler, operation: &Operation) -> Option<Box<dyn Shape>> {
    let (months, days) = months_and_days(literal(operation.right)?)?;
    let data_type = compiler.data_type(operation.left)?;
    if !matches!((&data_type, operation.op), (Timestamp(..), Operator::Plus | Operator::Minus)) {
        return None;
    }
    let mut calendar = Calendar::new(&data_type, &data_type)?;
    // It is the time of day that goes back at the end of a month, and dates have none.
    let is_date = exact_cast(operation.left).is_some_and(|(cast, _)| *cast.source() == Date32);
    if months != 0 && !is_date {
        calendar.days = MONTH_END_DAYS;
    }
    // The clocks may also change where the result lands.
    let lands_on_a_clock = (months != 0 || days != 0) && has_daylight_saving(&data_type);
    if lands_on_a_clock { calendar.always_wider() } else { Some(Box::new(calendar)) }
}

impl Calendar {
    pub(super) fn new(from: &DataType, to: &DataType) -> Option<Self> {
        let zone = match from {
            Timestamp(_, Some(zone)) => Some(zone.parse().ok()?),
            _ => None,
        };
        Some(Self { unit: unit(from)?, result_unit: unit(to), zone, days: 0 })
    }

    pub(super) fn always_wider(self) -> Option<Box<dyn Shape>> {
        Some(Box::new(Self { days: self.days + CLOCK_DAYS, ..self }))
    }

    /// Where an end of a span moves to. `outward` is -1 for its start and 1 for its end.
    fn widen(&self, end: i64, outward: i128) -> Option<i64> {
        let nanos = i128::from(end) * self.unit;
        let offset = |nanos: i128| {
            let moment = DateTime::from_timestamp(nanos.div_euclid(SECOND).try_into().ok()?, 0)?;
            Some(self.zone.map(|zone| zone.offset_from_utc_datetime(&moment.naive_utc()).fix()))
        };
        let clocks_change = offset(nanos)? != offset(nanos - outward * CLOCK_DAYS * DAY)?;
        let nanos =
            nanos + outward * DAY * (self.days + if clocks_change { CLOCK_DAYS } else { 0 });
        let fits = nanos.abs() < RANGE
            && self.result_unit.is_none_or(|unit| i64::try_from(nanos / unit).is_ok());
        i64::try_from(nanos / self.unit).ok().filter(|_| fits)
    }
}

impl Shape for Calendar {
    fn cover(&self, _: usize, span: Span) -> Option<Vec<Span>> {
        let (min, max) = span.narrow_ends()?;
        Some(vec![Span::narrow(self.widen(min, -1)?, self.widen(max, 1)?)])
    }

    fn accepts(&self, first: &Key, last: &Key) -> bool {
        first <= last
    }
}

/// Whether the type's offset from UTC may ever change.
pub(super) fn has_daylight_saving(data_type: &DataType) -> bool {
    matches!(data_type, Timestamp(_, Some(zone)) if !zone.starts_with(['+', '-']) && &**zone != "UTC")
}

fn unit(data_type: &DataType) -> Option<i128> {
    Some(match data_type {
        Date32 => DAY,
        Date64 => SECOND / 1000,
        Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) => match unit {
            TimeUnit::Second => SECOND,
            TimeUnit::Millisecond => SECOND / 1000,
            TimeUnit::Microsecond => 1000,
            TimeUnit::Nanosecond => 1,
        },
        _ => return None,
    })
}

fn months_and_days(interval: &ScalarValue) -> Option<(i32, i32)> {
    match interval {
        ScalarValue::IntervalMonthDayNano(Some(interval)) => Some((interval.months, interval.days)),
        _ => None,
    }
}

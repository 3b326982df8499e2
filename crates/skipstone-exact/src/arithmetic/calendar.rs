//! Arithmetic on dates, times, timestamps and intervals.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, IntervalMonthDayNanoArray};
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{Float64Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType};
use chrono::{Months, NaiveDate};
use datafusion::logical_expr::Operator;

use super::checked::integers;
use super::operands::{Failure, Operands};
use crate::interval::WideInterval;
use crate::ticks::{DAY, from_ticks, tick, to_ticks};
use crate::zone::Zone;

pub(super) fn compute(
    operands: &Operands,
    op: Operator,
    result: &DataType,
) -> Result<ArrayRef, Failure> {
    if let Interval(_) = result {
        return Ok(Arc::new(intervals(operands, op)?));
    }
    let left: ArrayRef = Arc::new(to_ticks(&operands.left)?);
    let tick = tick(result);
    let sign = if op == Operator::Minus { -1 } else { 1 };
    let ticks = match (result, operands.right.data_type()) {
        (Time64(_), _) => {
            Operands { left, right: operands.right.clone() }
                .try_each::<Int64Type, IntervalMonthDayNanoType, _>(|time, interval| {
                    let moved = time.checked_add(sign * (interval.nanoseconds % DAY / tick))?;
                    Some(moved.rem_euclid(DAY / tick))
                })?
        }
        (_, Interval(_)) => {
            let zone = Zone::of(result)?;
            Operands { left, right: operands.right.clone() }
                .try_each::<Int64Type, IntervalMonthDayNanoType, _>(|timestamp, interval| {
                    shift(timestamp, sign, interval, tick, &zone)
                })?
        }
        _ => integers(&Operands { left, right: Arc::new(to_ticks(&operands.right)?) }, op)?,
    };
    let values = from_ticks(ticks.clone(), result)?;
    if values.null_count() > ticks.null_count()
        && let Some(row) = (0..ticks.len()).find(|&row| ticks.is_valid(row) && values.is_null(row))
    {
        return Err(Failure::Row(row));
    }
    Ok(values)
}

/// Months and then days move the local date. The rest moves the instant.
fn shift(
    mut timestamp: i64,
    sign: i64,
    interval: IntervalMonthDayNano,
    tick: i64,
    zone: &Zone,
) -> Option<i64> {
    let per_day = DAY / tick;
    let add_days = |local: i64, days: i64| {
        i64::try_from(i128::from(local) + i128::from(days) * i128::from(per_day)).ok()
    };
    if interval.months != 0 {
        let local = zone.local(timestamp)?;
        let days = days_in_months(local.div_euclid(per_day), sign * i64::from(interval.months))?;
        timestamp = zone.instant(add_days(local, days)?)?;
    }
    if interval.days != 0 {
        let days = sign * i64::from(interval.days);
        timestamp = zone.instant(add_days(zone.local(timestamp)?, days)?)?;
    }
    timestamp.checked_add((interval.nanoseconds / tick).checked_mul(sign)?)
}

/// The days from `date` to the same day `months` later, or to that month's last.
fn days_in_months(date: i64, months: i64) -> Option<i64> {
    let start = NaiveDate::from_epoch_days(date.try_into().ok()?)?;
    let count = Months::new(months.unsigned_abs().try_into().ok()?);
    let end =
        if months < 0 { start.checked_sub_months(count) } else { start.checked_add_months(count) };
    Some(i64::from(end?.to_epoch_days()) - date)
}

fn intervals(operands: &Operands, op: Operator) -> Result<IntervalMonthDayNanoArray, Failure> {
    type Intervals = IntervalMonthDayNanoType;
    let wide = WideInterval::from;
    match operands.right.data_type() {
        Int64 => operands.try_each::<Intervals, Int64Type, _>(|a, b| wide(a).times(b).narrow()),
        Float64 => operands.try_each::<Intervals, Float64Type, _>(|a, b| {
            let scale = |field| if op == Operator::Divide { field / b } else { field * b };
            wide(a).scaled(scale)?.narrow()
        }),
        _ => {
            let sign = if op == Operator::Minus { -1 } else { 1 };
            operands.try_each::<Intervals, Intervals, _>(|a, b| {
                wide(a).plus(wide(b).times(sign)).narrow()
            })
        }
    }
}

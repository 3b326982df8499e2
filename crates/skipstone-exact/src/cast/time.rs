//! Casts among dates, times, timestamps and intervals. A value that does not fit becomes NULL.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Date32Array, Int64Array, IntervalMonthDayNanoArray};
use arrow::compute::cast;
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{IntervalDayTime, IntervalDayTimeType, IntervalUnit, IntervalYearMonthType};
use datafusion::common::Result;

use crate::Divisor;
use crate::interval::WideInterval;
use crate::ticks::{
    DAY, MICROSECOND, MILLISECOND, from_nanos, from_ticks, rescale, tick, to_ticks,
};
use crate::types::INTERVAL;
use crate::zone::Zone;

pub(super) fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let from = array.data_type();
    if let Interval(_) = from {
        return from_intervals(cast(array, &INTERVAL)?.as_primitive(), to);
    }
    let ticks = to_ticks(array)?;
    let old = tick(from);
    let new = tick(to);
    let old_zone = Zone::of(from)?;
    let new_zone = Zone::of(to)?;
    let converted: Int64Array = match (from, to) {
        (_, Interval(_)) => {
            let nanos = |ticks| i128::from(ticks) * i128::from(old);
            let intervals =
                ticks.unary_opt(|ticks| WideInterval::from_nanos(nanos(ticks)).narrow());
            return from_intervals(&intervals, to);
        }
        (_, Date32) if let Some(day) = Divisor::new(DAY / old).filter(|_| old_zone.is_utc()) => {
            // Microseconds and nanoseconds never pass the last date.
            if old <= MICROSECOND {
                let days = day.each(ticks.values(), |days, _| days as i32);
                return Ok(Arc::new(Date32Array::new(days.into(), ticks.nulls().cloned())));
            }
            ticks.unary(|ticks| day.floor(ticks))
        }
        (_, Date32 | Date64) => {
            let old_day = DAY / old;
            let new_day = DAY / new;
            ticks.unary_opt(|ticks| old_zone.local(ticks)?.div_euclid(old_day).checked_mul(new_day))
        }
        // Rounding up could leave the day.
        (Time32(_) | Time64(_), Time32(_) | Time64(_)) => {
            ticks.unary_opt(|ticks| Some(ticks.checked_mul(old)?.div_euclid(new)))
        }
        (_, Time32(_) | Time64(_)) => {
            ticks.unary_opt(|ticks| Some(old_zone.local(ticks)?.rem_euclid(DAY / old) * old / new))
        }
        (Timestamp(_, Some(_)), Timestamp(_, Some(_))) => {
            ticks.unary_opt(|ticks| rescale(ticks, old, new))
        }
        _ if old >= new && old_zone.is_utc() && new_zone.is_utc() => {
            let factor = old / new;
            ticks.unary_opt(|ticks| ticks.checked_mul(factor))
        }
        _ => ticks.unary_opt(|ticks| new_zone.instant(rescale(old_zone.local(ticks)?, old, new)?)),
    };
    from_ticks(converted, to)
}

/// To a duration, a month is 30 days.
pub(super) fn from_intervals(
    intervals: &IntervalMonthDayNanoArray,
    to: &DataType,
) -> Result<ArrayRef> {
    Ok(match to {
        Interval(IntervalUnit::MonthDayNano) => Arc::new(intervals.clone()),
        Interval(IntervalUnit::YearMonth) => {
            Arc::new(intervals.unary_opt::<_, IntervalYearMonthType>(|interval| {
                (interval.days == 0 && interval.nanoseconds == 0).then_some(interval.months)
            }))
        }
        Interval(IntervalUnit::DayTime) => {
            Arc::new(intervals.unary_opt::<_, IntervalDayTimeType>(|interval| {
                let millis = rescale(interval.nanoseconds, 1, MILLISECOND)?.try_into().ok()?;
                (interval.months == 0).then(|| IntervalDayTime::new(interval.days, millis))
            }))
        }
        _ => {
            let tick = tick(to);
            let ticks = |interval| from_nanos(WideInterval::from(interval).total_nanos(), tick);
            from_ticks(intervals.unary_opt(ticks), to)?
        }
    })
}

//! Intervals, and differences of timestamps, which mean days and a time.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType::{self, Interval};
use arrow::datatypes::{IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit};
use datafusion::common::Result;

use super::clock::{Clock, DAY, HOUR, MINUTE, SECOND};
use crate::function::parameter::{DOUBLE, INTEGER};
use crate::function::{Call, Form, Udf, define};

pub(super) const INTERVAL_TYPE: DataType = Interval(IntervalUnit::MonthDayNano);

#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) months: i64,
    pub(super) days: i64,
    pub(super) nanos: i64,
}

type SpanReader = Box<dyn Fn(usize) -> Span>;

pub(super) fn is_span(data_type: &DataType) -> bool {
    matches!(data_type, Interval(_) | DataType::Duration(_))
}

/// Reads the argument at `position` by row.
pub(super) fn spans(call: &Call, position: usize) -> Result<SpanReader> {
    if call.data_type(position) == INTERVAL_TYPE {
        let intervals = call.primitive::<IntervalMonthDayNanoType>(position, 0)?;
        return Ok(Box::new(move |row| {
            let IntervalMonthDayNano { months, days, nanoseconds } = intervals.at(row);
            Span { months: months.into(), days: days.into(), nanos: nanoseconds }
        }));
    }
    let tick = Clock::of(&call.data_type(position))?.tick;
    let ticks = call.integer(position)?;
    let per_day = DAY / tick;
    Ok(Box::new(move |row| Span {
        months: 0,
        days: ticks.at(row) / per_day,
        nanos: ticks.at(row) % per_day * tick,
    }))
}

impl Span {
    /// With months of 30 days.
    pub(super) fn total_nanos(self) -> i128 {
        i128::from(self.months * 30 + self.days) * i128::from(DAY) + i128::from(self.nanos)
    }

    /// With years of 365.25 days, and other months of 30.
    pub(super) fn seconds(self) -> f64 {
        let extra_hours = self.months / 12 * 126;
        ((self.months * 30 + self.days) * 86_400 + extra_hours * 3600) as f64
            + self.nanos as f64 / 1e9
    }

    pub(super) fn interval(self) -> Option<IntervalMonthDayNano> {
        Some(IntervalMonthDayNano::new(
            self.months.try_into().ok()?,
            self.days.try_into().ok()?,
            self.nanos,
        ))
    }
}

/// `to_minutes` and its kin.
pub(super) fn functions() -> Vec<Udf> {
    let months = [
        ("to_millennia", 12_000),
        ("to_centuries", 1200),
        ("to_decades", 120),
        ("to_years", 12),
        ("to_quarters", 3),
        ("to_months", 1),
    ];
    let days = [("to_weeks", 7), ("to_days", 1)];
    let nanos = [("to_hours", HOUR), ("to_minutes", MINUTE), ("to_microseconds", 1000)];
    let mut functions =
        vec![fractional("to_seconds", SECOND), fractional("to_milliseconds", SECOND / 1000)];
    functions.extend(months.map(|(name, months)| whole(name, Span { months, days: 0, nanos: 0 })));
    functions.extend(days.map(|(name, days)| whole(name, Span { months: 0, days, nanos: 0 })));
    functions.extend(nanos.map(|(name, nanos)| whole(name, Span { months: 0, days: 0, nanos })));
    functions
}

fn intervals(call: &Call, span: impl Fn(usize) -> Option<Span>) -> Result<ArrayRef> {
    call.primitives::<IntervalMonthDayNanoType>(|row| {
        span(row).and_then(Span::interval).ok_or_else(|| call.out_of_range())
    })
}

fn whole(name: &str, unit: Span) -> Udf {
    let kernel = move |call: &Call| {
        let count = call.integer(0)?;
        intervals(call, |row| {
            let times = |part: i64| part.checked_mul(count.at(row));
            Some(Span {
                months: times(unit.months)?,
                days: times(unit.days)?,
                nanos: times(unit.nanos)?,
            })
        })
    };
    define(&[name], [Form::new(&[INTEGER], INTERVAL_TYPE, kernel)])
}

fn fractional(name: &str, unit: i64) -> Udf {
    let kernel = move |call: &Call| {
        let count = call.double(0)?;
        intervals(call, |row| {
            let nanos = to_micros(count.at(row), unit / 1000)?.checked_mul(1000)?;
            Some(Span { months: 0, days: 0, nanos })
        })
    };
    define(&[name], [Form::new(&[DOUBLE], INTERVAL_TYPE, kernel)])
}

/// The nearest number of microseconds. The whole units are multiplied exactly.
pub(super) fn to_micros(count: f64, micros_per_unit: i64) -> Option<i64> {
    let whole = count.is_finite().then_some(count as i64)?.checked_mul(micros_per_unit)?;
    whole.checked_add((count.fract() * micros_per_unit as f64).round() as i64)
}

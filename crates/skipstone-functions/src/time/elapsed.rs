//! `age` and `date_sub`: the whole units of the calendar between two times.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType::{Int64, Timestamp};
use arrow::datatypes::{Int64Type, IntervalMonthDayNanoType};
use chrono::{Datelike, Months, NaiveDateTime};
use datafusion::common::Result;

use super::clock::{Clock, DAY};
use super::part::Part;
use super::span::{INTERVAL_TYPE, Span};
use super::truncate::unit;
use crate::function::parameter::{TIME, TIMESTAMP, UTF8};
use crate::function::{Call, Form, Udf, define};

pub(super) fn functions() -> [Udf; 2] {
    [
        define(&["age"], [Form::new(&[TIMESTAMP, TIMESTAMP.sharing_zone()], INTERVAL_TYPE, age)]),
        define(
            &["date_sub", "datesub"],
            [
                Form::new(&[UTF8, TIMESTAMP, TIMESTAMP.sharing_zone()], Int64, date_sub),
                Form::new(&[UTF8, TIME, TIME], Int64, date_sub),
            ],
        ),
    ]
}

/// `measure` of two local times, or its opposite if the end comes before the start.
fn signed(
    start: NaiveDateTime,
    end: NaiveDateTime,
    measure: impl Fn(NaiveDateTime, NaiveDateTime) -> Option<Span>,
) -> Option<Span> {
    if start <= end {
        return measure(start, end);
    }
    let Span { months, days, nanos } = measure(end, start)?;
    Some(Span { months: -months, days: -days, nanos: -nanos })
}

fn months_apart(start: NaiveDateTime, end: NaiveDateTime) -> i64 {
    i64::from(end.year() - start.year()) * 12 + i64::from(end.month()) - i64::from(start.month())
}

fn age(call: &Call) -> Result<ArrayRef> {
    let end_clock = Clock::of(&call.data_type(0))?;
    let start_clock = Clock::of(&call.data_type(1))?;
    let end = call.integer(0)?;
    let start = call.integer(1)?;
    let age = |row| {
        let start = start_clock.local(start.at(row))?;
        signed(start, end_clock.local(end.at(row))?, field_by_field)?.interval()
    };
    call.primitives::<IntervalMonthDayNanoType>(|row| age(row).ok_or_else(|| call.out_of_range()))
}

/// A borrowed month has as many days as the month of the start.
fn field_by_field(start: NaiveDateTime, end: NaiveDateTime) -> Option<Span> {
    let mut span = Span {
        months: months_apart(start, end),
        days: i64::from(end.day()) - i64::from(start.day()),
        nanos: (end.time() - start.time()).num_nanoseconds()?,
    };
    if span.nanos < 0 {
        span.nanos += DAY;
        span.days -= 1;
    }
    if span.days < 0 {
        span.days += i64::from(start.num_days_in_month());
        span.months -= 1;
    }
    Some(span)
}

/// The most months that can be added to the start without passing the end.
fn whole_months(start: NaiveDateTime, end: NaiveDateTime) -> Option<Span> {
    let months = months_apart(start, end);
    let reached = start.checked_add_months(Months::new(months.try_into().ok()?))?;
    Some(Span { months: months - i64::from(reached > end), days: 0, nanos: 0 })
}

fn date_sub(call: &Call) -> Result<ArrayRef> {
    let part = unit(call)?;
    let has_date = matches!(call.data_type(1), Timestamp(..));
    let length = if part == Part::Week { Some(7 * DAY) } else { part.nanos() };
    let is_known = length.is_some() || part.months().is_some();
    if !is_known || !has_date && length.is_none_or(|length| length >= DAY) {
        return Err(call.error(format!("these values have no whole {}", part.name())));
    }
    let start_clock = Clock::of(&call.data_type(1))?;
    let end_clock = Clock::of(&call.data_type(2))?;
    let start = call.integer(1)?;
    let end = call.integer(2)?;
    let count = |row| {
        if let Some(length) = length.filter(|length| *length < DAY) {
            let nanos = end_clock.nanos(end.at(row)) - start_clock.nanos(start.at(row));
            return (nanos / i128::from(length)).try_into().ok();
        }
        let start = start_clock.local(start.at(row))?;
        let end = end_clock.local(end.at(row))?;
        match length {
            Some(length) => Some((end - start).num_days() / (length / DAY)),
            None => Some(signed(start, end, whole_months)?.months / part.months()?),
        }
    };
    call.primitives::<Int64Type>(|row| count(row).ok_or_else(|| call.out_of_range()))
}

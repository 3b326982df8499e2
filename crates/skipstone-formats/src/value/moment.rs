//! Dates and times as a file has them, before the order of day and month is known.

use arrow::datatypes::TimeUnit;
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, Timelike};

use super::scanner::Scanner;
use crate::options::DateOrder;

/// A date, perhaps with a time of day and an offset from UTC.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub(super) date: Date,
    pub(super) time: Option<NaiveTime>,
    /// Seconds east of UTC.
    pub(super) offset: Option<i32>,
    /// A year of two digits, as in `1/2/24`: too weak to infer a date from.
    pub(super) short_year: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Date {
    Plain(NaiveDate),
    /// The day and the month, in either order, and then the year.
    Unordered(u32, u32, i32),
}

impl Moment {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut scan = Scanner(text.as_bytes());
        scan.moment().filter(|_| scan.0.is_empty())
    }

    pub(super) fn on((year, short_year): (i32, bool), month: u32, day: u32) -> Option<Self> {
        let date = Date::Plain(NaiveDate::from_ymd_opt(year, month, day)?);
        Some(Self { date, time: None, offset: None, short_year })
    }

    pub(super) fn needs_order(&self) -> bool {
        matches!(self.date, Date::Unordered(..))
    }

    pub(super) fn date(&self, order: DateOrder) -> Option<NaiveDate> {
        match (self.date, order) {
            (Date::Plain(date), _) => Some(date),
            (Date::Unordered(day, month, year), DateOrder::DayFirst)
            | (Date::Unordered(month, day, year), DateOrder::MonthFirst) => {
                NaiveDate::from_ymd_opt(year, month, day)
            }
        }
    }

    /// The wall clock, before any offset.
    pub(super) fn local(&self, order: DateOrder) -> Option<NaiveDateTime> {
        Some(self.date(order)?.and_time(self.time.unwrap_or(NaiveTime::MIN)))
    }
}

/// A time of day alone.
pub(super) fn time(text: &str) -> Option<NaiveTime> {
    let mut scan = Scanner(text.as_bytes());
    scan.time().filter(|_| scan.0.is_empty())
}

/// The coarsest unit that keeps the fraction of `time`.
pub(super) fn unit_of(time: NaiveTime) -> TimeUnit {
    match time.nanosecond() {
        0 => TimeUnit::Second,
        nanos if nanos.is_multiple_of(1_000_000) => TimeUnit::Millisecond,
        nanos if nanos.is_multiple_of(1000) => TimeUnit::Microsecond,
        _ => TimeUnit::Nanosecond,
    }
}

/// `None` if `unit` is too coarse for the fraction, or the count overflows.
pub(super) fn ticks(seconds: i64, nanos: u32, unit: TimeUnit) -> Option<i64> {
    let (per_second, fraction, lost) = match unit {
        TimeUnit::Second => (1, 0, nanos),
        TimeUnit::Millisecond => (1_000, nanos / 1_000_000, nanos % 1_000_000),
        TimeUnit::Microsecond => (1_000_000, nanos / 1_000, nanos % 1_000),
        TimeUnit::Nanosecond => (1_000_000_000, nanos, 0),
    };
    seconds.checked_mul(per_second)?.checked_add(fraction.into()).filter(|_| lost == 0)
}

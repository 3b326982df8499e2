//! Dates, times, timestamps and intervals.

use chrono::{Datelike, NaiveDate};

use crate::interval::WideInterval;
use crate::ticks::{DAY, HOUR, MINUTE, SECOND};

pub(super) fn date(days: i64) -> Option<String> {
    let date = NaiveDate::from_epoch_days(days.try_into().ok()?)?;
    let (is_common_era, year) = date.year_ce();
    let era = if is_common_era { "" } else { " (BC)" };
    Some(format!("{year:04}-{:02}-{:02}{era}", date.month(), date.day()))
}

pub(super) fn time(nanos: i64) -> String {
    let sign = if nanos < 0 { "-" } else { "" };
    let hours = (nanos / HOUR).abs();
    let minutes = (nanos % HOUR / MINUTE).abs();
    let seconds = (nanos % MINUTE / SECOND).abs();
    let fraction = (nanos % SECOND).abs();
    let text = format!("{sign}{hours:02}:{minutes:02}:{seconds:02}");
    if fraction == 0 {
        return text;
    }
    format!("{text}.{fraction:09}").trim_end_matches('0').into()
}

pub(super) fn timestamp(ticks: i64, tick: i64) -> Option<String> {
    let per_day = DAY / tick;
    let date = date(ticks.div_euclid(per_day))?;
    Some(format!("{date} {}", time(ticks.rem_euclid(per_day) * tick)))
}

pub(super) fn offset(seconds_east: i64) -> String {
    let sign = if seconds_east < 0 { '-' } else { '+' };
    let full = time(seconds_east.abs() * SECOND);
    format!("{sign}{}", full.trim_end_matches(":00"))
}

/// The time of `interval` must fit 64 bits.
pub(super) fn interval(interval: WideInterval) -> String {
    let WideInterval { months, days, nanos } = interval;
    let mut parts = Vec::new();
    for (count, unit) in [(months / 12, "year"), (months % 12, "month"), (days, "day")] {
        match count {
            0 => {}
            1 | -1 => parts.push(format!("{count} {unit}")),
            _ => parts.push(format!("{count} {unit}s")),
        }
    }
    if nanos != 0 || parts.is_empty() {
        parts.push(time(nanos as i64));
    }
    parts.join(" ")
}

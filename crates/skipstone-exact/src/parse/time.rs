//! Dates, times and timestamps.

use chrono::NaiveDate;

use super::cursor::Cursor;
use crate::ticks::{DAY, HOUR, MICROSECOND, MINUTE, SECOND, from_nanos};
use crate::zone::Zone;

/// A date and a time as they are written.
struct Written {
    /// Days from 1970.
    date: i64,
    /// Nanoseconds from midnight.
    time: i64,
    zone: WrittenZone,
}

enum WrittenZone {
    Absent,
    SecondsEast(i64),
    Named(Zone),
}

/// Days from 1970. A time and a zone after the date are ignored.
pub(crate) fn date(text: &str) -> Option<i64> {
    Some(written(text)?.date)
}

/// Nanoseconds from midnight. A date before the time and a zone after it are ignored.
pub(crate) fn time(text: &str) -> Option<i64> {
    let mut cursor = Cursor::new(text);
    let alone = read_time(&mut cursor).filter(|_| read_zone(cursor).is_some());
    let after_date = || written(text).filter(|_| text.contains(':')).map(|written| written.time);
    alone.or_else(after_date).filter(|time| *time < DAY)
}

/// Ticks from 1970. With a `zone` it is an instant, read there unless the text has its own zone.
/// Without one it is the time as written.
pub(crate) fn timestamp(text: &str, tick: i64, zone: Option<Zone>) -> Option<i64> {
    let written = written(text)?;
    let local = written.date * (DAY / SECOND) + written.time / SECOND;
    let seconds = match (zone, written.zone) {
        (None, _) => local,
        (Some(zone), WrittenZone::Absent) | (Some(_), WrittenZone::Named(zone)) => {
            zone.in_seconds().instant(local)?
        }
        (Some(_), WrittenZone::SecondsEast(offset)) => local - offset,
    };
    // DuckDB drops the digits after microseconds, and rounds from there.
    let fraction = written.time % SECOND - written.time % tick.min(MICROSECOND);
    from_nanos(i128::from(seconds) * i128::from(SECOND) + i128::from(fraction), tick)
}

fn written(text: &str) -> Option<Written> {
    let mut cursor = Cursor::new(text);
    let date = if cursor.eat("epoch") { 0 } else { read_date(&mut cursor)? };
    if cursor.is_done() {
        return Some(Written { date, time: 0, zone: WrittenZone::Absent });
    }
    if !cursor.eat("T") {
        cursor.expect(" ")?;
        cursor.skip_spaces();
    }
    let time = read_time(&mut cursor)?;
    Some(Written { date, time, zone: read_zone(cursor)? })
}

fn read_date(cursor: &mut Cursor) -> Option<i64> {
    let is_negative = cursor.eat("-");
    let digits = cursor.digits();
    let number: i32 = digits.parse().ok().filter(|_| digits.len() >= 2)?;
    let (year, month, day) = if digits.len() == 8 {
        (number / 10_000, i64::from(number / 100 % 100), i64::from(number % 100))
    } else {
        let separator = ["-", "/", " ", "\\"].into_iter().find(|mark| cursor.eat(mark))?;
        let month = cursor.two_digits(13)?;
        cursor.expect(separator)?;
        (number, month, cursor.two_digits(32)?)
    };
    let year = if is_negative {
        -year
    } else if year > 0 && cursor.eat(" (BC)") {
        1 - year
    } else {
        year
    };
    Some(NaiveDate::from_ymd_opt(year, month as u32, day as u32)?.to_epoch_days().into())
}

fn read_time(cursor: &mut Cursor) -> Option<i64> {
    let mut time = cursor.two_digits(25)? * HOUR;
    cursor.expect(":")?;
    time += cursor.two_digits(60)? * MINUTE;
    if cursor.eat(":") {
        time += cursor.two_digits(60)? * SECOND + cursor.fraction();
    }
    (time <= DAY).then_some(time)
}

/// Reads to the end of the text.
fn read_zone(mut cursor: Cursor) -> Option<WrittenZone> {
    cursor.skip_spaces();
    if cursor.is_done() {
        return Some(WrittenZone::Absent);
    }
    if ["Z", "UTC", "GMT"].iter().any(|name| name.eq_ignore_ascii_case(cursor.rest)) {
        return Some(WrittenZone::SecondsEast(0));
    }
    if !cursor.rest.starts_with(['+', '-']) {
        return Zone::named(cursor.rest).map(WrittenZone::Named);
    }
    let sign = cursor.sign();
    let digits = cursor.digits();
    let number: i64 = digits.parse().ok()?;
    let mut seconds = match digits.len() {
        1 | 2 => number * 3600,
        4 if number % 100 < 60 => number / 100 * 3600 + number % 100 * 60,
        _ => return None,
    };
    for length in [60, 1] {
        if cursor.eat(":") {
            seconds += cursor.two_digits(60)? * length;
        }
    }
    cursor.is_done().then_some(WrittenZone::SecondsEast(sign * seconds))
}

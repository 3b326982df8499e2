//! Spellings of dates and times.
//!
//! One scan recognises them all, where a list of `strftime` formats would try each on every cell.

use arrow::datatypes::TimeUnit;
use chrono::{Month, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

use crate::options::DateOrder;

/// A date, perhaps with a time of day and an offset from UTC.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    date: Date,
    pub(super) time: Option<NaiveTime>,
    /// Seconds east of UTC.
    pub(super) offset: Option<i32>,
    /// A year of two digits, as in `1/2/24`: too weak to infer a date from.
    pub(super) short_year: bool,
}

#[derive(Clone, Copy)]
enum Date {
    Plain(NaiveDate),
    /// The day and the month, in either order, and then the year.
    Unordered(u32, u32, i32),
}

impl Moment {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut scan = Scanner(text.as_bytes());
        let (date, short_year) = scan.date()?;
        let mut moment = Self { date, time: None, offset: None, short_year };
        if !scan.0.is_empty() {
            scan.take(b",");
            scan.take(b"Tt ")?;
            moment.time = Some(scan.time()?);
        }
        if !scan.0.is_empty() {
            moment.offset = Some(scan.offset()?);
        }
        scan.0.is_empty().then_some(moment)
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

/// A time of day alone. `1:30` is none, since it is as often a score or a duration.
pub(super) fn time(text: &str) -> Option<NaiveTime> {
    let mut scan = Scanner(text.as_bytes());
    scan.time().filter(|_| scan.0.is_empty() && text.len() > 4)
}

pub(super) fn needs_nanos(time: NaiveTime) -> bool {
    !time.nanosecond().is_multiple_of(1000)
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

struct Scanner<'a>(&'a [u8]);

impl Scanner<'_> {
    #[inline]
    fn take(&mut self, any_of: &[u8]) -> Option<u8> {
        let (first, rest) =
            self.0.split_first().filter(|(first, _)| any_of.iter().any(|byte| byte == *first))?;
        self.0 = rest;
        Some(*first)
    }

    fn word(&mut self, word: &str) -> bool {
        let split = self.0.split_at_checked(word.len());
        let found = split.filter(|(start, _)| start.eq_ignore_ascii_case(word.as_bytes()));
        found.inspect(|(_, rest)| self.0 = rest).is_some()
    }

    /// The value and the count of up to `most` digits.
    #[inline]
    fn digits(&mut self, most: usize) -> Option<(u32, usize)> {
        let (mut value, mut count) = (0, 0);
        while count < most
            && let Some(digit @ b'0'..=b'9') = self.0.get(count)
        {
            value = value * 10 + u32::from(digit - b'0');
            count += 1;
        }
        self.0 = &self.0[count..];
        (count > 0).then_some((value, count))
    }

    #[inline]
    fn exactly(&mut self, count: usize) -> Option<u32> {
        self.digits(count).filter(|(_, found)| *found == count).map(|(value, _)| value)
    }

    fn month(&mut self) -> Option<u32> {
        let length = self.0.iter().take(10).take_while(|byte| byte.is_ascii_alphabetic()).count();
        let (name, rest) = self.0.split_at(length);
        self.0 = rest;
        Some(str::from_utf8(name).ok()?.parse::<Month>().ok()?.number_from_month())
    }

    /// A year, and whether it had two digits. Those mean 1969 to 2068, as in POSIX.
    fn year(&mut self) -> Option<(i32, bool)> {
        match self.digits(4)? {
            (year, 4) => Some((year as i32, false)),
            (year, 2) => Some((year as i32 + if year < 69 { 2000 } else { 1900 }, true)),
            _ => None,
        }
    }

    fn date(&mut self) -> Option<(Date, bool)> {
        let plain = |(year, short), month, day| {
            Some((Date::Plain(NaiveDate::from_ymd_opt(year, month, day)?), short))
        };
        let Some((first, length)) = self.digits(4) else {
            let month = self.month()?;
            self.take(b" ")?;
            let (day, _) = self.digits(2)?;
            self.take(b",");
            self.take(b" ")?;
            return plain(self.year()?, month, day);
        };
        let separator = self.take(b"-/. ")?;
        match (length, self.digits(2)) {
            (1 | 2, None) => {
                let month = self.month()?;
                self.take(&[separator])?;
                plain(self.year()?, month, first)
            }
            (1 | 2 | 4, Some((second, _))) if separator != b' ' => {
                self.take(&[separator])?;
                if length == 4 {
                    return plain((first as i32, false), second, self.digits(2)?.0);
                }
                self.year().map(|(year, short)| (Date::Unordered(first, second, year), short))
            }
            _ => None,
        }
    }

    fn time(&mut self) -> Option<NaiveTime> {
        let (mut hour, _) = self.digits(2)?;
        self.take(b":")?;
        let minute = self.exactly(2)?;
        let (mut second, mut nanos) = (0, 0);
        if self.take(b":").is_some() {
            second = self.exactly(2)?;
            if self.take(b".,").is_some() {
                let (fraction, count) = self.digits(9)?;
                nanos = fraction * 10_u32.pow(9 - count as u32);
            }
        }
        if !self.0.is_empty() {
            self.take(b" ");
            let afternoon = self.word("pm");
            if afternoon || self.word("am") {
                hour = (1..=12).contains(&hour).then_some(hour % 12 + 12 * u32::from(afternoon))?;
            }
        }
        NaiveTime::from_hms_nano_opt(hour, minute, second, nanos)
    }

    fn offset(&mut self) -> Option<i32> {
        self.take(b" ");
        if (self.word("z") || self.word("utc") || self.word("gmt")) && self.0.is_empty() {
            return Some(0);
        }
        let sign = if self.take(b"+-")? == b'-' { -1 } else { 1 };
        let hours = self.exactly(2)?;
        let minutes =
            if self.take(b":").is_some() || !self.0.is_empty() { self.exactly(2)? } else { 0 };
        (hours < 24 && minutes < 60).then_some(sign * (hours * 3600 + minutes * 60) as i32)
    }
}

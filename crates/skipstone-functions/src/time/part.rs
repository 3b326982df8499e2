//! The fields of dates, times and intervals, by all their names.

use chrono::{Datelike, NaiveDate};

use super::clock::{DAY, HOUR, MINUTE, SECOND};
use super::span::Span;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Era,
    Millennium,
    Century,
    Decade,
    Year,
    IsoYear,
    Quarter,
    Month,
    Week,
    YearWeek,
    Day,
    DayOfWeek,
    IsoDayOfWeek,
    DayOfYear,
    Julian,
    Hour,
    Minute,
    Second,
    Millisecond,
    Microsecond,
    Nanosecond,
    Epoch,
}

/// The first name of each is the one that DataFusion knows, if it has the part.
const NAMES: &[(Part, &[&str])] = &[
    (Part::Era, &["era"]),
    (Part::Millennium, &["millennium", "millennia", "millenniums", "millenium", "mil", "mils"]),
    (Part::Century, &["century", "centuries", "cent", "c"]),
    (Part::Decade, &["decade", "decades", "dec", "decs"]),
    (Part::Year, &["year", "years", "y", "yr", "yrs"]),
    (Part::IsoYear, &["isoyear"]),
    (Part::Quarter, &["quarter", "quarters", "qtr"]),
    (Part::Month, &["month", "months", "mon", "mons"]),
    (Part::Week, &["week", "weeks", "w", "weekofyear", "isoweek"]),
    (Part::YearWeek, &["yearweek"]),
    (Part::Day, &["day", "days", "d", "dayofmonth"]),
    (Part::DayOfWeek, &["dow", "dayofweek", "weekday"]),
    (Part::IsoDayOfWeek, &["isodow"]),
    (Part::DayOfYear, &["doy", "dayofyear"]),
    (Part::Julian, &["julian", "jd"]),
    (Part::Hour, &["hour", "hours", "h", "hr", "hrs"]),
    (Part::Minute, &["minute", "minutes", "m", "min", "mins"]),
    (Part::Second, &["second", "seconds", "s", "sec", "secs"]),
    (
        Part::Millisecond,
        &["millisecond", "milliseconds", "ms", "msec", "msecs", "msecond", "mseconds"],
    ),
    (
        Part::Microsecond,
        &["microsecond", "microseconds", "us", "usec", "usecs", "usecond", "useconds"],
    ),
    (Part::Nanosecond, &["nanosecond", "nanoseconds"]),
    (Part::Epoch, &["epoch"]),
];

/// The Julian day of the first of January 1970.
pub(super) const JULIAN_1970: i64 = 2_440_588;

impl Part {
    pub(super) fn parse(name: &str) -> Option<Self> {
        let name = name.trim_matches(['\'', '"']).to_lowercase();
        NAMES.iter().find(|(_, names)| names.contains(&name.as_str())).map(|(part, _)| *part)
    }

    pub(super) fn name(self) -> &'static str {
        NAMES.iter().find(|(part, _)| *part == self).map_or("", |(_, names)| names[0])
    }

    /// Its length, if it is a day or less.
    pub(super) fn nanos(self) -> Option<i64> {
        Some(match self {
            Self::Day | Self::DayOfWeek | Self::IsoDayOfWeek | Self::DayOfYear | Self::Julian => {
                DAY
            }
            Self::Hour => HOUR,
            Self::Minute => MINUTE,
            Self::Second | Self::Epoch => SECOND,
            Self::Millisecond => SECOND / 1000,
            Self::Microsecond => 1000,
            Self::Nanosecond => 1,
            _ => return None,
        })
    }

    /// Its length, if it is whole months.
    pub(super) fn months(self) -> Option<i64> {
        Some(match self {
            Self::Millennium => 12_000,
            Self::Century => 1200,
            Self::Decade => 120,
            Self::Year => 12,
            Self::Quarter => 3,
            Self::Month => 1,
            _ => return None,
        })
    }

    /// How to take it from a date, if DataFusion cannot.
    pub(super) fn of_date(self) -> Option<fn(NaiveDate) -> i32> {
        Some(match self {
            Self::Era => |date| i32::from(date.year() > 0),
            Self::Millennium => |date| ordinal_period(date.year(), 1000),
            Self::Century => |date| ordinal_period(date.year(), 100),
            Self::Decade => |date| date.year() / 10,
            Self::YearWeek => |date| {
                let week = date.iso_week();
                week.year() * 100
                    + if week.year() > 0 { week.week() as i32 } else { -(week.week() as i32) }
            },
            _ => return None,
        })
    }

    pub(super) fn of_span(self, span: Span) -> Option<i64> {
        Some(match self {
            Self::Millennium | Self::Century | Self::Decade | Self::Year => {
                span.months / self.months()?
            }
            Self::Quarter => span.months % 12 / 3 + 1,
            Self::Month => span.months % 12,
            Self::Week => span.days / 7,
            Self::Day => span.days,
            Self::Hour => span.nanos / HOUR,
            Self::Minute => span.nanos % HOUR / MINUTE,
            Self::Second | Self::Millisecond | Self::Microsecond | Self::Nanosecond => {
                span.nanos % MINUTE / self.nanos()?
            }
            _ => return None,
        })
    }
}

/// The first century starts with the year 1, and the one before it is -1.
pub(super) fn ordinal_period(year: i32, length: i32) -> i32 {
    if year > 0 { (year - 1) / length + 1 } else { year / length - 1 }
}

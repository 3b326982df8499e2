//! Prints a time by the items of a pattern.

use std::borrow::Cow;
use std::fmt::Write;

use chrono::{Datelike, NaiveDateTime, Timelike};

use super::item::{Case, Field, Item, Word};
use crate::time::clock::{HOUR, MINUTE, SECOND, is_utc};
use crate::time::part::{JULIAN_1970, ordinal_period};
use crate::time::span::Span;

pub(super) enum Printed<'a> {
    Moment {
        local: NaiveDateTime,
        /// In seconds.
        offset: i64,
        zone: Option<&'a str>,
    },
    /// An interval, or a time of day.
    Span(Span),
}

impl Printed<'_> {
    /// `None` if the value lacks what an item asks for.
    pub(super) fn print(&self, items: &[Item]) -> Option<String> {
        let mut text = String::new();
        let mut number = 0;
        for item in items {
            match *item {
                Item::Literal(literal) => text.push_str(literal),
                Item::Number { field, width, padded } => {
                    number = self.number(field)?;
                    let is_fraction = matches!(field, Field::Fraction(_));
                    let is_padded =
                        is_fraction || (padded && (field != Field::Year || number >= 0));
                    let width = if is_padded { width + usize::from(number < 0) } else { 0 };
                    write!(text, "{number:0width$}").ok()?;
                }
                Item::Word { word, case, width } => {
                    write!(text, "{:width$}", in_case(self.word(word)?, case)).ok()?;
                }
                Item::Ordinal(case) => text.push_str(&in_case(ordinal_suffix(number).into(), case)),
            }
        }
        Some(text)
    }

    /// The nanoseconds since midnight.
    fn time(&self) -> i64 {
        match self {
            Self::Moment { local, .. } => {
                i64::from(local.num_seconds_from_midnight()) * SECOND
                    + i64::from(local.nanosecond())
            }
            Self::Span(span) => span.nanos,
        }
    }

    fn number(&self, field: Field) -> Option<i64> {
        let time = self.time();
        Some(match (field, self) {
            (Field::Hour, _) => time / HOUR,
            (Field::Hour12, _) if time / HOUR % 12 == 0 => 12,
            (Field::Hour12, _) => time / HOUR % 12,
            (Field::Minute, _) => time % HOUR / MINUTE,
            (Field::Second, _) => time % MINUTE / SECOND,
            (Field::SecondOfDay, _) => time / SECOND,
            (Field::Fraction(digits), _) => time % SECOND / 10_i64.pow(9 - digits),
            (Field::YearDigits(digits), _) => self.number(Field::YearOfEra)? % 10_i64.pow(digits),
            (Field::IsoYearDigits(digits), _) => self.number(Field::IsoYear)? % 10_i64.pow(digits),
            (Field::OffsetMinutes, Self::Moment { offset, .. }) => offset.abs() / 60 % 60,
            (_, Self::Moment { local, .. }) => date_number(local, field)?,
            (Field::YearOfEra, Self::Span(span)) => span.months / 12,
            (Field::Month, Self::Span(span)) => span.months % 12,
            (Field::Day, Self::Span(span)) => span.days,
            (_, Self::Span(_)) => return None,
        })
    }

    fn word(&self, word: Word) -> Option<Cow<'_, str>> {
        let choice = |position: usize| Some(Cow::Borrowed(*word.choices().get(position)?));
        if matches!(word, Word::Meridiem | Word::DottedMeridiem) {
            return choice(usize::from(self.time() / HOUR % 24 >= 12));
        }
        let Self::Moment { local, offset, zone } = self else {
            return None;
        };
        let hours = || format!("{}{:02}", if *offset < 0 { '-' } else { '+' }, offset.abs() / 3600);
        match word {
            Word::Month | Word::ShortMonth | Word::RomanMonth => choice(local.month0() as usize),
            Word::Weekday | Word::ShortWeekday => {
                choice(local.weekday().num_days_from_sunday() as usize)
            }
            Word::Offset if offset % 3600 != 0 => {
                Some(format!("{}:{:02}", hours(), offset.abs() / 60 % 60).into())
            }
            Word::Offset | Word::OffsetHours => Some(hours().into()),
            Word::ZoneName | Word::ZoneAbbreviation if zone.is_some_and(is_utc) => {
                Some("UTC".into())
            }
            Word::ZoneName => Some(zone.unwrap_or_default().into()),
            // Arrow does not give the abbreviations of other zones.
            Word::ZoneAbbreviation => zone.is_none().then(Cow::default),
            _ => choice(usize::from(local.year() > 0)),
        }
    }
}

fn date_number(date: &NaiveDateTime, field: Field) -> Option<i64> {
    let from_sunday = date.weekday().num_days_from_sunday();
    let from_monday = date.weekday().num_days_from_monday();
    Some(match field {
        Field::Year => date.year().into(),
        Field::YearOfEra => date.year_ce().1.into(),
        Field::IsoYear => date.iso_week().year().into(),
        Field::Century => ordinal_period(date.year(), 100).into(),
        Field::Quarter => date.quarter().into(),
        Field::Month => date.month().into(),
        Field::IsoWeek => date.iso_week().week().into(),
        Field::WeekOfYear => (date.ordinal0() / 7 + 1).into(),
        Field::WeekOfMonth => (date.day0() / 7 + 1).into(),
        Field::SundayWeek => ((date.ordinal0() + 7 - from_sunday) / 7).into(),
        Field::MondayWeek => ((date.ordinal0() + 7 - from_monday) / 7).into(),
        Field::Day => date.day().into(),
        Field::DayOfYear => date.ordinal().into(),
        Field::IsoDayOfYear => (date.iso_week().week0() * 7 + from_monday + 1).into(),
        Field::Weekday(sunday) => sunday + i64::from(from_sunday),
        Field::IsoWeekday => (from_monday + 1).into(),
        Field::Julian => i64::from(date.date().to_epoch_days()) + JULIAN_1970,
        _ => return None,
    })
}

fn in_case(word: Cow<str>, case: Case) -> Cow<str> {
    match case {
        Case::Upper => word.to_uppercase().into(),
        Case::Lower => word.to_lowercase().into(),
        Case::Usual => word,
    }
}

fn ordinal_suffix(number: i64) -> &'static str {
    match (number.abs() / 10 % 10, number.abs() % 10) {
        (1, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    }
}

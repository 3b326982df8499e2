//! Reads a time by the items of a pattern.
//!
//! DuckDB wants the text to match its pattern. PostgreSQL takes any separator for any other, and
//! lets either the text or the pattern end early.

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, Weekday};

use super::Dialect;
use super::item::{Field, Item, Word};
use crate::time::part::JULIAN_1970;

pub(super) struct Reading {
    pub(super) local: NaiveDateTime,
    /// In seconds.
    offset: i64,
}

impl Reading {
    pub(super) fn micros(&self) -> i64 {
        self.local.and_utc().timestamp_micros() - self.offset * 1_000_000
    }
}

struct Reader<'a> {
    rest: &'a str,
    is_lax: bool,
    numbers: Vec<(Field, u32)>,
    is_afternoon: bool,
    is_before_christ: bool,
    offset_sign: i64,
    offset_hours: u32,
}

/// `None` if the text does not fit, or the pattern has a field that cannot be read.
pub(super) fn read(text: &str, items: &[Item], dialect: Dialect) -> Option<Reading> {
    let mut reader = Reader {
        rest: text.trim(),
        is_lax: dialect == Dialect::Postgres,
        numbers: Vec::new(),
        is_afternoon: false,
        is_before_christ: false,
        offset_sign: 1,
        offset_hours: 0,
    };
    for (position, item) in items.iter().enumerate() {
        if reader.is_lax && reader.rest.is_empty() {
            break;
        }
        let next = items.get(position + 1);
        match *item {
            Item::Literal(literal) if reader.is_lax => reader.skip_separator(literal, next),
            Item::Literal(literal) => reader.expect(literal)?,
            Item::Number { field, width, .. } => {
                let is_bounded = !reader.is_lax || matches!(next, Some(Item::Number { .. }));
                reader.number(field, if is_bounded { width } else { 9 })?;
            }
            Item::Word { word, .. } => reader.word(word)?,
            Item::Ordinal(_) => reader.rest = reader.rest.get(2..)?,
        }
    }
    if !reader.is_lax && !reader.rest.is_empty() {
        return None;
    }
    let minutes =
        Some(reader.get(Field::OffsetMinutes).unwrap_or(0)).filter(|minutes| *minutes < 60)?;
    let minutes = reader.offset_hours * 60 + minutes;
    let local = reader.date()?.and_time(reader.time()?);
    Some(Reading { local, offset: reader.offset_sign * i64::from(minutes) * 60 })
}

impl<'a> Reader<'a> {
    fn get(&self, field: Field) -> Option<u32> {
        self.numbers.iter().rfind(|(read, _)| *read == field).map(|(_, number)| *number)
    }

    /// A space stands for any white space.
    fn expect(&mut self, literal: &str) -> Option<()> {
        for letter in literal.chars() {
            self.rest = if letter.is_whitespace() {
                self.rest.trim_start()
            } else {
                self.rest.strip_prefix(letter)?
            };
        }
        Some(())
    }

    fn skip_separator(&mut self, literal: &str, next: Option<&Item>) {
        let is_letter = literal.starts_with(char::is_alphanumeric);
        let keeps_sign =
            matches!(next, Some(Item::Word { word: Word::OffsetHours | Word::Offset, .. }));
        let is_skipped = |letter: char| {
            is_letter || !(letter.is_alphanumeric() || (keeps_sign && "+-".contains(letter)))
        };
        if literal != " " {
            self.rest = self.rest.trim_start();
        }
        self.rest = self.rest.strip_prefix(is_skipped).unwrap_or(self.rest);
    }

    fn digits(&mut self, most: usize) -> &'a str {
        let count = self.rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        digits
    }

    fn number(&mut self, field: Field, most: usize) -> Option<()> {
        if self.is_lax {
            self.rest = self.rest.trim_start();
        }
        let digits = self.digits(most);
        let number: u32 = digits.parse().ok()?;
        // The first year of two digits that is taken for the twentieth century.
        let pivot = if self.is_lax { 70 } else { 69 };
        self.numbers.push(match field {
            Field::Fraction(most) if digits.len() > most as usize => return None,
            Field::Fraction(_) => {
                (Field::Fraction(9), number * 10_u32.pow(9 - digits.len() as u32))
            }
            Field::YearOfEra => (Field::Year, number),
            Field::YearDigits(_) if digits.len() >= 4 => (Field::Year, number),
            Field::YearDigits(_) if number < pivot || (100..520).contains(&number) => {
                (Field::Year, number + 2000)
            }
            Field::YearDigits(_) => (Field::Year, number + if number < 100 { 1900 } else { 1000 }),
            Field::IsoYearDigits(_) | Field::IsoDayOfYear | Field::Century | Field::SecondOfDay => {
                return None;
            }
            Field::WeekOfYear | Field::WeekOfMonth | Field::SundayWeek | Field::MondayWeek => {
                return None;
            }
            _ => (field, number),
        });
        Some(())
    }

    fn word(&mut self, word: Word) -> Option<()> {
        if self.is_lax {
            self.rest = self.rest.trim_start();
        }
        if matches!(word, Word::Offset | Word::OffsetHours) {
            return self.offset(word == Word::Offset);
        }
        let is_next = |choice: &str| {
            self.rest.get(..choice.len()).is_some_and(|start| start.eq_ignore_ascii_case(choice))
        };
        let choices = word.choices().iter().zip(0..).filter(|(choice, _)| is_next(choice));
        let (choice, position) = choices.max_by_key(|(choice, _)| choice.len())?;
        self.rest = &self.rest[choice.len()..];
        match word {
            Word::Month | Word::ShortMonth | Word::RomanMonth => {
                self.numbers.push((Field::Month, position + 1))
            }
            Word::Meridiem | Word::DottedMeridiem => self.is_afternoon = position == 1,
            Word::Era | Word::DottedEra => self.is_before_christ = position == 0,
            _ => self.numbers.push((Field::IsoWeekday, (position + 6) % 7 + 1)),
        }
        Some(())
    }

    fn offset(&mut self, with_minutes: bool) -> Option<()> {
        if let Some(rest) = self.rest.strip_prefix('Z') {
            self.rest = rest;
            return Some(());
        }
        self.offset_sign = if self.rest.starts_with('-') { -1 } else { 1 };
        self.rest = self.rest.strip_prefix(['+', '-'])?;
        self.offset_hours = self.digits(2).parse().ok()?;
        let minutes = self.rest.strip_prefix(':').unwrap_or(self.rest);
        if with_minutes && minutes.starts_with(|letter: char| letter.is_ascii_digit()) {
            self.rest = minutes;
            self.number(Field::OffsetMinutes, 2)?;
        }
        Some(())
    }

    fn date(&self) -> Option<NaiveDate> {
        if let Some(julian) = self.get(Field::Julian) {
            return NaiveDate::from_epoch_days((i64::from(julian) - JULIAN_1970).try_into().ok()?);
        }
        if self.get(Field::IsoYear).or(self.get(Field::IsoWeek)).is_some() {
            let weekday =
                u8::try_from(self.get(Field::IsoWeekday).unwrap_or(1).checked_sub(1)?).ok()?;
            let year = self.get(Field::IsoYear)? as i32;
            return NaiveDate::from_isoywd_opt(
                year,
                self.get(Field::IsoWeek)?,
                Weekday::try_from(weekday).ok()?,
            );
        }
        let year =
            self.get(Field::Year).map_or(if self.is_lax { 0 } else { 1900 }, |year| year as i32);
        let year = if self.is_before_christ { 1 - year } else { year };
        if let Some(day) = self.get(Field::DayOfYear) {
            return NaiveDate::from_yo_opt(year, day);
        }
        // PostgreSQL takes a zero for a field that is left out.
        let or_first = |field| self.get(field).unwrap_or(1).max(u32::from(self.is_lax));
        NaiveDate::from_ymd_opt(year, or_first(Field::Month), or_first(Field::Day))
    }

    fn time(&self) -> Option<NaiveTime> {
        let or_zero = |field| self.get(field).unwrap_or(0);
        let hour = match self.get(Field::Hour12) {
            Some(hour @ 1..=12) => hour % 12,
            Some(_) => return None,
            None => or_zero(Field::Hour),
        };
        let hour = if self.is_afternoon && hour < 12 { hour + 12 } else { hour };
        NaiveTime::from_hms_nano_opt(
            hour,
            or_zero(Field::Minute),
            or_zero(Field::Second),
            or_zero(Field::Fraction(9)),
        )
    }
}

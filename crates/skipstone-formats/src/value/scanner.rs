//! Spellings of dates and times.
//!
//! One scan recognises them all, where a list of `strftime` formats would try each on every cell.

use chrono::{Month, NaiveTime, Weekday};

use super::moment::{Date, Moment};

/// The bytes that are still to read.
pub(super) struct Scanner<'a>(pub(super) &'a [u8]);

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
        let mut value = 0;
        let mut count = 0;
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

    /// The letters that come next, and the point that may end them, if `known` takes them.
    fn name<T>(&mut self, known: impl Fn(&str) -> Option<T>) -> Option<T> {
        let length = self.0.iter().take(10).take_while(|byte| byte.is_ascii_alphabetic()).count();
        let (name, rest) = self.0.split_at(length);
        let found = known(str::from_utf8(name).ok()?)?;
        self.0 = if rest.starts_with(b". ") { &rest[1..] } else { rest };
        Some(found)
    }

    fn month(&mut self) -> Option<u32> {
        self.name(|name| match name {
            "Sept" | "sept" | "SEPT" => Some(9),
            _ => Some(name.parse::<Month>().ok()?.number_from_month()),
        })
    }

    fn weekday(&mut self) -> Option<()> {
        self.name(|name| name.parse::<Weekday>().ok())?;
        self.take(b",");
        self.take(b" ").map(drop)
    }

    fn ordinal(&mut self) -> bool {
        ["st", "nd", "rd", "th"].iter().any(|suffix| self.word(suffix))
    }

    /// A year, and whether it had two digits. Those mean 1969 to 2068, as in POSIX.
    fn year(&mut self) -> Option<(i32, bool)> {
        match self.digits(4)? {
            (year, 4) => Some((year as i32, false)),
            (year, 2) => Some((year as i32 + if year < 69 { 2000 } else { 1900 }, true)),
            _ => None,
        }
    }

    pub(super) fn moment(&mut self) -> Option<Moment> {
        let mut moment = match self.digits(8) {
            Some((first, length)) => self.after_number(first, length)?,
            None if self.weekday().is_some() && self.0.first()?.is_ascii_digit() => {
                let (first, length) = self.digits(4)?;
                self.after_number(first, length)?
            }
            None => self.month_first()?,
        };
        if !self.0.is_empty() && moment.time.is_none() {
            self.take(b",");
            self.take(b"Tt :")?;
            moment.time = Some(self.time()?);
        }
        if !self.0.is_empty() {
            moment.offset = Some(self.offset()?);
        }
        Some(moment)
    }

    /// The rest of a date that starts with a number of `length` digits.
    #[inline]
    fn after_number(&mut self, first: u32, length: usize) -> Option<Moment> {
        if length == 8 {
            // `20240131` alone is a number, so the basic form of ISO 8601 needs its time.
            self.take(b"T")?;
            let time =
                NaiveTime::from_hms_opt(self.exactly(2)?, self.exactly(2)?, self.exactly(2)?)?;
            let date =
                Moment::on(((first / 10_000) as i32, false), first / 100 % 100, first % 100)?;
            return Some(Moment { time: Some(time), ..date });
        }
        let separator = self.take(b"-/. ").or_else(|| self.ordinal().then(|| self.take(b" "))?);
        match (length, self.digits(2), separator) {
            (1 | 2, None, _) => {
                let month = self.month()?;
                if let Some(separator) = separator {
                    self.take(b",");
                    self.take(&[separator])?;
                }
                // `12MAR34` is more likely a code than a date.
                Moment::on(
                    self.year().filter(|(_, short)| separator.is_some() || !short)?,
                    month,
                    first,
                )
            }
            (1 | 2 | 4, Some((second, _)), Some(separator @ (b'-' | b'/' | b'.'))) => {
                self.take(&[separator])?;
                if length == 4 {
                    return Moment::on((first as i32, false), second, self.digits(2)?.0);
                }
                let (year, short_year) = self.year()?;
                Some(Moment {
                    date: Date::Unordered(first, second, year),
                    time: None,
                    offset: None,
                    short_year,
                })
            }
            _ => None,
        }
    }

    fn month_first(&mut self) -> Option<Moment> {
        let month = self.month()?;
        let separator = self.take(b" -")?;
        self.take(b" ");
        let (day, _) = self.digits(2)?;
        self.ordinal();
        self.take(b",");
        self.take(&[separator])?;
        if self.0.get(2) != Some(&b':') {
            return Moment::on(self.year()?, month, day);
        }
        // The `date` command puts the year last.
        let time = Some(self.time()?);
        let offset = (self.word("utc ") || self.word("gmt ") || self.word("+0000 ")).then_some(0);
        Some(Moment { time, offset, ..Moment::on(self.year()?, month, day)? })
    }

    pub(super) fn time(&mut self) -> Option<NaiveTime> {
        let (mut hour, _) = self.digits(2)?;
        self.take(b":")?;
        let minute = self.exactly(2)?;
        let mut second = 0;
        let mut nanos = 0;
        if self.take(b":").is_some() {
            second = self.exactly(2)?;
            if self.take(b".,").is_some() {
                let (fraction, count) = self.digits(9)?;
                nanos = fraction * 10_u32.pow(9 - count as u32);
            }
        }
        if !self.0.is_empty() {
            // Browsers and phones put a narrow no-break space before PM.
            let _ = self.word(" ") || self.word("\u{202f}") || self.word("\u{a0}");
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

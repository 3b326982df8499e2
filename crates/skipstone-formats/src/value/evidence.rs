//! What the values of one column say about its type. Chunks gather it apart, and merge in order.

use chrono::Datelike;

use super::digits::Digits;
use super::example::{Example, Readings, keep_first, remember};
use super::kind::Clock;
use super::moment::{self, Moment};
use super::number;
use crate::options::{DateOrder, DecimalMark};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Boolean,
    Number,
    Moment,
    Time,
    List,
    Object,
    /// A number with a currency or another unit.
    Amount,
    /// Like a date with a year of two digits, which could stand at either end.
    ShortDate,
    /// Digits that are not a quantity, such as `007`.
    Code,
    Text,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Evidence {
    pub(super) counts: [u64; 10],
    firsts: [Option<Example>; 10],
    /// The numbers as read with each decimal mark.
    pub(super) digits: [Digits; 2],
    pub(crate) marks: Readings,
    pub(super) clock: Clock,
    /// Some time is clearer than `1:30`, which is as often a score or a duration.
    pub(super) clear_time: bool,
    pub(crate) orders: Readings,
}

impl Evidence {
    /// Takes a cell that could be anything. `order` is the one that the user gave.
    #[inline]
    pub(crate) fn cell(&mut self, text: &str, line: u64, order: Option<DateOrder>) -> Class {
        let class = match text.as_bytes().first() {
            _ if self.is_plainly_text() => return self.count(Class::Text, text, line),
            Some(b'0'..=b'9' | b'-' | b'+' | b'.' | b',' | b'(' | 0xe2) => {
                self.as_number(text, line).or_else(|| self.as_temporal(text, line, order, true))
            }
            Some(b't' | b'T' | b'f' | b'F') if super::boolean(text).is_some() => {
                Some(Class::Boolean)
            }
            Some(b'n' | b'N' | b'i' | b'I') if Digits::of(text).is_some() => {
                self.as_number(text, line)
            }
            _ => self.as_temporal(text, line, order, true),
        };
        let class = class.or_else(|| number::is_amount(text).then_some(Class::Amount));
        self.count(class.unwrap_or(Class::Text), text, line)
    }

    /// Takes a JSON string. Unless `unordered`, a date like `01/02/2024` counts as text.
    pub(crate) fn string(
        &mut self,
        text: &str,
        line: u64,
        order: Option<DateOrder>,
        unordered: bool,
    ) {
        let class = match text {
            _ if self.is_plainly_text() => None,
            _ => self.as_temporal(text, line, order, unordered),
        };
        self.count(class.unwrap_or(Class::Text), text, line);
    }

    /// Takes a JSON number.
    pub(crate) fn number(&mut self, text: &str, line: u64) {
        let digits =
            Digits::of(text).inspect(|digits| self.digits[0] = self.digits[0].join(*digits));
        self.count(digits.map_or(Class::Text, |_| Class::Number), text, line);
    }

    #[inline]
    pub(crate) fn count(&mut self, class: Class, text: &str, line: u64) -> Class {
        self.counts[class as usize] += 1;
        remember(&mut self.firsts[class as usize], line, text);
        class
    }

    /// Nothing more is learned from a column that is text beyond any doubt.
    fn is_plainly_text(&self) -> bool {
        let text = self.counts[Class::Text as usize];
        text > 100 && text > self.counts[..Class::Code as usize].iter().sum()
    }

    #[inline]
    fn as_number(&mut self, text: &str, line: u64) -> Option<Class> {
        let spelled = |mark| Digits::spelled(text, mark);
        let readings = match Digits::of(text) {
            Some(digits) if digits.is_code() => return Some(Class::Code),
            Some(digits) if !digits.has_point() => {
                self.digits = self.digits.map(|seen| seen.join(digits));
                return Some(Class::Number);
            }
            Some(digits) if self.marks.ruled_out[1].is_some() => [Some(digits), None],
            Some(digits) => [Some(digits), spelled(DecimalMark::Comma)],
            // The commonest cell that starts with digits and is no number is an ISO date.
            None if matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', ..]) => return None,
            None => [DecimalMark::Point, DecimalMark::Comma]
                .map(|mark| spelled(mark).filter(|digits| !digits.is_code())),
        };
        match readings {
            [None, None] => return None,
            [Some(_), Some(_)] if text.contains(['.', ',']) => {
                remember(&mut self.marks.ambiguous, line, text)
            }
            _ => {}
        }
        for (mark, reading) in readings.into_iter().enumerate() {
            match reading {
                Some(digits) => self.digits[mark] = self.digits[mark].join(digits),
                None => remember(&mut self.marks.ruled_out[mark], line, text),
            }
        }
        Some(Class::Number)
    }

    fn as_temporal(
        &mut self,
        text: &str,
        line: u64,
        order: Option<DateOrder>,
        unordered: bool,
    ) -> Option<Class> {
        let Some(moment) = Moment::parse(text) else {
            self.clock.unit = self.clock.unit.max(Some(moment::unit_of(moment::time(text)?)));
            self.clear_time |= text.len() > 4;
            return Some(Class::Time);
        };
        if order.is_none() && moment.short_year {
            return moment
                .date(DateOrder::DayFirst)
                .or(moment.date(DateOrder::MonthFirst))
                .map(|_| Class::ShortDate);
        }
        if order.is_none() && moment.needs_order() && !unordered {
            return None;
        }
        let date = if order.is_none() && moment.needs_order() {
            let dates =
                [DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| moment.date(order));
            match dates {
                [Some(a), Some(b)] if a != b => remember(&mut self.orders.ambiguous, line, text),
                [Some(_), None] => remember(&mut self.orders.ruled_out[1], line, text),
                [None, Some(_)] => remember(&mut self.orders.ruled_out[0], line, text),
                _ => {}
            }
            dates[0].or(dates[1])?
        } else {
            moment.date(order.unwrap_or_default())?
        };
        self.clock = self.clock.join(Clock {
            unit: moment.time.map(moment::unit_of),
            zoned: moment.offset.is_some(),
            unzoned: moment.offset.is_none(),
            far: !(1678..=2261).contains(&date.year()),
        });
        Some(Class::Moment)
    }

    pub(crate) fn merge(&mut self, later: Self) {
        self.counts.iter_mut().zip(later.counts).for_each(|(count, more)| *count += more);
        keep_first(&mut self.firsts, later.firsts);
        self.digits = [0, 1].map(|mark| self.digits[mark].join(later.digits[mark]));
        self.marks.merge(later.marks);
        self.clock = self.clock.join(later.clock);
        self.clear_time |= later.clear_time;
        self.orders.merge(later.orders);
    }

    pub(crate) fn total(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// How many values are of `class`, and the first of them.
    pub(crate) fn of(&self, class: Class) -> Option<(u64, &Example)> {
        Some((self.counts[class as usize], self.firsts[class as usize].as_ref()?))
    }
}

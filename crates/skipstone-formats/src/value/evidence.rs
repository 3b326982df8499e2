//! What the values of one column say about its type. Chunks gather it apart, and merge in order.

use chrono::Datelike;

use super::kind::{Clock, Kind};
use super::moment::{self, Moment};
use super::number::{Digits, respelled};
use crate::error::shown;
use crate::options::{DateOrder, DecimalMark};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Boolean,
    Number,
    Moment,
    Time,
    List,
    Object,
    /// Digits that are not a quantity, such as `007`.
    Code,
    Text,
}

const CLASSES: [(Class, &str); 8] = [
    (Class::Boolean, "booleans"),
    (Class::Number, "numbers"),
    (Class::Moment, "dates"),
    (Class::Time, "times"),
    (Class::List, "arrays"),
    (Class::Object, "objects"),
    (Class::Code, "codes"),
    (Class::Text, "text"),
];

/// The first cell of some sort, for a message.
#[derive(Debug, Clone)]
pub(crate) struct Example {
    pub(crate) line: u64,
    pub(crate) shown: String,
}

#[inline]
fn remember(slot: &mut Option<Example>, line: u64, text: &str) {
    slot.get_or_insert_with(|| Example {
        line,
        shown: shown(text),
    });
}

/// Two ways to read the same cells, indexed by [`DateOrder`] or [`DecimalMark`].
#[derive(Debug, Clone, Default)]
pub(crate) struct Readings {
    pub(crate) ruled_out: [Option<Example>; 2],
    /// A cell that both ways read, to different values.
    pub(crate) ambiguous: Option<Example>,
}

impl Readings {
    fn merge(&mut self, later: Self) {
        keep_first(&mut self.ruled_out, later.ruled_out);
        self.ambiguous = self.ambiguous.take().or(later.ambiguous);
    }

    pub(crate) fn possible(&self) -> [bool; 2] {
        self.ruled_out.each_ref().map(Option::is_none)
    }
}

fn keep_first<const N: usize>(earlier: &mut [Option<Example>; N], later: [Option<Example>; N]) {
    for (earlier, later) in earlier.iter_mut().zip(later) {
        *earlier = earlier.take().or(later);
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Evidence {
    counts: [u64; 8],
    firsts: [Option<Example>; 8],
    /// The numbers as read with each decimal mark.
    digits: [Digits; 2],
    pub(crate) marks: Readings,
    clock: Clock,
    pub(crate) orders: Readings,
}

impl Evidence {
    /// Takes a cell that could be anything. `order` is the one that the user gave.
    #[inline]
    pub(crate) fn cell(&mut self, text: &str, line: u64, order: Option<DateOrder>) -> Class {
        let class = match text.as_bytes().first() {
            _ if self.is_plainly_text() => None,
            Some(b'0'..=b'9' | b'-' | b'+' | b'.' | b',' | 0xe2) => self
                .as_number(text, line)
                .or_else(|| self.as_temporal(text, line, order, true)),
            Some(b't' | b'T' | b'f' | b'F') if super::boolean(text).is_some() => {
                Some(Class::Boolean)
            }
            Some(b'n' | b'N' | b'i' | b'I') if Digits::of(text).is_some() => {
                self.as_number(text, line)
            }
            _ => self.as_temporal(text, line, order, true),
        };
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
        let spelled = |mark| Digits::of(&respelled(text, mark)?);
        let readings = match Digits::of(text) {
            Some(digits) if digits.is_code() => return Some(Class::Code),
            Some(digits) if !digits.has_point() => {
                self.digits = self.digits.map(|seen| seen.join(digits));
                return Some(Class::Number);
            }
            Some(digits) if self.marks.ruled_out[1].is_some() => [Some(digits), None],
            Some(digits) => [Some(digits), spelled(DecimalMark::Comma)],
            None if text.as_bytes().get(4) == Some(&b'-') && !text.contains(['e', 'E']) => {
                return None;
            }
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
            self.clock.nanos |= moment::needs_nanos(moment::time(text)?);
            return Some(Class::Time);
        };
        if order.is_none() && (moment.short_year || (moment.needs_order() && !unordered)) {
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
            time: moment.time.is_some(),
            nanos: moment.time.is_some_and(moment::needs_nanos),
            zoned: moment.offset.is_some(),
            unzoned: moment.offset.is_none(),
            far: !(1678..=2261).contains(&date.year()),
        });
        Some(Class::Moment)
    }

    pub(crate) fn merge(&mut self, later: Self) {
        self.counts
            .iter_mut()
            .zip(later.counts)
            .for_each(|(count, more)| *count += more);
        keep_first(&mut self.firsts, later.firsts);
        self.digits = [0, 1].map(|mark| self.digits[mark].join(later.digits[mark]));
        self.marks.merge(later.marks);
        self.clock = self.clock.join(later.clock);
        self.orders.merge(later.orders);
    }

    pub(crate) fn total(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// How many values are of `class`, and the first of them.
    pub(crate) fn of(&self, class: Class) -> Option<(u64, &Example)> {
        Some((
            self.counts[class as usize],
            self.firsts[class as usize].as_ref()?,
        ))
    }

    /// The class of every value, if they share one.
    pub(crate) fn class(&self) -> Option<Class> {
        CLASSES.iter().map(|(class, _)| *class).find(|class| {
            self.of(*class)
                .is_some_and(|(count, _)| count == self.total())
        })
    }

    /// The only decimal mark that reads the numbers. Points alone do not show a decimal comma:
    /// `10.200.100.100` is no number.
    pub(crate) fn shown_mark(&self) -> Option<DecimalMark> {
        match self.marks.possible() {
            [true, false] => Some(DecimalMark::Point),
            [false, true] if self.digits[1].has_point() => Some(DecimalMark::Comma),
            _ => None,
        }
    }

    /// The kind of a column of scalars, or why it is text though most of its values are not.
    pub(crate) fn kind(&self, mark: DecimalMark) -> Result<Kind, String> {
        let cite = |example: &Example| format!("line {} has {}", example.line, example.shown);
        match self.class() {
            _ if self.total() == 0 => Ok(Kind::Null),
            Some(Class::Boolean) => Ok(Kind::Boolean),
            Some(Class::Time) => Ok(Kind::Time {
                nanos: self.clock.nanos,
            }),
            Some(Class::Number) => match (
                &self.marks.ruled_out[mark as usize],
                self.digits[mark as usize],
            ) {
                (Some(misfit), _) => Err(format!(
                    "{}, which does not fit the file's decimal mark (--decimal sets it)",
                    cite(misfit)
                )),
                (None, digits) if digits.data_type().is_some() => Ok(Kind::Number(digits)),
                _ => Err("no type of number holds its integers exactly".to_owned()),
            },
            Some(Class::Moment) => match &self.orders.ruled_out {
                [Some(a), Some(b)] => Err(format!(
                    "{} and {}, so no one order of day and month fits",
                    cite(a),
                    cite(b)
                )),
                _ if self.clock.data_type().is_some() => Ok(Kind::Moment(self.clock)),
                _ if self.clock.zoned && self.clock.unzoned => {
                    Err("only some of its times have an offset from UTC".to_owned())
                }
                _ => Err("no timestamp holds both its nanoseconds and its years".to_owned()),
            },
            Some(_) => Ok(Kind::Text),
            None => {
                let typed = &CLASSES[..Class::Code as usize];
                let usual = typed
                    .iter()
                    .find(|(class, _)| self.counts[*class as usize] * 2 >= self.total());
                let nested = || {
                    typed[Class::List as usize..]
                        .iter()
                        .find(|(class, _)| self.of(*class).is_some())
                };
                let Some((usual, name)) = usual.or_else(nested) else {
                    return Ok(Kind::Text);
                };
                let others = CLASSES
                    .iter()
                    .filter(|(class, _)| class != usual)
                    .filter_map(|(class, _)| self.of(*class));
                match others
                    .map(|(_, first)| first)
                    .min_by_key(|first| first.line)
                {
                    Some(odd) => Err(format!("{} among its {name}", cite(odd))),
                    None => Ok(Kind::Text),
                }
            }
        }
    }
}

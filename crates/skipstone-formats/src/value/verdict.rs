//! From a column's evidence to its kind.

use arrow::datatypes::DataType;

use super::evidence::{Class, Evidence};
use super::example::Example;
use super::kind::Kind;
use crate::options::DecimalMark;

const CLASSES: [(Class, &str); 10] = [
    (Class::Boolean, "booleans"),
    (Class::Number, "numbers"),
    (Class::Moment, "dates"),
    (Class::Time, "times"),
    (Class::List, "arrays"),
    (Class::Object, "objects"),
    (Class::Amount, "amounts"),
    (Class::ShortDate, "short dates"),
    (Class::Code, "codes"),
    (Class::Text, "text"),
];

impl Evidence {
    /// The class of every value, if they share one.
    pub(crate) fn class(&self) -> Option<Class> {
        CLASSES
            .iter()
            .map(|(class, _)| *class)
            .find(|class| self.of(*class).is_some_and(|(count, _)| count == self.total()))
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

    /// Whether some number has the other mark between its thousands.
    pub(crate) fn is_grouped(&self, mark: DecimalMark) -> bool {
        self.marks.possible()[mark as usize] && self.digits[mark as usize].is_grouped()
    }

    /// As [`Self::kind`]. If a column was `told` its type, a stray value has no say in how it widens.
    pub(crate) fn kind_for(
        &self,
        told: Option<&DataType>,
        mark: DecimalMark,
    ) -> Result<Kind, String> {
        let has = |class| self.of(class).is_some();
        match (told, self.clock.unit) {
            (Some(told), _) if told.is_numeric() && has(Class::Number) => {
                Ok(Kind::Number(self.digits[mark as usize]))
            }
            (Some(DataType::Timestamp(..)), _) if has(Class::Moment) => {
                Ok(Kind::Moment(self.clock))
            }
            (Some(DataType::Time32(_) | DataType::Time64(_)), Some(unit)) => Ok(Kind::Time(unit)),
            _ => self.kind(mark),
        }
    }

    /// The kind of a column of scalars, or why it is text though most of its values are not.
    fn kind(&self, mark: DecimalMark) -> Result<Kind, String> {
        let cite = |example: &Example| format!("line {} has {}", example.line, example.shown);
        let first = |class| self.of(class).map(|(_, first)| cite(first)).unwrap_or_default();
        match self.class() {
            _ if self.total() == 0 => Ok(Kind::Null),
            Some(Class::Boolean) => Ok(Kind::Boolean),
            Some(Class::Time) if !self.clear_time => Ok(Kind::Text),
            Some(Class::Time) => Ok(self.clock.unit.map_or(Kind::Text, Kind::Time)),
            Some(Class::Number) => {
                match (&self.marks.ruled_out[mark as usize], self.digits[mark as usize]) {
                    (Some(misfit), _) => Err(format!(
                        "{}, which does not fit the file's decimal mark (--decimal sets it)",
                        cite(misfit)
                    )),
                    (None, digits) if digits.may_be_codes() => Err("its digits are grouped by spaces, as in codes (--column-type can make them numbers)".to_owned()),
                    (None, digits) if digits.data_type().is_some() => Ok(Kind::Number(digits)),
                    _ => Err("no type of number holds its integers exactly".to_owned()),
                }
            }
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
            Some(Class::Amount) => Err(format!("{}, a number with a unit", first(Class::Amount))),
            Some(Class::ShortDate) => Err(format!(
                "{}, with no year of four digits (--date-order reads it as a date)",
                first(Class::ShortDate)
            )),
            Some(_) => Ok(Kind::Text),
            None => {
                let typed = &CLASSES[..Class::Amount as usize];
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
                match others.map(|(_, first)| first).min_by_key(|first| first.line) {
                    Some(odd) => Err(format!("{} among its {name}", cite(odd))),
                    None => Ok(Kind::Text),
                }
            }
        }
    }
}

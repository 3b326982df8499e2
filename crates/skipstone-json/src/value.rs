//! One value of a document, and what it is as each of SQL's types.

use std::borrow::Cow;

use jiter::{Jiter, Peek};

use crate::select::skip;
use crate::{Result, Style, parser};

/// A JSON value. An array or an object stays the text that it was.
#[derive(Debug, Clone, PartialEq)]
pub enum Value<'a> {
    /// `null`
    Null,
    /// `true` or `false`
    Bool(bool),
    /// A number without a point or an exponent.
    Int(i64),
    /// Any other number, if it is finite as a double.
    Float(f64),
    /// A number that neither holds, as it was written.
    Huge(&'a str),
    /// The content of a string.
    Text(Cow<'a, str>),
    /// An array.
    Array(&'a str),
    /// An object.
    Object(&'a str),
}

impl<'a> Value<'a> {
    /// The value that all of `text` is.
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut parser = parser(text);
        let peek = parser.peek()?;
        let value = Self::read(text, &mut parser, peek)?;
        parser.finish()?;
        Ok(value)
    }

    /// The value that a `parser` of `text` has come to.
    pub fn read(text: &'a str, parser: &mut Jiter, peek: Peek) -> Result<Self> {
        Self::of_checked(skip(text, parser, peek)?)
    }

    /// `text` is known to be one value, with no space around it.
    pub(crate) fn of_checked(text: &'a str) -> Result<Self> {
        Ok(match text.as_bytes() {
            [b'n', ..] => Self::Null,
            [b't', ..] => Self::Bool(true),
            [b'f', ..] => Self::Bool(false),
            [b'[', ..] => Self::Array(text),
            [b'{', ..] => Self::Object(text),
            [b'"', inside @ .., _] if !inside.contains(&b'\\') => {
                Self::Text(text[1..=inside.len()].into())
            }
            [b'"', ..] => Self::Text(parser(text).next_str()?.to_owned().into()),
            digits if digits.iter().any(|byte| b".eE".contains(byte)) => {
                let float = text.parse().ok().filter(|float: &f64| float.is_finite());
                float.map_or(Self::Huge(text), Self::Float)
            }
            _ => text.parse().map_or(Self::Huge(text), Self::Int),
        })
    }

    /// The text of each item of an `array`.
    pub fn items(array: &'a str) -> Result<Vec<&'a str>> {
        let mut parser = parser(array);
        let mut items = Vec::new();
        let mut next = parser.next_array()?;
        while let Some(peek) = next {
            items.push(skip(array, &mut parser, peek)?);
            next = parser.array_step()?;
        }
        Ok(items)
    }

    /// Each key of an `object` with the text of its value, as they stand.
    pub(crate) fn members(object: &'a str) -> Result<Vec<(String, &'a str)>> {
        let mut parser = parser(object);
        let mut members = Vec::new();
        let mut next = parser.next_object()?.map(String::from);
        while let Some(key) = next {
            let peek = parser.peek()?;
            members.push((key, skip(object, &mut parser, peek)?));
            next = parser.next_key()?.map(String::from);
        }
        Ok(members)
    }

    /// As [`Self::members`], in the order of the keys, with the first value of each.
    pub(crate) fn sorted_members(object: &'a str) -> Result<Vec<(String, &'a str)>> {
        let mut members = Self::members(object)?;
        members.sort_by(|a, b| a.0.cmp(&b.0));
        members.dedup_by(|later, earlier| later.0 == earlier.0);
        Ok(members)
    }

    /// A string's content, and any other value but `null` as JSON.
    pub fn to_text(&self, style: Style) -> Result<Option<Cow<'a, str>>> {
        Ok(match self {
            Self::Null => None,
            Self::Text(text) => Some(text.clone()),
            _ => Some(self.to_json(style)?.into()),
        })
    }

    /// Whether it is an array or an object.
    pub fn is_container(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Object(_))
    }

    /// Rounded half away from zero, if it is a number in range, spells one, or is a boolean.
    pub fn to_int(&self) -> Option<i64> {
        const LIMIT: f64 = -(i64::MIN as f64);
        match self {
            Self::Int(int) => Some(*int),
            Self::Huge(_) => None,
            Self::Text(text) if let Ok(int) = text.parse() => Some(int),
            _ => {
                let rounded = self.to_float()?.round();
                (-LIMIT..LIMIT).contains(&rounded).then_some(rounded as i64)
            }
        }
    }

    /// The nearest double, if it is a number, spells one, or is a boolean.
    pub fn to_float(&self) -> Option<f64> {
        match self {
            Self::Bool(truth) => Some(f64::from(u8::from(*truth))),
            Self::Int(int) => Some(*int as f64),
            Self::Float(float) => Some(*float),
            Self::Huge(digits) => digits.parse().ok(),
            Self::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    /// Any number but zero is true, and so are `"true"` and `"yes"` in any letter case.
    pub fn to_bool(&self) -> Option<bool> {
        let Self::Text(text) = self else { return self.to_float().map(|float| float != 0.0) };
        let words = [("true", true), ("yes", true), ("false", false), ("no", false)];
        words.into_iter().find(|(word, _)| text.eq_ignore_ascii_case(word)).map(|(_, truth)| truth)
    }

    /// Whether `sought` is this value as JSON, or the content of this string.
    pub fn is_spelled(&self, sought: &str) -> Result<bool> {
        match self {
            Self::Text(text) if text == sought => Ok(true),
            Self::Text(_) if !sought.starts_with('"') => Ok(false),
            _ => Ok(self.to_json(Style::Lance)? == sought),
        }
    }
}

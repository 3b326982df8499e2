//! Values as the index keeps them: a class, and bytes that sort as the values of that class do.

use skipstone_json::Value;
use twox_hash::XxHash64;

use crate::key::{Key, KeySet, KeyType};

/// Of a longer text, only the start and a hash are kept.
const MOST_TEXT_BYTES: usize = 256;
const PREFIX_BYTES: usize = 64;

pub(super) const MOST_TOKEN_BYTES: usize = 1 + MOST_TEXT_BYTES;

/// The numbers are stored, and never change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Null = 0,
    Bool = 1,
    Int = 2,
    Float = 3,
    /// A number that neither holds, as it was written.
    Huge = 4,
    /// The content of a string, or the key of a map's value.
    Text = 5,
    LongText = 6,
    /// Only its length is kept.
    Array = 7,
    /// Nothing is kept.
    Object = 8,
    /// A huge number of which only a hash is kept.
    LongNumber = 9,
}

/// A value's bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Token<'a>(pub(super) &'a [u8]);

pub(super) fn write_text(text: &[u8], out: &mut Vec<u8>) {
    if text.len() <= MOST_TEXT_BYTES {
        out.push(Class::Text as u8);
        out.extend_from_slice(text);
    } else {
        out.push(Class::LongText as u8);
        out.extend_from_slice(&text[..PREFIX_BYTES]);
        out.extend(XxHash64::oneshot(0, text).to_be_bytes());
    }
}

pub(super) fn write_array(length: usize, out: &mut Vec<u8>) {
    write_number(Class::Array, &Key::Narrow(length as i64), out);
}

fn write_number(class: Class, key: &Key, out: &mut Vec<u8>) {
    out.push(class as u8);
    if let Key::Narrow(key) = key {
        out.extend((key ^ i64::MIN).to_be_bytes());
    }
}

pub(super) fn write(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.push(Class::Null as u8),
        Value::Bool(truth) => out.extend([Class::Bool as u8, u8::from(*truth)]),
        Value::Int(int) => write_number(Class::Int, &Key::Narrow(*int), out),
        Value::Float(float) => write_number(Class::Float, &Key::of_float(*float), out),
        Value::Huge(digits) if digits.len() > MOST_TEXT_BYTES => {
            out.push(Class::LongNumber as u8);
            out.extend(XxHash64::oneshot(0, digits.as_bytes()).to_be_bytes());
        }
        Value::Huge(digits) => {
            out.push(Class::Huge as u8);
            out.extend_from_slice(digits.as_bytes());
        }
        Value::Text(text) => write_text(text.as_bytes(), out),
        Value::Array(array) => write_array(Value::items(array).map_or(0, |it| it.len()), out),
        Value::Object(_) => out.push(Class::Object as u8),
    }
}

impl<'a> Token<'a> {
    /// `None` for one that is damaged.
    pub(super) fn class(self) -> Option<Class> {
        use Class::*;
        let all = [Null, Bool, Int, Float, Huge, Text, LongText, Array, Object, LongNumber];
        all.get(usize::from(*self.0.first()?)).copied()
    }

    pub(super) fn payload(self) -> &'a [u8] {
        self.0.get(1..).unwrap_or_default()
    }

    /// An integer, or an array's length.
    pub(super) fn number(self) -> Option<i64> {
        Some(i64::from_be_bytes(self.payload().try_into().ok()?) ^ i64::MIN)
    }

    /// The value, if all of it is kept.
    pub(super) fn value(self) -> Option<Value<'a>> {
        let text = || std::str::from_utf8(self.payload()).ok();
        match self.class()? {
            Class::Null => Some(Value::Null),
            Class::Bool => Some(Value::Bool(self.payload() == [1])),
            Class::Int => self.number().map(Value::Int),
            Class::Float => {
                Key::from_bytes(KeyType::Float64, self.payload())?.to_float().map(Value::Float)
            }
            Class::Huge => text().map(Value::Huge),
            Class::Text => Some(Value::Text(text()?.into())),
            Class::LongText | Class::Array | Class::Object | Class::LongNumber => None,
        }
    }

    /// For a long text, a key that it is not below and one that it is not above.
    pub(super) fn bounds(self) -> Option<[Key; 2]> {
        let alike = KeySet::with_prefix(self.payload().get(..PREFIX_BYTES)?);
        let (start, end) = alike.ranges().next()?;
        Some([start?.clone(), end?.clone()])
    }
}

//! Judges a run of kept values at once, from its first and its last.

use std::ops::Range;

use arrow::datatypes::DataType;
use skipstone_json::{Reading, Style, Value};
use skipstone_mask::Truth;

use super::Source;
use super::token::{self, Class, Token};
use crate::Predicate;
use crate::key::Key;

/// So many texts in a test are each looked up.
const MOST_NAMED: usize = 4096;

/// A test of what is read at a path.
pub(super) struct Judge {
    source: Source,
    reading: Reading,
    /// The type that the text which is read is then cast to.
    cast: Option<DataType>,
    predicate: Predicate,
    named: Option<Named>,
}

/// For a test that names a few texts: the tokens that may be read as those, ascending, and its
/// truth for any other value that is not read as NULL.
struct Named {
    tokens: Vec<Vec<u8>>,
    others: Truth,
}

impl Named {
    /// The strings that are one of `texts`, and the values that those are as JSON and that `keep` accepts.
    fn new(texts: &[Key], others: Truth, keep: impl Fn(&Value, &str) -> bool) -> Option<Self> {
        let mut tokens = Vec::new();
        for text in texts {
            let Key::Bytes(text) = text else { return None };
            token::write_text(text, tokens.push_mut(Vec::new()));
            if let Ok(text) = std::str::from_utf8(text)
                && let Ok(value) = Value::parse(text)
                && keep(&value, text)
            {
                token::write(&value, tokens.push_mut(Vec::new()));
            }
        }
        tokens.sort_unstable();
        Some(Self { tokens, others })
    }

    fn has_any(&self, first: Token, last: Token) -> bool {
        let next = self.tokens.partition_point(|token| **token < *first.0);
        self.tokens.get(next).is_some_and(|token| **token <= *last.0)
    }
}

fn gives_text(reading: Reading) -> bool {
    matches!(reading, Reading::Json(_) | Reading::Text | Reading::String)
}

impl Judge {
    /// `None` for a cast of anything but JSON's text.
    pub(super) fn new(
        source: Source,
        reading: Reading,
        cast: Option<DataType>,
        predicate: &Predicate,
    ) -> Option<Self> {
        if cast.is_some() && !(gives_text(reading) && matches!(source, Source::Text)) {
            return None;
        }
        let mut named = None;
        if let (Predicate::In(keys), true) = (predicate, gives_text(reading) && cast.is_none()) {
            let listed = keys.points(MOST_NAMED).map(|texts| (texts, Truth::False));
            let excluded = || (!keys.clone()).points(MOST_NAMED).map(|texts| (texts, Truth::True));
            let texts = listed.or_else(excluded);
            named = texts.and_then(|(texts, others)| Named::new(&texts, others, |_, _| true));
        }
        Some(Self { source, reading, cast, predicate: predicate.clone(), named })
    }

    /// Whether an item of an array is spelled as `sought`.
    pub(super) fn of_items(sought: String) -> Self {
        let is_spelled = |value: &Value, text: &str| value.is_spelled(text).unwrap_or(true);
        Self {
            source: Source::Text,
            reading: Reading::Contains,
            cast: None,
            predicate: Predicate::is(true),
            named: Named::new(&[Key::Bytes(sought.into())], Truth::False, is_spelled),
        }
    }

    /// The truth for a document that has no value at the path.
    pub(super) fn on_missing(&self) -> Truth {
        let is_test = matches!(self.reading, Reading::Exists | Reading::Contains);
        if is_test { Truth::False } else { self.predicate.on_null() }
    }

    pub(super) fn on_null(&self) -> Truth {
        self.predicate.on_null()
    }

    /// The truth for each of so many ascending runs of values, where it is the same for a whole run.
    /// `ends` gives the first and the last value of some of them together.
    pub(super) fn each<'a>(
        &self,
        count: usize,
        ends: impl Fn(Range<usize>) -> [Token<'a>; 2],
    ) -> Vec<Option<Truth>> {
        let mut truths = vec![None; count];
        let mut open = Vec::from_iter((count > 0).then_some(0..count));
        while let Some(runs) = open.pop() {
            let [first, last] = ends(runs.clone());
            match self.decide(first, last) {
                None if runs.len() > 1 => {
                    let middle = runs.start.midpoint(runs.end);
                    open.extend([middle..runs.end, runs.start..middle]);
                }
                truth => truths[runs].fill(truth),
            }
        }
        truths
    }

    /// The truth for all values from `first` to `last`, if that is sure to be the same.
    fn decide(&self, first: Token, last: Token) -> Option<Truth> {
        if self.reading == Reading::Exists {
            return Some(Truth::True);
        }
        let class = first.class().filter(|&class| last.class() == Some(class))?;
        if self.is_null_on(class) {
            return Some(self.predicate.on_null());
        }
        if let Some(named) = self.named.as_ref().filter(|named| !named.has_any(first, last)) {
            return Some(named.others);
        }
        if self.reading == Reading::Contains {
            return (first == last && first.value().is_some()).then_some(Truth::True);
        }
        let is_text = gives_text(self.reading) && self.cast.is_none();
        if is_text && !matches!(self.predicate, Predicate::In(_)) {
            return Some(!self.predicate.on_null());
        }
        if class == Class::LongText && self.keeps_order(Class::Text) {
            return self.predicate.on_keys(&first.bounds()?[0], &last.bounds()?[1]);
        }
        if first != last && !self.keeps_order(class) {
            return None;
        }
        match (self.key(first)?, self.key(last)?) {
            (Some(min), Some(max)) => self.predicate.on_keys(&min, &max),
            _ => (first == last).then(|| self.predicate.on_null()),
        }
    }

    fn is_null_on(&self, class: Class) -> bool {
        match self.reading {
            Reading::Json(_) | Reading::Exists | Reading::Contains => false,
            Reading::Text => class == Class::Null,
            Reading::Length => class != Class::Array,
            Reading::String | Reading::Int | Reading::Float | Reading::Bool => {
                matches!(class, Class::Null | Class::Array | Class::Object)
            }
        }
    }

    /// Whether a greater value of `class` is never read as a lesser key, nor as NULL between two keys.
    fn keeps_order(&self, class: Class) -> bool {
        let is_number = matches!(class, Class::Int | Class::Float);
        match self.reading {
            _ if self.cast.is_some() => is_number,
            Reading::Int | Reading::Float => is_number,
            Reading::String | Reading::Text => class == Class::Text,
            Reading::Length => true,
            _ => false,
        }
    }

    /// The key that `token` is read as, which NULL lacks. `None` if there is no rule for that.
    fn key(&self, token: Token) -> Option<Option<Key>> {
        if let Source::Map { values, .. } = self.source {
            return Key::from_bytes(values, token.payload()).map(Some);
        }
        if self.reading == Reading::Length {
            return token.number().map(Key::Narrow).map(Some);
        }
        let value = token.value()?;
        if let Some(target) = &self.cast {
            return cast(&value, target).map(Some);
        }
        let text =
            |style| Some(value.to_text(style).ok()?.map(|it| Key::Bytes(it.as_bytes().into())));
        match self.reading {
            Reading::Json(style) => Some(Some(Key::Bytes(value.to_json(style).ok()?.into()))),
            Reading::Text => text(Style::DuckDb),
            Reading::String => text(Style::Lance),
            Reading::Int => Some(value.to_int().map(Key::Narrow)),
            Reading::Float => Some(value.to_float().map(Key::of_float)),
            Reading::Bool => Some(value.to_bool().map(|truth| Key::Narrow(truth.into()))),
            Reading::Exists | Reading::Length | Reading::Contains => None,
        }
    }
}

/// The key of a number's text as `target`, where that type has the very same number.
fn cast(number: &Value, target: &DataType) -> Option<Key> {
    match (number, target) {
        (Value::Float(float), DataType::Float64) => Some(Key::of_float(*float)),
        (&Value::Int(int), DataType::Float64) => {
            (int.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS).then(|| Key::of_float(int as f64))
        }
        (&Value::Int(int), _) if target.is_signed_integer() => {
            let spare_bits = 64 - 8 * target.primitive_width()?;
            (int << spare_bits >> spare_bits == int).then_some(Key::Narrow(int))
        }
        _ => None,
    }
}

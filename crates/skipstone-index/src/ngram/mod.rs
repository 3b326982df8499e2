//! The ngram index: for each three bytes of case-folded text, the granules of rows that have them.

mod build;
mod needles;
mod search;

use std::sync::Arc;

use arrow::datatypes::DataType;
use async_trait::async_trait;

use crate::key::{Key, KeySet, KeyType};
use crate::secondary::{
    Builder, Hits, Index, Kind, Lookup, Options, Question, Search, Segment, Settings, Term,
    ordered_key,
};
use crate::{Error, Predicate, Result};
use needles::Needles;

#[derive(Debug)]
pub(crate) struct Ngram;

fn gram(bytes: &[u8]) -> u32 {
    u32::from_be_bytes([0, bytes[0], bytes[1], bytes[2]])
}

impl Kind for Ngram {
    fn name(&self) -> &'static str {
        "ngram"
    }

    fn purpose(&self) -> &'static str {
        "patterns and searches for text in its key, or in the `lower` or `upper` of that"
    }

    fn index(&self, keys: &[DataType], options: &Options) -> Result<Arc<dyn Index>> {
        if ordered_key(keys)? != KeyType::Text {
            return Err(Error::Misfit);
        }
        options.allow_only(self.name(), &[])?;
        Ok(Arc::new(Self))
    }
}

impl Index for Ngram {
    fn key_type(&self) -> KeyType {
        KeyType::Text
    }

    fn builder(&self, _: &Settings) -> Box<dyn Builder> {
        Box::<build::NgramBuilder>::default()
    }

    fn search(&self, question: &Question) -> Option<Box<dyn Search>> {
        let (text, needles) = match (question.condition(), &question.predicate) {
            (Some((name, arguments)), _) => of_call(name, arguments)?,
            (None, Predicate::In(keys)) => (&question.term, starts(keys)?),
            (None, _) => return None,
        };
        match (text, text.as_call()) {
            (Term::Key, _) => Some(Box::new(needles)),
            (_, Some(("lower" | "upper", [Term::Key]))) => {
                Some(Box::new(needles.before_change_of_case()))
            }
            _ => None,
        }
    }

    /// Other kinds find whole keys better.
    fn serves(&self, question: &Question) -> bool {
        question.keys().is_none() && self.search(question).is_some()
    }
}

#[async_trait]
impl Search for Needles {
    async fn run(&self, segment: &Segment, lookup: Lookup) -> Result<Option<Hits>> {
        Ok(search::rows(segment, self, lookup.worth).await?.map(Hits::at_most))
    }
}

/// The text that a call searches, and what that must have for it to be TRUE.
fn of_call<'a>(name: &str, arguments: &'a [Term]) -> Option<(&'a Term, Needles)> {
    let keeps_syntax = |flags: &Term| {
        flags.text().is_some_and(|flags| flags.chars().all(|flag| "imsU".contains(flag)))
    };
    match (name, arguments) {
        ("like" | "ilike", [text, pattern]) => Some((text, Needles::of_like(&pattern.text()?))),
        ("contains" | "starts_with" | "ends_with", [text, needle]) => {
            Some((text, Needles::Text(needle.text()?)))
        }
        ("regexp_like", [text, pattern, flags @ ..]) if flags.iter().all(keeps_syntax) => {
            Some((text, Needles::of_regex(&pattern.text()?)))
        }
        _ => None,
    }
}

/// What the keys start with, if they are a few texts or the texts with a few prefixes.
fn starts(keys: &KeySet) -> Option<Needles> {
    let start = |(start, end): (Option<&Key>, Option<&Key>)| {
        let Key::Bytes(start) = start? else { return None };
        let past_prefix = KeySet::with_prefix(start).ranges().next()?.1.cloned()?;
        (*end? <= past_prefix).then(|| String::from_utf8(start.clone()).ok())?.map(Needles::Text)
    };
    keys.ranges()
        .nth(64)
        .is_none()
        .then(|| keys.ranges().map(start).collect::<Option<_>>())?
        .map(Needles::Any)
}

//! The ngram index: for each three bytes of case-folded text, the granules of rows that have them.

mod build;
mod needles;
mod search;

use arrow::datatypes::DataType;
use async_trait::async_trait;

use crate::key::{Key, KeySet, KeyType};
use crate::secondary::{Builder, Hits, Kind, Segment, Settings};
use crate::{Predicate, Result};
pub use needles::Needles;

#[derive(Debug)]
pub(crate) struct Ngram;

fn gram(bytes: &[u8]) -> u32 {
    u32::from_be_bytes([0, bytes[0], bytes[1], bytes[2]])
}

#[async_trait]
impl Kind for Ngram {
    fn name(&self) -> &'static str {
        "ngram"
    }

    fn key_type(&self, data_type: &DataType) -> Option<KeyType> {
        Some(KeyType::of(data_type)).filter(|&keys| keys == KeyType::Text)
    }

    fn serves(&self, predicate: &Predicate) -> bool {
        matches!(predicate, Predicate::Matches(_))
    }

    fn builder(&self, _: &Settings) -> Box<dyn Builder> {
        Box::<build::NgramBuilder>::default()
    }

    async fn search(
        &self,
        segment: &Segment,
        predicate: &Predicate,
        doubted: u64,
    ) -> Result<Option<Hits>> {
        let rows = match predicate {
            Predicate::Matches(needles) => search::rows(segment, needles, doubted).await?,
            Predicate::In(keys) => match starts(keys) {
                Some(needles) => search::rows(segment, &needles, doubted).await?,
                None => None,
            },
            _ => None,
        };
        Ok(rows.map(Hits::at_most))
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

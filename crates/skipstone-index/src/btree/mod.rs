//! The btree: every key with its rows, in order and in pages, so a lookup reads a few.

pub(crate) mod build;
mod format;
pub(crate) mod search;

use async_trait::async_trait;

use crate::secondary::{Builder, Hits, Kind, Segment, Settings};
use crate::{Predicate, Result};

#[derive(Debug)]
pub(crate) struct Btree;

#[async_trait]
impl Kind for Btree {
    fn name(&self) -> &'static str {
        "btree"
    }

    fn finds_keys(&self) -> bool {
        true
    }

    fn serves(&self, predicate: &Predicate) -> bool {
        matches!(predicate, Predicate::In(_))
    }

    fn builder(&self, _: &Settings) -> Box<dyn Builder> {
        Box::new(build::TreeBuilder::new())
    }

    async fn search(
        &self,
        segment: &Segment,
        predicate: &Predicate,
        doubted: u64,
    ) -> Result<Option<Hits>> {
        let Predicate::In(keys) = predicate else { return Ok(None) };
        // Finding a row here costs about as much as checking eight. Small searches always pay.
        let rows =
            search::rows(segment, keys, doubted / 8 + doubted.clamp(1 << 8, 1 << 16)).await?;
        Ok(rows.map(|rows| {
            Hits::exactly(segment.locate(rows.into_iter().map(|row| row..row.saturating_add(1))))
        }))
    }
}

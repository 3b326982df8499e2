//! What the secondary indexes share.
//!
//! A segment covers some fragments, and numbers their rows from 0, one fragment after another. It
//! keeps the NULL rows itself, so a [`Kind`] deals only with values. A builder that outgrows its
//! memory is stored as one *part* of the segment, and another takes the rows after it.

mod build;
mod search;
#[cfg(test)]
mod tests;

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use async_trait::async_trait;
use skipstone_mask::{RowSet, RowSetBuilder, Truth};

use crate::key::{Key, KeyType};
use crate::storage::{Block, BlockSource, BlockSpool, Stored};
use crate::{Predicate, Result};
pub use build::SegmentBuilder;
pub use search::{Lookup, search};

/// What a kind is told when it builds.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The field's type.
    pub data_type: DataType,
    /// The rows in a zone.
    pub zone_rows: u32,
    /// For a bloom filter, the share of zones without a value that may still be read for it.
    pub false_positive_rate: f64,
    /// About how many bytes a builder that cannot spill may hold.
    pub memory_limit: usize,
}

/// One kind of secondary index.
#[async_trait]
pub trait Kind: Debug + Send + Sync {
    /// The name that users and manifests know it by.
    fn name(&self) -> &'static str;

    /// The type of the keys that it takes from a field of `data_type`, if it fits that.
    fn key_type(&self, data_type: &DataType) -> Option<KeyType> {
        Some(KeyType::of(data_type)).filter(|&keys| keys != KeyType::Unordered)
    }

    /// Whether it gives the very rows of a key, at a cost that does not grow with the table.
    fn finds_keys(&self) -> bool {
        false
    }

    /// Whether it can answer such a predicate, for `explain` and `advise` to say so.
    fn serves(&self, predicate: &Predicate) -> bool;

    /// Starts a segment.
    fn builder(&self, settings: &Settings) -> Box<dyn Builder>;

    /// Answers `predicate`, unless it cannot, or would cost more than checking `doubted` rows.
    async fn search(
        &self,
        segment: &Segment,
        predicate: &Predicate,
        doubted: u64,
    ) -> Result<Option<Hits>>;

    /// Each distinct value with its rows, if it keeps those.
    async fn groups(&self, _segment: &Segment) -> Result<Option<Vec<(Key, Arc<Rows>)>>> {
        Ok(None)
    }
}

/// A row of a segment.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    /// Its number in the segment.
    pub row: u32,
    /// The position of its fragment.
    pub position: u32,
    /// Its offset in that fragment.
    pub offset: u32,
}

/// Builds one part of a segment. Its calls may block.
pub trait Builder: Send {
    /// Takes the values of the next rows, which are in one fragment.
    fn push(&mut self, first: Place, values: &ArrayRef) -> Result<()>;

    /// Hears that a fragment, or the part, has ended.
    fn end_fragment(&mut self) {}

    /// About how many bytes it holds that cannot spill.
    fn memory(&self) -> usize {
        0
    }

    /// Stores the index, and gives its root.
    fn finish(self: Box<Self>, out: &mut BlockSpool) -> Result<Vec<u8>>;
}

/// Offsets in fragments, by the fragments' positions in a segment. A position may repeat.
#[derive(Debug, Clone, Default)]
pub struct Rows(pub Vec<(u32, RowSet)>);

impl Stored for Rows {
    fn memory_size(&self) -> usize {
        self.0.iter().map(|(_, rows)| size_of::<(u32, RowSet)>() + rows.heap_size()).sum()
    }
}

/// A kind's answer. Every value that it does not list is FALSE.
#[derive(Debug)]
pub struct Hits {
    /// Where a value may be TRUE.
    pub rows: Rows,
    /// Whether those certainly are.
    pub is_exact: bool,
    /// Where a value gives NULL.
    pub null_rows: Rows,
    /// What NULL gives.
    pub on_null: Truth,
}

impl Hits {
    pub(crate) fn exactly(rows: Rows) -> Self {
        Self { rows, is_exact: true, null_rows: Rows::default(), on_null: Truth::Null }
    }

    pub(crate) fn at_most(rows: Rows) -> Self {
        Self { is_exact: false, ..Self::exactly(rows) }
    }
}

/// The block that a manifest points to.
#[derive(Debug, Default)]
struct Header {
    format_version: u32,
    key_type: u8,
    /// The row at which each fragment ends.
    ends: Vec<u32>,
    /// The NULL rows of each fragment that has any.
    nulls: Vec<(u32, Block)>,
    /// The row at which each part ends, and its root.
    parts: Vec<(u32, Block)>,
}

/// A stored segment, ready to search. A kind sees one part of it at a time.
#[derive(Clone)]
pub struct Segment {
    pub(crate) source: Arc<dyn BlockSource>,
    pub(crate) data_type: DataType,
    pub(crate) key_type: KeyType,
    header: Arc<Header>,
    part: usize,
}

impl Segment {
    fn parts(&self) -> impl Iterator<Item = Self> + '_ {
        (0..self.header.parts.len()).map(|part| Self { part, ..self.clone() })
    }

    /// What [`Builder::finish`] gave for this part.
    pub(crate) fn root(&self) -> Block {
        self.header.parts[self.part].1
    }

    /// How many fragments and rows the whole segment has.
    pub(crate) fn size(&self) -> (usize, u32) {
        (self.header.ends.len(), self.header.ends.last().copied().unwrap_or(0))
    }

    /// The segment's rows in each fragment.
    fn whole_fragments(&self) -> impl Iterator<Item = Range<u32>> + '_ {
        self.header.ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end)..end))
    }

    /// The part's rows in each fragment, which may be none.
    pub(crate) fn fragments(&self) -> impl Iterator<Item = Range<u32>> + '_ {
        let parts = &self.header.parts;
        let start = parts[..self.part].last().map_or(0, |part| part.0);
        let end = parts[self.part].0;
        self.whole_fragments().map(move |rows| rows.start.max(start)..rows.end.min(end))
    }

    /// Ascending `runs` of the segment's rows, by fragment. Any past its end are dropped.
    pub(crate) fn locate(&self, runs: impl IntoIterator<Item = Range<u32>>) -> Rows {
        let ends = &self.header.ends;
        let mut found = Vec::<(u32, RowSetBuilder)>::new();
        let mut fragment = 0..0;
        for mut run in runs {
            while !run.is_empty() {
                if !fragment.contains(&run.start) {
                    let position = ends.partition_point(|&end| end <= run.start);
                    let Some(&end) = ends.get(position) else { break };
                    fragment = position.checked_sub(1).map_or(0, |before| ends[before])..end;
                    found.push((position as u32, RowSetBuilder::default()));
                }
                let end = run.end.min(fragment.end);
                found.last_mut().into_iter().for_each(|(_, rows)| {
                    rows.push_run(run.start - fragment.start..end - fragment.start)
                });
                run.start = end;
            }
        }
        Rows(found.into_iter().map(|(position, rows)| (position, rows.finish())).collect())
    }
}

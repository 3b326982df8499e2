//! Building a segment of any kind.

use std::io::Read;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::buffer::BooleanBuffer;
use skipstone_mask::RowSetBuilder;

use super::Index;
use super::segment::Header;
use crate::Result;
use crate::storage::{Block, BlockSpool};

/// A builder's memory is looked at after so many rows.
const STEP_ROWS: usize = 8192;

/// What an index is told when it builds.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The rows in a zone.
    pub zone_rows: u32,
    /// About how many bytes a build may hold.
    pub memory_limit: usize,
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

/// Takes the values of an index's keys, fragment by fragment. Its calls may block.
pub struct SegmentBuilder {
    index: Arc<dyn Index>,
    settings: Settings,
    builder: Box<dyn Builder>,
    out: BlockSpool,
    rows: u32,
    header: Header,
    /// Of the fragment at hand.
    nulls: RowSetBuilder,
    failures: RowSetBuilder,
}

impl SegmentBuilder {
    /// Starts a segment.
    pub fn new(index: &Arc<dyn Index>, settings: &Settings) -> Self {
        Self {
            index: index.clone(),
            settings: settings.clone(),
            builder: index.builder(settings),
            out: BlockSpool::default(),
            rows: 0,
            header: Header { key_type: index.key_type() as u8, ..Header::default() },
            nulls: RowSetBuilder::default(),
            failures: RowSetBuilder::default(),
        }
    }

    /// Whether it can take another fragment of so many rows.
    pub fn has_room(&self, rows: u32) -> bool {
        self.header.ends.is_empty() || self.rows < u32::MAX - rows
    }

    /// Takes the next rows of the fragment at hand. Those on which an expression has `failed` are
    /// NULL in `values`.
    pub fn push(&mut self, values: &ArrayRef, failed: Option<&BooleanBuffer>) -> Result<()> {
        let offset = self.offset();
        let note = |rows: &mut RowSetBuilder, bits: &BooleanBuffer| {
            for (start, end) in bits.set_slices() {
                rows.push_run(offset + start as u32..offset + end as u32);
            }
        };
        if let Some(nulls) = values.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
            note(&mut self.nulls, &!nulls.inner());
        }
        if let Some(failed) = failed {
            note(&mut self.failures, failed);
        }
        for start in (0..values.len()).step_by(STEP_ROWS) {
            // Storing a part takes as much again.
            if self.builder.memory() > self.settings.memory_limit / 2 {
                self.end_part()?;
            }
            let rows = STEP_ROWS.min(values.len() - start);
            let position = self.header.ends.len() as u32;
            let first = Place { row: self.rows, position, offset: self.offset() };
            self.builder.push(first, &values.slice(start, rows))?;
            self.rows += rows as u32;
        }
        Ok(())
    }

    /// Of the next row, in its fragment.
    fn offset(&self) -> u32 {
        self.rows - self.header.ends.last().unwrap_or(&0)
    }

    fn end_part(&mut self) -> Result<()> {
        self.builder.end_fragment();
        let full = std::mem::replace(&mut self.builder, self.index.builder(&self.settings));
        let root = full.finish(&mut self.out)?;
        self.header.parts.push((self.rows, self.out.push(&root)?));
        Ok(())
    }

    /// Ends the fragment at hand.
    pub fn end_fragment(&mut self) -> Result<()> {
        let Header { ends, nulls, failures, .. } = &mut self.header;
        for (rows, listed) in [(&mut self.nulls, nulls), (&mut self.failures, failures)] {
            let rows = std::mem::take(rows).finish();
            if !rows.is_empty() {
                listed.push((ends.len() as u32, self.out.push(&rows.to_bytes())?));
            }
        }
        ends.push(self.rows);
        self.builder.end_fragment();
        Ok(())
    }

    /// The segment's bytes, and where in them its header is.
    pub fn finish(mut self) -> Result<(impl Read + Send, Block)> {
        self.end_part()?;
        let header = self.out.push(&self.header.encode())?;
        Ok((self.out.finish()?, header))
    }
}

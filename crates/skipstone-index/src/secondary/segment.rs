//! A stored segment: its header, and where its rows are.

use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use futures::future::try_join_all;
use skipstone_mask::{RowSet, RowSetBuilder};

use super::{Index, Rows};
use crate::Result;
use crate::key::{Key, KeyType};
use crate::storage::{Block, BlockSource, Decoder, Encoder, Malformed, Stored};

const FORMAT_VERSION: u32 = 1;

/// The block that a manifest points to.
#[derive(Debug, Default)]
pub(super) struct Header {
    /// It is of another format, and says no more.
    pub(super) is_foreign: bool,
    pub(super) key_type: u8,
    /// The row at which each fragment ends.
    pub(super) ends: Vec<u32>,
    /// The NULL rows of each fragment that has any.
    pub(super) nulls: Vec<(u32, Block)>,
    /// The row at which each part ends, and its root.
    pub(super) parts: Vec<(u32, Block)>,
    /// As `nulls`, for the rows on which an expression failed.
    pub(super) failures: Vec<(u32, Block)>,
}

impl Header {
    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = Encoder::default();
        out.number(FORMAT_VERSION);
        out.bytes(concat!("skipstone ", env!("CARGO_PKG_VERSION")).as_bytes());
        out.number(self.key_type);
        out.list(&self.ends, |out, &end| out.number(end));
        let failures = Some(&self.failures).filter(|failures| !failures.is_empty());
        for blocks in [&self.nulls, &self.parts].into_iter().chain(failures) {
            out.list(blocks, |out, &(number, block)| {
                out.number(number);
                out.block(block);
            });
        }
        out.finish()
    }

    fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut input = Decoder::new(bytes);
        if input.number::<u32>()? != FORMAT_VERSION {
            return Ok(Self { is_foreign: true, ..Self::default() });
        }
        input.bytes()?;
        let blocks =
            |input: &mut Decoder| input.list(|input| Ok((input.number()?, input.block()?)));
        let header = Self {
            is_foreign: false,
            key_type: input.number()?,
            ends: input.list(Decoder::number)?,
            nulls: blocks(&mut input)?,
            parts: blocks(&mut input)?,
            failures: if input.is_done() { Vec::new() } else { blocks(&mut input)? },
        };
        let rows = header.ends.last().copied().unwrap_or(0);
        let is_tiled = header.parts.is_sorted_by_key(|part| part.0)
            && header.parts.last().is_some_and(|last| last.0 == rows);
        if !is_tiled || !header.ends.is_sorted() {
            return Err(Malformed::new("its fragments or parts are out of order"));
        }
        Ok(header)
    }
}

impl Stored for Header {
    fn memory_size(&self) -> usize {
        size_of_val(&self.ends[..]) + size_of_val(&self.nulls[..]) + size_of_val(&self.failures[..])
    }
}

/// A stored segment, ready to search. A kind sees one part of it at a time.
#[derive(Clone)]
pub struct Segment {
    pub(crate) source: Arc<dyn BlockSource>,
    pub(crate) data_type: DataType,
    pub(crate) key_type: KeyType,
    pub(super) header: Arc<Header>,
    pub(super) part: usize,
}

impl Segment {
    /// `data_type` is that of the first key. Gives `None` for a segment of another format or key
    /// type, which then covers nothing.
    pub async fn open(
        index: &dyn Index,
        source: Arc<dyn BlockSource>,
        header: Block,
        data_type: &DataType,
    ) -> Result<Option<Self>> {
        let header = source.load_one(header, Header::decode).await?;
        let key_type = index.key_type();
        let fits = !header.is_foreign && header.key_type == key_type as u8;
        Ok(fits.then(|| Self { source, data_type: data_type.clone(), key_type, header, part: 0 }))
    }

    /// Each of its parts.
    pub fn parts(&self) -> impl ExactSizeIterator<Item = Self> + '_ {
        (0..self.header.parts.len()).map(|part| Self { part, ..self.clone() })
    }

    /// What [`super::Builder::finish`] gave for this part.
    pub(crate) fn root(&self) -> Block {
        self.header.parts[self.part].1
    }

    /// How many fragments and rows the whole segment has.
    pub(crate) fn size(&self) -> (usize, u32) {
        (self.header.ends.len(), self.header.ends.last().copied().unwrap_or(0))
    }

    /// The segment's rows in each fragment.
    pub fn whole_fragments(&self) -> impl Iterator<Item = Range<u32>> + '_ {
        self.header.ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end)..end))
    }

    /// The segment's rows that are in this part.
    pub fn span(&self) -> Range<u32> {
        let parts = &self.header.parts;
        parts[..self.part].last().map_or(0, |part| part.0)..parts[self.part].0
    }

    /// The part's rows in each fragment, which may be none.
    pub(crate) fn fragments(&self) -> impl Iterator<Item = Range<u32>> + '_ {
        let span = self.span();
        self.whole_fragments().map(move |rows| rows.start.max(span.start)..rows.end.min(span.end))
    }

    /// All rows of this part.
    pub fn rows(&self) -> Rows {
        self.locate([self.span()])
    }

    /// The rows of the whole segment that are NULL.
    pub async fn nulls(&self) -> Result<Rows> {
        self.row_sets(&self.header.nulls).await
    }

    /// The rows of the whole segment on which an expression failed. Nothing is known of them.
    pub async fn failures(&self) -> Result<Rows> {
        self.row_sets(&self.header.failures).await
    }

    async fn row_sets(&self, listed: &[(u32, Block)]) -> Result<Rows> {
        let (positions, blocks): (Vec<_>, Vec<_>) = listed.iter().copied().unzip();
        let decode = |_, bytes: &[u8]| RowSet::from_bytes(bytes).map_err(Malformed::new);
        let sets = self.source.load(&blocks, decode).await?;
        Ok(Rows(positions.into_iter().zip(sets.into_iter().map(Arc::unwrap_or_clone)).collect()))
    }

    /// Each distinct value with its rows, if `index` keeps those. A value may come again.
    pub async fn groups(&self, index: &dyn Index) -> Result<Option<Vec<(Key, Arc<Rows>)>>> {
        let parts = self.parts().map(|part| async move { index.groups(&part).await });
        let parts: Option<Vec<_>> = try_join_all(parts).await?.into_iter().collect();
        Ok(parts.map(|parts| parts.concat()))
    }

    /// The position of the fragment that has `row`, and the row at which that starts.
    pub(crate) fn fragment_of(&self, row: u32) -> Option<(u32, Range<u32>)> {
        let position = self.header.ends.partition_point(|&end| end <= row) as u32;
        Some((position, self.fragment_at(position)?))
    }

    fn fragment_at(&self, position: u32) -> Option<Range<u32>> {
        let ends = self.header.ends.get(..=position as usize)?;
        Some(ends.iter().rev().nth(1).copied().unwrap_or(0)..*ends.last()?)
    }

    /// Ascending `runs` of the segment's rows, by fragment. Any past its end are dropped.
    pub(crate) fn locate(&self, runs: impl IntoIterator<Item = Range<u32>>) -> Rows {
        let mut found = Vec::<(u32, RowSetBuilder)>::new();
        let mut fragment = 0..0;
        for mut run in runs {
            while !run.is_empty() {
                if !fragment.contains(&run.start) {
                    let Some((position, rows)) = self.fragment_of(run.start) else { break };
                    fragment = rows;
                    found.push((position, RowSetBuilder::default()));
                }
                let end = run.end.min(fragment.end);
                if let Some((_, rows)) = found.last_mut() {
                    rows.push_run(run.start - fragment.start..end - fragment.start);
                }
                run.start = end;
            }
        }
        Rows(found.into_iter().map(|(position, rows)| (position, rows.finish())).collect())
    }

    /// As [`Self::locate`], for single `rows`.
    pub(crate) fn locate_each(&self, rows: impl IntoIterator<Item = u32>) -> Rows {
        self.locate(rows.into_iter().map(|row| row..row.saturating_add(1)))
    }

    /// As [`Self::locate`], for a bit for each row of this part.
    pub(crate) fn locate_bits(&self, bits: &BooleanBuffer) -> Rows {
        let first = self.span().start;
        let mut found = Vec::new();
        for (position, (whole, ours)) in (0..).zip(self.whole_fragments().zip(self.fragments())) {
            if !ours.is_empty() {
                let mut own = arrow::array::BooleanBufferBuilder::new(0);
                own.append_n((ours.start - whole.start) as usize, false);
                own.append_buffer(&bits.slice((ours.start - first) as usize, ours.len()));
                found.push((position, RowSet::from_bits(own.as_slice())));
            }
        }
        Rows(found)
    }

    /// The runs of the segment's rows that `rows` are, within this part.
    pub(crate) fn runs_of<'a>(&'a self, rows: &'a Rows) -> impl Iterator<Item = Range<u32>> + 'a {
        let span = self.span();
        let runs = rows.0.iter().flat_map(move |(position, offsets)| {
            let whole = self.fragment_at(*position).unwrap_or(0..0);
            let row = move |offset: u32| whole.start.saturating_add(offset).min(whole.end);
            offsets.runs().map(move |run| row(run.start)..row(run.end))
        });
        runs.map(move |run| run.start.max(span.start)..run.end.min(span.end))
            .filter(|run| !run.is_empty())
    }
}

//! Fetches and checks the pages of one leaf that hold some rows.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parquet::basic::{CompressionCodec, Encoding};
use parquet::column::page::{Page, PageReader};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::steps::{Step, Steps, pages_in};
use super::{Chunk, ChunkPages, Extent, LeafPages, PageRun};
use crate::io::{OpenFile, Purpose, cache};
use crate::task::without_panic;
use crate::{Error, Result};

/// Neighbouring pages of one chunk, and the rows that they hold.
struct Fetch<'a> {
    chunk: usize,
    pages: &'a ChunkPages,
    wanted: Range<usize>,
    rows: Range<u32>,
}

impl Fetch<'_> {
    fn runs(&self) -> &[PageRun] {
        &self.pages.runs[self.wanted.clone()]
    }

    fn bytes(&self) -> Range<u64> {
        let runs = &self.pages.runs;
        runs[self.wanted.start].extent.offset..runs[self.wanted.end - 1].extent.range().end
    }
}

/// The pages that hold `runs`.
fn pages_to_fetch<'a>(chunks: &'a [Chunk], runs: &[Range<u32>]) -> Option<Vec<Fetch<'a>>> {
    let mut fetches: Vec<Fetch> = Vec::new();
    for run in runs {
        let mut row = run.start.max(fetches.last().map_or(0, |last| last.rows.end));
        while row < run.end {
            let chunk = chunks.partition_point(|chunk| chunk.rows.end <= row);
            let pages = chunks.get(chunk)?.pages.get()?;
            let wanted = pages.runs.partition_point(|page| page.first_row <= row).checked_sub(1)?
                ..pages.runs.partition_point(|page| page.first_row < run.end);
            row = pages.runs.get(wanted.end).map_or(chunks[chunk].rows.end, |next| next.first_row);
            match fetches.last_mut() {
                Some(last) if last.chunk == chunk && last.wanted.end == wanted.start => {
                    (last.wanted.end, last.rows.end) = (wanted.end, row);
                }
                _ => {
                    let rows = pages.runs[wanted.start].first_row..row;
                    fetches.push(Fetch { chunk, pages, wanted, rows });
                }
            }
        }
    }
    Some(fetches)
}

/// A dictionary page, as the cache keeps it.
pub(super) struct Dictionary {
    pub(super) page: Page,
    /// Where its strings lie, once a read has needed that.
    pub(super) offsets: OnceLock<Option<Vec<u32>>>,
}

impl Dictionary {
    pub(super) fn is_plain(&self) -> bool {
        matches!(self.page.encoding(), Encoding::PLAIN | Encoding::PLAIN_DICTIONARY)
    }
}

/// What was fetched of one chunk.
pub(super) struct FetchedChunk {
    pub(super) codec: CompressionCodec,
    pub(super) dictionary: Option<Arc<Dictionary>>,
    /// Neighbouring pages, with the rows that they hold.
    pub(super) stretches: Vec<(Range<u32>, Bytes)>,
}

impl FetchedChunk {
    pub(super) fn pages(
        &self,
        stretch: &Bytes,
        leaf: &ColumnDescPtr,
    ) -> Result<SerializedPageReader<Bytes>> {
        Ok(pages_in(Arc::new(stretch.clone()), 0..stretch.len() as u64, leaf.clone(), self.codec)?)
    }
}

/// `chunks` as the library's readers want them.
pub(super) fn readers(chunks: &[FetchedChunk], leaf: &ColumnDescPtr) -> Result<LeafPages> {
    let (mut readers, mut row) = (LeafPages::new(), 0);
    for chunk in chunks {
        let mut steps =
            VecDeque::from_iter(chunk.dictionary.iter().map(|one| Step::Ready(one.page.clone())));
        for (rows, bytes) in &chunk.stretches {
            if rows.start > row {
                steps.push_back(Step::Skip(rows.start - row));
            }
            steps.push_back(Step::Read(Box::new(chunk.pages(bytes, leaf)?)));
            row = rows.end;
        }
        readers.push(Box::new(Steps(steps)));
    }
    Ok(readers)
}

/// The pages of `chunks` that hold `runs` must be known.
pub(super) async fn fetch_leaf(
    file: &OpenFile,
    chunks: &[Chunk],
    leaf: &ColumnDescPtr,
    runs: &[Range<u32>],
) -> Result<Vec<FetchedChunk>> {
    let fetches = pages_to_fetch(chunks, runs);
    let fetches = fetches.ok_or_else(|| Error::input("its page directory lacks some rows"))?;
    let ranges: Vec<_> = fetches.iter().map(Fetch::bytes).collect();
    let (mut read, mut all) = (file.read(&ranges, Purpose::Data).await?.into_iter(), Vec::new());
    for fetches in fetches.chunk_by(|a, b| a.chunk == b.chunk) {
        let chunk = &chunks[fetches[0].chunk];
        let mut fetched =
            FetchedChunk { codec: chunk.codec, dictionary: None, stretches: Vec::new() };
        if let Some(extent) = fetches[0].pages.dictionary
            && fetches.iter().flat_map(Fetch::runs).any(|run| run.needs_dictionary)
        {
            fetched.dictionary = Some(dictionary(file, extent, &fetched, leaf).await?);
        }
        for (fetch, bytes) in fetches.iter().zip(&mut read) {
            verify(file, fetch.runs().iter().map(|run| run.extent), &bytes)?;
            fetched.stretches.push((fetch.rows.clone(), bytes));
        }
        all.push(fetched);
    }
    Ok(all)
}

async fn dictionary(
    file: &OpenFile,
    extent: Extent,
    chunk: &FetchedChunk,
    leaf: &ColumnDescPtr,
) -> Result<Arc<Dictionary>> {
    if let Some(known) = cache::get(&file.file, extent.offset).and_then(|one| one.downcast().ok()) {
        return Ok(known);
    }
    let bytes = file.read_one(extent.range(), Purpose::Data).await?;
    verify(file, [extent], &bytes)?;
    let page = without_panic(|| Ok(chunk.pages(&bytes, leaf)?.get_next_page()?))?
        .filter(Page::is_dictionary_page);
    let page = page.ok_or_else(|| Error::input("a dictionary is not where it was recorded"))?;
    let size = page.buffer().len() + 4 * page.num_values() as usize;
    let dictionary = Arc::new(Dictionary { page, offsets: OnceLock::new() });
    cache::insert(&file.file, extent.offset, dictionary.clone(), size);
    Ok(dictionary)
}

/// Checks `bytes` against the neighbouring `extents` that they were read from.
fn verify(file: &OpenFile, extents: impl IntoIterator<Item = Extent>, bytes: &Bytes) -> Result<()> {
    let mut rest = &bytes[..];
    for extent in extents {
        let page = rest.split_off(..extent.len as usize).unwrap_or_default();
        if extent.checksum.is_some_and(|checksum| checksum != crc32fast::hash(page)) {
            let reason =
                format_args!("the checksum of the page at byte {} is wrong", extent.offset);
            return Err(Error::damaged(&file.file.name, reason));
        }
    }
    Ok(())
}

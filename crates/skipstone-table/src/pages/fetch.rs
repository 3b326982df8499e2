//! Fetches and checks the pages of one leaf that hold some rows.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::column::page::{Page, PageReader};
use parquet::schema::types::ColumnDescPtr;

use super::steps::{Step, Steps};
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

/// The pages of `chunks` that hold `runs` must be known.
pub(super) async fn fetch_leaf(
    file: &OpenFile,
    chunks: &[Chunk],
    leaf: ColumnDescPtr,
    runs: &[Range<u32>],
) -> Result<LeafPages> {
    let fetches = pages_to_fetch(chunks, runs);
    let fetches = fetches.ok_or_else(|| Error::input("its page directory lacks some rows"))?;
    let ranges: Vec<_> = fetches.iter().map(Fetch::bytes).collect();
    let mut fetched = file.read(&ranges, Purpose::Data).await?.into_iter();
    let (mut readers, mut row) = (LeafPages::new(), 0);
    for fetches in fetches.chunk_by(|a, b| a.chunk == b.chunk) {
        let (chunk, mut steps) = (&chunks[fetches[0].chunk], VecDeque::new());
        if let Some(extent) = fetches[0].pages.dictionary
            && fetches.iter().flat_map(Fetch::runs).any(|run| run.needs_dictionary)
        {
            steps.push_back(Step::Ready(dictionary(file, extent, chunk, &leaf).await?));
        }
        for (fetch, bytes) in fetches.iter().zip(&mut fetched) {
            verify(file, fetch.runs().iter().map(|run| run.extent), &bytes)?;
            if fetch.rows.start > row {
                steps.push_back(Step::Skip(fetch.rows.start - row));
            }
            steps.push_back(Step::read(bytes, leaf.clone(), chunk.codec)?);
            row = fetch.rows.end;
        }
        readers.push(Box::new(Steps(steps)));
    }
    Ok(readers)
}

async fn dictionary(
    file: &OpenFile,
    extent: Extent,
    chunk: &Chunk,
    leaf: &ColumnDescPtr,
) -> Result<Page> {
    if let Some(page) = cache::get(&file.file, extent.offset).and_then(|page| page.downcast().ok())
    {
        return Ok(Page::clone(&page));
    }
    let bytes = file.read_one(extent.range(), Purpose::Data).await?;
    verify(file, [extent], &bytes)?;
    let mut steps = Steps([Step::read(bytes, leaf.clone(), chunk.codec)?].into());
    let page = without_panic(|| Ok(steps.get_next_page()?))?.filter(Page::is_dictionary_page);
    let page = page.ok_or_else(|| Error::input("a dictionary is not where it was recorded"))?;
    cache::insert(&file.file, extent.offset, Arc::new(page.clone()), page.buffer().len());
    Ok(page)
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

//! Fetches and checks the pages of one leaf that hold some rows.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parquet::basic::{CompressionCodec, Encoding};
use parquet::column::page::{Page, PageReader};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;
use skipstone_files::without_panic;

use super::steps::{Step, Steps, pages_in};
use super::{ChunkPages, ColumnPages, Extent, LeafPages, PageRun, Selection, Walk};
use crate::io::{OpenFile, Purpose, cache};
use crate::{Error, Result, blocking};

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

/// The pages of one leaf that hold `rows`.
async fn pages_to_fetch<'a>(
    file: &OpenFile,
    directory: &'a Arc<ColumnPages>,
    leaf: usize,
    rows: &Selection,
) -> Result<Vec<Fetch<'a>>> {
    let lacks = || Error::input("its page directory lacks some rows");
    let chunks = &directory.leaves[leaf];
    let mut fetches = Vec::<Fetch>::new();
    let mut next = 0;
    while let Some(row) = rows.next_from(next) {
        let chunk = chunks.partition_point(|chunk| chunk.rows.end <= row);
        let pages = match chunks.get(chunk).ok_or_else(lacks)?.pages.get() {
            Some(pages) => pages,
            None => Box::pin(walk(file, directory, leaf, chunk)).await?,
        };
        // Mostly it is the page after the last.
        let guess =
            fetches.last().filter(|last| last.chunk == chunk).map(|last| last.wanted.end + 1);
        let is_past = |&end: &usize| pages.runs.get(end).is_some_and(|page| page.first_row > row);
        let search = || pages.runs.partition_point(|page| page.first_row <= row);
        let end = guess.filter(is_past).unwrap_or_else(search);
        let start = end.checked_sub(1).ok_or_else(lacks)?;
        next = pages.runs.get(end).map_or(chunks[chunk].rows.end, |next| next.first_row);
        match fetches.last_mut() {
            Some(last) if last.chunk == chunk && last.wanted.end == start => {
                (last.wanted.end, last.rows.end) = (end, next);
            }
            _ => fetches.push(Fetch {
                chunk,
                pages,
                wanted: start..end,
                rows: pages.runs[start].first_row..next,
            }),
        }
    }
    Ok(fetches)
}

/// Finds the pages of a chunk that was adopted without them.
async fn walk<'a>(
    file: &OpenFile,
    directory: &'a Arc<ColumnPages>,
    leaf: usize,
    nth: usize,
) -> Result<&'a ChunkPages> {
    let walk = || {
        let file = file.clone();
        let directory = directory.clone();
        blocking(move || {
            let chunk = &directory.leaves[leaf][nth];
            let leaf = directory.schema().column(leaf);
            without_panic(|| Walk::new(&file, chunk, leaf)?.finish())
        })
    };
    directory.leaves[leaf][nth].pages.get_or_try_init(walk).await
}

/// A dictionary page, as the cache keeps it.
pub(super) struct Dictionary {
    pub(super) page: Page,
    /// Where its strings lie, once a read has needed that.
    pub(super) offsets: OnceLock<Option<Vec<u32>>>,
}

impl Dictionary {
    pub(super) fn len(&self) -> usize {
        self.page.num_values() as usize
    }

    pub(super) fn is_plain(&self) -> bool {
        matches!(self.page.encoding(), Encoding::PLAIN | Encoding::PLAIN_DICTIONARY)
    }
}

/// The library makes room for as many entries as a header claims. Each takes at least a bit.
pub(super) fn check_dictionary(page: &Page) -> Result<()> {
    let is_held = page.num_values() as usize / 8 <= page.buffer().len();
    is_held
        .then_some(())
        .ok_or_else(|| Error::input("a dictionary claims more entries than it has"))
}

/// What was fetched of one chunk.
pub(super) struct FetchedChunk {
    pub(super) codec: CompressionCodec,
    pub(super) dictionary: Option<Arc<Dictionary>>,
    /// Whether every page needs the dictionary.
    pub(super) is_coded: bool,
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
    let mut readers = LeafPages::new();
    let mut row = 0;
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

/// Fetches the pages of one leaf that hold `rows`, in one read with the dictionaries that they need.
pub(super) async fn fetch_leaf(
    file: &OpenFile,
    directory: &Arc<ColumnPages>,
    leaf: usize,
    rows: &Selection,
) -> Result<Vec<FetchedChunk>> {
    let fetches = pages_to_fetch(file, directory, leaf, rows).await?;
    let by_chunk = || fetches.chunk_by(|a, b| a.chunk == b.chunk);
    let mut ranges = Vec::new();
    let mut all = Vec::new();
    for fetches in by_chunk() {
        let is_coded = || fetches.iter().flat_map(Fetch::runs).map(|run| run.needs_dictionary);
        let extent = fetches[0].pages.dictionary.filter(|_| is_coded().any(|is| is));
        let dictionary =
            extent.and_then(|extent| cache::get(&file.file, extent.offset)?.downcast().ok());
        let missing = extent.filter(|_| dictionary.is_none());
        ranges.extend(
            missing
                .map(|extent| extent.range())
                .into_iter()
                .chain(fetches.iter().map(Fetch::bytes)),
        );
        let codec = directory.leaves[leaf][fetches[0].chunk].codec;
        let is_coded = is_coded().all(|is| is);
        all.push((FetchedChunk { codec, dictionary, is_coded, stretches: Vec::new() }, missing));
    }
    let mut read = file.read(&ranges, Purpose::Data).await?.into_iter();
    let fill = |((mut chunk, missing), fetches): ((FetchedChunk, Option<Extent>), &[Fetch])| {
        if let Some((extent, bytes)) = missing.and_then(|extent| Some((extent, read.next()?))) {
            chunk.dictionary =
                Some(dictionary(file, extent, &bytes, &chunk, &directory.schema().column(leaf))?);
        }
        for (fetch, bytes) in fetches.iter().zip(&mut read) {
            verify(file, fetch.runs().iter().map(|run| run.extent), &bytes)?;
            chunk.stretches.push((fetch.rows.clone(), bytes));
        }
        Ok(chunk)
    };
    all.into_iter().zip(by_chunk()).map(fill).collect()
}

fn dictionary(
    file: &OpenFile,
    extent: Extent,
    bytes: &Bytes,
    chunk: &FetchedChunk,
    leaf: &ColumnDescPtr,
) -> Result<Arc<Dictionary>> {
    verify(file, [extent], bytes)?;
    // A slice would keep the data pages that were read with it.
    let bytes = Bytes::copy_from_slice(bytes);
    let page = without_panic(|| Ok(chunk.pages(&bytes, leaf)?.get_next_page()?))?
        .filter(Page::is_dictionary_page);
    let page = page.ok_or_else(|| Error::input("a dictionary is not where it was recorded"))?;
    check_dictionary(&page)?;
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

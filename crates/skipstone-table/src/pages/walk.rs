//! Finds the pages of a chunk while something else reads through it.
//!
//! The Parquet library does not say where a page lies, but it asks its byte source for each
//! page's body in turn. Each page so starts where the one before it ended.

use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;
use tokio::runtime::Handle;

use super::fetch::check_dictionary;
use super::levels::page_rows;
use super::steps::pages_in;
use super::{Chunk, ChunkPages, Extent, PageRun};
use crate::io::{OpenFile, Purpose};
use crate::{Error, Result};

/// How much of a chunk is fetched at a time, so that a huge one needs little memory.
const WINDOW_BYTES: u64 = 4 << 20;

/// One pass over a chunk. It blocks, so it must not run on the runtime's own threads.
#[derive(Clone)]
pub(crate) struct Walk(Arc<Mutex<State>>);

struct State {
    file: OpenFile,
    runtime: Handle,
    chunk_end: u64,
    window: (u64, Bytes),
    /// The page that is being read, as far as the library has asked for it.
    page: Range<u64>,
    pages: ChunkPages,
    rows: Range<u32>,
    /// The first row that no page so far has started; `None` once a page could not be counted.
    next_row: Option<u32>,
    /// The library's reader, between calls.
    reader: Option<SerializedPageReader<Source>>,
    max_repetition: i16,
}

impl Walk {
    pub(crate) fn new(file: &OpenFile, chunk: &Chunk, leaf: ColumnDescPtr) -> Result<Self> {
        let start = chunk.bytes.start;
        let walk = Self(Arc::new(Mutex::new(State {
            file: file.clone(),
            runtime: Handle::current(),
            chunk_end: chunk.bytes.end,
            window: (start, Bytes::new()),
            page: start..start,
            pages: ChunkPages::default(),
            rows: chunk.rows.clone(),
            next_row: Some(chunk.rows.start),
            reader: None,
            max_repetition: leaf.max_rep_level(),
        })));
        let source = Arc::new(Source { state: Arc::downgrade(&walk.0), offset: 0 });
        walk.state().reader = Some(pages_in(source, chunk.bytes.clone(), leaf, chunk.codec)?);
        Ok(walk)
    }

    /// Walks whatever pages are left, and gives them all.
    pub(crate) fn finish(mut self) -> Result<ChunkPages> {
        while self.get_next_page()?.is_some() {}
        let mut state = self.state();
        if state.next_row.is_some_and(|row| row != state.rows.end) || state.pages.runs.is_empty() {
            return Err(Error::input("its pages do not hold the rows that its footer gives"));
        }
        Ok(std::mem::take(&mut state.pages))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The reader calls back for bytes, so the state is unlocked while it runs.
    fn with_reader<T>(
        &self,
        call: impl FnOnce(&mut SerializedPageReader<Source>) -> ParquetResult<T>,
    ) -> ParquetResult<T> {
        let reader = self.state().reader.take();
        let mut reader =
            reader.ok_or_else(|| Error::internal("a chunk was walked twice at once"))?;
        let result = call(&mut reader);
        self.state().reader = Some(reader);
        result
    }
}

impl State {
    fn bytes(&mut self, range: Range<u64>) -> Result<Bytes> {
        if range.start < self.page.start || range.end > self.chunk_end {
            return Err(Error::input("a page runs past its column"));
        }
        if range.end > self.window.0 + self.window.1.len() as u64 {
            let end = (range.end + WINDOW_BYTES).min(self.chunk_end);
            let read = self.file.read_one(self.page.start..end, Purpose::Data);
            self.window = (self.page.start, self.runtime.block_on(read)?);
        }
        let (start, bytes) = &self.window;
        Ok(bytes.slice((range.start - start) as usize..(range.end - start) as usize))
    }

    fn record(&mut self, page: &Page) -> Result<()> {
        let bytes = self.bytes(self.page.clone())?;
        let offset = self.page.start;
        let len = bytes.len() as u64;
        self.page.start = self.page.end;
        let extent = Extent { offset, len, checksum: Some(crc32fast::hash(&bytes)) };
        if page.is_dictionary_page() {
            check_dictionary(page)?;
            let misplaced =
                self.pages.dictionary.replace(extent).is_some() || !self.pages.runs.is_empty();
            return if misplaced {
                Err(Error::input("a dictionary is out of place"))
            } else {
                Ok(())
            };
        }
        let needs_dictionary =
            matches!(page.encoding(), Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY);
        let counted = page_rows(page, self.max_repetition);
        let first_row =
            self.next_row.filter(|_| counted.as_ref().is_some_and(|page| page.starts_row));
        self.next_row = self.next_row.zip(counted).map(|(row, page)| row.saturating_add(page.rows));
        match self.pages.runs.last_mut() {
            Some(last) if first_row.is_none_or(|row| row == last.first_row) => {
                let mut checksum =
                    crc32fast::Hasher::new_with_initial(last.extent.checksum.unwrap_or(0));
                checksum.update(&bytes);
                last.extent.checksum = Some(checksum.finalize());
                last.extent.len += len;
                last.needs_dictionary |= needs_dictionary;
            }
            _ => {
                let first_row = first_row.unwrap_or(self.rows.start);
                self.pages.runs.push(PageRun { first_row, extent, needs_dictionary });
            }
        }
        Ok(())
    }
}

impl PageReader for Walk {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        let page = self.with_reader(|reader| reader.get_next_page())?;
        page.iter().try_for_each(|page| self.state().record(page))?;
        Ok(page)
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        let page = self.with_reader(|reader| reader.peek_next_page())?;
        Ok(page.map(|page| PageMetadata { num_rows: None, ..page }))
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.get_next_page().map(drop)
    }

    fn at_record_boundary(&mut self) -> ParquetResult<bool> {
        Ok(self.peek_next_page()?.is_none())
    }
}

impl Iterator for Walk {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

/// The library's view of the file, and its cursor in a page header.
struct Source {
    state: std::sync::Weak<Mutex<State>>,
    offset: u64,
}

impl Source {
    fn with_state<T>(&self, call: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let walk = self.state.upgrade().map(Walk);
        call(&mut walk.ok_or_else(|| Error::internal("a walk ended early"))?.state())
    }
}

impl Length for Source {
    fn len(&self) -> u64 {
        self.with_state(|state| Ok(state.chunk_end)).unwrap_or(0)
    }
}

impl ChunkReader for Source {
    type T = Self;

    fn get_read(&self, offset: u64) -> ParquetResult<Self> {
        Ok(Self { state: self.state.clone(), offset })
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        let body = |state: &mut State| {
            state.page.end = start + length as u64;
            state.bytes(start..state.page.end)
        };
        self.with_state(body).map_err(ParquetError::from)
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let read = |state: &mut State| {
            let end = (self.offset + buffer.len() as u64).min(state.chunk_end);
            state.bytes(self.offset.min(end)..end)
        };
        let bytes = self.with_state(read).map_err(std::io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }
}

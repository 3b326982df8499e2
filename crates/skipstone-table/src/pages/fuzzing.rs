//! The page decoders without a table round them, for the targets in `fuzz/`.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use bytes::Bytes;
use parquet::basic::{CompressionCodec, Encoding};
use parquet::column::page::Page;
use parquet::schema::types::TypePtr;

use super::fetch::{Dictionary, FetchedChunk, readers};
use super::levels::page_rows;
use super::{Coded, ColumnDecoder, ColumnPages, Selection};
use crate::Result;

/// The data pages of one chunk.
pub struct Chunk([FetchedChunk; 1]);

impl Chunk {
    /// `pages` are said to hold `rows`. The dictionary is its count and its plain values.
    pub fn new(codec: CompressionCodec, dictionary: (u32, Bytes), rows: u32, pages: Bytes) -> Self {
        let ((num_values, buf), encoding) = (dictionary, Encoding::PLAIN);
        let page = Page::DictionaryPage { buf, num_values, encoding, is_sorted: false };
        let dictionary = Some(Arc::new(Dictionary { page, offsets: Default::default() }));
        let stretches = vec![(0..rows, pages)];
        Self([FetchedChunk { codec, dictionary, is_coded: true, stretches }])
    }
}

/// The decoders of one flat column.
pub struct Column(ColumnPages, ColumnDecoder);

impl Column {
    /// For a column that is `stored` so, and read as `data_type`.
    pub fn new(stored: TypePtr, data_type: &DataType) -> Result<Self> {
        let directory = ColumnPages::new(stored)?;
        ColumnDecoder::new(&directory, data_type).map(|decoder| Self(directory, decoder))
    }

    /// What the flat decoder makes of `rows`.
    pub fn flat(&self, chunk: &Chunk, rows: &Selection) -> Option<ArrayRef> {
        self.1.flat.as_ref()?.decode(&chunk.0, rows)
    }

    /// The same, as dictionary codes.
    pub fn codes(&self, chunk: &Chunk, rows: &Selection) -> Option<Coded> {
        self.1.flat.as_ref()?.codes(&chunk.0, rows)
    }

    /// What the Parquet library makes of every row. It may panic.
    pub fn library(&self, chunk: &Chunk) -> Option<ArrayRef> {
        let pages = readers(&chunk.0, &self.0.schema().column(0)).ok()?;
        let rows = [chunk.0[0].stretches[0].0.clone()];
        self.1.decode(vec![pages], &rows, rows[0].len()).ok()?.next()?.ok()
    }
}

/// A page directory, decoded and stored again.
pub fn recode_directory(bytes: &[u8]) -> Option<Vec<u8>> {
    ColumnPages::decode(bytes).ok()?.encode().ok()
}

/// How many rows start in a page of a repeated column.
pub fn rows_in(page: &Page, max_repetition: i16) -> Option<u32> {
    page_rows(page, max_repetition).map(|page| page.rows)
}

//! A page reader over the few pages of a chunk that were fetched.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::CompressionCodec;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

pub(super) enum Step {
    /// A page that is parsed already, as a cached dictionary is.
    Ready(Page),
    /// Rows whose pages were not fetched. They pose as one page, which can only be skipped.
    Skip(u32),
    /// Neighbouring pages.
    Read(Box<SerializedPageReader<Bytes>>),
}

/// Parses and decompresses the pages that fill `range` of `source`.
pub(super) fn pages_in<R: ChunkReader>(
    source: Arc<R>,
    range: Range<u64>,
    leaf: ColumnDescPtr,
    codec: CompressionCodec,
) -> Result<SerializedPageReader<R>> {
    let chunk = ColumnChunkMetaData::builder(leaf)
        .set_compression_codec(codec)
        .set_data_page_offset(range.start.try_into()?)
        .set_total_compressed_size((range.end - range.start).try_into()?);
    SerializedPageReader::new(source, &chunk.build()?, 0, None)
}

/// The pages of a leaf that has only `page`.
pub(crate) fn single_page(page: Page) -> super::LeafPages {
    vec![Box::new(Steps([Step::Ready(page)].into()))]
}

pub(super) struct Steps(pub(super) VecDeque<Step>);

impl PageReader for Steps {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        while let Some(step) = self.0.pop_front() {
            match step {
                Step::Ready(page) => return Ok(Some(page)),
                Step::Skip(_) => {
                    return Err(ParquetError::General(
                        "a page holds fewer rows than was recorded".into(),
                    ));
                }
                Step::Read(mut pages) => {
                    if let Some(page) = pages.get_next_page()? {
                        self.0.push_front(Step::Read(pages));
                        return Ok(Some(page));
                    }
                }
            }
        }
        Ok(None)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        let posing =
            |num_rows, is_dict| Ok(Some(PageMetadata { num_rows, num_levels: None, is_dict }));
        loop {
            match self.0.front_mut() {
                None => return Ok(None),
                Some(Step::Ready(page)) => return posing(None, page.is_dictionary_page()),
                Some(Step::Skip(rows)) => return posing(Some(*rows as usize), false),
                // A header's row count is left out: where rows span pages it cannot be skipped by.
                Some(Step::Read(pages)) => match pages.peek_next_page()? {
                    Some(page) => {
                        return Ok(Some(PageMetadata { num_rows: None, ..page }));
                    }
                    None => drop(self.0.pop_front()),
                },
            }
        }
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.peek_next_page()?;
        match self.0.front_mut() {
            Some(Step::Read(pages)) => pages.skip_next_page()?,
            _ => drop(self.0.pop_front()),
        }
        Ok(())
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.peek_next_page()?;
        Ok(!matches!(self.0.front(), Some(Step::Read(_))))
    }
}

impl Iterator for Steps {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

//! Mends the pages of 32-bit integers whose differences DuckDB took in 64 bits.
//!
//! The Parquet library refuses those, so it is handed their values in the plain encoding.

use parquet::basic::{Encoding, Type};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result;
use parquet::schema::types::ColumnDescPtr;

use super::deltas::wide_deltas;

/// A page that claims more is left to the library, so that a damaged count allocates nothing here.
const MOST_VALUES: usize = 1 << 26;

/// The `pages` of `leaf`, in a form that the library reads.
pub(super) fn narrowed(pages: Box<dyn PageReader>, leaf: ColumnDescPtr) -> Box<dyn PageReader> {
    if leaf.physical_type() == Type::INT32 { Box::new(Narrowed { pages, leaf }) } else { pages }
}

struct Narrowed {
    pages: Box<dyn PageReader>,
    leaf: ColumnDescPtr,
}

impl Narrowed {
    /// How many bytes of levels come before the values.
    fn level_bytes(&self, page: &Page) -> Option<usize> {
        match *page {
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                Some(rep_levels_byte_len as usize + def_levels_byte_len as usize)
            }
            Page::DataPage { rep_level_encoding, def_level_encoding, .. } => {
                let repetition = (self.leaf.max_rep_level(), rep_level_encoding);
                let definition = (self.leaf.max_def_level(), def_level_encoding);
                let mut end = 0;
                for (max_level, encoding) in [repetition, definition] {
                    if max_level > 0 {
                        let length = page.buffer().get(end..)?.first_chunk();
                        let length = length.filter(|_| encoding == Encoding::RLE)?;
                        end += 4 + u32::from_le_bytes(*length) as usize;
                    }
                }
                Some(end)
            }
            Page::DictionaryPage { .. } => None,
        }
    }

    /// The bytes of `page` with plain values, if it needs that.
    fn plain_bytes(&self, page: &Page) -> Option<Vec<u8>> {
        if page.encoding() != Encoding::DELTA_BINARY_PACKED {
            return None;
        }
        let (levels, deltas) = page.buffer().split_at_checked(self.level_bytes(page)?)?;
        let values = wide_deltas(deltas, MOST_VALUES.min(page.num_values() as usize))?;
        Some(levels.iter().copied().chain(values.into_iter().flat_map(i32::to_le_bytes)).collect())
    }
}

impl PageReader for Narrowed {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.pages.get_next_page()? else { return Ok(None) };
        if let Some(bytes) = self.plain_bytes(&page)
            && let Page::DataPage { buf, encoding, .. } | Page::DataPageV2 { buf, encoding, .. } =
                &mut page
        {
            *buf = bytes.into();
            *encoding = Encoding::PLAIN;
        }
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}

impl Iterator for Narrowed {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

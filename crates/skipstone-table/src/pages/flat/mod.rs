//! Picks rows straight from the pages of flat columns, in the common types and encodings.
//!
//! The library's readers must be set up for each read, decode a whole dictionary to find one row,
//! and copy values twice. Whatever is rare or looks wrong here is left to them, errors included.

mod bits;
#[cfg(test)]
mod tests;
mod values;

use std::ops::Range;

use arrow::array::{ArrayRef, NullBufferBuilder};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use parquet::basic::{Encoding, Type};
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescPtr;

use super::Selection;
use super::fetch::FetchedChunk;
use values::{Numbers, Strings, Values};

/// Which of a page's values are wanted.
enum Picks {
    Run(Range<usize>),
    /// Ascending.
    Each(Vec<usize>),
}

impl Picks {
    fn of(wanted: &BooleanBuffer) -> Self {
        let count = wanted.count_set_bits();
        let first = wanted.set_indices().next().unwrap_or(0);
        match wanted.slice(first, count).count_set_bits() == count {
            true => Self::Run(first..first + count),
            false => Self::Each(wanted.set_indices().collect()),
        }
    }

    fn len(&self) -> usize {
        match self {
            Self::Run(run) => run.len(),
            Self::Each(each) => each.len(),
        }
    }

    /// How many values must be decoded to reach them all.
    fn end(&self) -> usize {
        match self {
            Self::Run(run) => run.end,
            Self::Each(each) => each.last().map_or(0, |last| last + 1),
        }
    }

    fn copy<S: Copy, T>(&self, from: &[S], to: &mut Vec<T>, convert: impl Fn(S) -> T) {
        match self {
            Self::Run(run) => to.extend(from[run.clone()].iter().copied().map(convert)),
            Self::Each(each) => to.extend(each.iter().map(|&nth| convert(from[nth]))),
        }
    }

    /// Turns picks among rows into picks among the `valid` ones, which are all that a page stores.
    fn among(self, valid: &BooleanBuffer, nulls: &mut NullBufferBuilder) -> Self {
        let between =
            |from, to| valid.inner().count_set_bits_offset(valid.offset() + from, to - from);
        match self {
            Self::Run(run) => {
                nulls.append_buffer(&valid.slice(run.start, run.len()).into());
                Self::Run(between(0, run.start)..between(0, run.end))
            }
            Self::Each(each) => {
                let (mut last, mut before) = (0, 0);
                let place = |row| {
                    (before, last) = (before + between(last, row), row);
                    nulls.append(valid.value(row));
                    valid.value(row).then_some(before)
                };
                Self::Each(each.into_iter().filter_map(place).collect())
            }
        }
    }
}

#[derive(Debug)]
pub(super) struct FlatDecoder {
    leaf: ColumnDescPtr,
    data_type: DataType,
}

impl FlatDecoder {
    /// For a column that the file has as `stored`, if its bytes are those of `wanted` too.
    pub(super) fn new(
        leaves: &[ColumnDescPtr],
        stored: &DataType,
        wanted: &DataType,
    ) -> Option<Self> {
        use DataType::*;
        let [leaf] = leaves else { return None };
        let is_same = match (stored, wanted) {
            (Timestamp(stored, _), Timestamp(wanted, _)) => stored == wanted,
            _ => stored == wanted,
        };
        let is_known = matches!(
            (leaf.physical_type(), wanted),
            (Type::INT32, Int32 | UInt32 | Date32 | Time32(_) | Decimal128(..))
                | (Type::INT64, Int64 | UInt64 | Timestamp(..) | Time64(_) | Decimal128(..))
                | (Type::FLOAT, Float32)
                | (Type::DOUBLE, Float64)
                | (Type::BYTE_ARRAY, Utf8 | Binary)
        );
        (is_same && is_known && leaf.max_rep_level() == 0 && leaf.max_def_level() <= 1)
            .then(|| Self { leaf: leaf.clone(), data_type: wanted.clone() })
    }

    /// The values in `rows`, unless `chunks` hold anything that is not known here.
    pub(super) fn decode(&self, chunks: &[FetchedChunk], rows: &Selection) -> Option<ArrayRef> {
        use Encoding::{DELTA_BINARY_PACKED, DELTA_LENGTH_BYTE_ARRAY};
        match self.leaf.physical_type() {
            Type::INT32 | Type::FLOAT => {
                self.gather::<Numbers<i32, 4>>(chunks, rows, DELTA_BINARY_PACKED)
            }
            Type::INT64 | Type::DOUBLE => {
                self.gather::<Numbers<i64, 8>>(chunks, rows, DELTA_BINARY_PACKED)
            }
            _ => self.gather::<Strings>(chunks, rows, DELTA_LENGTH_BYTE_ARRAY),
        }
    }

    fn gather<V: Values>(
        &self,
        chunks: &[FetchedChunk],
        rows: &Selection,
        delta: Encoding,
    ) -> Option<ArrayRef> {
        let (mut values, mut nulls) =
            (V::with_capacity(rows.len()), NullBufferBuilder::new(rows.len()));
        let (mut wanted, mut codes) = (rows.cursor(), Vec::new());
        for chunk in chunks {
            for (held, bytes) in &chunk.stretches {
                let mut row = held.start;
                for page in chunk.pages(bytes, &self.leaf).ok()? {
                    let (page, start) = (page.ok()?, row);
                    row = row.checked_add(page.num_values()).filter(|&end| end <= held.end)?;
                    let (mut picks, mut count) =
                        (Picks::of(&wanted(start..row)), (row - start) as usize);
                    let (levels, body) = self.split(&page)?;
                    let valid = levels
                        .map_or(Some(None), |levels| bits::validity(levels, count).map(Some))?;
                    match valid.map(|valid| (valid.count_set_bits(), valid)) {
                        Some((stored, valid)) if stored < count => {
                            (picks, count) = (picks.among(&valid, &mut nulls), stored)
                        }
                        _ => nulls.append_n_non_nulls(picks.len()),
                    }
                    match page.encoding() {
                        _ if picks.len() == 0 => {}
                        Encoding::PLAIN => values.plain(body, &picks)?,
                        Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY => {
                            bits::codes(body, &picks, &mut codes)?;
                            values.look_up(
                                chunk.dictionary.as_ref().filter(|one| one.is_plain())?,
                                &codes,
                            )?;
                        }
                        encoding if encoding == delta => values.delta(body, count, &picks)?,
                        _ => return None,
                    }
                }
                (row == held.end).then_some(())?;
            }
        }
        let is_whole = nulls.len() == rows.len();
        is_whole.then(|| {
            values.finish(&self.data_type, nulls.finish().filter(|nulls| nulls.null_count() > 0))
        })?
    }

    /// A data page's definition levels, if the column has them, and its values.
    fn split<'a>(&self, page: &'a Page) -> Option<(Option<&'a [u8]>, &'a [u8])> {
        let is_optional = self.leaf.max_def_level() == 1;
        let (levels, values) = match page {
            Page::DataPage { buf, .. } if !is_optional => (&[][..], &buf[..]),
            Page::DataPage { buf, def_level_encoding: Encoding::RLE, .. } => {
                let (len, rest) = buf.split_first_chunk()?;
                rest.split_at_checked(u32::from_le_bytes(*len) as usize)?
            }
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len: 0, .. } => {
                buf.split_at_checked(*def_levels_byte_len as usize)?
            }
            _ => return None,
        };
        Some((is_optional.then_some(levels), values))
    }
}

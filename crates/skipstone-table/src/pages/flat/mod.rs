//! Picks rows straight from the pages of flat columns, in the common types and encodings.
//!
//! The library's readers must be set up for each read, decode a whole dictionary to find one row,
//! and copy values twice. Whatever is rare or looks wrong here is left to them, errors included.

mod bits;
mod codes;
mod numbers;
mod page;
mod picks;
mod strings;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use arrow::array::{ArrayRef, NullBufferBuilder, new_null_array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use parquet::basic::Type;
use parquet::schema::types::ColumnDescPtr;

use skipstone_files::pages::Deltas;

use super::Selection;
use super::fetch::{Dictionary, FetchedChunk};
pub use codes::Coded;
use codes::Codes;
use numbers::{Decimals, Numbers};
use page::{DataPage, encoding};
use picks::Picks;
use strings::Strings;

/// A thread keeps its scratch space between reads up to this size.
const KEPT_BYTES: usize = 4 << 20;

/// Gathers the picked values of pages that are not NULL. Each method gives `None` if its bytes
/// are not as expected.
trait Values {
    /// It takes nothing if `page` ends before the last of `picks`.
    fn plain(&mut self, page: &[u8], picks: &Picks) -> Option<()>;
    fn look_up(&mut self, dictionary: &Dictionary, codes: &[u32]) -> Option<()>;

    /// A page of `count` values in some other encoding.
    fn encoded(
        &mut self,
        _encoding: usize,
        _page: &[u8],
        _count: usize,
        _picks: &Picks,
    ) -> Option<()> {
        None
    }
}

/// Values that become an array.
trait Column: Values {
    /// Spreads the values over the valid rows.
    fn finish(self: Box<Self>, data_type: &DataType, nulls: Option<NullBuffer>)
    -> Option<ArrayRef>;
}

/// `dense` has a value for each valid row.
fn spread<T: Copy>(mut dense: Vec<T>, nulls: Option<&NullBuffer>, for_null: T) -> Vec<T> {
    let Some(nulls) = nulls else { return dense };
    // Whole blocks are copied, and their NULLs set afterwards, so that no branch hangs on a bit.
    dense.resize(dense.len() + 64, for_null);
    let mut values = Vec::with_capacity(nulls.len() + 64);
    let all_null = [for_null; 64];
    let mut taken = 0;
    for valid in nulls.inner().bit_chunks().iter_padded() {
        let next = &dense[taken..taken + 64];
        let start = values.len();
        if valid == 0 || valid == u64::MAX {
            values.extend_from_slice(if valid == 0 { &all_null } else { next });
            taken += valid as usize & 64;
            continue;
        }
        let mut used = 0;
        values.extend((0..64).map(|nth| {
            let value = next[used & 63];
            used += (valid >> nth & 1) as usize;
            value
        }));
        let mut missing = !valid;
        while missing != 0 {
            values[start + missing.trailing_zeros() as usize] = for_null;
            missing &= missing - 1;
        }
        taken += used;
    }
    values.truncate(nulls.len());
    values
}

#[derive(Debug)]
pub(super) struct FlatDecoder {
    leaf: ColumnDescPtr,
    pub(super) data_type: DataType,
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
                | (Type::FIXED_LEN_BYTE_ARRAY, Decimal128(..))
                | (Type::BYTE_ARRAY, Utf8 | Binary)
        );
        (is_same && is_known && leaf.max_rep_level() == 0 && leaf.max_def_level() <= 1)
            .then(|| Self { leaf: leaf.clone(), data_type: wanted.clone() })
    }

    fn values(&self, rows: usize) -> Box<dyn Column> {
        match self.leaf.physical_type() {
            Type::INT32 | Type::FLOAT => Box::new(Numbers::<i32, 4>::new(rows)),
            Type::INT64 | Type::DOUBLE => Box::new(Numbers::<i64, 8>::new(rows)),
            Type::FIXED_LEN_BYTE_ARRAY => Box::new(Decimals::new(rows, self.leaf.type_length())),
            _ => Box::new(Strings::new(rows)),
        }
    }

    /// The values in `rows`, unless `chunks` hold anything that is not known here.
    pub(super) fn decode(&self, chunks: &[FetchedChunk], rows: &Selection) -> Option<ArrayRef> {
        let mut values = self.values(rows.len());
        let nulls = self.gather(chunks, rows, &mut *values)?;
        values.finish(&self.data_type, nulls)
    }

    /// As [`Self::decode`], the unscaled values of decimals that are stored as integers.
    pub(super) fn short(&self, chunks: &[FetchedChunk], rows: &Selection) -> Option<ArrayRef> {
        matches!(self.leaf.physical_type(), Type::INT32 | Type::INT64).then_some(())?;
        let mut values = self.values(rows.len());
        let nulls = self.gather(chunks, rows, &mut *values)?;
        values.finish(&DataType::Int64, nulls)
    }

    /// `rows` as codes, if all have a dictionary and those have far fewer entries.
    pub(super) fn codes(&self, chunks: &[FetchedChunk], rows: &Selection) -> Option<Coded> {
        let dictionaries =
            chunks.iter().map(|chunk| chunk.dictionary.as_deref().filter(|_| chunk.is_coded));
        let dictionaries = &dictionaries.collect::<Option<Vec<_>>>()?;
        let count = dictionaries.iter().map(|one| one.len()).sum();
        let mut entries = (2 * count <= rows.len()).then(|| self.values(count))?;
        for dictionary in dictionaries {
            entries.plain(dictionary.page.buffer(), &Picks::Run(0..dictionary.len()))?;
        }
        let mut entries = entries.finish(&self.data_type, None)?;
        let mut codes = Codes { dictionaries, codes: Vec::with_capacity(rows.len()) };
        let nulls = self.gather(chunks, rows, &mut codes)?;
        if nulls.is_some() {
            entries =
                arrow::compute::concat(&[&entries, &new_null_array(&self.data_type, 1)]).ok()?;
        }
        Some(Coded { entries, codes: spread(codes.codes, nulls.as_ref(), count as u32) })
    }

    /// Gives `values` those in `rows` that are not NULL, and says which are.
    fn gather(
        &self,
        chunks: &[FetchedChunk],
        rows: &Selection,
        values: &mut dyn Values,
    ) -> Option<Option<NullBuffer>> {
        thread_local!(static SCRATCH: RefCell<(Vec<u8>, Vec<u32>)> = RefCell::default());
        let (mut scratch, mut codes) = SCRATCH.take();
        let mut nulls = NullBufferBuilder::new(rows.len());
        let has_words = self.leaf.physical_type() == Type::INT64;
        for chunk in chunks {
            DataPage::knows(chunk.codec).then_some(())?;
            for (held, bytes) in &chunk.stretches {
                let mut row = held.start;
                let mut bytes = &bytes[..];
                while !bytes.is_empty() {
                    let page = DataPage::next(&mut bytes)?;
                    let start = row;
                    row = row.checked_add(page.rows).filter(|&end| end <= held.end)?;
                    if rows.runs_in(start..row).next().is_none() {
                        continue;
                    }
                    let mut body = page.open(chunk.codec, has_words, &mut scratch)?;
                    let mut count = page.rows as usize;
                    let (valid, first_byte) = if self.leaf.max_def_level() == 1 {
                        let (levels, end) = page.levels(&mut body)?;
                        (bits::validity(levels, count)?, end)
                    } else {
                        (None, 0)
                    };
                    let picks = match valid {
                        Some(valid) => {
                            count = valid.count_ones();
                            Picks::among(&rows.bitmap(start..row), &valid, &mut nulls)
                        }
                        None => {
                            let picks = Picks::of(rows, start..row);
                            nulls.append_n_non_nulls(picks.len());
                            picks
                        }
                    };
                    match page.encoding {
                        _ if picks.len() == 0 => {}
                        encoding::PLAIN => {
                            let likely = body.likely(first_byte, picks.end(), count)?;
                            let taken = values.plain(likely, &picks);
                            taken.or_else(|| values.plain(body.rest(first_byte)?, &picks))?;
                        }
                        encoding::RLE_DICTIONARY | encoding::PLAIN_DICTIONARY => {
                            bits::codes(body.rest(first_byte)?, &picks, &mut codes)?;
                            values.look_up(
                                chunk.dictionary.as_ref().filter(|one| one.is_plain())?,
                                &codes,
                            )?;
                        }
                        other => values.encoded(other, body.rest(first_byte)?, count, &picks)?,
                    }
                }
                (row == held.end).then_some(())?;
            }
        }
        if scratch.len() + 4 * codes.capacity() <= KEPT_BYTES {
            SCRATCH.set((scratch, codes));
        }
        (nulls.len() == rows.len()).then(|| nulls.finish().filter(|nulls| nulls.null_count() > 0))
    }
}

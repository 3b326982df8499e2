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
fn spread<T: Copy>(dense: Vec<T>, nulls: Option<&NullBuffer>, for_null: T) -> Vec<T> {
    let Some(nulls) = nulls else { return dense };
    let (mut values, mut taken) = (vec![for_null; nulls.len()], 0);
    for (from, to) in nulls.valid_slices() {
        values[from..to].copy_from_slice(&dense[taken..taken + to - from]);
        taken += to - from;
    }
    values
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
        let (mut nulls, (mut scratch, mut codes)) =
            (NullBufferBuilder::new(rows.len()), SCRATCH.take());
        for chunk in chunks {
            DataPage::knows(chunk.codec).then_some(())?;
            for (held, bytes) in &chunk.stretches {
                let (mut row, mut bytes) = (held.start, &bytes[..]);
                while !bytes.is_empty() {
                    let (page, start) = (DataPage::next(&mut bytes)?, row);
                    row = row.checked_add(page.rows).filter(|&end| end <= held.end)?;
                    let (mut picks, mut count) = (Picks::of(rows, start..row), page.rows as usize);
                    if picks.len() == 0 {
                        continue;
                    }
                    let (levels, body) =
                        page.open(chunk.codec, self.leaf.max_def_level() == 1, &mut scratch)?;
                    match levels.map_or(Some(None), |levels| bits::validity(levels, count))? {
                        Some(valid) => {
                            (picks, count) =
                                (picks.among(&valid, &mut nulls), valid.count_set_bits())
                        }
                        None => nulls.append_n_non_nulls(picks.len()),
                    }
                    match page.encoding {
                        _ if picks.len() == 0 => {}
                        encoding::PLAIN => values.plain(body, &picks)?,
                        encoding::RLE_DICTIONARY | encoding::PLAIN_DICTIONARY => {
                            bits::codes(body, &picks, &mut codes)?;
                            values.look_up(
                                chunk.dictionary.as_ref().filter(|one| one.is_plain())?,
                                &codes,
                            )?;
                        }
                        other => values.encoded(other, body, count, &picks)?,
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

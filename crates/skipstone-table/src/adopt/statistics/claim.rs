//! What a file says of a row group or a page of one leaf, before any of it is believed.

use parquet::data_type::AsBytes;
use parquet::file::page_index::column_index::{ColumnIndexMetaData, PrimitiveColumnIndex};
use parquet::file::statistics::Statistics;

/// A bound, in the bytes of its physical type.
#[derive(Clone, Copy)]
pub(super) struct End<'a> {
    pub(super) bytes: &'a [u8],
    /// Whether the file says that some row holds it.
    pub(super) exact: bool,
}

#[derive(Default)]
pub(super) struct Claim<'a> {
    pub(super) rows: u32,
    pub(super) nulls: Option<u64>,
    pub(super) nans: Option<u64>,
    /// The low end and the high end.
    pub(super) ends: [Option<End<'a>>; 2],
    /// Whether the ends are the old `min` and `max`, which are always in signed order.
    pub(super) deprecated: bool,
}

impl<'a> Claim<'a> {
    pub(super) fn of_chunk(rows: u32, statistics: Option<&'a Statistics>) -> Self {
        let Some(statistics) = statistics else {
            return Self { rows, ..Self::default() };
        };
        // For other types the library says "exact" whatever the file says.
        let flagged =
            matches!(statistics, Statistics::ByteArray(_) | Statistics::FixedLenByteArray(_));
        let end = |bytes: Option<_>, exact: bool| {
            let exact = exact && flagged;
            bytes.map(|bytes| End { bytes, exact })
        };
        Self {
            rows,
            nulls: statistics.null_count_opt(),
            nans: statistics.nan_count_opt(),
            ends: [
                end(statistics.min_bytes_opt(), statistics.min_is_exact()),
                end(statistics.max_bytes_opt(), statistics.max_is_exact()),
            ],
            deprecated: statistics.is_min_max_deprecated(),
        }
    }

    /// A claim for each page, given their `rows`, unless the index contradicts itself.
    pub(super) fn of_pages(rows: &[u32], index: &'a ColumnIndexMetaData) -> Option<Vec<Self>> {
        let counts = [index.null_counts(), index.nan_counts()];
        let mut lengths = counts.iter().flatten().map(|counts| counts.len());
        if index.num_pages() != rows.len() as u64 || lengths.any(|len| len != rows.len()) {
            return None;
        }
        let claim = |(page, &rows): (usize, &u32)| {
            let [nulls, nans] = counts.map(|counts| u64::try_from(counts?[page]).ok());
            // Some writers mark a page as NULL when they merely have no bounds for it.
            if index.is_null_page(page) != (nulls == Some(rows.into())) {
                return None;
            }
            let exact = false;
            Some(Self {
                rows,
                nulls,
                nans,
                ends: page_ends(index, page).map(|end| end.map(|bytes| End { bytes, exact })),
                deprecated: false,
            })
        };
        rows.iter().enumerate().map(claim).collect()
    }
}

fn page_ends(index: &ColumnIndexMetaData, page: usize) -> [Option<&[u8]>; 2] {
    use ColumnIndexMetaData::*;
    fn ends<T: AsBytes>(index: &PrimitiveColumnIndex<T>, page: usize) -> [Option<&[u8]>; 2] {
        [index.min_value(page), index.max_value(page)].map(|end| end.map(T::as_bytes))
    }
    match index {
        BOOLEAN(index) => ends(index, page),
        INT32(index) => ends(index, page),
        INT64(index) => ends(index, page),
        INT96(index) => ends(index, page),
        FLOAT(index) => ends(index, page),
        DOUBLE(index) => ends(index, page),
        BYTE_ARRAY(index) | FIXED_LEN_BYTE_ARRAY(index) => {
            [index.min_value(page), index.max_value(page)]
        }
    }
}

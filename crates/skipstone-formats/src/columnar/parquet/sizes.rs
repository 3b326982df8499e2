//! Estimates of decoded sizes, which set the rows in a batch and the threads for a row group.

use parquet::basic::{Encoding, Type};
use parquet::file::metadata::ColumnChunkMetaData;
use skipstone_machine::parallelism;

use crate::columnar::BATCH_BYTES;
use crate::pipeline::ITEMS_AHEAD;

/// The decoded bytes of a row group that are worth a thread of their own.
const LANE_BYTES: usize = BATCH_BYTES * ITEMS_AHEAD / 2;

pub(super) fn total(sizes: &[usize]) -> usize {
    sizes.iter().fold(0, |sum, size| sum.saturating_add(*size))
}

/// Whether the chunk may decode to any number of bytes, for all that the footer says.
pub(super) fn hides_size(chunk: &ColumnChunkMetaData) -> bool {
    use Encoding::{DELTA_BYTE_ARRAY, PLAIN_DICTIONARY, RLE_DICTIONARY};
    let shares_bytes =
        |encoding| matches!(encoding, PLAIN_DICTIONARY | RLE_DICTIONARY | DELTA_BYTE_ARRAY);
    chunk.column_type() == Type::BYTE_ARRAY
        && chunk.num_values() > 0
        && chunk.unencoded_byte_array_data_bytes().is_none()
        && chunk.encodings().any(shares_bytes)
}

pub(super) fn decoded_size(chunk: &ColumnChunkMetaData) -> usize {
    let width = match chunk.column_type() {
        Type::BOOLEAN => 1,
        Type::INT32 | Type::FLOAT | Type::BYTE_ARRAY => 4,
        Type::INT64 | Type::DOUBLE | Type::INT96 => 8,
        Type::FIXED_LEN_BYTE_ARRAY => chunk.column_descr().type_length().max(16),
    };
    let fixed = chunk.num_values().saturating_mul(width.into());
    let decoded = fixed.saturating_add(chunk.unencoded_byte_array_data_bytes().unwrap_or(0));
    decoded.max(chunk.uncompressed_size()).max(0) as usize
}

/// Shares the columns among threads, evenly by size. Each lane lists its columns in file order.
pub(super) fn lanes(sizes: &[usize]) -> Vec<Vec<usize>> {
    let count = (total(sizes) / LANE_BYTES).min(parallelism()).min(sizes.len()).max(1);
    let mut lanes = vec![(0_usize, Vec::new()); count];
    let mut columns: Vec<_> = (0..sizes.len()).collect();
    columns.sort_by_key(|column| std::cmp::Reverse(sizes[*column]));
    for column in columns {
        if let Some((load, lane)) = lanes.iter_mut().min_by_key(|(load, _)| *load) {
            *load = load.saturating_add(sizes[column].max(1));
            lane.push(column);
        }
    }
    lanes.iter_mut().for_each(|(_, lane)| lane.sort_unstable());
    lanes.into_iter().map(|(_, lane)| lane).collect()
}

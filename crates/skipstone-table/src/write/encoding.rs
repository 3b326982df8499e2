//! How a column is laid out in pages: their size, encoding and compression.

use std::num::NonZeroU32;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, FieldRef, Schema};
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, Encoding, Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use skipstone_files::types::{decodable, leaves};
use skipstone_index::batches::decoded_bytes;

use crate::Result;

/// Small pages make a stray row cheap to fetch; much smaller ones would slow long reads.
const PAGE_ROWS: u32 = 2048;

/// Pages of wide values get fewer rows, to stay near this size.
const PAGE_BYTES: u64 = 8 << 10;

const DICTIONARY_BYTES: usize = 128 << 10;

/// The candidates are tried on two pages, or on as many more rows as stay within these.
const SAMPLE_ROWS: usize = 4096;
const SAMPLE_BYTES: u64 = 256 << 10;

/// Decompressing costs time on every read, so it must make a column this many percent smaller.
const LEAST_SAVING: u64 = 20;

/// Filters and groups work on a dictionary and not on each row, which is worth about so many percent.
const CODE_WORTH: u64 = 20;

/// The rows in a page: a divisor of `zone_rows` if there is a fitting one, so that no page spans
/// two zones.
pub(super) fn page_rows(zone_rows: NonZeroU32) -> u32 {
    let divides = |rows: &u32| zone_rows.get().is_multiple_of(*rows);
    let smaller = (PAGE_ROWS / 8..=PAGE_ROWS).rev().find(divides);
    let larger = || (1..=8 * PAGE_ROWS).rev().find(divides).filter(|&rows| rows >= PAGE_ROWS / 8);
    smaller.or_else(larger).unwrap_or(zone_rows.get().min(PAGE_ROWS))
}

#[derive(Clone, Copy)]
struct Layout {
    page_rows: usize,
    dictionary: bool,
    compression: Compression,
}

/// Encodes consecutive `arrays` of one column, in the layout that suits their first rows best.
pub(super) fn encode_column(
    field: &FieldRef,
    arrays: &[ArrayRef],
    zone_rows: NonZeroU32,
) -> Result<Vec<ArrowColumnChunk>> {
    let rows: usize = arrays.iter().map(|array| array.len()).sum();
    let row_bytes =
        arrays.iter().map(|array| decoded_bytes(array)).sum::<u64>() / rows.max(1) as u64;
    let most_rows = page_rows(zone_rows) as usize;
    let mut page_rows = most_rows;
    while page_rows.is_multiple_of(2) && page_rows as u64 * row_bytes > PAGE_BYTES {
        page_rows /= 2;
    }
    let mut sample_rows =
        (2 * page_rows).max(SAMPLE_ROWS.min((SAMPLE_BYTES / row_bytes.max(1)) as usize));
    let sample = arrays.iter().map_while(|array| {
        let taken = array.len().min(sample_rows);
        sample_rows -= taken;
        (taken > 0).then(|| array.slice(0, taken))
    });
    let sample: Vec<_> = sample.collect();

    let mut best =
        (u64::MAX, Layout { page_rows, dictionary: false, compression: Compression::UNCOMPRESSED });
    for (compression, percent) in
        [(Compression::UNCOMPRESSED, 100 - LEAST_SAVING), (Compression::LZ4_RAW, 100)]
    {
        for dictionary in [false, true] {
            let layout = Layout { page_rows, dictionary, compression };
            let chunks = encode_as(field, &sample, layout)?;
            let cost =
                percent * chunks.iter().map(|chunk| chunk.close().bytes_written).sum::<u64>();
            let cost = match &chunks[..] {
                [chunk] if dictionary && compression == Compression::UNCOMPRESSED => {
                    coded_bytes(chunk, rows)
                        .map_or(cost, |bytes| cost.min((percent - CODE_WORTH) * bytes))
                }
                _ => cost,
            };
            if cost < best.0 {
                best = (cost, layout);
            }
        }
    }
    // Where encoding alone makes the values much smaller, a page has room for more of them.
    let (cost, mut layout) = best;
    let sampled = sample.iter().map(|array| array.len() as u64).sum::<u64>() * (100 - LEAST_SAVING);
    while layout.compression == Compression::UNCOMPRESSED
        && layout.page_rows < most_rows
        && 2 * layout.page_rows as u64 * cost <= PAGE_BYTES * sampled
    {
        layout.page_rows *= 2;
    }
    encode_as(field, arrays, layout)
}

/// A sample's dictionary is nearly as large as that of all `rows`, which overstates its cost. This
/// gives the sample's share of the whole chunk, if the values are few.
fn coded_bytes(sample: &ArrowColumnChunk, rows: usize) -> Option<u64> {
    let pages = sample.close().offset_index.as_ref()?.page_locations();
    let sample = &sample.close().metadata;
    let codes: f64 = pages.iter().map(|page| f64::from(page.compressed_page_size)).sum();
    let values = (sample.num_values() - sample.statistics()?.null_count_opt()? as i64) as f64;
    let width = match sample.column_type() {
        Type::INT32 | Type::FLOAT => 4.0,
        Type::INT64 | Type::DOUBLE => 8.0,
        Type::BYTE_ARRAY => 4.0 + sample.unencoded_byte_array_data_bytes()? as f64 / values,
        _ => return None,
    };
    let seen = (sample.compressed_size() as f64 - codes) / width;
    // The fewest different values of which so many draws would show that many.
    let most = (rows as f64 / 8.0).min(DICTIONARY_BYTES as f64 / width);
    let mut counts = std::iter::successors(Some(seen.max(1.0)), |count| Some(count * 1.05))
        .take_while(|&count| count <= most);
    let count = counts.find(|count| count * (1.0 - (-values / count).exp()) >= seen)?;
    // Values that arrive in runs repeat in a sample however many there are.
    let is_scattered = codes >= values * seen.log2() / 8.0 * 0.9;
    let share = sample.num_values() as f64 / rows as f64;
    is_scattered.then(|| (count * width * share + values * count.log2().ceil() / 8.0) as u64)
}

fn encode_as(
    field: &FieldRef,
    arrays: &[ArrayRef],
    layout: Layout,
) -> Result<Vec<ArrowColumnChunk>> {
    let schema = Arc::new(Schema::new([field.clone()]));
    let parquet_schema = ArrowSchemaConverter::new().convert(&schema)?;
    let mut properties = WriterProperties::builder()
        .set_data_page_row_count_limit(layout.page_rows)
        .set_write_batch_size(layout.page_rows)
        .set_dictionary_page_size_limit(DICTIONARY_BYTES)
        .set_dictionary_enabled(layout.dictionary)
        .set_compression(layout.compression);
    let hints = leaves(&decodable(field.data_type()));
    for (leaf, hint) in parquet_schema.columns().iter().zip(hints) {
        let encoding = match leaf.physical_type() {
            // pyarrow cannot read delta-encoded strings into a dictionary.
            _ if matches!(hint, DataType::Dictionary(..)) => Encoding::PLAIN,
            Type::INT32 | Type::INT64 => Encoding::DELTA_BINARY_PACKED,
            Type::BYTE_ARRAY => Encoding::DELTA_LENGTH_BYTE_ARRAY,
            _ => Encoding::PLAIN,
        };
        properties = properties.set_column_encoding(leaf.path().clone(), encoding);
    }
    // Column writers take their settings from a file writer, though the chunks go to another.
    let root = parquet_schema.root_schema_ptr();
    let file = SerializedFileWriter::new(std::io::sink(), root, Arc::new(properties.build()))?;
    let mut writers =
        ArrowRowGroupWriterFactory::try_new(&file, schema)?.create_column_writers(0)?;

    // The library ends a page only between writes, so no write may cross the end of one.
    let mut written = 0;
    for array in arrays {
        let mut from = 0;
        while from < array.len() {
            let len = (layout.page_rows - written % layout.page_rows).min(array.len() - from);
            for (writer, leaf) in
                writers.iter_mut().zip(compute_leaves(field, &array.slice(from, len))?)
            {
                writer.write(&leaf)?;
            }
            (from, written) = (from + len, written + len);
        }
    }
    writers.into_iter().map(|writer| Ok(writer.close()?)).collect()
}

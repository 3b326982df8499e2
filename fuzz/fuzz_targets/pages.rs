//! Page headers, the flat decoder, repetition levels and the page directory.
//!
//! The first byte picks one of [`COLUMNS`], or else the levels or the directory. [`decode`] says what
//! follows it.

#![no_main]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, Int64Array, RecordBatch, UInt32Array};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, Field, Schema};
use bytes::Bytes;
use libfuzzer_sys::fuzz_target;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, CompressionCodec, Encoding};
use parquet::column::page::Page;
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataWriter};
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::reader::{FileReader, SerializedFileReader};
use skipstone_index::storage::Encoder;
use skipstone_mask::RowSet;
use skipstone_table::Selection;
use skipstone_table::fuzzing::{Chunk, Column, recode_directory, rows_in};

const TYPES: [&str; 7] =
    ["Int32", "Int64", "Decimal128(9, 0)", "Utf8", "Binary", "Float64", "Decimal128(25, 0)"];
const CODECS: [CompressionCodec; 4] = {
    use CompressionCodec::*;
    [UNCOMPRESSED, SNAPPY, LZ4_RAW, ZSTD]
};
const LEVELS: u8 = 254;
const DIRECTORY: u8 = 255;

/// Each type, with and without NULLs.
static COLUMNS: LazyLock<Vec<(Arc<Schema>, Column)>> = LazyLock::new(|| {
    let column = |name: &str, is_nullable| {
        let schema = Schema::new(vec![Field::new("x", name.parse().unwrap(), is_nullable)]);
        let stored = ArrowSchemaConverter::new().convert(&schema).unwrap().column(0);
        let column = Column::new(stored.self_type_ptr(), schema.field(0).data_type()).unwrap();
        (Arc::new(schema), column)
    };
    TYPES.iter().flat_map(|name| [column(name, false), column(name, true)]).collect()
});

fuzz_target!(init: skipstone_fuzz::start(samples()), |input: &[u8]| match input {
    [DIRECTORY, bytes @ ..] => {
        if let Some(stored) = recode_directory(bytes) {
            assert_eq!(recode_directory(&stored), Some(stored));
        }
    }
    [LEVELS, depth, a, b, c, d, levels @ ..] => {
        let (buf, num_values) = (Bytes::copy_from_slice(levels), u32::from_le_bytes([*a, *b, *c, *d]));
        let [encoding, def_level_encoding, rep_level_encoding] = [Encoding::RLE; 3];
        let page = Page::DataPage {
            buf, num_values, encoding, def_level_encoding, rep_level_encoding, statistics: None
        };
        assert!(rows_in(&page, (*depth).into()).is_none_or(|rows| rows <= num_values));
    }
    [nth, rest @ ..] => drop(COLUMNS.get(usize::from(*nth)).map(|column| decode(&column.1, rest))),
    [] => {}
});

/// `input` is the codec, the first row to pick and the step to the next; then in two bytes each the
/// rows, and the count and the length of the dictionary; then that, and the data pages.
fn decode(column: &Column, input: &[u8]) -> Option<()> {
    let (&[codec, first, step], input) = input.split_first_chunk()?;
    let (numbers, input) = input.split_first_chunk::<6>()?;
    let [rows, count, len] =
        [0, 2, 4].map(|at| u32::from(u16::from_le_bytes([numbers[at], numbers[at + 1]])));
    let (dictionary, pages) = input.split_at_checked(len as usize).filter(|_| rows <= 4096)?;
    let [dictionary, pages] = [dictionary, pages].map(Bytes::copy_from_slice);
    let chunk = Chunk::new(CODECS[usize::from(codec) % 4], (count, dictionary), rows, pages);

    let picked: Vec<_> = (u32::from(first)..rows).step_by(usize::from(step) + 1).collect();
    let select = |chosen: RowSet| Selection::new(std::slice::from_ref(&(0..rows)), &chosen);
    let (all, some) = (select(RowSet::full()), select(picked.iter().copied().collect()));
    let of_some = column.flat(&chunk, &some);
    let coded = column.codes(&chunk, &all);
    let of_all = column.flat(&chunk, &all)?;
    of_all.to_data().validate_full().unwrap();
    assert_eq!(of_all.len(), all.len());

    let at =
        |values: &ArrayRef, rows: Vec<u32>| take(values, &UInt32Array::from(rows), None).unwrap();
    if let Some(of_some) = of_some {
        assert_eq!(&of_some, &at(&of_all, picked));
    }
    if let Some(coded) = coded {
        assert_eq!(&at(&coded.entries, coded.codes), &of_all);
    }
    let theirs = catch_unwind(AssertUnwindSafe(|| column.library(&chunk))).ok()??;
    assert!(theirs.len() != of_all.len() || theirs == of_all.clone(), "{theirs:?} {of_all:?}");
    Some(())
}

fn samples() -> Vec<Vec<u8>> {
    let mut samples = vec![vec![LEVELS, 1, 8, 0, 0, 0, 4, 0, 0, 0, 6, 1, 3, 6], directory()];
    for (nth, (schema, column)) in COLUMNS.iter().enumerate() {
        let delta = match schema.field(0).data_type() {
            DataType::Utf8 | DataType::Binary => Encoding::DELTA_LENGTH_BYTE_ARRAY,
            DataType::Float64 | DataType::Decimal128(25, _) => Encoding::PLAIN,
            _ => Encoding::DELTA_BINARY_PACKED,
        };
        for variant in 0..6 {
            // Changes to compressed bytes seldom get through, so few samples have those.
            let codec = if variant == nth % 6 { nth % 4 } else { 0 };
            let compression = [
                Compression::UNCOMPRESSED,
                Compression::SNAPPY,
                Compression::LZ4_RAW,
                Compression::ZSTD(Default::default()),
            ];
            let properties = WriterProperties::builder()
                .set_compression(compression[codec])
                .set_writer_version(
                    [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][variant % 2],
                )
                .set_dictionary_enabled(variant < 2)
                .set_encoding(if variant < 4 { Encoding::PLAIN } else { delta })
                .set_write_page_header_statistics(variant == 2)
                .set_data_page_row_count_limit(140)
                .set_write_batch_size(140);
            let rows = if variant / 2 == 1 { 12 } else { 150 };
            let head = [codec as u8, variant as u8, [0, 2, 60][nth % 3]];
            let input = [&head[..], &chunk(schema, rows, properties.build())].concat();
            assert!(decode(column, &input).is_some(), "a sample is not valid");
            samples.push([&[nth as u8], &input[..]].concat());
        }
    }
    samples
}

/// A written chunk, as [`decode`] takes it from the rows on.
fn chunk(schema: &Arc<Schema>, rows: u16, properties: WriterProperties) -> Vec<u8> {
    let field = schema.field(0);
    let value = |row: i64| (row % 9 != 4 || !field.is_nullable()).then_some(row.min(99) % 13 * 7);
    let mut values: ArrayRef = Arc::new(Int64Array::from_iter((0..rows.into()).map(value)));
    if *field.data_type() == DataType::Binary {
        values = cast(&values, &DataType::Utf8).unwrap();
    }
    let batch =
        RecordBatch::try_new(schema.clone(), vec![cast(&values, field.data_type()).unwrap()]);
    let mut writer = ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties)).unwrap();
    writer.write(&batch.unwrap()).unwrap();
    let file = Bytes::from(writer.into_inner().unwrap());
    let reader = SerializedFileReader::new(file.clone()).unwrap();
    let group = reader.get_row_group(0).unwrap();
    let (count, dictionary) = match group.get_column_page_reader(0).unwrap().next() {
        Some(Ok(Page::DictionaryPage { buf, num_values, .. })) => (num_values as u16, buf),
        _ => (0, Bytes::new()),
    };
    let column = group.metadata().column(0);
    let (start, len) = column.byte_range();
    let pages = &file[column.data_page_offset() as usize..(start + len) as usize];
    let numbers = [rows, count, dictionary.len() as u16].map(u16::to_le_bytes);
    [numbers.as_flattened(), &dictionary, pages].concat()
}

/// Of a list column with one chunk, which has a dictionary and two runs.
fn directory() -> Vec<u8> {
    let schema =
        Schema::new(vec![Field::new("x", "List(Decimal128(9, 2))".parse().unwrap(), true)]);
    let schema = Arc::new(ArrowSchemaConverter::new().convert(&schema).unwrap());
    let metadata = ParquetMetaData::new(FileMetaData::new(1, 0, None, None, schema, None), vec![]);
    let (mut footer, mut out) = (Vec::new(), Encoder::default());
    ParquetMetaDataWriter::new(&mut footer, &metadata).finish().unwrap();
    out.bytes(&footer[..footer.len() - parquet::file::FOOTER_SIZE]);
    let chunks = [1, 20, 4, 90, 6, 1, 1, 30, 0, 2, 0, 1, 30, 1, 7, 8, 0, 30, 0];
    let sample = [&[DIRECTORY], &out.finish()[..], &chunks].concat();
    assert!(recode_directory(&sample[1..]).is_some(), "a sample is not valid");
    sample
}

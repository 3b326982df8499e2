//! The flat decoder against the library's reader.

#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use arrow::array::{Array, BooleanArray, Int64Array, RecordBatch, Scalar, UInt32Array};
use arrow::compute::kernels::cmp::not_distinct;
use arrow::compute::{cast, filter, take};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterVersion};
use rand::prelude::*;
use skipstone_mask::RowSet;

use super::*;

const TYPES: [&str; 12] = [
    "Int32",
    "UInt32",
    "Int64",
    "UInt64",
    "Float32",
    "Float64",
    "Timestamp(µs)",
    "Decimal128(9, 0)",
    "Decimal128(18, 0)",
    "Decimal128(25, 0)",
    "Utf8",
    "Binary",
];

/// A file of one column, whose values have any width, in any layout that the decoder knows.
fn file(rng: &mut StdRng, data_type: &DataType, rows: usize) -> Bytes {
    let shift = rng.random_range(0..64);
    let nulls = *[0.0, 0.0, 0.02, 0.6, 1.0].choose(rng).unwrap();
    let repeats = *[0.0, 0.95].choose(rng).unwrap();
    let mut last = None;
    let value = |_| {
        if !rng.random_bool(repeats) {
            last = (!rng.random_bool(nulls)).then(|| rng.random::<i64>() >> shift);
        }
        last
    };
    let mut values: ArrayRef = Arc::new((0..rows).map(value).collect::<Int64Array>());
    if *data_type == DataType::Binary {
        values = cast(&values, &DataType::Utf8).unwrap();
    }
    let batch = RecordBatch::try_from_iter([("x", cast(&values, data_type).unwrap())]).unwrap();
    let delta = match data_type {
        DataType::Utf8 | DataType::Binary => Encoding::DELTA_LENGTH_BYTE_ARRAY,
        DataType::Float32 | DataType::Float64 | DataType::Decimal128(25, _) => Encoding::PLAIN,
        _ => Encoding::DELTA_BINARY_PACKED,
    };
    let page_rows = rng.random_range(1..1500);
    let properties = WriterProperties::builder()
        .set_data_page_row_count_limit(page_rows)
        .set_write_batch_size(page_rows)
        .set_write_page_header_statistics(rng.random())
        .set_dictionary_enabled(rng.random())
        .set_dictionary_page_size_limit(*[2000, 1 << 20].choose(rng).unwrap())
        .set_encoding(*[Encoding::PLAIN, delta, delta].choose(rng).unwrap())
        .set_compression(
            *[
                Compression::UNCOMPRESSED,
                Compression::SNAPPY,
                Compression::LZ4_RAW,
                Compression::ZSTD(Default::default()),
            ]
            .choose(rng)
            .unwrap(),
        )
        .set_writer_version(
            *[WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0].choose(rng).unwrap(),
        );
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap().into()
}

#[test]
fn picks_what_the_library_decodes_and_survives_damage() {
    let mut tested = 0;
    for (seed, name) in (0..720).zip(TYPES.iter().cycle()) {
        let rng = &mut StdRng::seed_from_u64(seed);
        let data_type = name.parse().unwrap();
        let rows = rng.random_range(1..3000);
        let bytes = file(rng, &data_type, rows as usize);
        let reader = ParquetRecordBatchReaderBuilder::try_new(bytes.clone()).unwrap();
        let column = reader.metadata().row_group(0).column(0).clone();
        let all = reader.with_batch_size(3000).build().unwrap().next().unwrap().unwrap();

        let (leaf, (start, len)) = (column.column_descr_ptr(), column.byte_range());
        let pages = bytes.slice(column.data_page_offset() as usize..(start + len) as usize);
        let mut chunk = FetchedChunk {
            codec: column.compression_codec(),
            dictionary: None,
            is_coded: true,
            stretches: vec![(0..rows, pages.clone())],
        };
        let first =
            chunk.pages(&bytes.slice(start as usize..), &leaf).unwrap().next().unwrap().unwrap();
        chunk.dictionary = first
            .is_dictionary_page()
            .then(|| Arc::new(Dictionary { page: first, offsets: Default::default() }));
        let mut chunks = [chunk];
        let decoder = FlatDecoder::new(&[leaf], &data_type, &data_type).unwrap();

        for share in [1.0, 1.0, 0.5, 0.01] {
            let from = rng.random_range(0..rows);
            let to = rng.random_range(0..2 * rows).min(rows);
            let chosen: RowSet =
                (from.min(to)..to.max(from)).filter(|_| rng.random_bool(share)).collect();
            let is_chosen: BooleanArray = (0..rows).map(|row| Some(chosen.contains(row))).collect();
            let blocks = (0..rows).step_by(64).map(|start| start..rows.min(start + 64));
            let spans: Vec<_> = blocks.filter(|block| chosen.count_in(block.clone()) > 0).collect();
            let selection = Selection::new(&spans, &chosen);

            chunks[0].stretches[0].1 = pages.clone();
            let found = decoder.decode(&chunks, &selection).map(|found| found.to_data());
            assert_eq!(
                found,
                Some(filter(all.column(0), &is_chosen).unwrap().to_data()),
                "seed {seed}"
            );

            if let Some(coded) = decoder.codes(&chunks, &selection) {
                let values =
                    take(&coded.entries, &UInt32Array::from(coded.codes.clone()), None).unwrap();
                assert_eq!(Some(values.to_data()), found, "seed {seed}");
                let test = |values: &ArrayRef| {
                    not_distinct(values, &Scalar::new(all.column(0).slice(0, 1))).unwrap()
                };
                assert_eq!(
                    super::Coded::truths(&coded.codes, &test(&coded.entries)),
                    test(&values),
                    "seed {seed}"
                );
                tested += 1;
            }

            let mut damaged = pages.to_vec();
            *damaged.choose_mut(rng).unwrap() ^= 1 << rng.random_range(0..8);
            chunks[0].stretches[0].1 = damaged.into();
            assert!(
                decoder
                    .decode(&chunks, &selection)
                    .is_none_or(|found| found.len() == selection.len())
            );
        }
    }
    assert!(tested > 300, "{tested}");
}

#[test]
fn a_definition_level_above_one_is_left_to_the_library() {
    // A run of three of one level.
    assert_eq!(bits::validity(&[3 << 1, 0], 3).unwrap().unwrap().count_ones(), 0);
    assert_eq!(bits::validity(&[3 << 1, 2], 3), None);
}

#[test]
fn a_header_field_of_another_type_is_left_to_the_library() {
    // An empty page of version 2, up to the length of its repetition levels.
    let start = [0x15, 6, 0x15, 0, 0x15, 0, 0x5c, 0x15, 0, 0x15, 0, 0x15, 0, 0x15, 0, 0x15, 0];
    let is_read = |end: &[u8]| DataPage::next(&mut &[&start, end].concat()[..]).is_some();
    assert!(is_read(&[0x15, 0, 0x12, 0, 0]));
    assert!(!is_read(&[0x12, 0x12, 0, 0]) && !is_read(&[0x15, 0, 0x15, 0, 0, 0]));
}

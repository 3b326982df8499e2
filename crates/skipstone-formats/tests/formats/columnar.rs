use std::sync::Arc;

use arrow::array::{
    Array, Decimal128Array, DictionaryArray, Float64Array, Int8Array, Int64Array, RecordBatch,
    StringArray,
};
use arrow::ipc::CompressionType;
use arrow::ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use parquet::data_type::{DataType, FixedLenByteArrayType, Int96Type};
use parquet::file::metadata::{ParquetMetaDataReader, ParquetMetaDataWriter};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::support::{assert_has, batch, file, parquet, parquet_with};

fn sample() -> RecordBatch {
    let floats = Float64Array::from(vec![Some(1.0), Some(-f64::NAN), None, Some(1.0)]);
    batch([("x", &floats), ("s", &StringArray::from(vec!["a", "b", "c", "a"]))])
}

fn ipc(batch: &RecordBatch, compression: Option<CompressionType>) -> [Vec<u8>; 2] {
    let options = IpcWriteOptions::default().try_with_compression(compression).unwrap();
    let mut file =
        FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options.clone()).unwrap();
    let mut stream =
        StreamWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
    file.write(batch).unwrap();
    stream.write(batch).unwrap();
    [file.into_inner().unwrap(), stream.into_inner().unwrap()]
}

#[test]
fn rows_come_back_as_they_were_written() {
    for rows in [sample(), sample().slice(0, 0)] {
        assert_eq!(file("t.parquet", parquet(&rows)).read().unwrap(), rows);
        assert_eq!(file("unnamed", parquet(&rows)).read().unwrap(), rows);
        for compression in [None, Some(CompressionType::LZ4_FRAME), Some(CompressionType::ZSTD)] {
            for bytes in ipc(&rows, compression) {
                assert_eq!(file("t.arrow", bytes).read().unwrap(), rows);
            }
        }
    }
}

/// A file of one value, without an Arrow schema.
fn bare<T: DataType>(column: &str, value: T::T) -> Vec<u8> {
    let schema = parse_message_type(&format!("message m {{ required {column}; }}")).unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(&[value], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn int96_reaches_past_the_range_of_nanoseconds() {
    for (julian_day, date) in [(1_721_426, "0001-01-01"), (5_373_484, "9999-12-31")] {
        let bytes = bare::<Int96Type>("int96 at", vec![1_000, 0, julian_day].into());
        let expected = format!("at Timestamp(µs): {date}T00:00:00.000001");
        assert_eq!(file("t.parquet", bytes).columns(), [expected]);
    }
}

#[test]
fn an_interval_is_refused_by_name() {
    let column = "fixed_len_byte_array(12) term (INTERVAL)";
    let bytes = bare::<FixedLenByteArrayType>(column, vec![1; 12].into());
    assert_has(file("t.parquet", bytes).error(), &["t.parquet", "`term`", "months"]);
}

#[test]
fn a_dictionary_of_decimals_is_read_as_its_values() {
    let values = Decimal128Array::from(vec![15, -20]).with_precision_and_scale(30, 1);
    let values = DictionaryArray::new(Int8Array::from(vec![1, 0, 1]), Arc::new(values.unwrap()));
    let case = file("t.parquet", parquet(&batch([("x", &values)])));
    assert_eq!(case.columns(), ["x Decimal128(30, 1): -2.0|1.5|-2.0"]);
}

#[test]
fn a_dictionary_offset_of_zero_means_none() {
    let mut bytes =
        parquet_with(&sample(), WriterProperties::builder().set_dictionary_enabled(false).build());
    let written = std::fs::File::open(&file("t.parquet", &bytes).paths[0]).unwrap();
    let mut metadata =
        ParquetMetaDataReader::new().parse_and_finish(&written).unwrap().into_builder();
    let mut groups = metadata.take_row_groups();
    for chunk in groups[0].columns_mut() {
        *chunk = chunk.clone().into_builder().set_dictionary_page_offset(Some(0)).build().unwrap();
    }
    ParquetMetaDataWriter::new(&mut bytes, &metadata.set_row_groups(groups).build())
        .finish()
        .unwrap();
    assert_eq!(file("t.parquet", bytes).read().unwrap(), sample());
}

#[test]
fn large_files_keep_their_order_in_small_batches() {
    let ids = Int64Array::from_iter_values(0..6_000);
    let long =
        StringArray::from_iter_values((0..6_000).map(|row| (row % 3).to_string().repeat(4_000)));
    let rows = batch([("id", &ids), ("long", &long), ("again", &ids)]);
    // Without statistics, the footer does not tell how much the dictionary expands.
    let groups = |size| {
        WriterProperties::builder()
            .set_statistics_enabled(EnabledStatistics::None)
            .set_max_row_group_row_count(Some(size))
            .build()
    };
    let [arrow, _] = ipc(&rows, None);
    for case in [
        file("t.parquet", parquet_with(&rows, groups(6_000))),
        file("t.parquet", parquet_with(&rows, groups(700))),
        file("t.arrow", arrow),
    ] {
        let mut seen = 0;
        for part in case.open().unwrap().map(Result::unwrap) {
            assert!(part.column(1).to_data().get_slice_memory_size().unwrap() < 3 << 20);
            assert!(part == rows.slice(seen, part.num_rows()));
            seen += part.num_rows();
        }
        assert_eq!(seen, 6_000);
    }
}

#[test]
fn damage_gives_an_error_that_names_the_file() {
    let [arrow, stream] = ipc(&sample(), None);
    for (name, bytes) in
        [("t.parquet", parquet(&sample())), ("t.arrow", arrow), ("t.arrows", stream)]
    {
        assert_has(file(name, &bytes[..bytes.len() - 20]).error(), &[name, "damaged or cut short"]);
        let (case, mut refused) = (file(name, &bytes), 0);
        for at in 0..bytes.len() {
            let mut damaged = bytes.clone();
            damaged[at] ^= 0x55;
            std::fs::write(&case.paths[0], damaged).unwrap();
            if let Err(error) =
                case.open().and_then(|mut input| input.try_for_each(|batch| batch.map(drop)))
            {
                assert_has(error.to_string(), &[name]);
                refused += 1;
            }
        }
        assert!(refused > 50, "{name}: {refused}");
    }
}

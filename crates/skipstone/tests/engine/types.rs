//! Every type comes back as it went in, and every ordered type skips.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, DictionaryArray, Int32Array, Int32Builder, ListArray, MapBuilder, RecordBatch,
    RecordBatchIterator, StringBuilder, StructArray,
};
use arrow::compute::{cast, concat_batches};
use arrow::datatypes::{DataType, Field, Int32Type, Schema};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use skipstone::{Dataset, WriteOptions};
use tempfile::TempDir;

use crate::statistics::column;
use crate::support::{Fixture, Reference, adopted, ids, rows, uri, with_ids, work, written};

const ZONE_ROWS: u32 = 2;

/// Value types that the Parquet library's dictionary reader and writer each treat in their own way.
pub const DICTIONARY_VALUES: [&str; 9] = [
    "Utf8",
    "Utf8View",
    "Float16",
    "Float64",
    "Decimal128(30, 1)",
    "Decimal256(50, 1)",
    "FixedSizeBinary(1)",
    "Boolean",
    "Duration(ms)",
];

pub fn dictionary_of(values: &str) -> RecordBatch {
    let values = column("1 0", &values.parse().unwrap());
    let keys = Int32Array::from(vec![Some(1), None, Some(0), Some(1)]);
    with_ids(0, [("x", Arc::new(DictionaryArray::new(keys, values)) as _)])
}

/// Three batches with 300 values in all, which keys of 8 bits cannot number.
pub fn crowded_dictionaries() -> [RecordBatch; 3] {
    let data_type = "Dictionary(Int8, Utf8)".parse().unwrap();
    [0, 100, 200].map(|first| {
        let values: String = (first..first + 100).map(|n| format!("v{n:03} ")).collect();
        with_ids(first, [("x", column(&values, &data_type))])
    })
}

/// Written, adopted by a scan, and adopted from footers. Pages are as long as zones.
async fn tables(batch: &RecordBatch) -> [Fixture; 3] {
    let properties = WriterProperties::builder()
        .set_data_page_row_count_limit(ZONE_ROWS as usize)
        .set_write_batch_size(ZONE_ROWS as usize)
        .build();
    let batches = std::slice::from_ref(batch);
    [
        written(batches, ZONE_ROWS).await,
        adopted(batches, ZONE_ROWS, &properties, false).await,
        adopted(batches, ZONE_ROWS, &properties, true).await,
    ]
}

async fn assert_round_trip(table: &Dataset, batch: &RecordBatch) {
    let read = table.sql("SELECT * FROM t").to_table().await.unwrap();
    assert_eq!(read[0].schema().fields(), batch.schema().fields());
    assert_eq!(&concat_batches(&batch.schema(), &read).unwrap(), batch);
}

/// Checks each of `types` with three ascending `values`, as a column and as a struct's field.
async fn check_ordered(types: &[&str], [low, middle, high]: [&str; 3]) {
    for name in types {
        let data_type: DataType = name.parse().unwrap();
        let cells = format!("{low} {low}  {high} {high}  _ _  {low} {high}  {middle} _");
        let values = column(&cells, &data_type);
        let field = Arc::new(Field::new("x", data_type.clone(), true));
        let parent = Arc::new(StructArray::from(vec![(field, values.clone())]));
        let batch = with_ids(0, [("x", values), ("p", parent as _)]);
        let reference = Reference::new(std::slice::from_ref(&batch));
        let high = match &data_type {
            DataType::Duration(_) => high.into(),
            DataType::FixedSizeBinary(_) => format!("arrow_cast('{high}', 'Binary')"),
            _ => format!("'{high}'"),
        };
        let high = format!("arrow_cast({high}, '{name}')");
        for table in &tables(&batch).await {
            assert_round_trip(table, &batch).await;
            for filter in [format!("x < {high}"), format!("p.x = {high}")] {
                let sql = format!("SELECT * FROM t WHERE {filter}");
                reference.check(table, &sql).await;
                let done = work(table, &sql).await;
                assert!(done.rows_certain >= 2 && done.rows_skipped >= 4, "{sql}: {done:?}");
            }
        }
    }
}

#[tokio::test]
async fn integers_and_booleans() {
    for bits in [8, 16, 32, 64] {
        let half = 1_i128 << (bits - 1);
        for (name, values) in [("Int", [-half, 0, half - 1]), ("UInt", [0, half, 2 * half - 1])] {
            let values = values.map(|value| value.to_string());
            check_ordered(&[&format!("{name}{bits}")], values.each_ref().map(String::as_str)).await;
        }
    }
    check_ordered(&["Boolean"], ["false", "false", "true"]).await;
}

#[tokio::test]
async fn decimals() {
    for (bits, digits) in [(32, 9), (64, 18), (128, 5), (128, 38), (256, 20), (256, 76)] {
        let most = format!("{}.99", "9".repeat(digits - 2));
        let name = format!("Decimal{bits}({digits}, 2)");
        check_ordered(&[&name], [&format!("-{most}"), "-0.01", &most]).await;
    }
}

#[tokio::test]
async fn dates_times_and_durations() {
    check_ordered(&["Date32", "Date64"], ["0001-01-01", "1969-12-31", "9999-12-31"]).await;
    let times = ["Time32(s)", "Time32(ms)", "Time64(µs)", "Time64(ns)"];
    check_ordered(&times, ["00:00:00", "12:00:00", "23:59:59"]).await;
    let durations = ["Duration(s)", "Duration(ms)", "Duration(µs)", "Duration(ns)"];
    check_ordered(&durations, ["-9223372036854775808", "0", "9223372036854775807"]).await;
}

#[tokio::test]
async fn timestamps() {
    let moments = ["1700-01-01T00:00:00Z", "1969-12-31T23:59:59Z", "2250-01-01T00:00:00Z"];
    for (unit, zone) in
        [("s", "UTC"), ("ms", "America/New_York"), ("µs", "+05:30"), ("ns", "Asia/Tokyo")]
    {
        let zoned = format!("Timestamp({unit}, \"{zone}\")");
        check_ordered(&[&format!("Timestamp({unit})"), &zoned], moments).await;
    }
}

#[tokio::test]
async fn strings_and_binaries() {
    let layouts = ["Utf8", "LargeUtf8", "Utf8View", "Binary", "LargeBinary", "BinaryView"];
    check_ordered(&layouts, ["A", "longer-than-an-inlined-view", "é"]).await;
    check_ordered(&["FixedSizeBinary(2)"], ["00", "zz", "é"]).await;
}

#[tokio::test]
async fn dictionaries() {
    let text =
        ["Dictionary(Int32, Utf8)", "Dictionary(UInt32, LargeUtf8)", "Dictionary(Int64, Binary)"];
    check_ordered(&text, ["a", "b", "c"]).await;
    let numbers = ["Dictionary(Int32, Int64)", "Dictionary(UInt32, Decimal128(20, 1))"];
    check_ordered(&numbers, ["-5", "0", "7"]).await;
}

#[tokio::test]
async fn short_dictionary_keys_are_kept_by_writing_and_widened_by_adopting() {
    for (keys, values) in [("Int8", "Utf8"), ("Int16", "Binary"), ("UInt8", "Decimal128(20, 1)")] {
        let [short, wide] = [keys, "Int32"].map(|keys| {
            let data_type = format!("Dictionary({keys}, {values})").parse().unwrap();
            with_ids(0, [("x", column("1 1 _ 7", &data_type))])
        });
        for (table, expected) in tables(&short).await.iter().zip([&short, &wide, &wide]) {
            assert_round_trip(table, expected).await;
            let sql = format!("SELECT id FROM t WHERE x < arrow_cast('7', '{values}')");
            assert_eq!(ids(&table.sql(&sql).to_table().await.unwrap()), [0, 1]);
            assert!(work(table, &sql).await.rows_skipped >= 2, "{sql}");
        }
    }
}

#[tokio::test]
async fn adopted_files_sort_together_whatever_their_dictionaries() {
    let (files, folder) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let [first, second, third] = crowded_dictionaries();
    let plain = with_ids(200, [("x", cast(third.column(1), &DataType::Utf8).unwrap())]);
    for (nth, batch) in [first, second, plain].iter().enumerate() {
        let file = File::create(files.path().join(format!("{nth}.parquet"))).unwrap();
        let mut writer = ArrowWriter::try_new(file, batch.schema(), None).unwrap();
        writer.write(batch).unwrap();
        writer.close().unwrap();
    }
    let sources = [files.path().to_str().unwrap()];
    let table = skipstone::adopt(&sources, &uri(&folder), &Default::default()).await;
    let table = table.unwrap().dataset;
    let sorted = table.sql("SELECT * FROM t ORDER BY x DESC").to_table().await;
    assert_eq!(ids(&sorted.unwrap()), (0..300).rev().collect::<Vec<_>>());
}

#[tokio::test]
async fn dictionaries_of_any_values_round_trip() {
    for values in DICTIONARY_VALUES {
        let batch = dictionary_of(values);
        for table in tables(&batch).await {
            assert_round_trip(&table, &batch).await;
        }
    }
}

#[tokio::test]
async fn long_values_are_skipped_and_trusted_through_loose_bounds() {
    let [a, m, z] = ["a", "m", "z"].map(|letter| letter.repeat(300));
    for data_type in [DataType::Utf8, DataType::Utf8View, DataType::Binary] {
        let values = column(&format!("{a}1 {a}2 {m}1 {m}3 {z}1 {z}2"), &data_type);
        let batch = with_ids(0, [("x", values)]);
        let sql = format!("SELECT id FROM t WHERE x > arrow_cast('{m}2', '{data_type}')");
        for (nth, table) in tables(&batch).await.iter().enumerate() {
            assert_round_trip(table, &batch).await;
            assert_eq!(ids(&table.sql(&sql).to_table().await.unwrap()), [3, 4, 5]);
            let done = work(table, &sql).await;
            assert!(nth == 2 || (done.rows_skipped, done.rows_certain) == (2, 2), "{done:?}");
        }
    }
}

/// Columns without an order, and one of an extension type. Each is NULL in rows 1 and 4.
fn nested() -> RecordBatch {
    let pairs = [Some([Some(1), None]), None, Some([None, None]), Some([Some(2), Some(3)]), None];
    let pairs = ListArray::from_iter_primitive::<Int32Type, _, _>(pairs);
    let ragged = [Some(vec![Some(1)]), None, Some(vec![]), Some(vec![None]), None];
    let ragged = ListArray::from_iter_primitive::<Int32Type, _, _>(ragged);
    let mut map = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    for (entries, is_valid) in [(2, true), (0, false), (0, true), (1, true), (0, false)] {
        for entry in 0..entries {
            map.keys().append_value(format!("k{entry}"));
            map.values().append_option((entry == 0).then_some(7));
        }
        map.append(is_valid).unwrap();
    }
    let as_type = |list: &ListArray, name: &str| cast(list, &name.parse().unwrap()).unwrap();
    let id = "0123456789abcdef";
    let columns: [(_, ArrayRef); 7] = [
        ("list", Arc::new(ragged.clone())),
        ("large", as_type(&ragged, "LargeList(Int64)")),
        ("view", as_type(&ragged, "ListView(Int32)")),
        ("fixed", as_type(&pairs, "FixedSizeList(2 x Int32)")),
        ("entries", Arc::new(map.finish())),
        ("token", column(&format!("{id} _ {id} {id} _"), &DataType::FixedSizeBinary(16))),
        ("tensor", as_type(&pairs, "FixedSizeList(2 x Float32)")),
    ];
    let batch = with_ids(0, columns);
    let fields = batch.schema_ref().fields().iter().map(|field| {
        let (name, metadata) = match field.name().as_str() {
            "token" => ("arrow.uuid", ""),
            "tensor" => ("arrow.fixed_shape_tensor", r#"{"shape":[2]}"#),
            _ => return field.as_ref().clone(),
        };
        let metadata = [("ARROW:extension:name", name), ("ARROW:extension:metadata", metadata)];
        let metadata: HashMap<String, String> =
            metadata.map(|(key, value)| (key.into(), value.into())).into();
        field.as_ref().clone().with_metadata(metadata)
    });
    let schema = Schema::new(fields.collect::<Vec<_>>());
    RecordBatch::try_new(Arc::new(schema), batch.columns().to_vec()).unwrap()
}

#[tokio::test]
async fn lists_maps_and_extension_types_round_trip_and_know_their_nulls() {
    let batch = nested();
    for (nth, table) in tables(&batch).await.iter().enumerate() {
        assert_round_trip(table, &batch).await;
        for field in &batch.schema_ref().fields()[1..] {
            for (test, expected) in [("IS NULL", &[1, 4][..]), ("IS NOT NULL", &[0, 2, 3])] {
                let from = format!("FROM t WHERE {} {test}", field.name());
                let found = table.sql(&format!("SELECT id {from}")).to_table().await;
                assert_eq!(ids(&found.unwrap()), expected, "{from}");
                let done = work(table, &format!("SELECT count(*) {from}")).await;
                assert!(nth == 2 || done.data_bytes_read == 0, "{from}: {done:?}");
            }
        }
    }
}

#[tokio::test]
async fn batches_may_together_hold_more_values_than_their_dictionary_keys_number() {
    let batches = crowded_dictionaries();
    let folder = TempDir::new().unwrap();
    let stream = RecordBatchIterator::new(batches.clone().map(Ok), batches[0].schema());
    let one_file =
        skipstone::write_dataset(stream, &uri(&folder), &WriteOptions::default()).await.unwrap();
    assert_eq!(one_file.schema(), batches[0].schema());
    let info = one_file.info().await.unwrap();
    assert_eq!(info.fragments, 1);
    let file = folder.path().join("plain.parquet");
    let mut writer =
        ArrowWriter::try_new(File::create(&file).unwrap(), batches[0].schema(), None).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.close().unwrap();
    let elsewhere = TempDir::new().unwrap();
    let plain =
        skipstone::adopt(&[file.to_str().unwrap()], &uri(&elsewhere), &Default::default()).await;

    for table in [&one_file, &*written(&batches, 50).await, &plain.unwrap().dataset] {
        let read = table.sql("SELECT * FROM t").to_table().await.unwrap();
        assert!(read.iter().all(|batch| batch.schema() == table.schema()));
        assert_eq!(rows(&read), rows(&batches));
        // The reference cannot answer these: its filter joins the batches, and runs out of keys.
        for (filter, ids) in
            [("x >= 'v050'", 50..300), ("x = 'v250'", 250..251), ("id % 1000 < 280", 0..280)]
        {
            let found = table.sql(&format!("SELECT * FROM t WHERE {filter}")).to_table().await;
            let expected: Vec<_> = ids.map(|id| batches[id / 100].slice(id % 100, 1)).collect();
            assert_eq!(rows(&found.unwrap()), rows(&expected), "{filter}");
        }
    }
}

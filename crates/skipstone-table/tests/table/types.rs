//! Columns whose Arrow and Parquet types do not line up.

use std::fs::File;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, DictionaryArray, DurationSecondArray, Int8Array, Int64Array,
    IntervalYearMonthArray, ListArray, NullArray, StringArray, StructArray, new_null_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::Field;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Encoding;
use parquet::file::metadata::ParquetMetaDataReader;
use skipstone_mask::RowSet;
use skipstone_table::{AdoptOptions, Io, Table, WriteMode};
use tempfile::tempdir;

use crate::support::{adopt, batch, read, store, write, write_parquet};

fn record<const N: usize>(fields: [(&str, &ArrayRef); N]) -> ArrayRef {
    let fields = fields.map(|(name, values)| {
        let field = Field::new(name, values.data_type().clone(), true);
        (Arc::new(field), values.clone())
    });
    Arc::new(StructArray::from(fields.to_vec()))
}

/// A list for each value.
fn list(values: &ArrayRef) -> ArrayRef {
    let item = Arc::new(Field::new_list_field(values.data_type().clone(), true));
    let offsets = OffsetBuffer::from_lengths(vec![1; values.len()]);
    Arc::new(ListArray::new(item, offsets, values.clone(), None))
}

/// `values` alone, in a struct, and in a list of structs.
fn at_each_depth(values: &ArrayRef) -> [ArrayRef; 3] {
    let parent = record([("x", values)]);
    [values.clone(), parent.clone(), list(&parent)]
}

async fn fragment(table: &Table, place: usize) -> ArrayRef {
    read(table, place, &RowSet::full(), &Io::default()).await.unwrap()
}

/// Adopts a file of each of `columns` both ways, and reads back `expected`.
async fn assert_adopts(columns: &[&ArrayRef], expected: &[&ArrayRef]) {
    let files = tempdir().unwrap();
    for (nth, &values) in columns.iter().enumerate() {
        let file = files.path().join(format!("{nth}.parquet"));
        write_parquet(&file, &batch("c", values.clone()), None);
    }
    for from_footers in [false, true] {
        let (folder, mut options) = (tempdir().unwrap(), AdoptOptions::default());
        options.from_footers = from_footers;
        let (table, sources) = (store(folder.path()), [store(files.path())]);
        let adopted = skipstone_table::adopt(&table, &sources, &options, &Io::default()).await;
        let table = adopted.unwrap().table;
        for (place, &values) in expected.iter().enumerate() {
            assert_eq!(&fragment(&table, place).await, values);
        }
    }
}

#[tokio::test]
async fn dictionaries_that_arrow_cannot_pack_round_trip_at_any_depth() {
    let all: [ArrayRef; 3] = [
        Arc::new(BooleanArray::from(vec![true, false])),
        Arc::new(DurationSecondArray::from(vec![-5, 7])),
        Arc::new(IntervalYearMonthArray::from(vec![14, 1])),
    ];
    for values in all {
        // More rows than the keys can number.
        let keys: Int8Array = [Some(1), None, Some(0)].into_iter().cycle().take(300).collect();
        for column in at_each_depth(&(Arc::new(DictionaryArray::new(keys, values)) as _)) {
            let (folder, rows) = (tempdir().unwrap(), vec![batch("c", column.clone())]);
            let table = write(&store(folder.path()), WriteMode::Create, rows).await;
            assert_eq!(&fragment(&table.unwrap(), 0).await, &column);
        }
    }
}

#[tokio::test]
async fn dictionaries_of_strings_are_never_delta_encoded() {
    let distinct = StringArray::from_iter_values((0..100).map(|n| format!("value {n}")));
    let values = DictionaryArray::new(Int8Array::from_iter_values(0..100), Arc::new(distinct));
    for column in at_each_depth(&(Arc::new(values) as _)) {
        let (folder, rows) = (tempdir().unwrap(), vec![batch("c", column)]);
        write(&store(folder.path()), WriteMode::Create, rows).await.unwrap();
        let mut data = std::fs::read_dir(folder.path().join("data")).unwrap();
        let file = File::open(data.next().unwrap().unwrap().path()).unwrap();
        let footer = ParquetMetaDataReader::new().parse_and_finish(&file).unwrap();
        let mut encodings = footer.row_group(0).column(0).encodings();
        assert!(encodings.all(|encoding| encoding != Encoding::DELTA_LENGTH_BYTE_ARRAY));
    }
}

#[tokio::test]
async fn struct_fields_are_matched_by_name() {
    let [a, b] = [1, 2].map(|n| Arc::new(Int64Array::from(vec![n])) as ArrayRef);
    let (ours, theirs) = (record([("a", &a), ("b", &b)]), record([("b", &b), ("a", &a)]));
    for (ours, theirs) in at_each_depth(&ours).iter().zip(&at_each_depth(&theirs)) {
        assert_adopts(&[ours, theirs], &[ours, ours]).await;
    }
}

#[tokio::test]
async fn an_untyped_column_takes_the_type_that_another_file_gives() {
    let text: ArrayRef = Arc::new(StringArray::from(vec!["a", "b"]));
    let untyped = at_each_depth(&(Arc::new(NullArray::new(2)) as _));
    for values in at_each_depth(&text) {
        let nulls = at_each_depth(&new_null_array(values.data_type(), 2));
        for ((untyped, typed), nulls) in untyped.iter().zip(&at_each_depth(&values)).zip(&nulls) {
            assert_adopts(&[untyped, typed, untyped], &[nulls, typed, nulls]).await;
        }
    }
}

#[tokio::test]
async fn an_interval_without_an_arrow_type_is_refused_by_name() {
    for months in at_each_depth(&(Arc::new(IntervalYearMonthArray::from(vec![14])) as _)) {
        assert_adopts(&[&months], &[&months]).await;
        let (folder, rows) = (tempdir().unwrap(), batch("term", months));
        let path = folder.path().join("a.parquet");
        let options = ArrowWriterOptions::new().with_skip_arrow_metadata(true);
        let file = File::create(&path).unwrap();
        let mut writer = ArrowWriter::try_new_with_options(file, rows.schema(), options).unwrap();
        writer.write(&rows).unwrap();
        writer.close().unwrap();
        let refused = adopt(&folder.path().join("t"), &path, &Io::default()).await;
        let error = refused.unwrap_err().to_string();
        assert!(error.contains("`term` holds a Parquet INTERVAL"), "{error}");
    }
}

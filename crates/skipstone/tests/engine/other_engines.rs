//! Our files under an engine that trusts Parquet's bounds, which leave NaN out.

use std::fs::File;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, RecordBatch, RecordBatchIterator, StructArray};
use arrow::buffer::OffsetBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field};
use datafusion::prelude::{ParquetReadOptions, SessionConfig, SessionContext};
use parquet::file::metadata::ParquetMetaDataReader;
use skipstone::WriteOptions;
use tempfile::TempDir;

use crate::floats::typed;
use crate::statistics::{FLOATS, column};
use crate::support::{Reference, rows, show, uri, with_ids, write_parquet};
use crate::types::{DICTIONARY_VALUES, crowded_dictionaries, dictionary_of};

/// `values` as a column, a dictionary, a struct's field and a list's items, beside no NaN.
fn batch(values: &str, data_type: &DataType) -> RecordBatch {
    let x = column(values, data_type);
    let field = |name| Arc::new(Field::new(name, data_type.clone(), true));
    let clean = column("1 2 3 4", data_type);
    let parent = StructArray::from(vec![(field("x"), x.clone()), (field("clean"), clean.clone())]);
    let list = ListArray::new(field("item"), OffsetBuffer::from_lengths([1; 4]), x.clone(), None);
    let coded = DataType::Dictionary(DataType::Int32.into(), data_type.clone().into());
    let columns: [(_, ArrayRef); 5] = [
        ("x", x),
        ("coded", column(values, &coded)),
        ("p", Arc::new(parent)),
        ("list", Arc::new(list)),
        ("clean", clean),
    ];
    with_ids(0, columns)
}

/// The one file of a table that holds `batches`, in pages of two rows.
async fn our_file(folder: &TempDir, batches: &[RecordBatch]) -> PathBuf {
    let mut options = WriteOptions::default();
    options.zone_rows = NonZeroU32::new(2);
    let stream =
        RecordBatchIterator::new(Vec::from(batches).into_iter().map(Ok), batches[0].schema());
    skipstone::write_dataset(stream, &uri(folder), &options).await.unwrap();
    let mut files = std::fs::read_dir(Path::new(&uri(folder)).join("data")).unwrap();
    files.next().unwrap().unwrap().path()
}

async fn datafusion_over(file: &Path) -> SessionContext {
    let mut config = SessionConfig::new();
    let parquet = &mut config.options_mut().execution.parquet;
    (parquet.pruning, parquet.enable_page_index, parquet.pushdown_filters) = (true, true, true);
    let context = SessionContext::new_with_config(config);
    let (file, options) = (file.to_str().unwrap(), ParquetReadOptions::default());
    context.register_parquet("t", file, options).await.unwrap();
    context
}

async fn run(context: &SessionContext, sql: &str) -> Vec<RecordBatch> {
    context.sql(sql).await.unwrap().collect().await.unwrap()
}

#[tokio::test]
async fn datafusion_loses_no_row_of_our_files() {
    for data_type in &FLOATS {
        for values in ["1 NaN 1 1", "1 1 -NaN _", "NaN -NaN 1 2", "NaN NaN NaN NaN"] {
            let (folder, batches) = (TempDir::new().unwrap(), [batch(values, data_type)]);
            let theirs = datafusion_over(&our_file(&folder, &batches).await).await;
            let reference = Reference::new(&batches);
            let filters = ["x", "coded", "p.x", "list[1]"]
                .map(|x| format!("SELECT id, x FROM t WHERE {x} > {{5}} OR {x} < {{0}}"));
            let others = [
                "SELECT x, p, list FROM t",
                "SELECT min(x), max(x) FROM t",
                "SELECT id FROM t WHERE x <> {1}",
            ];
            for sql in filters.iter().map(String::as_str).chain(others) {
                let sql = typed(sql, data_type);
                let (found, expected) =
                    (run(&theirs, &sql).await, reference.run(&sql).await.unwrap());
                assert!(rows(&found) == rows(&expected), "{values}: {sql}\n{}", show(&found));
            }
        }
    }
}

/// Shows that the test above can fail, and will say when dropping bounds is no longer needed.
#[tokio::test]
async fn datafusion_loses_the_nan_of_a_plain_file() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("plain.parquet");
    write_parquet(&file, &batch("1 NaN 1 2", &DataType::Float64), Default::default());
    let found = run(&datafusion_over(&file).await, "SELECT id FROM t WHERE x > 5").await;
    assert_eq!(rows(&found).len(), 0);
}

#[tokio::test]
async fn only_chunks_with_a_nan_go_without_bounds() {
    for data_type in &FLOATS {
        for values in ["1 2 3 NaN", "-NaN 2 3 _", "NaN NaN NaN NaN", "-inf 2 _ inf"] {
            let folder = TempDir::new().unwrap();
            let file = File::open(our_file(&folder, &[batch(values, data_type)]).await).unwrap();
            let footer = ParquetMetaDataReader::new().parse_and_finish(&file).unwrap();
            assert_eq!(footer.row_group(0).num_columns(), 7);
            for chunk in footer.row_group(0).columns() {
                let path = chunk.column_path().string();
                let is_clean = !values.contains("NaN") || path == "id" || path.ends_with("clean");
                let statistics = chunk.statistics();
                let bounds = [
                    statistics.and_then(|known| known.min_bytes_opt()).is_some(),
                    statistics.and_then(|known| known.max_bytes_opt()).is_some(),
                    chunk.column_index_offset().is_some(),
                ];
                assert_eq!(bounds, [is_clean; 3], "{data_type} {values}: {path}");
            }
        }
    }
}

/// Asserts that DataFusion finds the values of the dictionary `x` in our file.
async fn assert_decodes(batches: &[RecordBatch]) {
    let DataType::Dictionary(_, values) = batches[0]["x"].data_type() else {
        panic!("`x` is no dictionary");
    };
    let decoded = |batches: &[RecordBatch]| {
        let decode = |batch: &RecordBatch| {
            let columns = [("id", batch["id"].clone()), ("x", cast(&batch["x"], values).unwrap())];
            RecordBatch::try_from_iter(columns).unwrap()
        };
        rows(&batches.iter().map(decode).collect::<Vec<_>>())
    };
    let folder = TempDir::new().unwrap();
    let theirs = datafusion_over(&our_file(&folder, batches).await).await;
    assert_eq!(decoded(&run(&theirs, "SELECT * FROM t").await), decoded(batches), "{values}");
}

#[tokio::test]
async fn datafusion_reads_dictionaries_of_any_values() {
    for values in DICTIONARY_VALUES {
        assert_decodes(&[dictionary_of(values)]).await;
    }
}

#[tokio::test]
async fn datafusion_reads_more_values_than_a_dictionarys_keys_number() {
    assert_decodes(&crowded_dictionaries()).await;
}

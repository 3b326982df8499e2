//! Files from many writers, from the Apache `parquet-testing` repository.

use std::path::{Path, PathBuf};

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::compute::{cast, concat_batches, sort_to_indices};
use arrow::datatypes::{DataType, TimestampMicrosecondType};
use arrow::util::display::array_value_to_string;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use parquet::file::reader::{FileReader, SerializedFileReader};
use skipstone::{AdoptOptions, Dataset};
use tempfile::TempDir;

use crate::support::{rows, uri, work};

fn files() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/parquet-testing");
    let Ok(entries) = std::fs::read_dir(&folder) else {
        eprintln!("skipped: there is no {}", folder.display());
        return Vec::new();
    };
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|end| end == "parquet"));
    files.sort();
    assert!(!files.is_empty());
    files
}

/// The rows as the Parquet library reads them. Its usual builder would believe a wrong total.
fn expected(file: &Path) -> Vec<RecordBatch> {
    let reader = SerializedFileReader::new(std::fs::File::open(file).unwrap()).unwrap();
    let told = reader.metadata().file_metadata();
    let total = reader.metadata().row_groups().iter().map(|group| group.num_rows());
    let mended = FileMetaData::new(
        told.version(),
        total.sum(),
        None,
        told.key_value_metadata().cloned(),
        told.schema_descr_ptr(),
        None,
    );
    let mut options = ArrowReaderOptions::new();
    let mut leaves = mended.schema_descr().columns().iter();
    if leaves.any(|leaf| leaf.physical_type() == parquet::basic::Type::INT96) {
        let schema = skipstone_files::types::parquet_file_schema(&mended).unwrap();
        options = options.with_schema(schema.into());
    }
    let metadata = ParquetMetaData::new(mended, reader.metadata().row_groups().to_vec());
    let metadata = ArrowReaderMetadata::try_new(metadata.into(), options).unwrap();
    let file = std::fs::File::open(file).unwrap();
    let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
    reader.build().unwrap().map(Result::unwrap).collect()
}

async fn adopt(file: &Path, folder: &TempDir, from_footers: bool) -> Dataset {
    let mut options = AdoptOptions::default();
    options.from_footers = from_footers;
    let adopted = skipstone::adopt(&[file.to_str().unwrap()], &uri(folder), &options).await;
    adopted.unwrap().dataset
}

#[tokio::test]
async fn every_file_adopts_both_ways_and_loads() {
    for file in files() {
        let expected = rows(&expected(&file));
        let folders = [(); 3].map(|()| TempDir::new().unwrap());
        let (paths, loaded) = ([file.clone()], uri(&folders[2]));
        let loaded =
            skipstone::load(&paths, &loaded, &Default::default(), &Default::default()).await;
        for (way, table) in [
            ("scanned", adopt(&file, &folders[0], false).await),
            ("from footers", adopt(&file, &folders[1], true).await),
            ("loaded", loaded.unwrap().dataset),
        ] {
            let found = table.sql("SELECT * FROM t").to_table().await.unwrap();
            assert!(rows(&found) == expected, "{}, {way}", file.display());
        }
    }
}

#[tokio::test]
async fn spark_timestamps_beyond_the_range_of_nanoseconds_keep_their_values() {
    let is_spark = |file: &PathBuf| file.ends_with("int96_from_spark.parquet");
    let Some(file) = files().into_iter().find(is_spark) else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let table = adopt(&file, &folder, false).await;
    let found = table.sql("SELECT * FROM t").to_table().await.unwrap();
    let found = found[0].column(0).as_primitive::<TimestampMicrosecondType>();
    assert_eq!(found.value(2), 253_402_225_200_000_000);
    assert_eq!(found.value(5), 9_089_380_393_200_000_000);
}

/// Filters on the column called `name`, around its least and greatest values.
fn filters(name: &str, values: &dyn Array) -> Vec<String> {
    let name = format!("\"{}\"", name.replace('"', "\"\""));
    let mut filters = vec![format!("{name} IS NULL"), format!("{name} IS NOT NULL")];
    let data_type = values.data_type();
    if data_type.is_nested() || data_type.is_null() {
        return filters;
    }
    let order = sort_to_indices(values, None, None).unwrap();
    let order = &order.values()[values.null_count()..];
    for (row, operators) in [(order.first(), ["<=", ">"]), (order.last(), [">=", "<"])] {
        let Some(&row) = row else { continue };
        let text = match data_type {
            // Some are past the years that text can spell.
            DataType::Timestamp(..) => {
                array_value_to_string(&cast(values, &DataType::Int64).unwrap(), row as usize)
            }
            _ => array_value_to_string(values, row as usize),
        };
        let text = text.unwrap();
        let literal = match data_type {
            DataType::Timestamp(..) => text,
            DataType::Binary | DataType::FixedSizeBinary(_) => format!("X'{text}'"),
            _ => format!("'{}'", text.replace('\'', "''")),
        };
        let literal = format!("arrow_cast({literal}, '{data_type}')");
        filters.extend(operators.map(|operator| format!("{name} {operator} {literal}")));
    }
    filters
}

#[tokio::test]
async fn filters_through_footers_agree_with_no_index() {
    let (files, mut skipped) = (files(), 0);
    for file in &files {
        let (folder, batches) = (TempDir::new().unwrap(), expected(file));
        let Some(first) = batches.first() else {
            continue;
        };
        let all = concat_batches(&first.schema(), &batches).unwrap();
        let table = adopt(file, &folder, true).await;
        for (field, values) in first.schema().fields().iter().zip(all.columns()) {
            for (nth, filter) in filters(field.name(), values).into_iter().enumerate() {
                let sql = format!("SELECT count(*) FROM t WHERE {filter}");
                let plain = table.sql(&sql).use_scalar_index(false).to_table().await;
                let indexed = table.sql(&sql).to_table().await;
                assert_eq!(indexed.unwrap(), plain.unwrap(), "{}: {sql}", file.display());
                // The third filter keeps only the least value.
                if nth == 2 {
                    skipped += work(&table, &sql).await.rows_skipped;
                }
            }
        }
    }
    assert!(files.is_empty() || skipped > 0);
}

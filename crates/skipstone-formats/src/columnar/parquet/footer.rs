//! Reads a Parquet footer, and mends or refuses what the decoder would trip on.

use std::fs::File;
use std::sync::Arc;

use arrow::datatypes::Schema;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataReader, ParquetStatisticsPolicy,
};
use parquet::file::serialized_reader::SerializedPageReader;
use skipstone_files::ErrorKind;
use skipstone_files::footers::footer_without_mistyped_fields;
use skipstone_files::types::{NearTimes, decodable_schema, parquet_file_schema};

use crate::columnar::damaged;
use crate::error::{Error, Result, contained, printable};
use crate::files::DataFile;

/// The footer without its bounds, which leave out NaN and are not needed to read every row.
pub(super) fn footer(file: &DataFile) -> Result<ArrowReaderMetadata> {
    let bytes = file.open()?;
    let options =
        ArrowReaderOptions::new().with_column_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let read = || {
        let reader = ParquetMetaDataReader::new().with_arrow_reader_options(Some(&options));
        let metadata = reader.parse_and_finish(&bytes).or_else(|error| {
            footer_without_mistyped_fields(&bytes, Some(options.metadata_options())).ok_or(error)
        })?;
        let told = metadata.file_metadata().clone();
        let mut groups = metadata.into_builder().take_row_groups();
        for chunk in groups.iter_mut().flat_map(|group| group.columns_mut()) {
            // Some writers store 0 for "no dictionary", which would be read as a page at the magic.
            if chunk.dictionary_page_offset() == Some(0) {
                *chunk = chunk.clone().into_builder().set_dictionary_page_offset(None).build()?;
            }
            let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
            let length = chunk.compressed_size();
            if start < 0 || length < 0 || start as u64 + length as u64 > file.size {
                return Err(ParquetError::General("a column lies outside the file".into()));
            }
        }
        // The total is wrong in some files, and the decoder makes no batch longer than it.
        let rows = groups.iter().map(|group| group.num_rows().max(0));
        let mended = FileMetaData::new(
            told.version(),
            rows.fold(0, i64::saturating_add),
            told.created_by().map(String::from),
            told.key_value_metadata().cloned(),
            told.schema_descr_ptr(),
            told.column_orders().cloned(),
        );
        Ok(Arc::new(ParquetMetaData::new(mended, groups)))
    };
    contained(&file.name, || {
        let metadata = read().map_err(|error| damaged(file, error))?;
        let schema =
            arrow_schema(&metadata, &Arc::new(file.open()?)).map_err(|error| {
                match error.kind() {
                    ErrorKind::Unsupported => {
                        Error::input(&file.name, printable(&error.to_string(), 400))
                    }
                    _ => damaged(file, error),
                }
            })?;
        let schema = Arc::new(decodable_schema(&schema));
        let mut footer = ArrowReaderMetadata::try_new(metadata.clone(), options.clone());
        // The library holds a given schema to stricter rules, so it gets one only where needed.
        if footer.as_ref().is_ok_and(|footer| *footer.schema() != schema) {
            footer = ArrowReaderMetadata::try_new(metadata, options.clone().with_schema(schema));
        }
        footer.map_err(|error| damaged(file, error))
    })
}

/// Reads the INT96 columns of `file`, if that is needed to know their unit.
fn arrow_schema(metadata: &ParquetMetaData, file: &Arc<File>) -> skipstone_files::Result<Schema> {
    let mut schema = parquet_file_schema(metadata.file_metadata())?;
    let near_times = NearTimes::find(metadata, |leaf, group| {
        let chunk = metadata.row_group(group).column(leaf);
        Ok(Box::new(SerializedPageReader::new(file.clone(), chunk, 0, None)?))
    })?;
    for times in near_times.iter().filter(|times| times.needs_nanoseconds) {
        times.use_nanoseconds(&mut schema);
    }
    Ok(schema)
}

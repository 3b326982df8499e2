//! Parquet files that only Iceberg's readers need.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use futures::future::try_join_all;
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowWriter, ArrowWriterOptions};
use parquet::basic::{Compression, Type};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use skipstone_files::footers::declare_type_defined_orders;

use super::publication::Publisher;
use super::types::convert;
use crate::io::Upload;
use crate::{Error, FragmentReader, Halves, Io, Result, Store, blocking};

/// A row group is held in memory until it has about so many bytes.
const GROUP_BYTES: usize = 32 << 20;

/// Writes a file with field ids.
pub(super) struct FileWriter {
    parquet: ArrowWriter<Vec<u8>>,
    upload: Upload,
}

impl FileWriter {
    pub(super) fn new(store: &Store, path: &str, schema: SchemaRef) -> Result<Self> {
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(Default::default()))
            .set_coerce_types(true);
        let leaves = ArrowSchemaConverter::new().with_coerce_types(true).convert(&schema)?;
        for leaf in leaves.columns() {
            // Parquet's bounds leave NaN out, and engines that trust them lose those rows.
            if matches!(leaf.physical_type(), Type::FLOAT | Type::DOUBLE) {
                let path = leaf.path().clone();
                properties =
                    properties.set_column_statistics_enabled(path, EnabledStatistics::None);
            }
        }
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_skip_arrow_metadata(true);
        let parquet = ArrowWriter::try_new_with_options(Vec::new(), schema, options)?;
        Ok(Self { parquet, upload: Upload::new(store, path)? })
    }

    pub(super) async fn write(mut self, batch: RecordBatch) -> Result<Self> {
        let encode = move || {
            self.parquet.write(&batch)?;
            if self.parquet.memory_size() >= GROUP_BYTES {
                self.parquet.flush()?;
            }
            self.parquet.sync().map_err(Error::internal)?;
            Ok(self)
        };
        let mut writer = blocking(encode).await?;
        let bytes = std::mem::take(writer.parquet.inner_mut());
        writer.upload.put(bytes.into()).await?;
        Ok(writer)
    }

    /// Gives the file's size.
    pub(super) async fn finish(mut self) -> Result<u64> {
        let leaves = self.parquet.finish()?.file_metadata().schema_descr().num_columns();
        let mut tail = std::mem::take(self.parquet.inner_mut());
        declare_type_defined_orders(&mut tail, leaves);
        self.upload.put(tail.into()).await?;
        self.upload.finish().await?;
        Ok(self.parquet.bytes_written() as u64)
    }
}

impl Publisher<'_> {
    /// Writes some `columns` of the fragment at `place` to `path`, and gives the size. Deleted rows
    /// stay, so that the others keep their positions.
    pub(super) async fn copy(&self, place: usize, columns: &[usize], path: &str) -> Result<u64> {
        let fields = &self.schema.fields;
        let schema = Arc::new(Schema::new(fields.clone()).project(columns)?);
        let snapshot = self.snapshot.clone();
        let reader = &FragmentReader::new(snapshot, place, columns.into(), Io::default());
        let mut writer = FileWriter::new(self.store, path, schema.clone())?;
        for rows in reader.slices() {
            let mut halves = Halves::new(rows);
            while let Some(rows) = &halves.next() {
                let read = |column: usize| async move {
                    convert(&reader.read(column, rows).await?, &fields[column])
                };
                let reads = Vec::from_iter(columns.iter().copied().map(read));
                halves.settle(try_join_all(reads).await)?;
            }
            for columns in halves.finish() {
                writer = writer.write(RecordBatch::try_new(schema.clone(), columns)?).await?;
            }
        }
        writer.finish().await
    }
}

//! A Parquet file.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::SchemaRef;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, LogicalType, Type};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use skipstone_files::footers::declare_type_defined_orders;
use skipstone_files::types::{portable_schema, to_portable};

use super::Encode;
use crate::{Error, Result};

/// A row group is held in memory until it is whole.
const MAX_ROW_GROUP_BYTES: usize = 64 << 20;

pub(super) struct Parquet {
    writer: ArrowWriter<Vec<u8>>,
    schema: SchemaRef,
}

impl Parquet {
    pub(super) fn new(schema: &SchemaRef, compression: Compression) -> Result<Self> {
        let schema = Arc::new(portable_schema(schema));
        let mut properties = WriterProperties::builder()
            .set_compression(compression)
            .set_max_row_group_bytes(Some(MAX_ROW_GROUP_BYTES));
        for leaf in ArrowSchemaConverter::new().convert(&schema)?.columns() {
            // Parquet's bounds leave NaN out, and readers that trust them lose those rows.
            if matches!(leaf.physical_type(), Type::FLOAT | Type::DOUBLE)
                || leaf.logical_type_ref() == Some(&LogicalType::Float16)
            {
                let path = leaf.path().clone();
                properties =
                    properties.set_column_statistics_enabled(path, EnabledStatistics::None);
            }
        }
        let writer = ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties.build()))?;
        Ok(Self { writer, schema })
    }
}

impl Encode for Parquet {
    fn encode(&mut self, batch: &RecordBatch) -> Result<Vec<u8>> {
        let mut columns = Vec::new();
        for (values, field) in batch.columns().iter().zip(self.schema.fields()) {
            columns.push(to_portable(values).ok_or_else(|| {
                let name = field.name();
                let own = values.data_type();
                let stored = field.data_type();
                Error::input(format_args!(
                    "Parquet has {own} as {stored}, which would change a value of `{name}`: cast it"
                ))
            })?);
        }
        let options = RecordBatchOptions::new()
            .with_row_count(Some(batch.num_rows()))
            .with_match_field_names(false);
        self.writer.write(&RecordBatch::try_new_with_options(
            self.schema.clone(),
            columns,
            &options,
        )?)?;
        // The writer counts its offsets itself, so its bytes can be taken from under it.
        Ok(std::mem::take(self.writer.inner_mut()))
    }

    fn finish(mut self: Box<Self>) -> Result<Vec<u8>> {
        let leaves = self.writer.finish()?.file_metadata().schema_descr().num_columns();
        let mut tail = std::mem::take(self.writer.inner_mut());
        declare_type_defined_orders(&mut tail, leaves);
        Ok(tail)
    }
}

//! A Parquet file.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, LogicalType, Type};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::Encode;
use crate::failure::Result;

/// A row group is held in memory until it is whole.
const MAX_ROW_GROUP_BYTES: usize = 64 << 20;

pub(super) struct Parquet(ArrowWriter<Vec<u8>>);

impl Parquet {
    pub(super) fn new(schema: &SchemaRef) -> Result<Self> {
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_max_row_group_bytes(Some(MAX_ROW_GROUP_BYTES));
        for leaf in ArrowSchemaConverter::new().convert(schema)?.columns() {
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
        Ok(Self(writer))
    }
}

impl Encode for Parquet {
    fn encode(&mut self, batch: &RecordBatch) -> Result<Vec<u8>> {
        self.0.write(batch)?;
        // The writer counts its offsets itself, so its bytes can be taken from under it.
        Ok(std::mem::take(self.0.inner_mut()))
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        Ok(self.0.into_inner()?)
    }
}

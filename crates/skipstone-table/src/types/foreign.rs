//! The columns of a Parquet file that someone else wrote.

use arrow::datatypes::{DataType, Schema, TimeUnit};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, parquet_to_arrow_schema};
use parquet::basic::Type as Physical;
use parquet::file::metadata::FileMetaData;

use super::{leaves, map_leaves, retyped};
use crate::{Error, ErrorKind, Result};

/// The Arrow schema of a Parquet file, without the guesses of the Parquet library that change
/// values: INT96 is in microseconds, and INTERVAL is [`ErrorKind::Unsupported`].
pub fn parquet_file_schema(file: &FileMetaData) -> Result<Schema> {
    let (stored, pairs) = (file.schema_descr(), file.key_value_metadata());
    let schema = parquet_to_arrow_schema(stored, pairs)?;
    // A file that records its Arrow types was made from them, so they hold its values.
    let mut pairs = pairs.into_iter().flatten();
    if pairs.any(|pair| pair.key == ARROW_SCHEMA_META_KEY && pair.value.is_some()) {
        return Ok(schema);
    }
    let mut physical = stored.columns().iter().map(|leaf| leaf.physical_type());
    let mut fields = Vec::new();
    for field in schema.fields() {
        let is_interval = |leaf: &DataType| matches!(leaf, DataType::Interval(_));
        if leaves(field.data_type()).iter().any(is_interval) {
            let message = format!(
                "column `{}` holds a Parquet INTERVAL, whose months would be lost: \
                 write it as text or as numbers",
                field.name()
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        // Nanoseconds wrap outside the years 1677 to 2262, and 9999-12-31 is a common value.
        let data_type = map_leaves(field.data_type(), &mut |leaf| match (physical.next(), leaf) {
            (Some(Physical::INT96), DataType::Timestamp(..)) => {
                DataType::Timestamp(TimeUnit::Microsecond, None)
            }
            _ => leaf.clone(),
        });
        fields.push(retyped(field, data_type));
    }
    Ok(Schema::new_with_metadata(fields, schema.metadata))
}

//! The columns of a Parquet file that someone else wrote.

use arrow::datatypes::{DataType, FieldRef, Schema, TimeUnit};
use arrow::ipc::convert::try_schema_from_ipc_buffer;
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, parquet_to_arrow_schema};
use parquet::basic::Type as Physical;
use parquet::file::metadata::FileMetaData;

use super::{leaves, map_leaves, plain, retyped};
use crate::{Error, ErrorKind, Result};

/// The Arrow schema of a Parquet file, without the guesses of the Parquet library that change
/// values: INT96 is in microseconds until [`NearTimes`](super::NearTimes) has seen it, and INTERVAL is [`ErrorKind::Unsupported`].
pub fn parquet_file_schema(file: &FileMetaData) -> Result<Schema> {
    let stored = file.schema_descr();
    let pairs = file.key_value_metadata();
    let schema = parquet_to_arrow_schema(stored, pairs)?;
    // A file that records its Arrow types was made from them, so they hold its values.
    let recorded = pairs.into_iter().flatten().find(|pair| pair.key == ARROW_SCHEMA_META_KEY);
    if let Some(recorded) = recorded.and_then(|pair| pair.value.as_deref()) {
        return Ok(with_recorded_zones(&schema, recorded).unwrap_or(schema));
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

/// As [`parquet_file_schema`], without the Arrow schema in the footer, which would hide the field ids.
pub fn bare_parquet_schema(file: &FileMetaData) -> Result<Schema> {
    parquet_file_schema(&FileMetaData::new(1, 0, None, None, file.schema_descr_ptr(), None))
}

/// `schema` with the time zones of the `recorded` one. The library takes a zone only if the unit
/// agrees too, and pyarrow changes units as it writes.
fn with_recorded_zones(schema: &Schema, recorded: &str) -> Option<Schema> {
    let recorded = try_schema_from_ipc_buffer(&BASE64_STANDARD.decode(recorded).ok()?).ok()?;
    let field = |(field, recorded): (&FieldRef, &FieldRef)| {
        let mut recorded = leaves(recorded.data_type()).into_iter();
        let with_zone = &mut |leaf: &DataType| match (leaf, recorded.next().as_ref().map(plain)) {
            (DataType::Timestamp(unit, Some(_)), Some(DataType::Timestamp(_, Some(zone)))) => {
                DataType::Timestamp(*unit, Some(zone.clone()))
            }
            _ => leaf.clone(),
        };
        retyped(field, map_leaves(field.data_type(), with_zone))
    };
    let fields: Vec<_> = schema.fields().iter().zip(recorded.fields()).map(field).collect();
    Some(Schema::new_with_metadata(fields, schema.metadata().clone()))
}

//! Turns one row group into column chunks and zones.

use std::num::NonZeroU32;
use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{
    DataType, Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, DecimalType, Schema,
};
use parquet::arrow::arrow_writer::ArrowColumnChunk;
use skipstone_files::types::{conform, portable_schema};
use skipstone_files::without_panic;

use super::encoding::encode_column;
use super::groups::Group;
use crate::Result;
use crate::field::{ColumnZones, nested_values};

pub(super) struct EncodedGroup {
    pub(super) rows: Range<u32>,
    pub(super) decoded_bytes: u64,
    /// The types that its file has.
    pub(super) stored: Schema,
    /// For each column, the chunk of each leaf, and the zones.
    pub(super) columns: Vec<(Vec<ArrowColumnChunk>, ColumnZones)>,
}

pub(super) fn encode(
    schema: &Schema,
    group: &Group,
    zone_rows: NonZeroU32,
) -> Result<EncodedGroup> {
    let stored = if group.is_portable { portable_schema(schema) } else { schema.clone() };
    let mut columns = Vec::new();
    for (nth, field) in schema.fields().iter().enumerate() {
        let arrays: Vec<_> = group.batches.iter().map(|batch| batch.column(nth).clone()).collect();
        let column = without_panic(|| {
            let mut zones = ColumnZones::new(field.data_type(), zone_rows, group.rows.start);
            for array in &arrays {
                nested_values(array)?.iter().try_for_each(check_precision)?;
                zones.push(array)?;
            }
            let stored = &stored.fields()[nth];
            let arrays = arrays.iter().map(|array| conform(array, stored.data_type()));
            let arrays: Vec<_> = arrays.collect::<Result<_, _>>()?;
            let mut chunks = encode_column(stored, &arrays, zone_rows)?;
            chunks.iter_mut().try_for_each(drop_bounds_beside_nan)?;
            Ok((chunks, zones))
        });
        columns.push(
            column
                .map_err(|e| e.context(format_args!("cannot write column `{}`", field.name())))?,
        );
    }
    Ok(EncodedGroup { rows: group.rows.clone(), decoded_bytes: group.bytes, stored, columns })
}

/// Parquet stores a decimal in the bytes that its precision needs, and would cut a longer one.
fn check_precision(values: &ArrayRef) -> Result<()> {
    fn check<T: DecimalType>(values: &ArrayRef, precision: u8) -> Result<()> {
        Ok(values.as_primitive::<T>().validate_decimal_precision(precision)?)
    }
    match *values.data_type() {
        DataType::Decimal32(precision, _) => check::<Decimal32Type>(values, precision),
        DataType::Decimal64(precision, _) => check::<Decimal64Type>(values, precision),
        DataType::Decimal128(precision, _) => check::<Decimal128Type>(values, precision),
        DataType::Decimal256(precision, _) => check::<Decimal256Type>(values, precision),
        _ => Ok(()),
    }
}

/// Parquet's bounds leave NaN out, and engines that trust them lose those rows.
fn drop_bounds_beside_nan(chunk: &mut ArrowColumnChunk) -> Result<()> {
    let chunk = chunk.close_mut();
    if chunk.metadata.statistics().and_then(|statistics| statistics.nan_count_opt()) > Some(0) {
        chunk.metadata = chunk.metadata.clone().into_builder().clear_statistics().build()?;
        chunk.column_index = None;
    }
    Ok(())
}

//! A column of JSON takes no other text, on which its functions and other readers would fail.

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::DataType;

use crate::{Error, FieldPath, Result};

pub(super) fn require_valid_json(batch: &RecordBatch) -> Result<()> {
    let schema = batch.schema_ref();
    let is_json = |field: &&arrow::datatypes::Field| skipstone_json::is_json(field);
    if !schema.flattened_fields().iter().any(is_json) {
        return Ok(());
    }
    for path in FieldPath::all(schema) {
        if !path.fields(schema).last().is_some_and(|field| skipstone_json::is_json(field)) {
            continue;
        }
        let texts = cast(&path.values(batch.column(path.column))?, &DataType::Utf8View)?;
        for text in texts.as_string_view().iter().flatten() {
            skipstone_json::check(text).map_err(|error| {
                let start: String = text.chars().take(60).flat_map(char::escape_debug).collect();
                Error::input(format_args!(
                    "column `{}` cannot take `{start}`: {error}",
                    path.name(schema)
                ))
            })?;
        }
    }
    Ok(())
}

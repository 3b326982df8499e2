//! A column of JSON takes no other text, on which its functions and other readers would fail.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::{cast, filter, is_not_null};
use arrow::datatypes::{DataType, Field, Schema};

use crate::{Error, Result};

/// How many of `field` and the fields in it, at any depth, have the JSON type.
pub fn count_json_fields(field: &Field) -> usize {
    let schema = Schema::new(vec![field.clone()]);
    schema.flattened_fields().into_iter().filter(|it| skipstone_json::is_json(it)).count()
}

pub(crate) fn require_valid_json(batch: &RecordBatch) -> Result<()> {
    for (field, values) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        check(field, values, field.name())?;
    }
    Ok(())
}

fn check(field: &Field, values: &ArrayRef, name: &str) -> Result<()> {
    if count_json_fields(field) == 0 {
        return Ok(());
    }
    // The slots below a NULL may hold anything.
    let values = filter(values, &is_not_null(values)?)?;
    match field.data_type() {
        DataType::Struct(fields) => {
            for (child, values) in fields.iter().zip(values.as_struct().columns()) {
                check(child, values, &format!("{name}.{}", child.name()))?;
            }
            Ok(())
        }
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::ListView(item)
        | DataType::LargeListView(item) => {
            let lists = cast(&values, &DataType::LargeList(item.clone()))?;
            let lists = lists.as_list::<i64>();
            let start = lists.offsets()[0] as usize;
            let end = lists.offsets()[lists.len()] as usize;
            check(item, &lists.values().slice(start, end - start), name)
        }
        DataType::Map(entry, _) => {
            let maps = values.as_map();
            let start = maps.offsets()[0] as usize;
            let end = maps.offsets()[maps.len()] as usize;
            check(entry, &Array::slice(maps.entries(), start, end - start), name)
        }
        _ => check_texts(&values, name),
    }
}

fn check_texts(values: &ArrayRef, name: &str) -> Result<()> {
    let texts = cast(values, &DataType::Utf8View)?;
    for text in texts.as_string_view().iter().flatten() {
        skipstone_json::check(text).map_err(|error| {
            let start: String = text.chars().take(60).flat_map(char::escape_debug).collect();
            Error::input(format_args!("column `{name}` cannot take `{start}`: {error}"))
        })?;
    }
    Ok(())
}

//! The order of an ordered dictionary, which Parquet's pages do not keep.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use skipstone_files::types::conform;

use super::Rows;

/// The key of a field's metadata that lists its categories in order, as JSON strings.
const KEY: &str = "skipstone.categories";

/// Each manifest holds the list, so a longer one is not kept.
const MOST_BYTES: usize = 1 << 20;

/// `schema`, with the categories that the first of `rows` has for its ordered dictionaries.
pub(super) fn record(schema: &SchemaRef, rows: Rows) -> (SchemaRef, Rows) {
    let mut rows = rows.peekable();
    let mut fields = schema.fields().to_vec();
    for (nth, field) in fields.iter_mut().enumerate() {
        if field.dict_is_ordered() == Some(true)
            && !field.metadata().contains_key(KEY)
            && let Some(Ok(batch)) = rows.peek()
            && let Some(list) = batch.columns().get(nth).and_then(categories)
        {
            let mut listed = Field::clone(field);
            listed.metadata_mut().insert(KEY.to_owned(), list);
            *field = Arc::new(listed);
        }
    }
    (Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone())), Box::new(rows))
}

fn categories(column: &ArrayRef) -> Option<String> {
    let texts = conform(column.as_any_dictionary_opt()?.values(), &DataType::Utf8).ok()?;
    let texts: Vec<_> = texts.as_string::<i32>().iter().flatten().collect();
    serde_json::to_string(&texts).ok().filter(|list| list.len() <= MOST_BYTES)
}

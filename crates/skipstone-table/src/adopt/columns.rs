//! The columns of a table that adopting creates.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};

use super::find::Found;
use super::footer::Footer;
use crate::manifest::Columns;
use crate::types::{item, leaves, map_children, retyped, with_wide_keys};
use crate::write::fit::table_schema;
use crate::{Error, Io, Result};

/// The first file's columns, with room for the values of other files: each may be NULL, has wide
/// dictionary keys, and takes a type that the first file does not give from the next that does.
pub(super) async fn new_columns(files: &[Found], io: &Io) -> Result<Columns> {
    let mut schema: Option<Arc<Schema>> = None;
    for found in files {
        let footer = Footer::read(&found.file, false, io).await;
        let theirs = footer.map_err(|error| found.refused(error))?.schema;
        let ours = schema.as_deref().unwrap_or(&theirs);
        let fields = ours.fields().iter().map(|field| {
            let other = theirs.field_with_name(field.name()).unwrap_or(field);
            let data_type = with_wide_keys(&typed(field.data_type(), other.data_type()));
            Field::clone(field).with_data_type(data_type).with_nullable(true)
        });
        let merged = Schema::new_with_metadata(fields.collect::<Vec<_>>(), ours.metadata().clone());
        let merged = table_schema(&Arc::new(merged)).map_err(|error| found.refused(error))?;
        let fields = schema.insert(merged).fields().iter();
        let mut all_leaves = fields.flat_map(|field| leaves(field.data_type()));
        if !all_leaves.any(|leaf| leaf.is_null()) {
            break;
        }
    }
    let columns = schema.map(Columns::new);
    columns.ok_or_else(|| Error::input("no files were given"))
}

/// `ours`, with the type of `theirs` wherever it has the Null type.
fn typed(ours: &DataType, theirs: &DataType) -> DataType {
    if ours.is_null() {
        return theirs.clone();
    }
    map_children(ours, |field| {
        let other = match theirs {
            DataType::Struct(fields) => fields.find(field.name()).map(|(_, other)| other),
            _ => item(theirs),
        };
        let other = other.unwrap_or(field);
        retyped(field, typed(field.data_type(), other.data_type()))
    })
}

//! Settles one schema for all the files.

mod mapping;
mod widen;

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};

use crate::error::{Error, Result, shown};
use crate::files::DataFile;
pub(crate) use mapping::Mapping;

pub(crate) fn settle(
    files: &[Arc<DataFile>],
    schemas: &[SchemaRef],
) -> Result<(SchemaRef, Vec<Mapping>)> {
    let mut fields: Vec<arrow::datatypes::FieldRef> = Vec::new();
    let mut all = Vec::new();
    for (file, schema) in files.iter().zip(schemas) {
        let mut positions = Vec::new();
        for field in schema.fields() {
            let position = fields
                .iter()
                .position(|f| f.name() == field.name())
                .unwrap_or(fields.len());
            if position == fields.len() {
                fields.push(Arc::clone(field));
            }
            fields[position] = widen::field(&fields[position], field).ok_or_else(|| {
                Error::input(
                    &file.name,
                    format_args!(
                        "column {} has another type in an earlier file",
                        shown(field.name())
                    ),
                )
            })?;
            positions.push(position);
        }
        all.push(positions);
    }
    let schema = Arc::new(Schema::new(fields));
    let mappings = files
        .iter()
        .zip(all)
        .map(|(file, positions)| Mapping {
            file: file.name.clone(),
            schema: Arc::clone(&schema),
            positions,
        })
        .collect();
    Ok((schema, mappings))
}

//! An Iceberg table's columns.

use std::sync::Arc;

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Field, TimeUnit};
use serde::Deserialize;
use serde_json::Value;
use skipstone_files::Result;

use super::value;
use crate::column::{Column, Shape};
use crate::unsupported;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Schema {
    pub(super) schema_id: Option<i32>,
    pub(super) fields: Vec<SchemaField>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct SchemaField {
    id: i32,
    name: String,
    r#type: Type,
    initial_default: Option<Value>,
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "kebab-case")]
enum Type {
    Primitive(String),
    Struct { fields: Vec<SchemaField> },
    List { element_id: i32, element: Box<Type> },
    Map { key_id: i32, key: Box<Type>, value_id: i32, value: Box<Type> },
}

/// What files without field ids call a field.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct MappedField {
    field_id: Option<i32>,
    #[serde(default)]
    names: Vec<String>,
    fields: Option<Vec<MappedField>>,
}

pub(super) fn columns(schema: &Schema, mapping: &[MappedField]) -> Result<Vec<Column>> {
    schema.fields.iter().map(|field| field.column(mapping)).collect()
}

impl SchemaField {
    pub(super) fn column(&self, mapping: &[MappedField]) -> Result<Column> {
        let mut column = column(self.id, &self.name, &self.r#type, mapping)?;
        let default = self.initial_default.as_ref();
        column.default = default.map(|it| value::of_default(it, &column)).transpose()?;
        Ok(column)
    }
}

/// `mapping` is that of its parent's fields.
fn column(id: i32, name: &str, of: &Type, mapping: &[MappedField]) -> Result<Column> {
    let mapped = mapping.iter().find(|field| field.field_id == Some(id));
    let within = mapped.and_then(|field| field.fields.as_deref()).unwrap_or_default();
    let shape = match of {
        Type::Primitive(of) => Shape::Primitive(
            primitive(of).ok_or_else(|| unsupported(format_args!("`{name}` is of type {of}")))?,
        ),
        Type::Struct { fields } => {
            Shape::Struct(fields.iter().map(|it| it.column(within)).collect::<Result<_>>()?)
        }
        Type::List { element_id, element } => {
            Shape::List(column(*element_id, "item", element, within)?.into())
        }
        Type::Map { key_id, key, value_id, value } => {
            let key = column(*key_id, "key", key, within)?;
            Shape::Map([key, column(*value_id, "value", value, within)?].into())
        }
    };
    let mut column = Column::new(name, id.to_string(), shape);
    column.stored_as.field_id = Some(id);
    column.stored_as.names = mapped.map(|field| field.names.clone()).unwrap_or_default();
    if matches!(of, Type::Primitive(of) if of == "uuid") {
        let mut field = Field::clone(&column.field);
        field.metadata_mut().insert("ARROW:extension:name", "arrow.uuid");
        column.field = Arc::new(field);
    }
    Ok(column)
}

fn primitive(name: &str) -> Option<DataType> {
    use DataType::*;
    use TimeUnit::{Microsecond, Nanosecond};
    if let Some(bytes) = name.strip_prefix("fixed[").and_then(|rest| rest.strip_suffix(']')) {
        return Some(FixedSizeBinary(bytes.trim().parse::<u16>().ok()?.into()));
    }
    if let Some(both) = name.strip_prefix("decimal(").and_then(|rest| rest.strip_suffix(')')) {
        let (digits, scale) = both.split_once(',')?;
        let digits =
            digits.trim().parse().ok().filter(|it| (1..=DECIMAL128_MAX_PRECISION).contains(it));
        return Some(Decimal128(digits?, scale.trim().parse().ok()?));
    }
    Some(match name {
        "boolean" => Boolean,
        "int" => Int32,
        "long" => Int64,
        "float" => Float32,
        "double" => Float64,
        "date" => Date32,
        "time" => Time64(Microsecond),
        "timestamp" => Timestamp(Microsecond, None),
        "timestamptz" => Timestamp(Microsecond, Some("UTC".into())),
        "timestamp_ns" => Timestamp(Nanosecond, None),
        "timestamptz_ns" => Timestamp(Nanosecond, Some("UTC".into())),
        "string" => Utf8,
        "uuid" => FixedSizeBinary(16),
        "binary" => Binary,
        "unknown" => Null,
        _ => return None,
    })
}

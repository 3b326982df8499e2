//! The Arrow schema in a file's footer. Only other engines go by it; a table has its own.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};

/// `schema`, with the same Parquet form, in types that Arrow's Parquet reader can decode.
pub(super) fn readable_schema(schema: &Schema) -> SchemaRef {
    let fields: Vec<_> = schema.fields().iter().map(readable_field).collect();
    Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()))
}

fn readable_field(field: &FieldRef) -> FieldRef {
    Arc::new(Field::clone(field).with_data_type(readable(field.data_type())))
}

/// A file's dictionary can outgrow the short keys of the batches that made it, and the reader fails
/// on several dictionaries of other values than strings and binaries.
fn readable(data_type: &DataType) -> DataType {
    use DataType::*;
    match data_type {
        Dictionary(keys, values) => match **values {
            Utf8 | LargeUtf8 | Binary | LargeBinary if keys.primitive_width() < Some(4) => {
                Dictionary(Box::new(Int32), values.clone())
            }
            Utf8 | LargeUtf8 | Binary | LargeBinary => data_type.clone(),
            _ => readable(values),
        },
        Struct(fields) => Struct(fields.iter().map(readable_field).collect()),
        List(item) => List(readable_field(item)),
        LargeList(item) => LargeList(readable_field(item)),
        ListView(item) => ListView(readable_field(item)),
        LargeListView(item) => LargeListView(readable_field(item)),
        FixedSizeList(item, size) => FixedSizeList(readable_field(item), *size),
        Map(entries, sorted) => Map(readable_field(entries), *sorted),
        other => other.clone(),
    }
}

//! A source's columns, in terms that both formats share.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use skipstone_files::paths::constant_text;
use skipstone_files::{Error, Result};
use skipstone_table::source::{SourceColumn, StoredAs};

/// A column, or a field within one.
#[derive(Debug, Clone)]
pub(crate) struct Column {
    pub(crate) field: FieldRef,
    /// As in [`SourceColumn`].
    pub(crate) key: String,
    pub(crate) stored_as: StoredAs,
    /// Its value in the rows from before it was added.
    pub(crate) default: Option<ArrayRef>,
    /// A struct's fields, a list's items, or a map's keys and values.
    pub(crate) children: Vec<Column>,
}

/// What a column holds.
pub(crate) enum Shape {
    Primitive(DataType),
    Struct(Vec<Column>),
    List(Box<Column>),
    Map(Box<[Column; 2]>),
}

pub(crate) fn fields_of(columns: &[Column]) -> Fields {
    columns.iter().map(|column| column.field.clone()).collect()
}

pub(crate) fn schema_of(columns: &[Column]) -> SchemaRef {
    Arc::new(Schema::new(fields_of(columns)))
}

/// `columns` as a manifest keeps them.
pub(crate) fn described(columns: &[Column]) -> Result<Vec<SourceColumn>> {
    let describe = |column: &Column| {
        Ok(SourceColumn {
            key: column.key.clone(),
            stored_as: column.stored_as.clone(),
            default: column.default.as_ref().map(|it| column.text_of(it)).transpose()?.flatten(),
            children: described(&column.children)?,
        })
    };
    columns.iter().map(describe).collect()
}

impl Column {
    pub(crate) fn new(name: &str, key: String, shape: Shape) -> Self {
        let (data_type, children) = match shape {
            Shape::Primitive(data_type) => (data_type, Vec::new()),
            Shape::Struct(fields) => (DataType::Struct(fields_of(&fields)), fields),
            Shape::List(item) => (DataType::List(item.field.clone()), vec![*item]),
            Shape::Map(mut pair) => {
                pair[0].field = Arc::new(Field::clone(&pair[0].field).with_nullable(false));
                let entries = Field::new_struct("entries", fields_of(&*pair), false);
                (DataType::Map(Arc::new(entries), false), Vec::from(*pair))
            }
        };
        let field = Arc::new(Field::new(name, data_type, true));
        Self { field, key, stored_as: StoredAs::default(), default: None, children }
    }

    /// The text of one `value` of it, unless that is NULL.
    pub(crate) fn text_of(&self, value: &ArrayRef) -> Result<Option<String>> {
        let name = self.field.name();
        constant_text(value).map_err(|error| Error::input(error).context(format_args!("`{name}`")))
    }

    /// The columns on the way from it to the one with this field `id`, through structs alone.
    pub(crate) fn path_to(&self, id: i32) -> Option<Vec<&Self>> {
        if self.stored_as.field_id == Some(id) {
            return Some(vec![self]);
        }
        let DataType::Struct(_) = self.field.data_type() else { return None };
        let mut path = self.children.iter().find_map(|child| child.path_to(id))?;
        path.insert(0, self);
        Some(path)
    }
}

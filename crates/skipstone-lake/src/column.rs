//! A source's columns, and how to find them in files that were written under other schemas.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, new_null_array};
use arrow::datatypes::{DataType, Field, FieldRef, Fields};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use skipstone_files::paths::repeated;
use skipstone_files::types::conform;
use skipstone_files::{Error, Result};

/// By a column's number, its one value in all rows of a file that lacks it.
pub(crate) type Constants = HashMap<i32, ArrayRef>;

/// A column, or a field within one.
#[derive(Debug, Clone)]
pub(crate) struct Column {
    pub(crate) field: FieldRef,
    /// No other has it. It is the field id, where the source has those.
    pub(crate) number: i32,
    /// Whether files that have field ids know it by that number.
    pub(crate) has_id: bool,
    /// What other files call it.
    pub(crate) stored_names: Vec<String>,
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

pub(crate) fn field_id(field: &Field) -> Option<i32> {
    field.metadata().get(PARQUET_FIELD_ID_META_KEY)?.parse().ok()
}

pub(crate) fn fields_of(columns: &[Column]) -> Fields {
    columns.iter().map(|column| column.field.clone()).collect()
}

impl Column {
    pub(crate) fn new(name: &str, number: i32, shape: Shape) -> Self {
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
        Self { field, number, has_id: false, stored_names: Vec::new(), default: None, children }
    }

    /// Which of a file's `stored` fields it is.
    pub(crate) fn place_among(&self, stored: &Fields) -> Option<usize> {
        if self.has_id && stored.iter().any(|field| field_id(field).is_some()) {
            return stored.iter().position(|field| field_id(field) == Some(self.number));
        }
        let find = |is_same: fn(&str, &str) -> bool| {
            let is_it =
                |field: &FieldRef| self.stored_names.iter().any(|it| is_same(it, field.name()));
            stored.iter().position(is_it)
        };
        // Delta, which has no ids then, takes names in any letter case.
        find(|a, b| a == b).or_else(|| find(str::eq_ignore_ascii_case).filter(|_| !self.has_id))
    }

    /// Its values in the rows of `stored`, the fields of a file or of a struct in one.
    pub(crate) fn values_among(
        &self,
        stored: &StructArray,
        constants: &Constants,
    ) -> Result<ArrayRef> {
        let values = match self.place_among(stored.fields()) {
            Some(place) => self.values_of(stored.column(place), constants),
            None => match constants.get(&self.number).or(self.default.as_ref()) {
                Some(value) => repeated(value, stored.len()).map_err(Error::input),
                None => Ok(new_null_array(self.field.data_type(), stored.len())),
            },
        };
        values.map_err(|error| error.context(format_args!("`{}`", self.field.name())))
    }

    /// `stored` in its present type.
    fn values_of(&self, stored: &ArrayRef, constants: &Constants) -> Result<ArrayRef> {
        let nulls = stored.nulls().cloned();
        Ok(match (self.field.data_type(), stored.data_type(), &self.children[..]) {
            (DataType::Struct(fields), DataType::Struct(_), children) => {
                let child = |child: &Self| child.values_among(stored.as_struct(), constants);
                let values = children.iter().map(child).collect::<Result<_>>()?;
                let rows = stored.len();
                Arc::new(StructArray::try_new_with_length(fields.clone(), values, nulls, rows)?)
            }
            (DataType::List(field), DataType::List(_), [item]) => {
                let list = stored.as_list::<i32>();
                let items = item.values_of(list.values(), constants)?;
                Arc::new(ListArray::try_new(field.clone(), list.offsets().clone(), items, nulls)?)
            }
            (DataType::Map(field, _), DataType::Map(..), [key, value]) => {
                let map = stored.as_map();
                let keys = key.values_of(map.keys(), constants)?;
                let values = value.values_of(map.values(), constants)?;
                let pairs =
                    StructArray::try_new(fields_of(&self.children), vec![keys, values], None)?;
                Arc::new(MapArray::try_new(
                    field.clone(),
                    map.offsets().clone(),
                    pairs,
                    nulls,
                    false,
                )?)
            }
            (ours, theirs, _) if theirs.is_null() || !ours.is_nested() && !theirs.is_nested() => {
                conform(stored, ours)?
            }
            (ours, theirs, _) => {
                return Err(Error::input(format_args!("it is {theirs}, not {ours}")));
            }
        })
    }

    /// The columns on the way from it to the one with this `number`, through structs alone.
    pub(crate) fn path_to(&self, number: i32) -> Option<Vec<&Self>> {
        if self.number == number {
            return Some(vec![self]);
        }
        let is_struct = matches!(self.field.data_type(), DataType::Struct(_));
        let mut path =
            self.children.iter().filter(|_| is_struct).find_map(|it| it.path_to(number))?;
        path.insert(0, self);
        Some(path)
    }
}

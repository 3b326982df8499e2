//! Columns, and the struct fields inside them.

use std::num::NonZeroU32;

use arrow::array::{Array, ArrayRef, AsArray, make_array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, FieldRef, Schema};
use skipstone_index::zone_map::{FragmentZones, ZoneBuilder};

use crate::{Error, Result};

/// The words that SQL does not take for a name at the start of an expression.
const EXPRESSION_WORDS: [&str; 16] = [
    "array",
    "case",
    "cast",
    "current_catalog",
    "current_date",
    "current_time",
    "current_timestamp",
    "exists",
    "false",
    "interval",
    "localtime",
    "localtimestamp",
    "not",
    "null",
    "struct",
    "true",
];

/// A column of a table, or a field of a struct inside one. Each has a zone map.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct FieldPath {
    /// The column's place in the schema.
    pub column: usize,
    /// The place of each field on the way down.
    pub children: Vec<usize>,
}

impl FieldPath {
    /// A whole column.
    pub fn column(column: usize) -> Self {
        Self { column, children: Vec::new() }
    }

    /// Every column and struct field of `schema`, each struct before its fields.
    pub fn all(schema: &Schema) -> Vec<Self> {
        let of_column = |(column, field): (usize, &FieldRef)| {
            let fields = nested_fields(field.data_type()).into_iter();
            fields.map(move |(children, _)| Self { column, children }).collect::<Vec<_>>()
        };
        schema.fields().iter().enumerate().flat_map(of_column).collect()
    }

    /// The column called exactly `name`, or else the struct field `parent.field`.
    pub fn find(schema: &Schema, name: &str) -> Result<Self> {
        if let Some((column, _)) = schema.fields().find(name) {
            return Ok(Self::column(column));
        }
        let fields = Self::all(schema);
        if let Some(field) = fields.iter().find(|field| field.name(schema) == name) {
            return Ok(field.clone());
        }
        let folded = name.to_lowercase();
        let nearest = (fields.iter().map(|field| field.name(schema)))
            .min_by_key(|known| strsim::damerau_levenshtein(&folded, &known.to_lowercase()));
        let hint = nearest.map_or_else(String::new, |name| format!("; did you mean `{name}`?"));
        Err(Error::input(format_args!("there is no column `{name}`{hint}")))
    }

    /// The values at this path, given those of its column.
    pub fn values(&self, column: &ArrayRef) -> Result<ArrayRef> {
        let nth =
            nested_fields(column.data_type()).iter().position(|(path, _)| *path == self.children);
        let values = nth.map(|nth| nested_values(column).map(|mut all| all.swap_remove(nth)));
        values.unwrap_or_else(|| Err(Error::internal("a column lacks a field")))
    }

    /// The field called `name` of the struct at this path.
    pub fn child(&self, schema: &Schema, name: &str) -> Option<Self> {
        let DataType::Struct(fields) = self.data_type(schema) else {
            return None;
        };
        let children = [&self.children[..], &[fields.find(name)?.0]].concat();
        Some(Self { column: self.column, children })
    }

    /// The type of the values at this path.
    pub fn data_type<'a>(&self, schema: &'a Schema) -> &'a DataType {
        self.fields(schema).last().map_or(&DataType::Null, |field| field.data_type())
    }

    /// The names on the way down, joined by dots.
    pub fn name(&self, schema: &Schema) -> String {
        self.fields(schema).map(|field| field.name().as_str()).collect::<Vec<_>>().join(".")
    }

    /// As [`Self::name`], with quotes around the names that may need them in SQL.
    pub fn sql(&self, schema: &Schema) -> String {
        let quoted = |field: &FieldRef| {
            let name = field.name();
            let is_word = name.starts_with(|first: char| first.is_ascii_lowercase())
                && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
            if is_word && !EXPRESSION_WORDS.contains(&name.as_str()) {
                name.clone()
            } else {
                format!("\"{}\"", name.replace('"', "\"\""))
            }
        };
        self.fields(schema).map(quoted).collect::<Vec<_>>().join(".")
    }

    /// The fields on the way down, from the column.
    pub fn fields<'a>(&self, schema: &'a Schema) -> impl Iterator<Item = &'a FieldRef> {
        let mut children = self.children.iter();
        std::iter::successors(schema.fields().get(self.column), move |field| {
            match field.data_type() {
                DataType::Struct(fields) => fields.get(*children.next()?),
                _ => None,
            }
        })
    }
}

/// The paths and types of a column and of the struct fields in it, each struct first.
pub(crate) fn nested_fields(data_type: &DataType) -> Vec<(Vec<usize>, &DataType)> {
    let mut all = vec![(Vec::new(), data_type)];
    if let DataType::Struct(fields) = data_type {
        for (child, field) in fields.iter().enumerate() {
            let below = nested_fields(field.data_type()).into_iter();
            all.extend(below.map(|(path, data_type)| ([&[child], &path[..]].concat(), data_type)));
        }
    }
    all
}

/// The path in the type `to` of the field that has the names of that at `path` in `from`.
pub(crate) fn same_field(from: &DataType, path: &[usize], to: &DataType) -> Option<Vec<usize>> {
    let Some((&first, rest)) = path.split_first() else { return Some(Vec::new()) };
    let (DataType::Struct(ours), DataType::Struct(theirs)) = (from, to) else { return None };
    let field = ours.get(first)?;
    // It is mostly in the same place, and a struct may have thousands of fields.
    let in_place = theirs.get(first).filter(|other| other.name() == field.name());
    let (place, other) =
        in_place.map(|other| (first, other)).or_else(|| theirs.find(field.name()))?;
    Some([vec![place], same_field(field.data_type(), rest, other.data_type())?].concat())
}

/// As [`same_field`], where a field on the way may have been given a new name in its place.
pub(crate) fn renamed_field(from: &DataType, path: &[usize], to: &DataType) -> Option<Vec<usize>> {
    let Some((&first, rest)) = path.split_first() else { return Some(Vec::new()) };
    let (DataType::Struct(ours), DataType::Struct(theirs)) = (from, to) else { return None };
    let field = ours.get(first)?;
    let in_place = theirs.get(first).filter(|other| ours.find(other.name()).is_none());
    let (place, other) = theirs.find(field.name()).or(in_place.map(|other| (first, other)))?;
    Some([vec![place], renamed_field(field.data_type(), rest, other.data_type())?].concat())
}

/// The values of [`nested_fields`]. A field of a NULL struct is NULL, whatever its slot holds.
pub(crate) fn nested_values(column: &ArrayRef) -> Result<Vec<ArrayRef>> {
    let mut all = vec![column.clone()];
    for child in column.as_struct_opt().map_or(&[][..], |parent| parent.columns()) {
        let child = if column.null_count() == 0 || child.data_type().is_null() {
            child.clone()
        } else {
            let nulls = NullBuffer::union(column.nulls(), child.nulls());
            make_array(child.to_data().into_builder().nulls(nulls).build()?)
        };
        all.extend(nested_values(&child)?);
    }
    Ok(all)
}

/// Builds the zones of each of a column's [`nested_fields`].
pub(crate) struct ColumnZones(Vec<ZoneBuilder>);

impl ColumnZones {
    pub(crate) fn new(data_type: &DataType, zone_rows: NonZeroU32, first_row: u32) -> Self {
        let fields = nested_fields(data_type).into_iter();
        Self(fields.map(|(_, field)| ZoneBuilder::new(field, zone_rows, first_row)).collect())
    }

    pub(crate) fn push(&mut self, column: &ArrayRef) -> Result<()> {
        for (builder, values) in self.0.iter_mut().zip(nested_values(column)?) {
            builder.push(&values)?;
        }
        Ok(())
    }

    pub(crate) fn append(&mut self, next: Self) {
        self.0.iter_mut().zip(next.0).for_each(|(ours, theirs)| ours.append(theirs));
    }

    pub(crate) fn finish(self) -> Vec<FragmentZones> {
        self.0.into_iter().map(ZoneBuilder::finish).collect()
    }
}

//! Fits incoming rows to a table's columns, or says which column does not fit.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, new_null_array};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, IntervalUnit, Schema, SchemaRef};
use skipstone_files::types::{alike, conform, is_same_but_for_layout, item, retyped};

use crate::manifest::Columns;
use crate::{Error, ErrorKind, Result};

/// The schema of a new table for rows of `schema`.
pub(crate) fn table_schema(schema: &SchemaRef) -> Result<SchemaRef> {
    if schema.fields().is_empty() {
        return Err(Error::input("a table needs at least one column"));
    }
    skipstone_files::types::require_within_limits(schema)?;
    let mut names = HashSet::new();
    for field in schema.fields() {
        let name = field.name();
        if !names.insert(name) {
            return Err(Error::input(format_args!("two columns are named `{name}`")));
        }
        if let Some(part) = unstorable(field.data_type()) {
            let message = format!("cannot store column `{name}`: Parquet has no form for {part}");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
    }
    Ok(schema.clone())
}

fn unstorable(data_type: &DataType) -> Option<&DataType> {
    use DataType::*;
    match data_type {
        Union(..)
        | RunEndEncoded(..)
        | Interval(IntervalUnit::MonthDayNano)
        | FixedSizeBinary(0) => Some(data_type),
        Struct(fields) if fields.is_empty() => Some(data_type),
        Struct(fields) => fields.iter().find_map(|field| unstorable(field.data_type())),
        Dictionary(_, values) if values.is_nested() => Some(data_type),
        Dictionary(_, values) => unstorable(values),
        _ => unstorable(item(data_type)?.data_type()),
    }
}

/// Whether some values of one type are values of the other. Text never becomes a number.
fn may_fit(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    alike(from, to, |from, to| match (from, to) {
        (Null, _) | (Duration(_), Duration(_)) | (Date32 | Date64, Date32 | Date64) => true,
        (Time32(_) | Time64(_), Time32(_) | Time64(_)) => true,
        (Timestamp(_, from), Timestamp(_, to)) => from.is_some() == to.is_some(),
        _ => from.is_numeric() && to.is_numeric(),
    })
}

/// Finds a column by its name, or in any letter case where the exact name is absent.
pub(crate) struct Names<'a> {
    schema: &'a Schema,
    exact: HashMap<&'a str, usize>,
    folded: HashMap<String, Vec<usize>>,
}

impl<'a> Names<'a> {
    pub(crate) fn new(schema: &'a Schema) -> Self {
        let mut names = Self { schema, exact: HashMap::new(), folded: HashMap::new() };
        for (column, field) in schema.fields().iter().enumerate() {
            names.exact.insert(field.name(), column);
            names.folded.entry(field.name().to_lowercase()).or_default().push(column);
        }
        names
    }

    pub(crate) fn find(&self, name: &str) -> Result<Option<usize>> {
        if let Some(&column) = self.exact.get(name) {
            return Ok(Some(column));
        }
        match self.folded.get(&name.to_lowercase()).map_or(&[][..], Vec::as_slice) {
            &[a, b, ..] => {
                let [a, b] = [a, b].map(|column| self.schema.field(column).name());
                Err(Error::input(format_args!("column `{name}` could be `{a}` or `{b}`")))
            }
            one => Ok(one.first().copied()),
        }
    }
}

/// `ours`, without the struct fields that `incoming` lacks.
fn given_part(ours: &DataType, incoming: &DataType) -> DataType {
    let (DataType::Struct(fields), DataType::Struct(given)) = (ours, incoming) else {
        return ours.clone();
    };
    let given: HashMap<_, _> = given.iter().map(|it| (it.name(), it.data_type())).collect();
    let part = |it: &FieldRef| Some(retyped(it, given_part(it.data_type(), given.get(it.name())?)));
    let part: Fields = fields.iter().filter_map(part).collect();
    if part.is_empty() { ours.clone() } else { DataType::Struct(part) }
}

/// For each of the table's columns, the incoming column that fills it.
pub struct Fit {
    schema: SchemaRef,
    sources: Vec<Option<usize>>,
    incoming: usize,
}

impl Fit {
    pub(crate) fn new(incoming: &Schema, schema: &SchemaRef) -> Result<Self> {
        let fields = schema.fields();
        let names = Names::new(schema);
        let mut sources = vec![None; fields.len()];
        for (source, field) in incoming.fields().iter().enumerate() {
            let name = field.name();
            let found = field.data_type();
            let lacks = || Error::input(format_args!("the table has no column `{name}`"));
            let column = names.find(name)?.ok_or_else(lacks)?;
            let wanted = fields[column].data_type();
            if sources[column].replace(source).is_some() {
                return Err(Error::input(format_args!("two columns are named `{name}`")));
            }
            if !may_fit(found, wanted) {
                return Err(Error::input(format_args!(
                    "column `{name}` is {found}, and the table has {wanted}"
                )));
            }
        }
        if let Some((field, _)) =
            fields.iter().zip(&sources).find(|(f, s)| s.is_none() && !f.is_nullable())
        {
            return Err(Error::input(format_args!(
                "column `{}` is missing, and cannot be NULL",
                field.name()
            )));
        }
        Ok(Self { schema: schema.clone(), sources, incoming: incoming.fields().len() })
    }

    /// As [`Self::new`], for a file that leaves out the columns and struct fields which the rows
    /// lack. A table of logs may have many more than any one write. Also gives those of the file.
    pub(super) fn for_file(incoming: &Schema, columns: &Columns) -> Result<(Self, Columns)> {
        let all = Self::new(incoming, &columns.schema)?;
        if incoming.fields().is_empty() {
            return Ok((all, columns.clone()));
        }
        let mut sources = Vec::new();
        let mut given = Vec::new();
        for ((id, field), source) in columns.iter().zip(all.sources) {
            let Some(source) = source else { continue };
            sources.push(Some(source));
            let part = given_part(field.data_type(), incoming.field(source).data_type());
            given.push((id, retyped(field, part)));
        }
        let given = columns.part(given);
        Ok((Self { schema: given.schema.clone(), sources, incoming: all.incoming }, given))
    }

    /// Fits the incoming columns to their own among those of the `table`, which may have more.
    pub fn partly(incoming: &Schema, table: &Schema) -> Result<Self> {
        let optional: Vec<_> =
            table.fields().iter().map(|field| Field::clone(field).with_nullable(true)).collect();
        let all = Self::new(incoming, &Arc::new(Schema::new(optional)))?;
        let given: Vec<_> =
            (0..all.sources.len()).filter(|&column| all.sources[column].is_some()).collect();
        Self::new(incoming, &Arc::new(all.schema.project(&given)?))
    }

    /// The columns of what [`Self::apply`] gives.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// `batch` in the table's names and types, provided that no value changes.
    pub fn apply(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        if batch.num_columns() != self.incoming {
            return Err(Error::input("a batch has other columns than its stream announced"));
        }
        let column = |(field, source): (&FieldRef, &Option<usize>)| match source {
            Some(source) => convert(batch.column(*source), field),
            None => Ok(new_null_array(field.data_type(), batch.num_rows())),
        };
        let columns =
            self.schema.fields().iter().zip(&self.sources).map(column).collect::<Result<_>>()?;
        Ok(RecordBatch::try_new(Arc::clone(&self.schema), columns)?)
    }
}

/// `values` as the type of `field`, provided that none of them changes.
pub fn convert(values: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    let name = field.name();
    let from = values.data_type();
    let to = field.data_type();
    if !field.is_nullable() && !to.is_null() && values.logical_null_count() > 0 {
        return Err(Error::input(format_args!(
            "column `{name}` holds a NULL, which the table does not allow"
        )));
    }
    if from == to {
        return Ok(values.clone());
    }
    let unchanged = |converted: &ArrayRef| {
        is_same_but_for_layout(from, to)
            || may_fit(from, to)
                && conform(converted, from).is_ok_and(|back| back.as_ref() == values.as_ref())
    };
    conform(values, to).ok().filter(unchanged).ok_or_else(|| {
        Error::input(format_args!(
            "column `{name}` is {from}, with a value that the table's {to} cannot hold"
        ))
    })
}

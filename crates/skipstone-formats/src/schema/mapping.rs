//! Puts one file's columns into batches of the settled schema.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, GenericListArray, OffsetSizeTrait, RecordBatch, RecordBatchOptions,
    StructArray, new_null_array,
};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, FieldRef, SchemaRef};
use arrow::error::ArrowError;
use arrow::util::display::array_value_to_string;
use skipstone_files::paths;

use super::folders::Constants;
use crate::error::{Error, Result, printable, shown};

/// Where each column of a file goes.
pub(crate) struct Mapping {
    pub(super) file: String,
    pub(super) schema: SchemaRef,
    pub(super) positions: Vec<usize>,
    pub(super) constants: Constants,
    /// For each field of the schema, the orders of day and month that all the files allow.
    pub(super) orders: Arc<[[bool; 2]]>,
}

impl Mapping {
    /// The settled fields of the file's columns, in the file's order.
    pub(crate) fn fields(&self) -> impl Iterator<Item = &Field> {
        self.positions.iter().map(|position| self.schema.field(*position))
    }

    pub(crate) fn field(&self, column: usize) -> &Field {
        self.schema.field(self.positions[column])
    }

    pub(crate) fn date_orders(&self) -> impl Iterator<Item = [bool; 2]> {
        self.positions.iter().map(|position| self.orders[*position])
    }

    /// The columns that neither the file nor its folders have.
    pub(crate) fn lacking(&self) -> impl Iterator<Item = &str> {
        let filled = self.constants.iter().map(|(position, _)| position);
        let present: HashSet<_> = self.positions.iter().chain(filled).copied().collect();
        let lacking = (0..self.schema.fields().len()).filter(move |it| !present.contains(it));
        lacking.map(|position| self.schema.field(position).name().as_str())
    }

    pub(super) fn note_on_missing(&self) -> Option<String> {
        let mut lacking = self.lacking();
        let first = shown(lacking.next()?);
        let others = match lacking.count() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        Some(format!(
            "{}: it lacks column {first}{others}, so its rows have NULL or the DEFAULT there",
            self.file
        ))
    }

    /// About how many bytes the NULLs of the missing columns add to each row.
    pub(crate) fn padding(&self) -> usize {
        (self.schema.fields().len() - self.positions.len()) * 8
    }

    /// How many arrays a batch has, those within nested ones included.
    pub(crate) fn leaves(&self) -> usize {
        self.schema.flattened_fields().len()
    }

    /// As [`Self::assemble`], for arrays that may have failed to build.
    pub(crate) fn finish(
        &self,
        columns: impl Iterator<Item = Result<ArrayRef, ArrowError>>,
        rows: usize,
    ) -> Result<RecordBatch> {
        let named = columns.zip(self.fields()).map(|(column, field)| {
            column.map_err(|error| {
                let name = shown(field.name());
                let cause = printable(&error.to_string(), 200);
                Error::input(
                    &self.file,
                    format_args!("column {name} does not fit its type: {cause}"),
                )
            })
        });
        self.assemble(&named.collect::<Result<Vec<_>>>()?, rows)
    }

    /// `columns` are in the file's order. Those that it and its folders lack become NULL.
    pub(crate) fn assemble(&self, columns: &[ArrayRef], rows: usize) -> Result<RecordBatch> {
        let failed = |problem: String| Error::input(&self.file, printable(&problem, 400));
        if columns.len() != self.positions.len() {
            return Err(failed("it changed while it was being read".into()));
        }
        let mut placed = vec![None; self.schema.fields().len()];
        for ((column, position), field) in columns.iter().zip(&self.positions).zip(self.fields()) {
            let converted = convert(column, field.data_type());
            placed[*position] = Some(converted.map_err(|error| {
                let cause = match error {
                    ArrowError::CastError(cause) => cause,
                    other => other.to_string(),
                };
                failed(format!(
                    "column {} does not fit {}, the type that the files share: {cause}",
                    shown(field.name()),
                    field.data_type()
                ))
            })?);
        }
        for (position, value) in &self.constants {
            let column = value.as_ref().map(|value| paths::repeated(value, rows)).transpose();
            placed[*position] = column.map_err(|error| failed(error.to_string()))?;
        }
        let filled = placed.into_iter().zip(self.schema.fields());
        let filled = filled.map(|(column, field)| {
            column.unwrap_or_else(|| new_null_array(field.data_type(), rows))
        });
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(Arc::clone(&self.schema), filled.collect(), &options)
            .map_err(|error| failed(error.to_string()))
    }
}

/// A cast that fails where Arrow's would give NULL or round.
pub(crate) fn strict_cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
}

/// Casts without loss, and matches the fields of structs by name.
fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    match (array.data_type(), to) {
        (from, _) if from == to => Ok(Arc::clone(array)),
        (DataType::Null, _) => Ok(new_null_array(to, array.len())),
        (DataType::Dictionary(_, values), _) => convert(&strict_cast(array, values)?, to),
        (DataType::Struct(_), DataType::Struct(fields)) => {
            let array = array.as_struct();
            let children = fields.iter().map(|field| match array.column_by_name(field.name()) {
                Some(child) => convert(child, field.data_type()),
                None => Ok(new_null_array(field.data_type(), array.len())),
            });
            let children = children.collect::<Result<_, _>>()?;
            Ok(Arc::new(StructArray::try_new_with_length(
                fields.clone(),
                children,
                array.nulls().cloned(),
                array.len(),
            )?))
        }
        (
            DataType::List(from) | DataType::LargeList(from) | DataType::FixedSizeList(from, _),
            DataType::List(item),
        ) => list::<i32>(&strict_cast(array, &DataType::List(Arc::clone(from)))?, item),
        (
            DataType::List(from) | DataType::LargeList(from) | DataType::FixedSizeList(from, _),
            DataType::LargeList(item),
        ) => list::<i64>(&strict_cast(array, &DataType::LargeList(Arc::clone(from)))?, item),
        (from, _) if to.is_floating() && !from.is_floating() => {
            let floats = strict_cast(array, to)?;
            let back = arrow::compute::cast(&floats, from)?;
            let changed = arrow::compute::kernels::cmp::distinct(array, &back)?;
            match changed.values().set_indices().next() {
                Some(row) => Err(ArrowError::CastError(format!(
                    "{} would be rounded",
                    array_value_to_string(array, row)?
                ))),
                None => Ok(floats),
            }
        }
        _ => strict_cast(array, to),
    }
}

fn list<O: OffsetSizeTrait>(array: &ArrayRef, item: &FieldRef) -> Result<ArrayRef, ArrowError> {
    let array = array.as_list::<O>();
    let values = convert(array.values(), item.data_type())?;
    Ok(Arc::new(GenericListArray::try_new(
        Arc::clone(item),
        array.offsets().clone(),
        values,
        array.nulls().cloned(),
    )?))
}

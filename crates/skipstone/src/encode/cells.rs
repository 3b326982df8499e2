//! A batch's values as the cells of the CSV and table formats.

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, FieldRef};
use arrow::error::ArrowError;
use arrow::json::writer::NullableEncoder;

use super::json;
use super::scalar::{Scalars, is_uuid, uuid_text};

/// Calls `visit` with each row's cells, of which NULL is `None`.
pub fn for_each_row(
    batch: &RecordBatch,
    mut visit: impl FnMut(&mut dyn Iterator<Item = Option<&str>>),
) -> Result<(), ArrowError> {
    let arrays = batch.columns().iter().map(decoded);
    let arrays = arrays.collect::<Result<Vec<_>, _>>()?;
    let fields = batch.schema_ref().fields().iter();
    let columns = fields.zip(&arrays).map(Column::new);
    let mut columns = columns.collect::<Result<Vec<_>, _>>()?;
    for row in 0..batch.num_rows() {
        visit(&mut columns.iter_mut().map(|column| column.cell(row)));
    }
    Ok(())
}

fn decoded(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    match array.data_type() {
        DataType::Dictionary(_, values) => cast(array, values),
        DataType::RunEndEncoded(_, values) => cast(array, values.data_type()),
        _ => Ok(array.clone()),
    }
}

struct Column<'a> {
    values: Values<'a>,
    nulls: Option<NullBuffer>,
    text: String,
}

enum Values<'a> {
    Scalar(Scalars<'a>),
    Uuid(&'a dyn Array),
    /// As JSON, so that the text can be parsed again.
    Nested(NullableEncoder<'a>),
}

impl<'a> Column<'a> {
    fn new((field, array): (&'a FieldRef, &'a ArrayRef)) -> Result<Self, ArrowError> {
        let values = if array.data_type().is_nested() {
            Values::Nested(json::encoder(field, array.as_ref())?)
        } else if is_uuid(field) {
            Values::Uuid(array.as_ref())
        } else {
            Values::Scalar(Scalars::new(array.as_ref())?)
        };
        Ok(Self { values, nulls: array.logical_nulls(), text: String::new() })
    }

    fn cell(&mut self, row: usize) -> Option<&str> {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return None;
        }
        match &mut self.values {
            Values::Scalar(scalars) => scalars.write(row, &mut self.text),
            Values::Uuid(array) => self.text = uuid_text(*array, row),
            Values::Nested(encoder) => {
                let mut json = Vec::new();
                encoder.encode(row, &mut json);
                self.text = String::from_utf8_lossy(&json).into_owned();
            }
        }
        Some(&self.text)
    }
}

//! Some rows on their way through a pipeline.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions};
use arrow::compute::cast_with_options;
use arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::format::DEFAULT_CAST_OPTIONS;

use super::vector::{Indices, MOST_FLAT_BYTES, Vector, gather_short, true_rows};
use crate::Result;

#[derive(Debug, Clone)]
pub(crate) struct Chunk {
    pub(crate) columns: Vec<Vector>,
    pub(crate) rows: usize,
}

impl From<RecordBatch> for Chunk {
    fn from(batch: RecordBatch) -> Self {
        let (_, columns, rows) = batch.into_parts();
        Self::of_arrays(columns, rows)
    }
}

impl Chunk {
    pub(crate) fn of_arrays(columns: Vec<ArrayRef>, rows: usize) -> Self {
        Self { columns: columns.into_iter().map(Vector::Flat).collect(), rows }
    }

    pub(crate) fn pick(&self, columns: &[usize]) -> Self {
        let columns = columns.iter().map(|&column| self.columns[column].clone());
        Self { columns: columns.collect(), rows: self.rows }
    }

    /// A chunk of `width` columns that has these at `places`.
    pub(crate) fn placed(self, places: &[usize], width: usize) -> Self {
        let mut wide = Self { columns: vec![Vector::Absent; width], rows: self.rows };
        wide.fill(places, self);
        wide
    }

    /// Puts the columns of `other` at `places`.
    pub(crate) fn fill(&mut self, places: &[usize], other: Self) {
        for (&place, column) in places.iter().zip(other.columns) {
            self.columns[place] = column;
        }
    }

    /// The chosen `rows`. No value is copied but short decimals, and columns that share their codes
    /// still do.
    pub(crate) fn select(&self, rows: &Indices) -> Self {
        let mut composed: Vec<(&Indices, Indices)> = Vec::new();
        let mut columns = Vec::with_capacity(self.columns.len());
        for column in &self.columns {
            columns.push(match column {
                Vector::Flat(values) => {
                    Vector::Coded { entries: values.clone(), codes: rows.clone() }
                }
                Vector::Coded { entries, codes } => {
                    let known = composed.iter().position(|(old, _)| old.ptr_eq(codes));
                    let nth = known.unwrap_or_else(|| {
                        let new = rows.iter().map(|&row| codes[row as usize]);
                        composed.push((codes, new.collect()));
                        composed.len() - 1
                    });
                    Vector::Coded { entries: entries.clone(), codes: composed[nth].1.clone() }
                }
                Vector::Short { values, data_type } => Vector::Short {
                    values: gather_short(values, rows),
                    data_type: data_type.clone(),
                },
                Vector::Absent => Vector::Absent,
            });
        }
        Self { columns, rows: rows.len() }
    }

    /// The rows for which `truths` is TRUE.
    pub(crate) fn keep(self, truths: &BooleanArray) -> Self {
        if truths.true_count() == self.rows { self } else { self.select(&true_rows(truths)) }
    }

    pub(crate) fn slice(&self, start: usize, rows: usize) -> Self {
        if rows == self.rows {
            return self.clone();
        }
        let slice = |column: &Vector| match column {
            Vector::Flat(values) => Vector::Flat(values.slice(start, rows)),
            Vector::Coded { entries, codes } => {
                Vector::Coded { entries: entries.clone(), codes: codes.slice(start, rows) }
            }
            Vector::Short { values, data_type } => {
                Vector::Short { values: values.slice(start, rows), data_type: data_type.clone() }
            }
            Vector::Absent => Vector::Absent,
        };
        Self { columns: self.columns.iter().map(slice).collect(), rows }
    }

    /// Its rows in pieces of at most `most`, and of fewer if those would be large once flat.
    pub(crate) fn slices(self, most: usize) -> impl Iterator<Item = Self> + Send {
        let coded = self.columns.iter().filter(|column| matches!(column, Vector::Coded { .. }));
        let pieces = coded.map(Vector::flat_bytes).sum::<usize>().div_ceil(MOST_FLAT_BYTES);
        let most = most.min(self.rows.div_ceil(pieces.max(1))).max(1);
        self.pieces(most)
    }

    /// Its rows in pieces of at most `most`.
    pub(super) fn pieces(self, most: usize) -> impl Iterator<Item = Self> + Send {
        (0..self.rows)
            .step_by(most)
            .map(move |start| self.slice(start, most.min(self.rows - start)))
    }

    pub(crate) fn arrays(&self) -> Result<Vec<ArrayRef>> {
        self.columns.iter().map(Vector::flat).collect()
    }

    pub(crate) fn flattened(self) -> Result<Self> {
        Ok(Self::of_arrays(self.arrays()?, self.rows))
    }

    /// About what one row takes once it is flat.
    pub(crate) fn row_bytes(&self) -> usize {
        self.columns.iter().map(Vector::flat_bytes).sum::<usize>() / self.rows.max(1)
    }

    /// About the memory that it holds, beside entries that others share.
    pub(crate) fn bytes(&self) -> usize {
        let bytes = |column: &Vector| match column {
            Vector::Flat(values) | Vector::Short { values, .. } => values.get_buffer_memory_size(),
            Vector::Coded { codes, .. } => size_of_val(&codes[..]),
            Vector::Absent => 0,
        };
        self.columns.iter().map(bytes).sum()
    }

    pub(crate) fn to_batch(&self, schema: &SchemaRef) -> Result<RecordBatch> {
        let mut columns = self.arrays()?;
        for (column, field) in columns.iter_mut().zip(schema.fields()) {
            *column = conform(column, field.data_type())?;
        }
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
    }
}

/// `values` as `data_type`, which differs at most in a dictionary or in the details of its fields.
pub(crate) fn conform(values: &ArrayRef, data_type: &DataType) -> Result<ArrayRef> {
    if values.data_type() == data_type {
        return Ok(Arc::clone(values));
    }
    Ok(cast_with_options(values, data_type, &DEFAULT_CAST_OPTIONS)?)
}

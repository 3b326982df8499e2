//! Some rows on their way through a pipeline.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions, UInt32Array,
    new_null_array,
};
use arrow::buffer::{OffsetBuffer, ScalarBuffer};
use arrow::compute::{cast_with_options, take};
use arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::format::DEFAULT_CAST_OPTIONS;
use skipstone_table::Coded;

use crate::{Error, Result};

/// A coded column can stand for far more than it holds. A piece of a chunk has about so much.
pub(super) const MOST_FLAT_BYTES: usize = 8 << 20;

/// The places of some rows in an array.
pub(crate) type Indices = ScalarBuffer<u32>;

/// One column of a chunk.
#[derive(Debug, Clone)]
pub(crate) enum Vector {
    Flat(ArrayRef),
    /// Each row is the entry at its code. Entries come from a dictionary page, or from rows that a
    /// filter or a join has chosen among. Some may be equal, and some may be no row's.
    Coded {
        entries: ArrayRef,
        codes: Indices,
    },
    /// A column that no later step reads.
    Absent,
}

impl From<Coded> for Vector {
    fn from(Coded { entries, codes }: Coded) -> Self {
        Self::Coded { entries, codes: codes.into() }
    }
}

impl Vector {
    /// The only entry of `value`, in each of `rows` rows.
    pub(crate) fn repeated(value: ArrayRef, rows: usize) -> Self {
        Self::Coded { entries: value, codes: vec![0; rows].into() }
    }

    pub(crate) fn nulls(data_type: &DataType, rows: usize) -> Self {
        Self::repeated(new_null_array(data_type, 1), rows)
    }

    pub(crate) fn flat(&self) -> Result<ArrayRef> {
        match self {
            Self::Flat(values) => Ok(values.clone()),
            Self::Coded { entries, codes } => gather(entries, codes),
            Self::Absent => Err(Error::internal("a column that was left out is read")),
        }
    }

    /// About what its values take, or would if it were flat.
    pub(crate) fn flat_bytes(&self) -> usize {
        let bytes = |values: &ArrayRef| values.to_data().get_slice_memory_size().unwrap_or(0);
        let (entries, codes) = match self {
            Self::Flat(values) => return bytes(values),
            Self::Coded { entries, codes } => (entries, codes),
            Self::Absent => return 0,
        };
        if let Some(width) = entries.data_type().primitive_width() {
            return width * codes.len();
        }
        let Some(offsets) = offsets(entries) else {
            return bytes(entries).div_ceil(entries.len().max(1)) * codes.len();
        };
        let longest = self.few_entries().and_then(|_| offsets.lengths().max());
        let bound = longest.map(|longest| longest * codes.len());
        let length = |&code: &u32| (offsets[code as usize + 1] - offsets[code as usize]) as usize;
        bound.filter(|&it| it <= MOST_FLAT_BYTES).unwrap_or_else(|| codes.iter().map(length).sum())
    }

    /// Its entries and codes, if working on the entries is less work than on the rows.
    pub(crate) fn few_entries(&self) -> Option<(&ArrayRef, &Indices)> {
        match self {
            Self::Coded { entries, codes } if 2 * entries.len() <= codes.len() => {
                Some((entries, codes))
            }
            _ => None,
        }
    }

    /// Drops the texts before the least code and after the greatest, if that leaves few. Rows that
    /// are in order of time use only a short stretch of a calendar, for example.
    pub(super) fn trim_entries(&mut self) {
        let Self::Coded { entries, codes } = self else { return };
        if 2 * entries.len() <= codes.len() || entries.data_type().is_primitive() {
            return;
        }
        let least = codes.iter().copied().min().unwrap_or(0);
        let span = (codes.iter().copied().max().unwrap_or(0) - least) as usize + 1;
        if 2 * span <= codes.len() {
            *entries = entries.slice(least as usize, span);
            *codes = codes.iter().map(|code| code - least).collect();
        }
    }

    /// Whether each row is TRUE under `test`, which may be run on entries that no row has.
    pub(crate) fn test(
        &self,
        test: impl FnOnce(&ArrayRef) -> Result<BooleanArray>,
    ) -> Result<BooleanArray> {
        match self.few_entries() {
            Some((entries, codes)) => Ok(Coded::truths(codes, &test(entries)?)),
            None => test(&self.flat()?),
        }
    }
}

/// Where each of `values` starts and ends, if they are text or binaries.
pub(crate) fn offsets(values: &ArrayRef) -> Option<&OffsetBuffer<i32>> {
    let of_text = values.as_string_opt::<i32>().map(|text| text.offsets());
    of_text.or(values.as_binary_opt::<i32>().map(|bytes| bytes.offsets()))
}

pub(crate) fn gather(values: &dyn Array, rows: &Indices) -> Result<ArrayRef> {
    Ok(take(values, &UInt32Array::new(rows.clone(), None), None)?)
}

/// The places of the rows that are TRUE.
pub(crate) fn true_rows(truths: &BooleanArray) -> Indices {
    let bits = match truths.nulls() {
        Some(nulls) => truths.values() & nulls.inner(),
        None => truths.values().clone(),
    };
    let mut rows = Vec::with_capacity(bits.count_set_bits());
    rows.extend(bits.set_indices_u32());
    rows.into()
}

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

    /// The chosen `rows`. No value is copied, and columns that share their codes still do.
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
            Vector::Flat(values) => values.get_buffer_memory_size(),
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

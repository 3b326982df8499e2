//! Values that come from outside the engine, paired with the addresses of their rows.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, iter};

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use skipstone_table::Rows;

use super::fill::Compute;
use crate::batches::Batches;
use crate::{Error, ErrorKind, Result};

pub(super) type Function = Arc<dyn Fn(&RecordBatch) -> Result<RecordBatch> + Send + Sync>;

/// Rows that can be read only once.
pub(super) struct Once {
    pub(super) schema: SchemaRef,
    rows: Mutex<Option<Rows>>,
}

impl Once {
    pub(super) fn new(reader: impl RecordBatchReader + Send + 'static) -> Self {
        let schema = reader.schema();
        Self { schema, rows: Mutex::new(Some(Box::new(reader.map(|batch| Ok(batch?))))) }
    }

    pub(super) fn take(&self) -> Rows {
        let rows = self.rows.lock().unwrap_or_else(PoisonError::into_inner).take();
        rows.unwrap_or_else(|| Box::new(iter::empty()))
    }
}

pub(super) fn invalid(message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

/// The columns of `schema` from `values`, and then the addresses that end `read`.
fn addressed(values: &RecordBatch, schema: &SchemaRef, read: &RecordBatch) -> Result<RecordBatch> {
    let names = Vec::from_iter(schema.fields().iter().map(|field| field.name()));
    let columns: Option<Vec<_>> =
        names.iter().map(|it| values.column_by_name(it).cloned()).collect();
    let Some(mut columns) = columns.filter(|_| values.num_columns() == names.len()) else {
        let found = Vec::from_iter(values.schema_ref().fields().iter().map(|field| field.name()));
        return Err(invalid(format_args!("a batch has the columns {found:?}, not {names:?}")));
    };
    columns.extend(read.columns().last().cloned());
    Ok(RecordBatch::try_from_iter(iter::repeat("").zip(columns))?)
}

pub(super) fn calling(
    function: Function,
    schema: SchemaRef,
    batch_size: Option<NonZeroUsize>,
) -> Compute {
    let call = Arc::new(move |read: RecordBatch| {
        let values = function(&read.project(&Vec::from_iter(0..read.num_columns() - 1))?)?;
        let given = read.num_rows();
        let returned = values.num_rows();
        if returned != given {
            return Err(invalid(format_args!("the function returned {returned} rows for {given}")));
        }
        addressed(&values, &schema, &read)
    });
    Arc::new(move |mut batches: Batches| {
        if let Some(rows) = batch_size {
            batches = batches.of_exactly(rows);
        }
        let call = call.clone();
        let batches = batches.blocking().filter(|batch| !is_empty(batch));
        Box::new(batches.map(move |batch| call(batch?)))
    })
}

fn is_empty(batch: &Result<RecordBatch>) -> bool {
    batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0)
}

/// Pairs the rows of `reader` with addresses, one by one.
pub(super) fn zipping(reader: Arc<Once>) -> Compute {
    Arc::new(move |addresses: Batches| {
        let mut sides: [Rows; 2] = [reader.take(), Box::new(addresses.blocking())];
        let mut rests: [Option<RecordBatch>; 2] = [None, None];
        let schema = reader.schema.clone();
        let mut next = move || {
            for (side, rest) in sides.iter_mut().zip(&mut rests) {
                if rest.as_ref().is_none_or(|batch| batch.num_rows() == 0) {
                    *rest = side.find(|batch| !is_empty(batch)).transpose()?;
                }
            }
            match &mut rests {
                [Some(values), Some(read)] => {
                    let rows = values.num_rows().min(read.num_rows());
                    addressed(&split_off(values, rows), &schema, &split_off(read, rows)).map(Some)
                }
                [None, None] => Ok(None),
                [None, _] => Err(invalid("the new columns have fewer rows than the table")),
                [_, None] => Err(invalid("the new columns have more rows than the table")),
            }
        };
        Box::new(iter::from_fn(move || next().transpose()))
    })
}

/// Takes the first `rows` out of `batch`.
fn split_off(batch: &mut RecordBatch, rows: usize) -> RecordBatch {
    let first = batch.slice(0, rows);
    *batch = batch.slice(rows, batch.num_rows() - rows);
    first
}

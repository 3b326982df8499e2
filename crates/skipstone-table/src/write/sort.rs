//! Sorting rows on their way to be written.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::Schema;
use arrow::error::ArrowError;
use skipstone_index::batches::Sorter;
use skipstone_machine::working_memory;

use super::WriteOptions;
use crate::{Error, ErrorKind, FieldPath, Result};

type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// `batches`, in the order of the columns that `keys` makes of them. The first step blocks until
/// all are read.
pub fn sorted(
    batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
    memory: Option<u64>,
    keys: impl Fn(&RecordBatch) -> Result<Vec<ArrayRef>> + Send + Sync + 'static,
) -> Batches {
    let failed = |error: ArrowError| match error {
        ArrowError::IoError(..) => {
            Error::new(ErrorKind::Io, error).context("cannot use the temporary folder to sort")
        }
        other => other.into(),
    };
    let keys = move |batch: &RecordBatch| {
        keys(batch).map_err(|error| ArrowError::ExternalError(error.into()))
    };
    let sort = move || -> Result<Batches> {
        let mut sorter = Sorter::new(memory.unwrap_or_else(working_memory), keys);
        for batch in batches {
            sorter.push(&batch?).map_err(failed)?;
        }
        Ok(Box::new(sorter.finish().map_err(failed)?.map(move |batch| batch.map_err(failed))))
    };
    Box::new(
        std::iter::once_with(sort)
            .flat_map(|sorted| sorted.unwrap_or_else(|error| Box::new([Err(error)].into_iter()))),
    )
}

pub(super) fn by_columns(
    batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
    schema: &Schema,
    options: &WriteOptions,
) -> Result<Batches> {
    let fields: Vec<_> =
        options.sort_by.iter().map(|name| FieldPath::find(schema, name)).collect::<Result<_>>()?;
    if fields.is_empty() {
        return Ok(Box::new(batches));
    }
    Ok(sorted(batches, options.memory_limit, move |batch| {
        fields.iter().map(|field| field.values(batch.column(field.column))).collect()
    }))
}

//! Changes to a table's columns. Each returns the new version.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::SystemTime;

use arrow::array::RecordBatch;
use pyo3::prelude::*;
use pyo3_arrow::{PyField, PyRecordBatch, PyRecordBatchReader, PySchema};
use skipstone::{ColumnAlteration, ColumnValues, FillOptions};
use skipstone_table::Job;

use crate::change::borrowed;
use crate::runtime::{Callbacks, Watch, wait};
use crate::settings::Pairs;
use crate::table::Table;

#[pyfunction]
pub(crate) fn add_columns(py: Python, table: &Table, fields: PySchema) -> PyResult<Table> {
    let mut dataset = table.0.clone();
    let fields = fields.into_inner();
    wait(py, dataset.add_columns(fields.fields().iter().map(|field| field.as_ref().clone())))?;
    Ok(Table(dataset))
}

/// A path, and its new name, type, nullability and metadata.
type Alteration = (String, Option<String>, Option<PyField>, Option<bool>, Option<Pairs>);

#[pyfunction]
pub(crate) fn alter_columns(
    py: Python,
    table: &Table,
    changes: Vec<Alteration>,
) -> PyResult<Table> {
    let alteration = |(path, name, data_type, nullable, metadata): Alteration| {
        let mut alteration = ColumnAlteration::new(&path);
        alteration.name = name;
        alteration.nullable = nullable;
        alteration.metadata = metadata.map(Into::into);
        // An extension type is in the metadata of a field.
        if let Some(field) = data_type.map(PyField::into_inner) {
            alteration.data_type = Some(field.data_type().clone());
            let pairs =
                field.metadata().iter().map(|(key, value)| (key.clone(), Some(value.clone())));
            alteration.metadata.get_or_insert_default().values.extend(pairs);
        }
        alteration
    };
    let mut dataset = table.0.clone();
    wait(py, dataset.alter_columns(&Vec::from_iter(changes.into_iter().map(alteration))))?;
    Ok(Table(dataset))
}

#[pyfunction]
pub(crate) fn drop_columns(py: Python, table: &Table, names: Vec<String>) -> PyResult<Table> {
    let mut dataset = table.0.clone();
    wait(py, dataset.drop_columns(&names))?;
    Ok(Table(dataset))
}

/// A dict with the keys of one of these.
#[derive(FromPyObject)]
pub(crate) enum Values {
    #[pyo3(from_item_all)]
    Sql { sql: Vec<(String, String)> },
    #[pyo3(from_item_all)]
    Function { function: Py<PyAny>, reads: Option<Vec<String>>, schema: PySchema },
    #[pyo3(from_item_all)]
    Join { left_on: String, right_on: String, source: PyRecordBatchReader },
    #[pyo3(from_item_all)]
    Reader { reader: PyRecordBatchReader },
}

impl Values {
    fn open(self, callbacks: &Callbacks) -> PyResult<ColumnValues> {
        Ok(match self {
            Self::Sql { sql } => ColumnValues::sql(&borrowed(&sql)),
            Self::Function { function, reads, schema } => {
                let callbacks = callbacks.clone();
                let call = move |batch: &RecordBatch| {
                    callbacks.call(|py| {
                        let values = function.call1(py, (PyRecordBatch::new(batch.clone()),))?;
                        Ok(values.extract::<PyRecordBatch>(py)?.into())
                    })
                };
                let reads = reads.as_ref().map(|it| Vec::from_iter(it.iter().map(String::as_str)));
                ColumnValues::function(reads.as_deref(), schema.into_inner(), call)
            }
            Self::Join { left_on, right_on, source } => {
                ColumnValues::join(source.into_reader()?, &left_on, &right_on)
            }
            Self::Reader { reader } => ColumnValues::reader(reader.into_reader()?),
        })
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Filling {
    replace: bool,
    batch_size: Option<NonZeroUsize>,
    memory_limit: Option<u64>,
    now: SystemTime,
}

impl Filling {
    fn options(self) -> FillOptions {
        let mut options = FillOptions::default();
        options.replace = self.replace;
        options.batch_size = self.batch_size;
        options.memory_limit = self.memory_limit;
        options.now = Some(self.now);
        options
    }
}

/// `workers` is given a version and the places of fragments, and returns the jobs that filled them.
#[pyfunction]
pub(crate) fn fill_columns(
    py: Python,
    table: &Table,
    values: Values,
    how: Filling,
    workers: Option<Py<PyAny>>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Table> {
    let callbacks = Callbacks::default();
    let values = values.open(&callbacks)?;
    let watch = Watch::new(progress);
    let mut options = how.options();
    options.progress = watch.progress();
    if let Some(workers) = workers {
        let callbacks = callbacks.clone();
        options.workers = Some(Arc::new(move |version, places| {
            let jobs: Vec<Vec<u8>> =
                callbacks.call(|py| workers.call1(py, (version, places))?.extract(py))?;
            jobs.iter().map(|job| Job::from_bytes(job)).collect()
        }));
    }
    let mut dataset = table.0.clone();
    callbacks.explain(watch.wait(py, dataset.fill_columns(values, &options)))?;
    Ok(Table(dataset))
}

/// One worker's job in [`fill_columns`].
#[pyfunction]
pub(crate) fn fill_part(
    py: Python,
    table: &Table,
    values: Values,
    how: Filling,
    places: Vec<usize>,
) -> PyResult<Vec<u8>> {
    let callbacks = Callbacks::default();
    let values = values.open(&callbacks)?;
    let options = how.options();
    let job = skipstone::internal::fill_part(&table.0, values, &options, places);
    callbacks.explain(wait(py, async { job.await?.to_bytes() }))
}

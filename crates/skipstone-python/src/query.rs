//! Queries and their results.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchIterator};
use arrow::compute::concat_batches;
use arrow::datatypes::{SchemaRef, UInt64Type};
use arrow::error::ArrowError;
use arrow::ffi_stream::FFI_ArrowArrayStream;
use futures::TryStreamExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use pyo3_arrow::{PyArray, PyRecordBatch, PySchema};
use skipstone::{
    ColumnOrdering, DataFile, Error, ErrorKind, FullTextQuery, ReadOptions, ShuffleOptions,
};
use skipstone_table::spawn;

use crate::runtime::{block_on, raise, wait};
use crate::table::{Table, json};

/// Batches as a capsule of the Arrow C stream interface.
fn stream<'py>(
    py: Python<'py>,
    schema: SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch, ArrowError>> + Send + 'static,
) -> PyResult<Bound<'py, PyCapsule>> {
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches, schema)));
    PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
}

/// Joins neighbouring batches that take longer to hand over than to copy.
fn fewer(batches: Vec<RecordBatch>) -> Vec<RecordBatch> {
    // Joined dictionaries may outgrow their keys, or change their order.
    let is_flat = |column: &ArrayRef| {
        column.data_type().is_primitive()
            || column.data_type().is_string()
            || column.data_type().is_binary()
    };
    let is_small = |batch: &RecordBatch| {
        batch.columns().iter().all(is_flat)
            && batch.get_array_memory_size() < batch.num_columns() << 15
    };
    let groups =
        batches.chunk_by(|a, b| is_small(a) && is_small(b)).flat_map(|run| run.chunks(256));
    let join = |group: &[RecordBatch]| match group {
        [first, _, ..] => concat_batches(first.schema_ref(), group)
            .map_or_else(|_| group.to_vec(), |all| vec![all]),
        _ => group.to_vec(),
    };
    groups.flat_map(join).collect()
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Shuffling {
    seed: u64,
    shard: u64,
    shards: u64,
    batch_size: NonZeroUsize,
    drop_last: bool,
    buffer_bytes: Option<u64>,
}

#[pyclass(frozen)]
pub(crate) struct Scanner(pub(crate) skipstone::Scanner);

#[pymethods]
impl Scanner {
    fn query(
        &self,
        filter: Option<&str>,
        order_by: Vec<(String, bool, bool)>,
        offset: usize,
        limit: Option<usize>,
        interval: Option<PyRecordBatch>,
    ) -> PyResult<Query> {
        let key = |(column_name, ascending, nulls_first)| ColumnOrdering {
            column_name,
            ascending,
            nulls_first,
        };
        let mut scanner = self.0.clone().order_by(order_by.into_iter().map(key)).offset(offset);
        if let Some(filter) = filter {
            scanner = scanner.filter(filter);
        }
        if let Some(limit) = limit {
            scanner = scanner.limit(limit);
        }
        if let Some(interval) = interval {
            scanner = scanner.interval(interval.into());
        }
        scanner.query().map(Query).map_err(raise)
    }

    /// `query` is JSON.
    fn full_text_query(&self, query: &str, with_score: bool) -> PyResult<Self> {
        let query: FullTextQuery = parsed(query, "the full-text query")?;
        Ok(Self(self.0.clone().full_text_query(query).with_score(with_score)))
    }

    fn filter(&self, filter: &str) -> Self {
        Self(self.0.clone().filter(filter))
    }

    fn sample(&self, py: Python, count: u64, seed: u64) -> PyResult<PyRecordBatch> {
        wait(py, self.0.clone().sample(count, seed)).map(Into::into)
    }

    fn shuffled(&self, py: Python, how: Shuffling) -> PyResult<Batches> {
        let mut options = ShuffleOptions::default();
        options.seed = how.seed;
        options.shard = how.shard;
        options.shards = how.shards;
        options.batch_size = how.batch_size;
        options.drop_last = how.drop_last;
        options.buffer_bytes = how.buffer_bytes.unwrap_or(options.buffer_bytes);
        wait(py, self.0.clone().shuffled(&options)).map(Batches::new)
    }

    fn take(&self, py: Python, rows: PyArray, are_addresses: bool) -> PyResult<PyRecordBatch> {
        let rows = rows
            .array()
            .as_primitive_opt::<UInt64Type>()
            .ok_or_else(|| PyTypeError::new_err("not uint64"))?;
        if are_addresses {
            wait(py, self.0.clone().take_rows(rows.values()))
        } else {
            wait(py, self.0.clone().take(rows.values()))
        }
        .map(Into::into)
    }
}

#[pyclass(frozen)]
pub(crate) struct Query(pub(crate) skipstone::Query);

#[pymethods]
impl Query {
    fn using(&self, use_scalar_index: bool, parameters: Option<PyRecordBatch>) -> Self {
        let mut query = self.0.clone().use_scalar_index(use_scalar_index);
        if let Some(values) = parameters {
            query = query.parameters(values.into());
        }
        Self(query)
    }

    fn naming(
        &self,
        tables: Vec<(String, PyRef<Table>)>,
        files: Vec<(String, Vec<PathBuf>)>,
    ) -> Self {
        let query =
            tables.iter().fold(self.0.clone(), |query, (name, table)| query.table(name, &table.0));
        let file = |paths| DataFile::new(paths, &ReadOptions::default());
        Self(files.iter().fold(query, |query, (name, paths)| query.file(name, &file(paths))))
    }

    fn memory_limit(&self, bytes: u64) -> Self {
        Self(self.0.clone().memory_limit(bytes))
    }

    fn is_change(&self) -> bool {
        self.0.is_change()
    }

    /// The whole result, as a stream that is already in memory, and whether its schema has any
    /// metadata. Looking for that from Python would take a quarter of a small query's time.
    fn collect<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyCapsule>, bool)> {
        let (schema, batches) = wait(py, async {
            let batches = self.0.to_batches().await?;
            Ok((batches.schema(), fewer(batches.to_table().await?)))
        })?;
        let has_metadata = !schema.metadata().is_empty()
            || schema.fields().iter().any(|field| !field.metadata().is_empty());
        Ok((stream(py, schema, batches.into_iter().map(Ok))?, has_metadata))
    }

    fn count(&self, py: Python) -> PyResult<usize> {
        let add = |rows, batch: RecordBatch| async move { Ok(rows + batch.num_rows()) };
        wait(py, async { self.0.to_batches().await?.try_fold(0, add).await })
    }

    fn batches(&self, py: Python) -> PyResult<Batches> {
        wait(py, self.0.to_batches()).map(Batches::new)
    }

    /// The explanation as text, and as JSON.
    fn explain(&self, py: Python, analyze: bool) -> PyResult<(String, String)> {
        let query = self.0.clone();
        let explain =
            async move { if analyze { query.analyze().await } else { query.explain().await } };
        let explanation = wait(py, async { spawn(explain).await })?;
        Ok((explanation.to_string(), json(serde_json::to_string(&explanation))?))
    }
}

/// A running query. Dropping it stops the query.
#[pyclass(frozen)]
pub(crate) struct Batches {
    schema: SchemaRef,
    /// Absent while a batch is being read, and after the end or a failure.
    rest: Mutex<Option<skipstone::Batches>>,
}

impl Batches {
    fn new(batches: skipstone::Batches) -> Self {
        Self { schema: batches.schema(), rest: Mutex::new(Some(batches)) }
    }

    fn swap(&self, rest: Option<skipstone::Batches>) -> Option<skipstone::Batches> {
        std::mem::replace(&mut self.rest.lock().unwrap_or_else(PoisonError::into_inner), rest)
    }
}

#[pymethods]
impl Batches {
    fn schema(&self) -> PySchema {
        self.schema.clone().into()
    }

    fn next(&self, py: Python) -> PyResult<Option<PyRecordBatch>> {
        let Some(mut rest) = self.swap(None) else { return Ok(None) };
        // A sort can hold its thread for long, and this one must stay free for signals.
        let read = async move { Ok(rest.try_next().await?.map(|batch| (batch, rest))) };
        let (batch, rest) = wait(py, async { spawn(read).await })?.unzip();
        self.swap(rest);
        Ok(batch.map(Into::into))
    }

    /// The rest, as a stream that never needs the GIL.
    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let mut rest = self.swap(None);
        let next = move || {
            block_on(rest.as_mut()?.try_next())
                .map_err(|e| ArrowError::ExternalError(e.into()))
                .transpose()
        };
        stream(py, self.schema.clone(), std::iter::from_fn(next))
    }
}

fn parsed<T: serde::de::DeserializeOwned>(json: &str, what: &str) -> PyResult<T> {
    let wrong =
        |error| Error::new(ErrorKind::InvalidArgument, format_args!("{what} is wrong: {error}"));
    serde_json::from_str(json).map_err(wrong).map_err(raise)
}

/// `options` is JSON.
#[pyfunction]
pub(crate) fn tokenize(text: &str, options: &str) -> PyResult<Vec<(String, u32)>> {
    skipstone::tokenize(text, &parsed(options, "an option")?).map_err(raise)
}

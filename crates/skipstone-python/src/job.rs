//! Changes that are spread over processes. A job crosses as bytes.

use pyo3::prelude::*;
use pyo3_arrow::{PyRecordBatchReader, PySchema};
use skipstone::Result;
use skipstone::internal::store;
use skipstone_table::Job;
use skipstone_table::source::SourcePlace;

use crate::place::Place;
use crate::runtime::wait;
use crate::table::{NewIndex, Table};
use crate::write::{Adopting, WriteOptions};

fn sent(jobs: &[Job]) -> Result<Vec<Vec<u8>>> {
    jobs.iter().map(Job::to_bytes).collect()
}

#[pyfunction]
pub(crate) fn plan_write(
    py: Python,
    place: Place,
    options: &WriteOptions,
    schema: PySchema,
) -> PyResult<Vec<u8>> {
    let schema = schema.into_inner();
    wait(py, async { Job::write(&store(place)?, &options.0, &schema).await?.to_bytes() })
}

/// The jobs, and notes.
#[pyfunction]
pub(crate) fn plan_adopt(
    py: Python,
    paths: Vec<String>,
    place: Place,
    how: Adopting,
    count: usize,
) -> PyResult<(Vec<Vec<u8>>, Vec<String>)> {
    let options = how.options()?;
    wait(py, async {
        let store = store(place)?;
        let sources: Vec<_> =
            paths.iter().map(|path| SourcePlace::beside(&store, path)).collect::<Result<_>>()?;
        let (jobs, notes) = Job::adopt(&store, &sources, &options, count).await?;
        Ok((sent(&jobs)?, notes))
    })
}

#[pyfunction]
pub(crate) fn plan_index(
    py: Python,
    place: Place,
    index: NewIndex,
    count: usize,
) -> PyResult<Vec<Vec<u8>>> {
    let options = index.options()?;
    wait(py, async {
        sent(&Job::index(&store(place)?, &index.keys, &index.kind, &options, count).await?)
    })
}

#[pyfunction]
pub(crate) fn run_job(
    py: Python,
    place: Place,
    job: &[u8],
    data: Option<PyRecordBatchReader>,
) -> PyResult<Vec<u8>> {
    let reader = data.map(PyRecordBatchReader::into_reader).transpose()?;
    wait(py, async {
        let store = store(place)?;
        let job = Job::from_bytes(job)?;
        let mut rows = None;
        if let Some(reader) = reader {
            let table = job.target(&store).await?;
            rows = Some(skipstone::internal::appended(table.as_ref(), job.schema_mode(), reader)?);
        }
        job.run(&store, rows).await?.to_bytes()
    })
}

#[pyfunction]
pub(crate) fn commit_jobs(
    py: Python,
    place: Place,
    first: &[u8],
    later: Vec<Vec<u8>>,
) -> PyResult<Table> {
    wait(py, async {
        let later = later.iter().map(|job| Job::from_bytes(job)).collect::<Result<_>>()?;
        let committed = Job::from_bytes(first)?.commit(later, &store(place)?).await?;
        Ok(Table(skipstone::internal::dataset(committed.table)))
    })
}

#[pyfunction]
pub(crate) fn discard_job(py: Python, place: Place, job: &[u8]) -> PyResult<()> {
    wait(py, async {
        Job::from_bytes(job)?.discard(&store(place)?).await;
        Ok(())
    })
}

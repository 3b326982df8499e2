//! One version of a table.

use std::collections::BTreeMap;

use arrow::array::RecordBatch;
use pyo3::prelude::*;
use pyo3_arrow::{PyRecordBatch, PySchema};
use skipstone::{Dataset, Error, ErrorKind, IndexOptions, SearchResult, internal};

use crate::chart::Chart;
use crate::found::Found;
use crate::place::Place;
use crate::query::{Query, Scanner};
use crate::runtime::{Watch, raise, wait};
use crate::settings::Committing;

#[pyclass(frozen)]
pub(crate) struct Table(pub(crate) Dataset);

#[pyfunction]
pub(crate) fn open(py: Python, uri: Place, version: Option<&str>) -> PyResult<Table> {
    match version {
        Some(version) => wait(py, Dataset::open_at(uri, version)),
        None => wait(py, Dataset::open(uri)),
    }
    .map(Table)
}

#[pyfunction]
pub(crate) fn trust(py: Python, uri: Place, paths: Vec<String>) -> PyResult<()> {
    wait(py, skipstone::trust(uri, &paths))
}

/// The Python class of this name.
#[derive(FromPyObject)]
pub(crate) struct NewIndex {
    pub(crate) keys: Vec<String>,
    pub(crate) kind: String,
    name: Option<String>,
    replace: bool,
    /// A JSON object.
    parameters: String,
}

impl NewIndex {
    pub(crate) fn options(&self) -> PyResult<IndexOptions> {
        let mut options = IndexOptions::default();
        options.name.clone_from(&self.name);
        options.must_be_new = !self.replace;
        options.parameters = serde_json::from_str(&self.parameters).map_err(|error| {
            raise(Error::new(
                ErrorKind::InvalidArgument,
                format_args!("an option of the index is no JSON: {error}"),
            ))
        })?;
        Ok(options)
    }
}

pub(crate) fn json(text: serde_json::Result<String>) -> PyResult<String> {
    text.map_err(|error| raise(Error::new(ErrorKind::Internal, error)))
}

#[pymethods]
impl Table {
    fn schema(&self) -> PySchema {
        self.0.schema().into()
    }

    fn version(&self) -> u64 {
        self.0.version()
    }

    fn count_rows(&self, py: Python) -> PyResult<u64> {
        wait(py, self.0.count_rows(None))
    }

    /// The version of its source as JSON, if it has changes of that which no refresh has committed.
    fn ahead(&self) -> PyResult<Option<String>> {
        let source = self.0.source().filter(|_| internal::table(&self.0).is_ahead());
        source.map(|source| json(serde_json::to_string(source))).transpose()
    }

    /// This version with the changes of its source, up to what `ahead` gave.
    fn at_source(&self, py: Python, source: &str) -> PyResult<Self> {
        let source = serde_json::from_str(source).map_err(|error| raise(Error::internal(error)))?;
        let table = wait(py, internal::table(&self.0).at_source_version(source))?;
        Ok(Self(internal::dataset(table)))
    }

    fn publish_failure(&self) -> Option<&str> {
        self.0.publish_failure()
    }

    fn publish(&self, py: Python) -> PyResult<(Self, String)> {
        let mut dataset = self.0.clone();
        let path = wait(py, dataset.publish())?;
        Ok((Self(dataset), path))
    }

    fn unpublish(&self, py: Python) -> PyResult<Self> {
        let mut dataset = self.0.clone();
        wait(py, dataset.unpublish())?;
        Ok(Self(dataset))
    }

    /// The same version, whose next change has these options.
    fn committing(&self, options: Committing) -> Self {
        Self(self.0.with_commit_options(options.into()))
    }

    fn config(&self) -> BTreeMap<String, String> {
        self.0.config().clone()
    }

    fn metadata(&self) -> BTreeMap<String, String> {
        self.0.metadata().clone()
    }

    fn latest_version(&self, py: Python) -> PyResult<u64> {
        wait(py, self.0.latest_version())
    }

    fn tags(&self, py: Python) -> PyResult<BTreeMap<String, u64>> {
        wait(py, self.0.tags())
    }

    fn create_tag(&self, py: Python, name: &str) -> PyResult<()> {
        wait(py, self.0.create_tag(name))
    }

    fn move_tag(&self, py: Python, name: &str) -> PyResult<()> {
        wait(py, self.0.move_tag(name))
    }

    fn delete_tag(&self, py: Python, name: &str) -> PyResult<()> {
        wait(py, self.0.delete_tag(name))
    }

    fn versions(&self, py: Python) -> PyResult<String> {
        json(serde_json::to_string(&wait(py, self.0.versions())?))
    }

    fn info(&self, py: Python) -> PyResult<String> {
        json(serde_json::to_string(&wait(py, self.0.info())?))
    }

    fn sql(&self, sql: &str) -> Query {
        Query(self.0.sql(sql))
    }

    /// Each of `columns` is a name, with the SQL that computes it if it is not the table's.
    fn scanner(
        &self,
        columns: Option<Vec<(String, Option<String>)>>,
        with_row_address: bool,
        with_row_id: bool,
    ) -> Scanner {
        let mut scanner =
            self.0.scanner().with_row_address(with_row_address).with_row_id(with_row_id);
        if let Some(columns) = columns {
            scanner =
                columns.iter().fold(scanner.columns(&[""; 0]), |scanner, (name, sql)| match sql {
                    Some(sql) => scanner.computed(name, sql),
                    None => scanner.columns(&[name]),
                });
        }
        Scanner(scanner)
    }

    fn search(&self, py: Python, filter: &str) -> PyResult<Found> {
        wait(py, self.0.search(filter)).map(Found)
    }

    fn received(&self, py: Python, interval: PyRecordBatch, filter: &str) -> PyResult<Found> {
        wait(py, SearchResult::from_arrow(&interval.into(), &self.0, filter)).map(Found)
    }

    fn zone_statistics(&self, py: Python, column: &str, legacy: bool) -> PyResult<PyRecordBatch> {
        wait(py, self.0.zone_statistics(column, legacy)).map(Into::into)
    }

    fn zones(&self, py: Python, column: &str, filter: Option<&str>) -> PyResult<Chart> {
        wait(py, self.0.zones(column, filter)).map(Chart)
    }

    fn advise(&self, py: Python, script: &str, progress: Option<Py<PyAny>>) -> PyResult<String> {
        let watch = Watch::new(progress);
        json(serde_json::to_string(&watch.wait(py, self.0.advise(script, &watch.progress()))?))
    }

    fn column_value_range(&self, py: Python, column: &str) -> PyResult<Option<PyRecordBatch>> {
        let range = wait(py, self.0.column_value_range(column))?;
        let batch =
            range.map(|(low, high)| RecordBatch::try_from_iter([("low", low), ("high", high)]));
        Ok(batch.transpose().map_err(raise)?.map(Into::into))
    }

    fn create_index(
        &self,
        py: Python,
        index: NewIndex,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let mut dataset = self.0.clone();
        let mut options = index.options()?;
        let watch = Watch::new(progress);
        options.progress = watch.progress();
        watch.wait(py, dataset.create_scalar_index(index.keys, &index.kind, &options))?;
        Ok(Self(dataset))
    }

    fn drop_index(&self, py: Python, keys: Vec<String>, kind: Option<&str>) -> PyResult<Self> {
        let mut dataset = self.0.clone();
        wait(py, dataset.drop_index(keys, kind))?;
        Ok(Self(dataset))
    }

    /// By each index's name, how many segments it has and how many fragments it lacks.
    fn index_segments(
        &self,
        py: Python,
    ) -> PyResult<std::collections::HashMap<String, (usize, usize)>> {
        let indexes = wait(py, self.0.list_indices())?.into_iter();
        Ok(indexes
            .filter_map(|it| Some((it.name?, (it.segments, it.uncovered_fragments))))
            .collect())
    }

    fn list_indices(&self, py: Python) -> PyResult<String> {
        json(serde_json::to_string(&wait(py, self.0.list_indices())?))
    }

    fn optimize_indices(&self, py: Python, progress: Option<Py<PyAny>>) -> PyResult<Self> {
        let mut dataset = self.0.clone();
        let watch = Watch::new(progress);
        watch.wait(py, dataset.optimize_indices(&watch.progress()))?;
        Ok(Self(dataset))
    }
}

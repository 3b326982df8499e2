//! A folder of tables.

use std::collections::BTreeMap;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3_arrow::PyRecordBatch;
use skipstone::{CommitOptions, Executed, VacuumOptions, internal};

use crate::place::Place;
use crate::query::Query;
use crate::runtime::wait;
use crate::settings::Committing;
use crate::table::{Table, json};

#[pyclass(frozen)]
pub(crate) struct Connection(skipstone::Connection);

#[pyfunction]
pub(crate) fn connect(py: Python, uri: Place) -> PyResult<Connection> {
    wait(py, skipstone::connect(uri)).map(Connection)
}

/// The new version if there is one, the rows inserted, updated, deleted and exported, and those returned.
type Outcome = (Option<Table>, [u64; 4], Option<PyRecordBatch>);

#[pymethods]
impl Connection {
    fn sql(&self, sql: &str) -> Query {
        Query(self.0.sql(sql))
    }

    fn execute(
        &self,
        py: Python,
        query: &Query,
        defer_indexes: bool,
        commit: Committing,
    ) -> PyResult<Outcome> {
        let query = query.0.clone().defer_indexes(defer_indexes);
        let Executed { dataset, inserted, updated, deleted, exported, returned, .. } =
            wait(py, self.0.execute_with(&query, &CommitOptions::from(commit)))?;
        Ok((dataset.map(Table), [inserted, updated, deleted, exported], returned.map(Into::into)))
    }

    /// Also gives its location.
    fn table(&self, py: Python, name: &str) -> PyResult<(Table, String)> {
        let dataset = wait(py, self.0.table(name))?;
        let location = internal::table(&dataset).store().own_location();
        Ok((Table(dataset), location))
    }

    fn table_names(&self, py: Python) -> PyResult<Vec<String>> {
        wait(py, self.0.table_names())
    }

    fn is_in_transaction(&self) -> bool {
        self.0.is_in_transaction()
    }

    fn fail_transaction(&self) {
        self.0.fail_transaction();
    }

    fn take_notes(&self) -> Vec<String> {
        self.0.take_notes()
    }
}

/// What was removed of each table, as JSON.
#[pyfunction]
pub(crate) fn vacuum_folder(
    py: Python,
    uri: Place,
    older_than: Duration,
    dry_run: bool,
) -> PyResult<String> {
    let mut options = VacuumOptions::default();
    options.older_than = older_than;
    options.dry_run = dry_run;
    json(serde_json::to_string(&BTreeMap::from_iter(wait(py, skipstone::vacuum(uri, &options))?)))
}

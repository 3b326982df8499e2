//! A table's config and metadata, and the options of a commit.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::time::Duration;

use pyo3::prelude::*;
use skipstone::{AutoVacuum, CommitOptions};

use crate::runtime::wait;
use crate::table::Table;

/// New values by key, and whether the other keys go.
#[derive(FromPyObject)]
pub(crate) struct Pairs(BTreeMap<String, Option<String>>, bool);

impl From<Pairs> for skipstone::Pairs {
    fn from(Pairs(values, replaces): Pairs) -> Self {
        Self { values, replaces }
    }
}

/// The commits between vacuums, and the age of the versions that stay.
#[derive(FromPyObject)]
pub(crate) struct Vacuuming(NonZeroU64, Duration);

impl From<Vacuuming> for AutoVacuum {
    fn from(Vacuuming(interval, older_than): Vacuuming) -> Self {
        Self { interval, older_than }
    }
}

#[derive(FromPyObject)]
pub(crate) struct Committing {
    message: Option<String>,
    properties: BTreeMap<String, String>,
    token: Option<String>,
    conflict_retries: u32,
    retry_timeout: Option<Duration>,
}

impl From<Committing> for CommitOptions {
    fn from(given: Committing) -> Self {
        let mut options = Self::default();
        options.message = given.message;
        options.properties = given.properties;
        options.token = given.token;
        options.conflict_retries = given.conflict_retries;
        options.retry_timeout = given.retry_timeout;
        options
    }
}

/// Changes the `config`, the `metadata`, or else that of the schema.
#[pyfunction]
pub(crate) fn update_pairs(
    py: Python,
    table: &Table,
    which: &str,
    pairs: Pairs,
) -> PyResult<Table> {
    let mut dataset = table.0.clone();
    match which {
        "config" => wait(py, dataset.update_config(pairs.into())),
        "metadata" => wait(py, dataset.update_metadata(pairs.into())),
        _ => wait(py, dataset.update_schema_metadata(pairs.into())),
    }?;
    Ok(Table(dataset))
}

#[pyfunction]
pub(crate) fn set_auto_vacuum(
    py: Python,
    table: &Table,
    how: Option<Vacuuming>,
) -> PyResult<Table> {
    let mut dataset = table.0.clone();
    wait(py, dataset.set_auto_vacuum(how.map(Into::into)))?;
    Ok(Table(dataset))
}

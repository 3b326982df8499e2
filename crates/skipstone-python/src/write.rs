//! Putting rows in a table.

use std::num::NonZeroU32;
use std::path::PathBuf;

use arrow::array::RecordBatchIterator;
use pyo3::prelude::*;
use pyo3_arrow::PyRecordBatchReader;
use skipstone::{AdoptOptions, Error, ErrorKind, ReadOptions, SchemaMode, WriteMode};

use crate::place::Place;
use crate::runtime::{Watch, raise};
use crate::settings::{Committing, Vacuuming};
use crate::table::Table;

fn wrong_call(message: impl std::fmt::Display) -> PyErr {
    raise(Error::new(ErrorKind::InvalidArgument, message))
}

pub(crate) fn row_count(name: &str, rows: Option<i64>) -> PyResult<Option<NonZeroU32>> {
    let convert = |rows: i64| {
        let count = u32::try_from(rows).ok().and_then(NonZeroU32::new);
        count.ok_or_else(|| {
            wrong_call(format_args!("{name} must be from 1 to {}, not {rows}", u32::MAX))
        })
    };
    rows.map(convert).transpose()
}

/// The keywords of `skipstone.write_dataset`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Writing {
    mode: String,
    schema_mode: Option<String>,
    zone_rows: Option<i64>,
    max_rows_per_file: Option<i64>,
    sort_by: Vec<String>,
    memory_limit: Option<u64>,
    defer_indexes: bool,
    skip_loaded: bool,
    auto_vacuum: Option<Vacuuming>,
    commit: Committing,
}

#[pyclass(frozen)]
pub(crate) struct WriteOptions(pub(crate) skipstone::WriteOptions);

#[pymethods]
impl WriteOptions {
    #[new]
    fn new(how: Writing) -> PyResult<Self> {
        let mode = how.mode;
        let mut options = skipstone::WriteOptions::default();
        options.mode = match &*mode {
            "create" => WriteMode::Create,
            "append" => WriteMode::CreateOrAppend,
            "insert" => WriteMode::Append,
            "overwrite" => WriteMode::Overwrite,
            _ => {
                return Err(wrong_call(format_args!(
                    "mode must be create, append or overwrite, not `{mode}`"
                )));
            }
        };
        options.schema_mode = match how.schema_mode.as_deref() {
            None => SchemaMode::Keep,
            Some("merge") => SchemaMode::Merge,
            Some(other) => {
                return Err(wrong_call(format_args!(
                    "schema_mode is merge or None, not `{other}`"
                )));
            }
        };
        options.zone_rows = row_count("zone_rows", how.zone_rows)?;
        options.max_rows_per_file = row_count("max_rows_per_file", how.max_rows_per_file)?;
        options.sort_by = how.sort_by;
        options.memory_limit = how.memory_limit;
        options.defer_indexes = how.defer_indexes;
        options.skip_loaded = how.skip_loaded;
        options.auto_vacuum = how.auto_vacuum.map(Into::into);
        options.commit = how.commit.into();
        Ok(Self(options))
    }
}

/// The keywords of `skipstone.adopt`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Adopting {
    zone_rows: Option<i64>,
    from_footers: bool,
    defer_indexes: bool,
    hive_partitioning: Option<bool>,
    accept: Vec<String>,
    leave_out: Vec<String>,
    instead_of: Vec<String>,
    trust: Vec<String>,
    commit: Committing,
}

impl Adopting {
    pub(crate) fn options(self) -> PyResult<AdoptOptions> {
        let mut options = AdoptOptions::default();
        options.zone_rows = row_count("zone_rows", self.zone_rows)?;
        options.from_footers = self.from_footers;
        options.defer_indexes = self.defer_indexes;
        options.hive_partitioning = self.hive_partitioning;
        options.accept = self.accept;
        options.leave_out = self.leave_out;
        options.instead_of = self.instead_of;
        options.trust = self.trust;
        options.commit = self.commit.into();
        Ok(options)
    }
}

/// The options of `skipstone load`, from their names and values.
pub(crate) fn read_options(flags: &[(String, String)]) -> PyResult<ReadOptions> {
    let mut read = ReadOptions::default();
    flags.iter().try_for_each(|(name, value)| read.set(name, value)).map_err(wrong_call)?;
    Ok(read)
}

/// `progress` hears of rows, of which there are `total` or, if that is 0, an unknown number.
#[pyfunction]
pub(crate) fn write(
    py: Python,
    data: PyRecordBatchReader,
    total: u64,
    uri: Place,
    options: &WriteOptions,
    progress: Option<Py<PyAny>>,
) -> PyResult<Table> {
    let reader = data.into_reader()?;
    let watch = Watch::new(progress);
    let schema = reader.schema();
    let progress = watch.progress();
    let mut done = 0;
    let counted = reader.inspect(move |batch| {
        done += batch.as_ref().map_or(0, |batch| batch.num_rows() as u64);
        progress.report(done, total);
    });
    watch
        .wait(
            py,
            skipstone::write_dataset(RecordBatchIterator::new(counted, schema), uri, &options.0),
        )
        .map(Table)
}

#[pyfunction]
pub(crate) fn load(
    py: Python,
    paths: Vec<PathBuf>,
    reading: Vec<(String, String)>,
    uri: Place,
    options: &WriteOptions,
    progress: Option<Py<PyAny>>,
) -> PyResult<(Table, Vec<String>)> {
    let read = read_options(&reading)?;
    let mut options = options.0.clone();
    let watch = Watch::new(progress);
    options.progress = watch.progress();
    let written = watch.wait(py, skipstone::load(&paths, uri, &read, &options))?;
    Ok((Table(written.dataset), written.notes))
}

#[pyfunction]
pub(crate) fn adopt(
    py: Python,
    paths: Vec<String>,
    uri: Place,
    how: Adopting,
    progress: Option<Py<PyAny>>,
) -> PyResult<(Table, Vec<String>)> {
    let watch = Watch::new(progress);
    let mut options = how.options()?;
    options.progress = watch.progress();
    let written = watch.wait(py, skipstone::adopt(&paths, uri, &options))?;
    Ok((Table(written.dataset), written.notes))
}

//! Changes to a table, and its upkeep. Those that commit return the new version.

use std::path::PathBuf;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3_arrow::{PyRecordBatch, PyRecordBatchReader};
use skipstone::{Changed, CompactOptions, ExportOptions, MergeInsert, VacuumOptions};

use crate::place::Place;
use crate::query::Query;
use crate::runtime::{Watch, wait};
use crate::table::{Table, json};
use crate::write::{Adopting, read_options, row_count};

/// The new version, and the rows inserted, updated and deleted.
type Outcome = (Table, [u64; 3]);

fn outcome(Changed { dataset, inserted, updated, deleted, .. }: Changed) -> Outcome {
    (Table(dataset), [inserted, updated, deleted])
}

pub(crate) fn borrowed(pairs: &[(String, String)]) -> Vec<(&str, &str)> {
    pairs.iter().map(|(first, second)| (&**first, &**second)).collect()
}

#[pyfunction]
pub(crate) fn execute(
    py: Python,
    query: &Query,
    defer_indexes: bool,
) -> PyResult<(Outcome, Option<PyRecordBatch>)> {
    let mut changed = wait(py, query.0.clone().defer_indexes(defer_indexes).execute())?;
    let returned = changed.returned.take().map(Into::into);
    Ok((outcome(changed), returned))
}

/// Gives the paths of the files within `folder`.
#[pyfunction]
pub(crate) fn export(
    py: Python,
    table: &Table,
    folder: Place,
    format: String,
    partition_by: Vec<String>,
) -> PyResult<Vec<String>> {
    let mut options = ExportOptions::default();
    options.format = Some(format);
    options.partition_by = partition_by;
    Ok(wait(py, table.0.export(folder, &options))?.files)
}

/// The change that gives `values` to the rows that match, or with none deletes them.
#[pyfunction]
pub(crate) fn edit(
    table: &Table,
    values: Option<Vec<(String, String)>>,
    filter: Option<&str>,
) -> Query {
    let values = values.as_deref().map(borrowed);
    Query(skipstone::internal::edit(&table.0, values.as_deref(), filter))
}

/// Each is the name of its method, and its condition.
type Clauses = Vec<(String, Option<String>)>;

fn with_clauses<'a>(
    mut merge: MergeInsert<'a>,
    clauses: &Clauses,
    memory_limit: Option<u64>,
) -> MergeInsert<'a> {
    if let Some(bytes) = memory_limit {
        merge = merge.memory_limit(bytes);
    }
    for (clause, condition) in clauses {
        let condition = condition.as_deref();
        merge = match &**clause {
            "when_matched_update_all" => merge.when_matched_update_all(condition),
            "when_matched_fail" => merge.when_matched_fail(),
            "when_matched_delete" => merge.when_matched_delete(),
            "when_not_matched_by_source_delete" => {
                merge.when_not_matched_by_source_delete(condition)
            }
            _ => merge.when_not_matched_insert_all(),
        };
    }
    merge
}

#[pyfunction]
pub(crate) fn merge(
    py: Python,
    table: &Table,
    on: Vec<String>,
    clauses: Clauses,
    memory_limit: Option<u64>,
    source: PyRecordBatchReader,
) -> PyResult<Outcome> {
    let mut dataset = table.0.clone();
    let merge = with_clauses(dataset.merge_insert(&on), &clauses, memory_limit);
    wait(py, merge.execute(source.into_reader()?)).map(outcome)
}

/// Also gives notes.
#[pyfunction]
pub(crate) fn merge_files(
    py: Python,
    table: &Table,
    on: Vec<String>,
    clauses: Clauses,
    memory_limit: Option<u64>,
    paths: Vec<PathBuf>,
    reading: Vec<(String, String)>,
) -> PyResult<(Outcome, Vec<String>)> {
    let mut dataset = table.0.clone();
    let merge = with_clauses(dataset.merge_insert(&on), &clauses, memory_limit);
    let (changed, notes) = wait(py, merge.execute_files(&paths, &read_options(&reading)?))?;
    Ok((outcome(changed), notes))
}

#[pyfunction]
pub(crate) fn restore(py: Python, table: &Table) -> PyResult<Table> {
    let mut dataset = table.0.clone();
    wait(py, dataset.restore())?;
    Ok(Table(dataset))
}

/// The keywords of `compact_files`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Compacting {
    target_rows_per_fragment: Option<i64>,
    sort_by: Vec<String>,
    cluster_by: Vec<String>,
    forget_order: bool,
    filter: Option<String>,
    copy_adopted: bool,
    memory_limit: Option<u64>,
    defer_indexes: bool,
}

#[pyfunction]
pub(crate) fn compact(
    py: Python,
    table: &Table,
    how: Compacting,
    progress: Option<Py<PyAny>>,
) -> PyResult<(Table, String)> {
    let mut dataset = table.0.clone();
    let watch = Watch::new(progress);
    let mut options = CompactOptions::default();
    options.max_rows_per_file =
        row_count("target_rows_per_fragment", how.target_rows_per_fragment)?;
    options.sort_by = how.sort_by;
    options.cluster_by = how.cluster_by;
    options.forget_order = how.forget_order;
    options.filter = how.filter;
    options.copy_adopted = how.copy_adopted;
    options.memory_limit = how.memory_limit;
    options.defer_indexes = how.defer_indexes;
    options.progress = watch.progress();
    let done = watch.wait(py, dataset.compact(&options))?;
    Ok((Table(dataset), json(serde_json::to_string(&done))?))
}

#[pyfunction]
pub(crate) fn refresh(
    py: Python,
    table: &Table,
    how: Adopting,
    progress: Option<Py<PyAny>>,
) -> PyResult<(Table, String)> {
    let mut dataset = table.0.clone();
    let watch = Watch::new(progress);
    let mut options = how.options()?;
    options.progress = watch.progress();
    let done = watch.wait(py, dataset.refresh(&options))?;
    Ok((Table(dataset), json(serde_json::to_string(&done))?))
}

#[pyfunction]
pub(crate) fn vacuum(
    py: Python,
    table: &Table,
    older_than: Duration,
    orphans_older_than: Duration,
    retain_versions: u64,
    dry_run: bool,
) -> PyResult<String> {
    let mut options = VacuumOptions::default();
    options.retain_versions = retain_versions;
    (options.older_than, options.orphans_older_than, options.dry_run) =
        (older_than, orphans_older_than, dry_run);
    json(serde_json::to_string(&wait(py, table.0.vacuum(&options))?))
}

#[pyfunction]
pub(crate) fn drop_table(py: Python, uri: Place) -> PyResult<()> {
    wait(py, skipstone::drop_dataset(uri))
}

#[pyfunction]
pub(crate) fn verify(py: Python, table: &Table, repair: bool) -> PyResult<(Table, String)> {
    let mut dataset = table.0.clone();
    let progress = Default::default();
    let found = if repair {
        wait(py, dataset.repair(&progress))
    } else {
        wait(py, dataset.verify(&progress))
    }?;
    Ok((Table(dataset), json(serde_json::to_string(&found))?))
}

//! A file for each Hive partition. The rows are sorted by their keys, so one is open at a time.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::partition;
use futures::TryStreamExt;
use skipstone_sql::ast::Ident;
use skipstone_table::sorted;

use super::staging::{StagedFile, Staging};
use super::{Exported, Layout};
use crate::change::column_place;
use crate::encode::{Output, Reader, for_each_row, with_unique_names};
use crate::error::from_datafusion;
use crate::{Batches, Error, Result};

const MOST_PARTITIONS: usize = 100_000;
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

pub(super) async fn write(
    rows: Batches,
    staging: &Staging<'_>,
    layout: &Layout,
) -> Result<Exported> {
    let schema = Arc::new(with_unique_names(&rows.schema()));
    let mut keys = Vec::new();
    for name in &layout.partition_by {
        let exact = schema.fields().find(name).map(|(place, _)| Ok(place));
        let place = exact
            .unwrap_or_else(|| column_place(&schema, &Ident::new(name)))
            .map_err(from_datafusion)?;
        if schema.field(place).data_type().is_nested() || keys.contains(&place) {
            return Err(Error::input(format_args!(
                "`{name}` is nested or given twice, so it cannot name folders"
            )));
        }
        keys.push(place);
    }
    let others = Vec::from_iter((0..schema.fields().len()).filter(|place| !keys.contains(place)));
    if others.is_empty() {
        return Err(Error::input("the files need a column that is no key of their partitions"));
    }
    let mut rows = rows.named_as(schema.clone());
    if !keys.is_empty() {
        let keys = keys.clone();
        let key_columns = move |batch: &RecordBatch| Ok(batch.project(&keys)?.columns().to_vec());
        rows = Batches::from_blocking(schema.clone(), sorted(rows.blocking(), None, key_columns));
    }

    let mut exported = Exported::default();
    let path_in = |folder: &str| format!("{folder}part-0.{}", layout.encoding.extension());
    let stored = schema.project(&others)?;
    let start =
        |path: &str| staging.file(path, Output::new(layout.encoding, &stored, Reader::default())?);
    let mut open = None;
    if keys.is_empty() {
        open = Some(start(exported.files.push_mut(path_in("")))?);
    }
    while let Some(batch) = rows.try_next().await? {
        let key_values = batch.project(&keys)?;
        let runs = if keys.is_empty() {
            Vec::from_iter(std::iter::once(0..batch.num_rows()))
        } else {
            partition(key_values.columns())?.ranges()
        };
        for run in runs.into_iter().filter(|run| !run.is_empty()) {
            let path = path_in(&folder_of(&key_values.slice(run.start, 1))?);
            if exported.files.last() != Some(&path) {
                if exported.files.len() == MOST_PARTITIONS {
                    return Err(Error::input("there would be more than 100,000 partitions"));
                }
                open.take().map(StagedFile::finish).transpose()?;
                open = Some(start(exported.files.push_mut(path))?);
            }
            let part = batch.project(&others)?.slice(run.start, run.len());
            open.iter_mut().try_for_each(|file| file.write(&part))?;
        }
        exported.rows += batch.num_rows() as u64;
        tokio::task::yield_now().await;
    }
    open.map(StagedFile::finish).transpose()?;
    Ok(exported)
}

/// Such as `year=2026/month=7/`, for one row of `keys`.
fn folder_of(keys: &RecordBatch) -> Result<String> {
    let mut folder = String::new();
    for_each_row(keys, |cells| {
        for (field, cell) in keys.schema_ref().fields().iter().zip(cells) {
            let value = cell.map_or_else(|| NULL.into(), escaped);
            _ = write!(folder, "{}={value}/", escaped(field.name()));
        }
    })?;
    Ok(folder)
}

/// Text that readers would take for NULL, or for a hidden folder, has its first letter escaped too.
fn escaped(text: &str) -> String {
    let is_special = text.starts_with(['_', '.']) || text.eq_ignore_ascii_case("null");
    let mut escaped = String::new();
    for (nth, byte) in text.bytes().enumerate() {
        if (byte.is_ascii_alphanumeric() || b"-._".contains(&byte)) && (nth > 0 || !is_special) {
            escaped.push(byte.into());
        } else {
            _ = write!(escaped, "%{byte:02X}");
        }
    }
    escaped
}

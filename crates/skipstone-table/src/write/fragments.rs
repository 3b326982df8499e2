//! Writes record batches as Parquet files with seeds.
//!
//! One thread cuts the input into row groups, all cores encode them, and they are appended to
//! their files in order. Memory is bounded by the row groups in flight.

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::sync::PoisonError;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{SchemaRef, UInt64Type};
use futures::future::{BoxFuture, join_all};
use futures::{StreamExt, TryStreamExt};
use skipstone_machine::parallelism;

use super::file::FileWriter;
use super::fit::Fit;
use super::groups::Cutter;
use super::json::require_valid_json;
use super::{DEFAULT_FILE_ROWS, Rows, encode};
use crate::commit::{Action, Change};
use crate::manifest::Columns;
use crate::{Error, Fragment, Result, SchemaMode, Store, blocking, spawn};

/// More row groups than this in flight would only cost memory: one thread feeds them.
const MOST_IN_FLIGHT: usize = 12;

/// How many full files may be on their way to storage.
const MOST_ENDING: usize = 2;

/// Fits `batches` of `schema` to the columns of `change`, and writes them as its fragments.
pub(crate) fn add_fragments<'a>(
    store: &'a Store,
    change: &'a mut Change,
    schema: &'a SchemaRef,
    batches: Rows,
    file_rows: Option<NonZeroU32>,
) -> BoxFuture<'a, Result<()>> {
    fit_and_write(store, change, schema, batches, file_rows, require_valid_json)
}

/// `check` sees each batch once it is fitted.
fn fit_and_write<'a>(
    store: &'a Store,
    change: &'a mut Change,
    schema: &'a SchemaRef,
    batches: Rows,
    file_rows: Option<NonZeroU32>,
    check: fn(&RecordBatch) -> Result<()>,
) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        let all = change.columns.clone();
        let incoming = schema.clone();
        let with_remedy = move |error: Error| match all.evolved(&incoming, SchemaMode::Merge) {
            Ok(merged) if merged != all && Fit::new(&incoming, &merged.schema).is_ok() => {
                Error::input(format_args!("{error}; {}", crate::MERGE_REMEDY))
            }
            _ => error,
        };
        let (fit, columns) = Fit::for_file(schema, &change.columns).map_err(|error| {
            with_remedy(error).context(format_args!("cannot append to `{}`", store.uri()))
        })?;
        let fitted = batches.map(move |batch| {
            let batch = fit.apply(&batch?).map_err(&with_remedy)?;
            check(&batch).map(|()| batch)
        });
        let file_rows = file_rows.map_or(DEFAULT_FILE_ROWS, NonZeroU32::get);
        let groups = Cutter::new(fitted, change.zone_rows, file_rows);
        let fragments = write_files(store, change, &columns, groups).await?;
        change.fragments.extend(fragments);
        Ok(())
    })
}

/// As [`add_fragments`], for the rows of the fragments `old`, which the new ones replace. Each batch
/// ends with a column of the addresses that its rows have.
pub(crate) async fn rewrite_fragments(
    store: &Store,
    change: &mut Change,
    schema: &SchemaRef,
    batches: Rows,
    old: Vec<u32>,
    file_rows: Option<NonZeroU32>,
) -> Result<()> {
    let moves = change.moves.get_or_insert_default().clone();
    let mut position = change.fragments.iter().map(|one| u64::from(one.rows)).sum();
    let without_addresses = batches.map(move |batch| {
        let mut batch = batch?;
        let addresses = batch.remove_column(batch.num_columns() - 1);
        let mut moves = moves.lock().unwrap_or_else(PoisonError::into_inner);
        moves.record(addresses.as_primitive::<UInt64Type>().values(), position)?;
        position += batch.num_rows() as u64;
        Ok(batch)
    });
    let first = change.fragments.len();
    // What a table has is kept, even if it would not be taken now.
    fit_and_write(store, change, schema, Box::new(without_addresses), file_rows, |_| Ok(()))
        .await?;
    change.push(Action::ReplaceFragments { old, new: first..change.fragments.len() });
    Ok(())
}

/// Writes `batches` of these `columns` as files of exactly these `sizes`.
pub(crate) async fn write_exactly(
    store: &Store,
    change: &mut Change,
    columns: &Columns,
    batches: Rows,
    sizes: Vec<u32>,
) -> Result<Vec<Fragment>> {
    let groups = Cutter::exactly(batches, change.zone_rows, sizes);
    write_files(store, change, columns, groups).await
}

async fn write_files<I>(
    store: &Store,
    change: &mut Change,
    columns: &Columns,
    groups: Cutter<I>,
) -> Result<Vec<Fragment>>
where
    I: Iterator<Item = Result<RecordBatch>> + Send + 'static,
{
    let schema = columns.schema.clone();
    let zone_rows = change.zone_rows;
    let groups = futures::stream::try_unfold(groups, |mut groups| {
        blocking(move || Ok(groups.next_group()?.map(|group| (group, groups))))
    });
    let encoded = groups.map_ok(move |group| {
        let schema = schema.clone();
        blocking(move || encode::encode(&schema, &group, zone_rows))
    });
    let mut encoded = encoded.try_buffered((parallelism() + 1).min(MOST_IN_FLIGHT)).boxed();

    // A file is made to last while the next is written.
    let mut open = None::<FileWriter>;
    let mut ending = VecDeque::new();
    let mut files = Vec::new();
    let written = async {
        while let Some(group) = encoded.try_next().await? {
            ending.extend(open.take_if(|_| group.rows.start == 0).map(|full| spawn(full.finish())));
            if ending.len() > MOST_ENDING
                && let Some(oldest) = ending.pop_front()
            {
                files.push(oldest.await?);
            }
            let file = match &mut open {
                Some(file) => file,
                None => open.insert(FileWriter::new(store, change, columns, &group.stored)?),
            };
            file.append(group).await?;
        }
        ending.extend(open.take().map(|last| spawn(last.finish())));
        Ok(())
    };
    let mut written = written.await;
    // After an error too, so that no file appears once the others are removed.
    for ended in join_all(ending).await {
        written = written.and(ended.map(|fragment| files.push(fragment)));
    }
    written.map(|()| files)
}

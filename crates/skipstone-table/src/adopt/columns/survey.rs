//! The columns that each of some files has.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use arrow::datatypes::Schema;
use futures::StreamExt;
use skipstone_files::types::{NearTimes, RangeIndex, has_nanoseconds};

use crate::adopt::find::Found;
use crate::adopt::footer::Footer;
use crate::adopt::statistics;
use crate::io::File;
use crate::manifest::Columns;
use crate::{Io, Result, Store, blocking, spawn};

const FOOTERS_IN_FLIGHT: usize = 32;

struct Surveyed {
    schema: Schema,
    near_times: Vec<NearTimes>,
    doubted_writer: Option<String>,
    index: Option<RangeIndex>,
}

async fn survey(file: Result<File>, io: Io) -> Result<Surveyed> {
    let footer = Footer::read(&Arc::new(file?), false, &io).await?;
    blocking(move || {
        let near_times = footer.near_times()?;
        let doubted_writer = statistics::doubted_writer(&footer);
        let index = RangeIndex::of(&footer.schema, footer.rows().into());
        Ok(Surveyed { schema: footer.schema, near_times, doubted_writer, index })
    })
    .await
}

/// The schema of each of `files`, for a table that has the `old` columns.
pub(super) async fn schemas(
    store: &Store,
    old: Option<&Columns>,
    files: &[Found],
    notes: &mut Vec<String>,
    io: &Io,
) -> Result<Vec<Schema>> {
    let start = |found: &Found| survey(File::adopted(store, &found.record), io.clone());
    let surveys: Vec<_> = files.iter().map(start).collect();
    let mut surveys = futures::stream::iter(surveys).map(spawn).buffered(FOOTERS_IN_FLIGHT).boxed();
    let mut all = Vec::<Surveyed>::new();
    let mut doubted = BTreeMap::<String, usize>::new();
    while let Some(surveyed) = surveys.next().await {
        let found = &files[all.len()];
        let mut surveyed = surveyed.map_err(|error| found.refused(error))?;
        if let Some(writer) = surveyed.doubted_writer.take().filter(|_| found.from_footers) {
            *doubted.entry(writer).or_default() += 1;
        }
        // Most files have the columns of the one before, which are then held once.
        if let Some(last) = all.last().filter(|last| last.schema.fields == surveyed.schema.fields) {
            surveyed.schema = last.schema.clone();
        }
        all.push(surveyed);
    }
    notes.extend(doubted.into_iter().map(|(writer, count)| {
        format!(
            "{count} file(s) by `{writer}` are skipped less until `index optimize`, since its \
             statistics are not known to be right"
        )
    }));
    notes.extend(all.iter().zip(files).find_map(|(surveyed, found)| {
        let name = &surveyed.index.as_ref()?.name;
        let path = &found.record.path;
        Some(format!("`{path}` has pandas' index `{name}` in no column: `load` makes one of it"))
    }));
    Ok(with_one_unit(old, all))
}

/// Gives INT96 columns nanoseconds wherever the table or some file has them in that column.
fn with_one_unit(old: Option<&Columns>, all: Vec<Surveyed>) -> Vec<Schema> {
    let name =
        |schema: &Schema, times: &NearTimes| schema.field(times.column).name().to_lowercase();
    let old_fields = old.iter().flat_map(|old| old.schema.fields());
    let fine = old_fields.filter(|field| has_nanoseconds(field.data_type()));
    let mut fine: HashSet<_> = fine.map(|field| field.name().to_lowercase()).collect();
    for Surveyed { schema, near_times, .. } in &all {
        let needing = near_times.iter().filter(|times| times.needs_nanoseconds);
        fine.extend(needing.map(|times| name(schema, times)));
    }
    let mut schemas = Vec::new();
    for Surveyed { mut schema, near_times, .. } in all {
        for times in near_times {
            if fine.contains(&name(&schema, &times)) {
                times.use_nanoseconds(&mut schema);
            }
        }
        schemas.push(schema);
    }
    schemas
}

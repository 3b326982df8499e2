//! The columns that a table needs to hold some more files, and where each file has them.

mod folders;
mod union;

use std::collections::{HashMap, HashSet};

use futures::{StreamExt, TryStreamExt};

use super::find::Found;
use super::footer::Footer;
use crate::manifest::{Columns, runs};
use crate::{Error, Io, Result, spawn};
use union::Union;

const FOOTERS_IN_FLIGHT: usize = 32;

/// The `old` columns, if there is a table, added to and widened for `files`, whose layouts this
/// sets. Folders give columns unless `hive` is false.
pub(super) async fn settle(
    old: Option<&Columns>,
    files: &mut [Found],
    hive: Option<bool>,
    notes: &mut Vec<String>,
    io: &Io,
) -> Result<Columns> {
    let read = |found: &Found| {
        let (file, io) = (found.file.clone(), io.clone());
        async move { Ok(Footer::read(&file, false, &io).await?.schema) }
    };
    let reads: Vec<_> = files.iter().map(read).collect();
    let mut schemas = futures::stream::iter(reads).map(spawn).buffered(FOOTERS_IN_FLIGHT).boxed();
    let (mut union, mut metadata) = (Union::new(old), None);
    for found in &mut *files {
        let added = schemas.try_next().await.and_then(|schema| {
            let schema = schema.ok_or_else(|| Error::internal("a footer went missing"))?;
            let ids = union.add(&schema, &found.file.name, &found.layout.ids())?;
            metadata.get_or_insert(schema.metadata);
            Ok(ids)
        });
        let ids = added.map_err(|error| found.refused(error))?;
        found.layout.constants.retain(|id, _| !ids.contains(id));
        found.layout.columns = runs(ids);
    }
    union.widen()?;
    let filled = match hive.unwrap_or(true) {
        true => folders::add(&mut union, files, notes)?,
        false => HashSet::new(),
    };
    let columns = union.finish(metadata.unwrap_or_default())?;
    let mut lacking = HashMap::<u32, (usize, &str)>::new();
    for (nth, found) in files.iter().enumerate() {
        let has: HashSet<_> = found.layout.ids().into_iter().collect();
        for (id, field) in columns.iter().filter(|(id, _)| !has.contains(id)) {
            if !field.is_nullable() && !found.layout.constants.contains_key(&id) {
                let reason = format!("it lacks column `{}`, which cannot be NULL", field.name());
                return Err(found.refused(Error::input(reason)));
            }
            if !filled.contains(&(nth, id)) {
                lacking.entry(id).or_insert((0, &found.file.name)).0 += 1;
            }
        }
    }
    let lacked = columns.iter().filter_map(|(id, field)| Some((field.name(), lacking.get(&id)?)));
    notes.extend(few(lacked.map(|(name, (count, first))| {
        format!("column `{name}` is NULL in {count} file(s) without it, such as `{first}`")
    })));
    notes.extend(few(old.into_iter().flat_map(|old| changes(old, &columns))));
    Ok(columns)
}

/// A sentence for each column that is not as it was.
fn changes(old: &Columns, new: &Columns) -> Vec<String> {
    let change = |(place, field): (usize, &arrow::datatypes::FieldRef)| {
        let (name, now) = (field.name(), field.data_type());
        match old.schema.fields().get(place).map(|old| old.data_type()) {
            None => Some(format!("added column `{name}`, which is NULL in the older rows")),
            Some(was) => {
                (was != now).then(|| format!("widened column `{name}` from {was} to {now}"))
            }
        }
    };
    new.schema.fields().iter().enumerate().filter_map(change).collect()
}

/// The first of many notes of one kind, and how many more there are.
fn few(mut notes: impl Iterator<Item = String>) -> Vec<String> {
    let mut first: Vec<_> = notes.by_ref().take(5).collect();
    let more = notes.count();
    first.extend((more > 0).then(|| format!("and likewise for {more} more column(s)")));
    first
}

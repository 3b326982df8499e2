//! The columns that a table needs to hold some more files, and where each file has them.

mod folders;
mod keys;
mod survey;
mod union;

use std::collections::{HashMap, HashSet};

use super::find::Found;
use crate::manifest::Columns;
use crate::{Error, Io, Result, Store};
pub(super) use keys::{HiveKeys, had_keys_of, masked};
use union::Union;

/// The `old` columns, if there is a table, added to and widened for `files`, whose layouts this
/// sets.
pub(super) async fn settle(
    store: &Store,
    old: Option<&Columns>,
    files: &mut [Found],
    has_hive_keys: bool,
    notes: &mut Vec<String>,
    io: &Io,
) -> Result<Columns> {
    let schemas = survey::schemas(store, old, files, notes, io).await?;
    let metadata = schemas.first().map(|first| first.metadata.clone());
    let mut union = Union::new(old);
    for (found, schema) in files.iter_mut().zip(schemas) {
        let added = union.add(&schema, &found.record.path, &found.layout);
        let ids = added.map_err(|error| found.refused(error))?;
        found.layout.constants.retain(|id, _| !ids.contains(id));
        found.layout.ids = ids;
    }
    union.widen()?;
    let filled =
        if has_hive_keys { folders::add(&mut union, files, notes)? } else { HashSet::new() };
    let columns = union.finish(metadata.unwrap_or_default())?;
    let mut lacking = HashMap::<u32, (usize, String)>::new();
    for (nth, found) in files.iter_mut().enumerate() {
        let later = found.column_files.iter().flat_map(|file| file.column_ids());
        let has: HashSet<_> = found.layout.ids.iter().copied().chain(later).collect();
        for (id, field) in columns.iter().filter(|(id, _)| !has.contains(id)) {
            if found.layout.constants.contains_key(&id) {
                continue;
            }
            let lacks =
                |reason| Error::input(format!("it lacks column `{}`, {reason}", field.name()));
            if !field.is_nullable() {
                return Err(found.refused(lacks("which cannot be NULL")));
            }
            if filled.contains(&(nth, id)) || id < found.layout.next_id {
                continue;
            }
            match columns.default_of(id).map(|default| default.constant.clone()) {
                Some(Some(text)) => _ = found.layout.constants.insert(id, text),
                Some(None) => return Err(found.refused(lacks("whose DEFAULT is no constant"))),
                None => lacking.entry(id).or_insert_with(|| (0, found.record.path.clone())).0 += 1,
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
        let name = field.name();
        let now = field.data_type();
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

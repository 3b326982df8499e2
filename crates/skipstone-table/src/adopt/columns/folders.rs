//! The columns that Hive folders give to the files below them.

use std::collections::{BTreeMap, HashSet};

use arrow::datatypes::{DataType, Field};

use super::union::Union;
use crate::adopt::find::{Found, partitions_at};
use crate::manifest::Columns;
use crate::paths::{Partition, folder_note, partition_type};
use crate::{Error, Fragment, Result};

/// Adds the keys of the folders to `union`, and their values to the layouts of `files`. Gives the
/// place of each file with the id of each column that its folders fill.
pub(super) fn add(
    union: &mut Union,
    files: &mut [Found],
    notes: &mut Vec<String>,
) -> Result<HashSet<(usize, u32)>> {
    let mut all = Vec::new();
    for (nth, found) in files.iter().enumerate() {
        let partitions =
            found.partitions.clone().map_err(|why| found.refused(Error::input(why)))?;
        all.extend(partitions.into_iter().map(|partition| (nth, partition)));
    }
    // Those that make columns go first, so that the others find them.
    all.sort_by_key(|(_, partition)| !partition.makes_column);
    let (mut by_id, mut shadowed) =
        (BTreeMap::<u32, Vec<(usize, Partition)>>::new(), BTreeMap::new());
    for (nth, partition) in all {
        let (found, key) = (&files[nth], &partition.key);
        let had = Vec::from_iter(found.layout.constants.keys().copied());
        let id = match union.find(key, true, &had).map_err(|error| found.refused(error))? {
            Some(id) => id,
            None if partition.makes_column => union.push(Field::new(key, DataType::Null, true), ""),
            None => continue,
        };
        if found.layout.columns.iter().any(|run| run.contains(&id)) {
            shadowed.entry(id).or_insert_with(|| partition.shadowed_note());
        } else {
            by_id.entry(id).or_default().push((nth, partition));
        }
    }
    let mut filled = HashSet::new();
    for (id, partitions) in by_id {
        let Some(field) = union.field(id) else { continue };
        let values = || partitions.iter().filter_map(|(_, partition)| partition.value.as_deref());
        if field.data_type().is_null() {
            field.set_data_type(partition_type(values()));
        }
        notes.push(folder_note(field, values()));
        for (nth, partition) in &partitions {
            let text = partition.text_for(field.data_type());
            let text = text.map_err(|why| files[*nth].refused(Error::input(why)))?;
            files[*nth].layout.constants.extend(text.map(|text| (id, text)));
            filled.insert((*nth, id));
        }
    }
    notes.extend(shadowed.into_values());
    Ok(filled)
}

/// Whether the folders of `found` give it the values that `fragment` has for them.
pub(crate) fn has_keys_of(found: &Found, fragment: &Fragment, columns: &Columns) -> bool {
    let Ok(partitions) = &found.partitions else { return false };
    let has_moved = found.record.path != fragment.path;
    // Through a link, a file may have had other folders than those of its own path.
    if !has_moved && (partitions.is_empty() || partitions_at(&fragment.path) == found.partitions) {
        return true;
    }
    let mut union = Union::new(Some(columns));
    let had = Vec::from_iter(fragment.constants.keys().copied());
    let mut given = HashSet::new();
    for partition in partitions {
        let id = match union.find(&partition.key, true, &had) {
            Ok(Some(id)) => id,
            Ok(None) if !partition.makes_column => continue,
            _ => return false,
        };
        given.insert(id);
        if let Some(field) = union.field(id).filter(|_| !fragment.has_column(id))
            && partition.text_for(field.data_type()) != Ok(fragment.constants.get(&id).cloned())
        {
            return false;
        }
    }
    !has_moved || had.iter().all(|id| given.contains(id) || !columns.ids.contains(id))
}

/// Whether every key that the folders of `found` give was there, with its value, at an `old` path.
pub(crate) fn had_keys_of(found: &Found, old: &str) -> bool {
    let (Ok(now), Ok(before)) = (&found.partitions, partitions_at(old)) else { return false };
    let was_there =
        |key: &Partition| before.iter().any(|it| (&it.key, &it.value) == (&key.key, &key.value));
    found.record.path == old || now.iter().filter(|key| key.makes_column).all(was_there)
}

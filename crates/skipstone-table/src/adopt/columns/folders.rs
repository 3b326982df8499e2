//! The columns that Hive folders give to the files below them.

use std::collections::{BTreeMap, HashSet};

use arrow::datatypes::{DataType, Field};
use skipstone_files::paths::{Partition, folder_note, partition_type};

use super::union::Union;
use crate::adopt::find::Found;
use crate::{Error, Result};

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
    let mut by_id = BTreeMap::<u32, Vec<(usize, Partition)>>::new();
    let mut shadowed = BTreeMap::new();
    for (nth, partition) in all {
        let found = &files[nth];
        let key = &partition.key;
        let had = Vec::from_iter(found.layout.constants.keys().copied());
        let id = match union.find(key, true, &had).map_err(|error| found.refused(error))? {
            Some(id) => id,
            None if partition.makes_column => union.push(Field::new(key, DataType::Null, true), ""),
            None => continue,
        };
        if found.layout.given.contains(&id) {
            continue;
        }
        if found.layout.ids.contains(&id) {
            shadowed.entry(id).or_insert_with(|| partition.shadowed_note());
        } else {
            by_id.entry(id).or_default().push((nth, partition));
        }
    }
    let mut filled = HashSet::new();
    for (id, partitions) in by_id {
        let Some(field) = union.field(id) else { continue };
        let values = || partitions.iter().filter_map(|(_, partition)| partition.value.as_deref());
        let found = partition_type(values());
        // Some writers spell the float 2.0 as `2`, so a key may show only later that it is one.
        let is_float = found.is_floating()
            && *field.data_type() == DataType::Int64
            && files.iter().all(|file| !file.layout.ids.contains(&id));
        if field.data_type().is_null() || is_float {
            field.set_data_type(found);
        }
        notes.push(folder_note(field, values()));
        for (nth, partition) in &partitions {
            let text = partition.text_for(field.data_type());
            let text = text.map_err(|why| files[*nth].refused(Error::input(why)))?;
            let constants = &mut files[*nth].layout.constants;
            constants.remove(&id);
            constants.extend(text.map(|text| (id, text)));
            filled.insert((*nth, id));
        }
    }
    notes.extend(shadowed.into_values());
    Ok(filled)
}

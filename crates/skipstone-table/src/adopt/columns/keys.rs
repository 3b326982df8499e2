//! Compares the Hive keys that a file has now with those that the table knows it by.

use skipstone_files::paths::Partition;

use super::union::Union;
use crate::Fragment;
use crate::adopt::find::{Found, partitions_at};
use crate::manifest::{Columns, Layout};

pub(crate) struct HiveKeys<'a> {
    columns: &'a Columns,
    names: Union<'a>,
    /// Whether folders give this table columns at all.
    are_on: bool,
}

impl<'a> HiveKeys<'a> {
    pub(crate) fn new(columns: &'a Columns, are_on: bool) -> Self {
        Self { columns, names: Union::new(Some(columns)), are_on }
    }

    /// The column that `partition` would fill in the file of `fragment`.
    fn id(&self, partition: &Partition, fragment: &Fragment) -> Option<u32> {
        let had = Vec::from_iter(fragment.constants.keys().copied());
        self.names.find(&partition.key, true, &had).ok().flatten()
    }

    /// The columns in which the values of `fragment` come from neither its file nor its folders.
    fn given(&self, fragment: &Fragment) -> Vec<u32> {
        let mut ids = Vec::from_iter(self.columns.history.filled.iter().map(|filled| filled.id));
        if ids.is_empty() {
            return ids;
        }
        let partitions = partitions_at(&fragment.path).unwrap_or_default();
        let is_from_folder = |id: u32, data_type| {
            let constant = fragment.constants.get(&id).cloned();
            let mut keys = partitions.iter().filter(|key| self.id(key, fragment) == Some(id));
            fragment.column_file_with(id).is_none()
                && keys.any(|key| key.text_for(data_type) == Ok(constant.clone()))
        };
        ids.retain(|&id| {
            let data_type = self.names.data_type(id).filter(|_| !fragment.has_column(id));
            data_type.is_some_and(|data_type| !is_from_folder(id, data_type))
        });
        ids
    }

    /// The columns that the recorded path of `fragment` fills.
    fn recorded(&self, fragment: &Fragment) -> Vec<u32> {
        let given = self.given(fragment);
        let partitions = partitions_at(&fragment.path).ok().filter(|_| self.are_on);
        let ids = partitions.iter().flatten().filter_map(|key| self.id(key, fragment));
        ids.filter(|id| self.columns.ids.contains(id) && fragment.constants.contains_key(id))
            .filter(|id| !given.contains(id))
            .collect()
    }

    /// Whether the folders of `found` give it the values that `fragment` has for them.
    pub(crate) fn are_same(&self, found: &Found, fragment: &Fragment) -> bool {
        if !self.are_on {
            return true;
        }
        let Ok(partitions) = &found.partitions else { return false };
        let has_moved = found.record.path != fragment.path;
        // Through a link, a file may have had other folders than those of its own path.
        let has_new_folders = has_moved || partitions_at(&fragment.path) != found.partitions;
        let given = self.given(fragment);
        let mut keys = Vec::new();
        for partition in partitions {
            let Some(id) = self.id(partition, fragment) else {
                if has_new_folders && partition.makes_column {
                    return false;
                }
                continue;
            };
            keys.push(id);
            let constant = fragment.constants.get(&id);
            // A restore keeps the keys of its version, wherever the file is now.
            let is_key = has_new_folders || partition.makes_column || constant.is_some();
            if let Some(data_type) = self.names.data_type(id)
                && is_key
                && !fragment.has_column(id)
                && !given.contains(&id)
                && partition.text_for(data_type) != Ok(constant.cloned())
            {
                return false;
            }
        }
        !has_moved || self.recorded(fragment).iter().all(|id| keys.contains(id))
    }

    /// What the file of `fragment` keeps wherever it goes, which is all but its keys.
    pub(crate) fn lasting_layout(&self, fragment: &Fragment) -> Layout {
        let mut layout = Layout {
            next_id: self.columns.history.next_id,
            given: self.given(fragment),
            ..Layout::of(fragment)
        };
        for id in self.recorded(fragment) {
            layout.constants.remove(&id);
        }
        let dropped = layout.constants.iter_mut().filter(|(id, _)| !self.columns.ids.contains(id));
        dropped.for_each(|(_, text)| text.clear());
        layout
    }

    /// As [`Self::lasting_layout`], for a file that leaves the table, and so loses its column files.
    /// Should it return, those columns have what the file and its folders say.
    pub(crate) fn parting_layout(&self, fragment: &Fragment) -> Layout {
        let mut layout = self.lasting_layout(fragment);
        let is_lost = |id: &u32| fragment.column_file_with(*id).is_some();
        layout.given.retain(|id| !is_lost(id));
        for id in &mut layout.ids {
            let now = self.columns.place_of(*id).map(|place| self.columns.ids[place]);
            *id = now.filter(is_lost).unwrap_or(*id);
        }
        layout
    }
}

fn digest(value: &str) -> String {
    blake3::hash(value.as_bytes()).to_hex()[..16].into()
}

/// `path` with a digest for each value in its folders, since those are values of rows too.
pub(crate) fn masked(path: &str) -> String {
    let mask = |name: &str| {
        let key = partitions_at(name).ok()?.pop()?;
        Some(format!("{}={}/", name.split_once('=')?.0, digest(&key.value?)))
    };
    path.split_inclusive('/').map(|name| mask(name).unwrap_or_else(|| name.into())).collect()
}

/// Whether every key that the folders of `found` give was there, with its value, at an `old` path,
/// which may be masked.
pub(crate) fn had_keys_of(found: &Found, old: &str) -> bool {
    let (Ok(now), Ok(before)) = (&found.partitions, partitions_at(old)) else { return false };
    let was_there = |key: &Partition| {
        let values = [key.value.clone(), key.value.as_deref().map(digest)];
        before.iter().any(|it| it.key == key.key && values.contains(&it.value))
    };
    found.record.path == old || now.iter().filter(|key| key.makes_column).all(was_there)
}

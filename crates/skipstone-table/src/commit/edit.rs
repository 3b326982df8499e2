//! Deleting rows, replacing fragments, and revising the records of adopted files.

use std::collections::{HashMap, HashSet};

use skipstone_index::storage::BlockWriter;
use skipstone_mask::FragmentId;

use super::chunks::Substitutes;
use super::{Action, Change, Operation};
use crate::manifest::{Deletion, Fate, Former, Manifest};
use crate::{Fragment, Io, Result, Snapshot, Table};

impl Change {
    /// `next` starts with the fragments of `kept`, and `new` are ours with their ids. Gives the
    /// adopted files whose rows were all deleted or copied.
    pub(super) async fn edit_fragments(
        &mut self,
        kept: &Table,
        new: &[Fragment],
        next: &mut Manifest,
    ) -> Result<Vec<Former>> {
        let snapshot = kept.snapshot(&Io::default()).await?;
        let revised = self.revised(&snapshot);
        let mut substitutes: Substitutes =
            revised.iter().map(|(&id, fragment)| (id, vec![fragment.clone()])).collect();
        substitutes.extend(self.delete_rows(&snapshot, &revised).await?);
        let mut replaced = HashSet::new();
        for action in &self.actions {
            let Action::ReplaceFragments { old, new: standing_in } = action else { continue };
            substitutes.extend(old.iter().map(|&id| (id, Vec::new())));
            substitutes.extend(old.first().map(|&id| (id, new[standing_in.clone()].to_vec())));
            replaced.extend(old.iter().copied());
        }
        self.substitute(&snapshot, &substitutes, next).await?;

        let mut live: HashSet<_> = new.iter().map(|fragment| fragment.id).collect();
        let mut former = Vec::new();
        for old in snapshot.fragments() {
            let fate = match substitutes.get(&old.id) {
                _ if replaced.contains(&old.id) => Fate::Copied,
                Some(left) if left.is_empty() => Fate::Deleted,
                _ => {
                    live.insert(old.id);
                    continue;
                }
            };
            let record = revised.get(&old.id).unwrap_or(old).record();
            former.extend(record.map(|file| Former { file, fate, is_gone: false }));
        }
        let of_indexes = next.indexes.iter_mut().map(|index| &mut index.segments);
        for segments in of_indexes.chain([&mut next.segments]) {
            segments.retain(|segment| segment.ids().any(|id| live.contains(&id)));
        }
        // These follow the files themselves, and copy no rows.
        if matches!(self.operation, Operation::Adopt | Operation::Refresh) {
            former.clear();
        }
        Ok(former)
    }

    /// By id, the fragments with their new records. One that another writer has revised keeps that.
    fn revised(&self, snapshot: &Snapshot) -> HashMap<u32, Fragment> {
        let mut revised = HashMap::new();
        for revision in self.revisions() {
            let Some(place) = snapshot.place(FragmentId(revision.id)) else { continue };
            let fragment = &snapshot.fragments()[place];
            if fragment.record().as_ref() == Some(&revision.from) {
                revised.insert(revision.id, fragment.with_record(revision.to.clone()));
            }
        }
        revised
    }

    /// Stores the deleted rows of each fragment that loses some, and gives what is left of it.
    async fn delete_rows(
        &mut self,
        snapshot: &Snapshot,
        revised: &HashMap<u32, Fragment>,
    ) -> Result<Substitutes> {
        let mut out = BlockWriter::default();
        let mut substitutes = Substitutes::new();
        let mut partial = Vec::new();
        let deleted = self.deleted_rows().cloned().unwrap_or_default();
        for (id, rows) in deleted.iter() {
            let Some(place) = snapshot.place(id) else { continue };
            let fragment = revised.get(&id.0).unwrap_or(&snapshot.fragments()[place]);
            let rows = &*snapshot.deleted(place, &Io::default()).await? | rows;
            substitutes.insert(fragment.id, Vec::new());
            if rows.len() < fragment.rows.into() {
                partial.push((fragment, out.push(&rows.to_bytes()), rows.len() as u32));
            }
        }
        if !partial.is_empty() {
            let bytes = out.finish();
            let size = bytes.len() as u64;
            let path = self.put(&snapshot.store, "_deletions", "deletions", bytes).await?;
            for (fragment, block, rows) in partial {
                let deletion = Some(Deletion { path: path.clone(), size, block, rows });
                substitutes.insert(fragment.id, vec![Fragment { deletion, ..fragment.clone() }]);
            }
        }
        Ok(substitutes)
    }
}

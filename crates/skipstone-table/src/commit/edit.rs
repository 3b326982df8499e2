//! Deleting rows and replacing fragments.

use std::collections::{BTreeMap, HashMap, HashSet};

use skipstone_index::storage::BlockWriter;

use super::{Change, Operation};
use crate::manifest::{Deletion, Manifest, Origin, Retired};
use crate::{Fragment, Io, Result, Table};

impl Change {
    pub(super) fn edits_fragments(&self) -> bool {
        !self.replacements.is_empty() || !self.deleted.is_empty()
    }

    /// `next` starts with the fragments of `base`, and `new` are ours with their ids. Gives the
    /// adopted files that leave the table.
    pub(super) async fn edit_fragments(
        &mut self,
        base: &Table,
        new: &[Fragment],
        next: &mut Manifest,
    ) -> Result<BTreeMap<String, Retired>> {
        let catalog = base.catalog(&Io::default()).await?;
        // What stands in the place of each fragment that changes.
        let mut edits = self.delete_rows(base).await?;
        let mut copied = HashSet::new();
        for (old, standing_in) in &self.replacements {
            edits.extend(old.iter().map(|&id| (id, Vec::new())));
            edits.extend(old.first().map(|&id| (id, new[standing_in.clone()].to_vec())));
            copied.extend(old.iter().copied());
        }

        let mut retired = BTreeMap::new();
        for old in catalog.fragments().iter().filter(|_| self.operation != Operation::Refresh) {
            let copied = copied.contains(&old.id);
            if let Origin::Adopted { stamp } = &old.origin
                && (copied || edits.get(&old.id).is_some_and(Vec::is_empty))
            {
                retired.insert(
                    old.path.clone(),
                    Retired { size: old.size, stamp: stamp.clone(), copied },
                );
            }
        }

        self.substitute(&catalog, &edits, next).await?;

        let stays =
            |id: &u32| edits.get(id).is_none_or(|left| left.iter().any(|one| one.id == *id));
        let live: HashSet<_> = catalog
            .fragments()
            .iter()
            .map(|one| one.id)
            .filter(stays)
            .chain(new.iter().map(|one| one.id))
            .collect();
        for segments in
            next.indexes.iter_mut().map(|index| &mut index.segments).chain([&mut next.segments])
        {
            segments.retain(|segment| segment.ids().any(|id| live.contains(&id)));
        }
        Ok(retired)
    }

    /// Stores the deleted rows of each fragment that loses some, and gives what is left of it.
    async fn delete_rows(&mut self, base: &Table) -> Result<HashMap<u32, Vec<Fragment>>> {
        let (catalog, mut out) = (base.catalog(&Io::default()).await?, BlockWriter::default());
        let (mut edits, mut partial) = (HashMap::new(), Vec::new());
        for (place, rows) in
            self.deleted.iter().filter_map(|(id, rows)| Some((catalog.place(id)?, rows)))
        {
            let (fragment, rows) = (
                &catalog.fragments()[place],
                &*catalog.deleted(place, &Io::default()).await? | rows,
            );
            edits.insert(fragment.id, Vec::new());
            if rows.len() < fragment.rows.into() {
                partial.push((fragment, out.push(&rows.to_bytes()), rows.len() as u32));
            }
        }
        if !partial.is_empty() {
            let bytes = out.finish();
            let (size, path) = (
                bytes.len() as u64,
                self.put(&base.store, "_deletions", "deletions", bytes).await?,
            );
            for (fragment, block, rows) in partial {
                let deletion = Some(Deletion { path: path.clone(), size, block, rows });
                edits.insert(fragment.id, vec![Fragment { deletion, ..fragment.clone() }]);
            }
        }
        Ok(edits)
    }
}

//! Deleting rows, replacing and arranging fragments, and revising their records.

use std::collections::{HashMap, HashSet};
use std::sync::PoisonError;

use skipstone_index::storage::BlockWriter;
use skipstone_mask::{FragmentId, RowSet};

use super::chunks::{Substitutes, substituted};
use super::rebase::Rebased;
use super::{Action, Change, Operation};
use crate::manifest::{Deletion, Edits, Fate, Former, Manifest, MovesFile, Run, envelope};
use crate::{Fragment, Io, Result, Snapshot, Store, Table};

pub(super) struct Edited {
    /// The adopted files whose rows were all deleted or copied.
    pub(super) former: Vec<Former>,
    /// The files of the change that no fragment has after all.
    pub(super) unused: Vec<String>,
}

impl Change {
    /// `next` starts with the fragments of `kept`, and `new` are ours with their ids.
    pub(super) async fn edit_fragments(
        &mut self,
        kept: &Table,
        new: &[Fragment],
        rebased: &Rebased,
        next: &mut Manifest,
    ) -> Result<Edited> {
        // If it still has its trees, only recent fragments change.
        let is_partial = next.has_trees();
        let snapshot = if is_partial {
            kept.newest_snapshot().await?
        } else {
            kept.snapshot(&Io::default()).await?
        };
        let revised = self.revised(&snapshot);
        let mut substitutes: Substitutes =
            revised.iter().map(|(&id, fragment)| (id, vec![fragment.clone()])).collect();

        let mut losing = Vec::new();
        for (id, rows) in rebased.deleted.iter() {
            let Some(place) = snapshot.place(id) else { continue };
            let rows = &*snapshot.deleted(place, &Io::default()).await? | rows;
            losing.push((revised.get(&id.0).unwrap_or(&snapshot.fragments()[place]), rows));
        }
        losing
            .extend(rebased.carried.iter().map(|(nth, rows)| (&new[nth.0 as usize], rows.clone())));
        substitutes.extend(self.delete_rows(&snapshot.store, losing).await?);

        let mut replaced = HashSet::new();
        let mut left_out = Vec::new();
        for (old, own) in self.replacements() {
            let first = old.iter().find(|&&id| snapshot.place(FragmentId(id)).is_some());
            let mut standing_in = Vec::new();
            if let Some(&first) = first.filter(|_| !rebased.drops_gathering) {
                standing_in = substituted(&new[own.clone()], &substitutes);
                substitutes.extend(old.iter().map(|&id| (id, Vec::new())));
                substitutes.insert(first, standing_in.clone());
                replaced.extend(old.iter().copied());
            }
            left_out
                .extend(new[own].iter().filter(|one| standing_in.iter().all(|it| it.id != one.id)));
        }
        match self.arrangement() {
            Some(order) => {
                next.recent = arranged(snapshot.fragments(), order, &substitutes);
                next.chunks.clear();
                next.edits = Edits::default();
            }
            None if is_partial => next.recent = substituted(&next.recent, &substitutes),
            None => self.substitute(&snapshot, &substitutes, !replaced.is_empty(), next).await?,
        }
        if !replaced.is_empty() {
            self.store_moves(&snapshot.store, new, next).await?;
        }

        let mut live: HashSet<_> = new.iter().map(|fragment| fragment.id).collect();
        left_out.iter().for_each(|one| _ = live.remove(&one.id));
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
        if !is_partial {
            let of_indexes = next.indexes.iter_mut().map(|index| &mut index.segments);
            for segments in of_indexes.chain([&mut next.segments]) {
                segments.retain(|segment| segment.ids().any(|id| live.contains(&id)));
            }
        }
        // These follow the files themselves, and copy no rows.
        if matches!(self.operation, Operation::Adopt | Operation::Refresh) {
            former.clear();
        }
        let own = left_out.into_iter().filter(|one| !one.is_adopted()).map(|one| one.path.clone());
        let unattached = self.attachments().filter(|(id, _)| !live.contains(id));
        let unused = own.chain(unattached.map(|(_, file)| file.path.clone())).collect();
        Ok(Edited { former, unused })
    }

    /// By id, the fragments whose records it changes. An adopted file that another writer has
    /// revised keeps that record.
    pub(crate) fn revised(&self, snapshot: &Snapshot) -> HashMap<u32, Fragment> {
        let mut revised = HashMap::new();
        let find = |id| Some(&snapshot.fragments()[snapshot.place(FragmentId(id))?]);
        let mut edit = |fragment: &Fragment, edit: &dyn Fn(&mut Fragment)| {
            edit(revised.entry(fragment.id).or_insert_with(|| fragment.clone()));
        };
        let is_live = |id: u32| self.columns.ids.contains(&id);
        for action in &self.actions {
            match action {
                Action::Revise(revision) => {
                    let is_as_read = |it: &&Fragment| it.record().as_ref() == Some(&revision.from);
                    if let Some(fragment) = find(revision.id).filter(is_as_read) {
                        edit(fragment, &|it| *it = it.with_record(revision.to.clone()));
                    }
                }
                Action::FollowLog { id, entry, deletion } => {
                    if let Some(fragment) = find(*id) {
                        edit(fragment, &|it| {
                            it.log_entry = Some(entry.clone());
                            it.deletion.clone_from(deletion);
                        });
                    }
                }
                Action::Attach(id, file) => {
                    if let Some(fragment) = find(*id) {
                        edit(fragment, &|it| it.column_files.push(file.clone()));
                    }
                }
                Action::SetConstant(id, text) => {
                    for fragment in snapshot.fragments() {
                        edit(fragment, &|it| _ = it.constants.insert(*id, text.clone()));
                    }
                }
                Action::DetachDropped => {
                    let filled = &self.columns.history.filled;
                    let is_dropped = |id: u32| !is_live(id) && filled.iter().any(|it| it.id == id);
                    for fragment in snapshot.fragments() {
                        if fragment
                            .stored_ids()
                            .chain(fragment.constants.keys().copied())
                            .any(is_dropped)
                        {
                            edit(fragment, &|it| {
                                it.column_files.retain(|file| file.column_ids().any(is_live));
                                it.constants.retain(|&id, _| !is_dropped(id));
                            });
                        }
                    }
                }
                _ => {}
            }
        }
        revised
    }

    fn arrangement(&self) -> Option<&[(u32, Run)]> {
        self.actions.iter().find_map(|action| match action {
            Action::Arrange(order) => Some(&order[..]),
            _ => None,
        })
    }

    /// Stores all the deleted rows of each fragment that is `losing` some, and gives what is left of it.
    async fn delete_rows(
        &mut self,
        store: &Store,
        losing: Vec<(&Fragment, RowSet)>,
    ) -> Result<Substitutes> {
        let mut substitutes: Substitutes =
            losing.iter().map(|(it, _)| (it.id, Vec::new())).collect();
        let partial =
            losing.into_iter().filter(|(fragment, rows)| rows.len() < fragment.rows.into());
        let (fragments, sets): (Vec<_>, Vec<_>) = partial.unzip();
        for (fragment, deletion) in
            fragments.into_iter().zip(self.store_deletions(store, &sets).await?)
        {
            substitutes.insert(fragment.id, vec![Fragment { deletion, ..fragment.clone() }]);
        }
        Ok(substitutes)
    }

    /// Stores `sets` in one file, and says where each is that has rows.
    pub(crate) async fn store_deletions(
        &mut self,
        store: &Store,
        sets: &[RowSet],
    ) -> Result<Vec<Option<Deletion>>> {
        if sets.iter().all(RowSet::is_empty) {
            return Ok(vec![None; sets.len()]);
        }
        let mut out = BlockWriter::default();
        let mut push = |rows: &RowSet| (!rows.is_empty()).then(|| out.push(&rows.to_bytes()));
        let blocks = Vec::from_iter(sets.iter().map(&mut push));
        let bytes = out.finish();
        let size = bytes.len() as u64;
        let path = self.put(store, "_deletions", "deletions", bytes).await?;
        let deletion = |(rows, block): (&RowSet, Option<_>)| {
            Some(Deletion { path: path.clone(), size, block: block?, rows: rows.len() as u32 })
        };
        Ok(sets.iter().zip(blocks).map(deletion).collect())
    }

    async fn store_moves(
        &mut self,
        store: &Store,
        new: &[Fragment],
        next: &mut Manifest,
    ) -> Result<()> {
        let stored = self.moves.as_ref().and_then(|moves| {
            moves.lock().unwrap_or_else(PoisonError::into_inner).stored(new, next.moves.clone())
        });
        if let Some(stored) = stored {
            let path = self.put(store, "_deletions", "moves", envelope::seal(&stored)?).await?;
            next.moves = Some(MovesFile { version: next.version, path });
        }
        Ok(())
    }
}

/// `fragments` with their `substitutes`. Those in `order` stand together, where the first of them stood.
fn arranged(
    fragments: &[Fragment],
    order: &[(u32, Run)],
    substitutes: &Substitutes,
) -> Vec<Fragment> {
    let mut unlisted: HashMap<_, _> = fragments.iter().map(|one| (one.id, one)).collect();
    let mut listed = Vec::new();
    for &(id, run) in order {
        let Some(fragment) = unlisted.remove(&id) else { continue };
        let standing = substituted(std::slice::from_ref(fragment), substitutes);
        listed.extend(standing.into_iter().map(|one| Fragment { run: Some(run), ..one }));
    }
    let mut all = Vec::new();
    for fragment in fragments {
        if unlisted.contains_key(&fragment.id) {
            all.extend(substituted(std::slice::from_ref(fragment), substitutes));
        } else {
            all.append(&mut listed);
        }
    }
    all
}

//! Storing the list of fragments, so that what a commit writes does not grow with the table.

use std::collections::HashMap;

use super::Change;
use crate::manifest::{Chunk, EditFile, EditMap, Edits, Manifest, envelope};
use crate::{Fragment, Io, Result, Snapshot, Store};

impl Manifest {
    /// How many fragments it lists itself before they move to a chunk. A first chunk costs readers
    /// a round of requests, so it is put off for longer.
    fn most_recent_fragments(&self) -> usize {
        let is_first = self.chunks.is_empty() && self.chunk_tree.is_none();
        (self.fan_out() / if is_first { 2 } else { 8 }).max(1)
    }

    fn most_chunk_fragments(&self) -> usize {
        8 * self.fan_out()
    }

    /// Every query reads all edits, however few chunks it needs.
    fn most_edits(&self) -> usize {
        2 * self.most_chunk_fragments()
    }
}

/// How many edits a manifest lists itself before they move to a file.
const RECENT_EDITS: usize = 16;

/// Edited chunks are written again once that costs at most this many fragments for each edit.
const FRAGMENTS_PER_EDIT: usize = 4;

/// By id, the fragments that stand in the place of one that changes.
pub(super) type Substitutes = HashMap<u32, Vec<Fragment>>;

pub(super) fn substituted(old: &[Fragment], substitutes: &Substitutes) -> Vec<Fragment> {
    let mut new = Vec::new();
    for fragment in old {
        match substitutes.get(&fragment.id) {
            Some(others) => new.extend_from_slice(others),
            None => new.push(fragment.clone()),
        }
    }
    new
}

impl Change {
    /// Puts `substitutes` into `next`, which has the fragments of `snapshot`.
    pub(super) async fn substitute(
        &mut self,
        snapshot: &Snapshot,
        substitutes: &Substitutes,
        has_new_ids: bool,
        next: &mut Manifest,
    ) -> Result<()> {
        let fragments = snapshot.fragments();
        let (in_chunks, recent) = fragments.split_at(fragments.len() - next.recent.len());
        next.recent = substituted(recent, substitutes);

        let is_changed = |fragment: &&Fragment| substitutes.contains_key(&fragment.id);
        let mut is_stale = Vec::new();
        let mut edits = 0;
        let mut stale_fragments = 0;
        for (chunk, span) in next.chunks.iter().zip(&snapshot.chunks) {
            let own_edits =
                span.edits + fragments[span.places.clone()].iter().filter(is_changed).count();
            is_stale.push(own_edits > 0);
            if own_edits > 0 {
                edits += own_edits;
                stale_fragments += chunk.fragments;
            }
        }
        // Edits count only the rows that have gone.
        let gains_rows = in_chunks.iter().filter(is_changed).any(|old| {
            substitutes[&old.id].first().is_some_and(|new| new.live_rows() > old.live_rows())
        });
        let edits_are_few =
            stale_fragments > edits * FRAGMENTS_PER_EDIT && edits <= next.most_edits();
        if !has_new_ids && !gains_rows && edits_are_few {
            for old in in_chunks.iter().filter(is_changed) {
                let new = substitutes[&old.id].first();
                next.edits.rows_removed += old.live_rows() - new.map_or(0, Fragment::live_rows);
                next.edits.fragments_removed += usize::from(new.is_none());
                next.edits.recent.insert(old.id, new.cloned());
            }
            return self.seal_edits(&snapshot.store, &mut next.edits).await;
        }

        next.edits = Edits::default();
        let chunks = std::mem::take(&mut next.chunks).into_iter().zip(&snapshot.chunks);
        for ((chunk, span), is_stale) in chunks.zip(is_stale) {
            if is_stale {
                let new = substituted(&fragments[span.places.clone()], substitutes);
                self.seal(&snapshot.store, &new, next).await?;
            } else {
                next.chunks.push(chunk);
            }
        }
        Ok(())
    }

    /// Moves the manifest's own edits to a file, if they are many.
    async fn seal_edits(&mut self, store: &Store, edits: &mut Edits) -> Result<()> {
        if edits.recent.len() < RECENT_EDITS {
            return Ok(());
        }
        let mut sealed = std::mem::take(&mut edits.recent);
        // Opening reads every file, so small ones merge.
        while let Some(last) = edits.files.pop_if(|last| last.edits <= 2 * sealed.len()) {
            let mut merged: EditMap = envelope::read(store, &last.path, &Io::default()).await?;
            merged.append(&mut sealed);
            sealed = merged;
        }
        let path = self.put(store, "_fragments", "edits", envelope::seal(&sealed)?).await?;
        edits.files.push(EditFile { path, edits: sealed.len() });
        Ok(())
    }

    /// Moves the manifest's own fragments to a chunk, if many are harvested.
    pub(super) async fn seal_recent(&mut self, store: &Store, next: &mut Manifest) -> Result<()> {
        let harvested = next.recent.iter().take_while(|one| next.is_harvested(one)).count();
        if harvested < next.most_recent_fragments() {
            return Ok(());
        }
        let mut sealed: Vec<_> = next.recent.drain(..harvested).collect();
        // Opening reads every chunk, so small ones merge. A vacuum may have removed one.
        while let Some(last) = next.chunks.last()
            && last.fragments <= 2 * sealed.len()
            && last.fragments + sealed.len() <= next.most_chunk_fragments()
            && let Ok(older) = envelope::read::<Vec<_>>(store, &last.path, &Io::default()).await
        {
            sealed.splice(..0, older);
            next.chunks.pop();
        }
        self.seal(store, &sealed, next).await
    }

    /// Stores `fragments` in chunks, and adds those to `next`.
    async fn seal(
        &mut self,
        store: &Store,
        fragments: &[Fragment],
        next: &mut Manifest,
    ) -> Result<()> {
        for fragments in fragments.chunks(next.most_chunk_fragments()) {
            let bytes = envelope::seal(&fragments.to_vec())?;
            let path = self.put(store, "_fragments", "chunk", bytes).await?;
            next.chunks.push(Chunk::new(path, fragments));
        }
        Ok(())
    }
}

//! The files that some versions need.

use std::collections::{HashMap, HashSet};

use crate::manifest::{EditMap, Manifest, envelope};
use crate::{Fragment, Io, Result, Store};

#[derive(Default)]
pub(super) struct Needed {
    /// Relative to the table.
    own: HashSet<String>,
    /// The names of the adopted files that are named as a table names its own.
    adopted: HashSet<String>,
    /// The chunks and edit files that have been read, by path.
    lists: HashMap<String, List>,
}

#[derive(Default)]
struct List {
    /// The fragments that an edit file overrides.
    edited: Vec<u32>,
    /// Its fragments that later edits have overridden in every version so far.
    overridden: Vec<Fragment>,
}

/// The last part of `path`, if a table could have given it.
fn name(path: &str) -> Option<&str> {
    path.rsplit('/').next().filter(|name| Store::is_fresh_name(name))
}

impl Needed {
    pub(super) fn has(&self, path: &str) -> bool {
        self.own.contains(path)
    }

    pub(super) fn may_be_adopted(&self, path: &str) -> bool {
        name(path).is_some_and(|name| self.adopted.contains(name))
    }

    pub(super) async fn add(&mut self, store: &Store, manifest: &Manifest) -> Result<()> {
        // Its unknown parts might name files.
        envelope::require_features(store.uri(), "vacuum", &manifest.writer_features)?;
        let metadata = manifest.metadata_files(store).await?;
        let manifest = &mut manifest.clone();
        manifest.unfold(store).await?;
        self.read_lists(store, manifest).await?;
        self.own.extend(metadata);
        let moves = manifest.moves.iter().filter(|file| file.version == manifest.version);
        self.own.extend(moves.map(|file| file.path.clone()));

        let mut fragments = manifest.recent.clone();
        fragments.extend(manifest.edits.recent.values().flatten().cloned());
        let mut edited: HashSet<u32> = manifest.edits.recent.keys().copied().collect();
        let edit_files = manifest.edits.files.iter().rev().map(|file| &file.path);
        for path in edit_files.chain(manifest.chunks.iter().map(|chunk| &chunk.path)) {
            let Some(list) = self.lists.get_mut(path) else { continue };
            fragments.extend(list.overridden.extract_if(.., |one| !edited.contains(&one.id)));
            list.overridden.shrink_to_fit();
            edited.extend(&list.edited);
        }
        for fragment in fragments {
            self.own.extend(fragment.own_files().cloned());
            if fragment.is_adopted() {
                self.adopted.extend(name(&fragment.path).map(String::from));
            }
        }
        Ok(())
    }

    async fn read_lists(&mut self, store: &Store, manifest: &Manifest) -> Result<()> {
        let io = &Io::default();
        for chunk in &manifest.chunks {
            if !self.lists.contains_key(&chunk.path) {
                let overridden = envelope::read(store, &chunk.path, io).await?;
                self.lists.insert(chunk.path.clone(), List { edited: Vec::new(), overridden });
            }
        }
        for file in &manifest.edits.files {
            if !self.lists.contains_key(&file.path) {
                let edits: EditMap = envelope::read(store, &file.path, io).await?;
                let edited = edits.keys().copied().collect();
                let overridden = edits.into_values().flatten().collect();
                self.lists.insert(file.path.clone(), List { edited, overridden });
            }
        }
        Ok(())
    }
}

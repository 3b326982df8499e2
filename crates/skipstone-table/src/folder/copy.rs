//! Copying a version's files to the table's new name.
//!
//! Each copy gets a fresh name. The table may have been there before, and a vacuum may be about to
//! remove its files of that time.

use std::collections::{BTreeSet, HashMap};

use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;
use serde::Serialize;

use crate::manifest::check::Body;
use crate::manifest::{Chunk, EditMap, Entry, Manifest, Node, Segment, Tree, Trees, envelope};
use crate::{Error, Fragment, Io, Result, Store, Table};

const COPIES_IN_FLIGHT: usize = 16;

/// Lasts through the tries of one rename, so that each copies only what is new.
pub(super) struct Copies {
    pub(super) target: Store,
    /// By the path of the original.
    paths: HashMap<String, String>,
}

impl Copies {
    pub(super) fn to(target: &Store) -> Self {
        Self { target: target.clone(), paths: HashMap::new() }
    }

    /// Copies the files of `table`, and makes `manifest`, which has the same ones, name the copies.
    pub(super) async fn make(&mut self, table: &Table, manifest: &mut Manifest) -> Result<()> {
        let snapshot = table.snapshot(&Io::default()).await?;
        let metadata = table.manifest.metadata_files(&table.store).await?;
        let of_fragments = snapshot.fragments().iter().flat_map(Fragment::own_files);
        let originals: BTreeSet<_> = metadata.iter().chain(of_fragments).collect();

        // These name other files, so they are written anew, and then passed over below.
        self.write_lists(table).await?;
        let paths = Vec::from_iter(originals.into_iter().map(|from| (from, self.path_of(from))));
        let copies = Vec::from_iter(paths.iter().map(|(from, to)| self.copy(table, from, to)));
        futures::stream::iter(copies)
            .buffer_unordered(COPIES_IN_FLIGHT)
            .try_collect::<()>()
            .await?;

        manifest.named_files_mut().for_each(|path| self.redirect(path));
        let edited = manifest.edits.recent.values_mut().flatten();
        manifest.recent.iter_mut().chain(edited).for_each(|it| self.redirect_fragment(it));
        Ok(())
    }

    /// A local copy is a link.
    async fn copy(&self, table: &Table, from: &str, to: &str) -> Result<()> {
        let target = &self.target;
        if target.exists(to).await? {
            return Ok(());
        }
        let copied =
            target.objects.copy(&table.store.path(from), &target.path_to_change(to)?).await;
        let step = if target.is_remote() { "copy" } else { "make a hard link to" };
        copied.map_err(|it| Error::from(it).context(format_args!("cannot {step} `{from}`")))
    }

    async fn write_lists(&mut self, table: &Table) -> Result<()> {
        let io = &Io::default();
        let Trees { chunks, segments } = table.manifest.trees(&table.store, io).await?;
        for Chunk { path, .. } in chunks.entries().chain(&table.manifest.chunks) {
            let mut fragments: Vec<Fragment> = envelope::read(&table.store, path, io).await?;
            fragments.iter_mut().for_each(|fragment| self.redirect_fragment(fragment));
            self.write(path, &fragments).await?;
        }
        for file in &table.manifest.edits.files {
            let mut edits: EditMap = envelope::read(&table.store, &file.path, io).await?;
            edits.values_mut().flatten().for_each(|fragment| self.redirect_fragment(fragment));
            self.write(&file.path, &edits).await?;
        }
        self.write_tree(&chunks, |chunk| vec![&mut chunk.path]).await?;
        self.write_tree(&segments, |segment| Segment::files_mut(segment).collect()).await
    }

    async fn write_tree<T: Entry>(
        &mut self,
        tree: &Tree<T>,
        files_of: fn(&mut T) -> Vec<&mut String>,
    ) -> Result<()> {
        for (branch, node) in &tree.nodes {
            let mut node = Node { branches: node.branches.clone(), entries: node.entries.clone() };
            node.branches.iter_mut().for_each(|inner| self.redirect(&mut inner.path));
            node.entries.iter_mut().flat_map(files_of).for_each(|path| self.redirect(path));
            self.write(&branch.path, &node).await?;
        }
        Ok(())
    }

    async fn write(&mut self, original: &str, body: &(impl Serialize + Body)) -> Result<()> {
        let path = self.path_of(original);
        if self.target.exists(&path).await? {
            return Ok(());
        }
        self.target.put(&path, envelope::seal(body)?).await
    }

    fn redirect_fragment(&mut self, fragment: &mut Fragment) {
        fragment.own_files_mut().for_each(|path| self.redirect(path));
    }

    fn redirect(&mut self, path: &mut String) {
        *path = self.path_of(path);
    }

    fn path_of(&mut self, original: &str) -> String {
        let fresh = || {
            let (folder, name) = original.split_once('/').unwrap_or_default();
            let (_, extension) = name.split_once('.').unwrap_or_default();
            Store::fresh_name(folder, extension)
        };
        self.paths.entry(original.into()).or_insert_with(fresh).clone()
    }
}

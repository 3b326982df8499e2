//! The older chunks and segments of a large table, each kind in a tree of immutable nodes. A
//! manifest names only the roots, and a query reads only the branches in doubt.

use std::collections::HashSet;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::check::{Body, Verdict, own_path, require};
use super::{Chunk, Manifest, Outline, Segment, envelope};
use crate::{Error, Io, Result, Store};

const READS_IN_FLIGHT: usize = 64;

/// What the leaves of a tree list.
pub(crate) trait Entry:
    Body + Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static
{
    fn path(&self) -> &str;
    fn outline(&self) -> Outline;
}

impl Entry for Chunk {
    fn path(&self) -> &str {
        &self.path
    }

    fn outline(&self) -> Outline {
        Outline::of_chunk(self)
    }
}

impl Entry for Segment {
    fn path(&self) -> &str {
        &self.path
    }

    fn outline(&self) -> Outline {
        Outline::of_segment(self)
    }
}

/// Where a node is, and what is below it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Branch {
    pub(crate) path: String,
    /// 0 for a leaf.
    pub(crate) height: u8,
    #[serde(flatten)]
    pub(crate) outline: Outline,
}

/// A leaf has entries, and any other has branches.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Node<T> {
    pub(crate) branches: Vec<Branch>,
    pub(crate) entries: Vec<T>,
}

impl<T: Entry> Node<T> {
    pub(crate) fn outlines(&self) -> Vec<Outline> {
        let of_branches = self.branches.iter().map(|branch| branch.outline.clone());
        of_branches.chain(self.entries.iter().map(T::outline)).collect()
    }

    fn height(&self) -> u8 {
        self.branches.first().map_or(0, |branch| branch.height.saturating_add(1))
    }

    /// The branch that leads to it, once it is stored at `path`.
    pub(crate) fn branch(&self, path: String) -> Branch {
        Branch { path, height: self.height(), outline: Outline::merge(&self.outlines()) }
    }

    fn fits(&self, branch: &Branch) -> bool {
        let Outline { fragments, rows, .. } = branch.outline;
        self.height() == branch.height && Outline::counts(&self.outlines()) == (fragments, rows)
    }
}

impl<T: Entry> Body for Node<T> {
    fn check(&self) -> Verdict {
        self.entries.iter().try_for_each(T::check)?;
        self.branches.iter().try_for_each(|branch| own_path(&branch.path))?;
        let is_level = self.branches.iter().all(|branch| branch.height == self.branches[0].height);
        let is_of_one_kind = self.branches.is_empty() || self.entries.is_empty();
        require(is_level && is_of_one_kind, "its branches are of several heights")
    }
}

/// Says which of some branches or entries are wanted.
pub(crate) type Choice<'a> = &'a (dyn Fn(&[Outline]) -> Vec<bool> + Sync);

fn chosen<T>(all: Vec<T>, outline: impl Fn(&T) -> Outline, choice: Choice) -> Vec<T> {
    if all.is_empty() {
        return all;
    }
    let wanted = choice(&Vec::from_iter(all.iter().map(outline)));
    all.into_iter().zip(wanted).filter_map(|(one, is_wanted)| is_wanted.then_some(one)).collect()
}

/// Those nodes of one tree that have been read, level by level from the root.
pub(crate) struct Tree<T> {
    pub(crate) nodes: Vec<(Branch, Arc<Node<T>>)>,
}

impl<T: Entry> Tree<T> {
    pub(crate) async fn read(store: &Store, root: Option<&Branch>, io: &Io) -> Result<Self> {
        Self::descend(store, root, &|outlines| vec![true; outlines.len()], io).await
    }

    /// The entries that `choice` wants, of the tree at `root` and of the `newest` after it.
    pub(crate) async fn search(
        store: &Store,
        root: Option<&Branch>,
        newest: &[T],
        choice: Choice<'_>,
        io: &Io,
    ) -> Result<Vec<T>> {
        let tree = Self::descend(store, root, choice, io).await?;
        let entries = Vec::from_iter(tree.entries().chain(newest));
        Ok(chosen(entries, |entry| entry.outline(), choice).into_iter().cloned().collect())
    }

    async fn descend(
        store: &Store,
        root: Option<&Branch>,
        choice: Choice<'_>,
        io: &Io,
    ) -> Result<Self> {
        let mut nodes = Vec::new();
        let mut seen = HashSet::new();
        let mut level = Vec::from_iter(root.cloned());
        while !level.is_empty() {
            let wanted = chosen(std::mem::take(&mut level), |it| it.outline.clone(), choice);
            let read = |branch| Self::read_node(store, branch, io);
            let reads = futures::stream::iter(Vec::from_iter(wanted.into_iter().map(read)));
            let found: Vec<_> = reads.buffered(READS_IN_FLIGHT).try_collect().await?;
            for (branch, node) in found {
                if !seen.insert(branch.path.clone()) {
                    return Err(Error::damaged(&store.name(&branch.path), "a tree has it twice"));
                }
                level.extend_from_slice(&node.branches);
                nodes.push((branch, node));
            }
        }
        Ok(Self { nodes })
    }

    async fn read_node(store: &Store, branch: Branch, io: &Io) -> Result<(Branch, Arc<Node<T>>)> {
        let node: Arc<Node<T>> = envelope::read_shared(store, &branch.path, io).await?;
        if !node.fits(&branch) {
            return Err(Error::damaged(
                &store.name(&branch.path),
                "it is not what its tree counts",
            ));
        }
        Ok((branch, node))
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &T> {
        self.nodes.iter().flat_map(|(_, node)| &node.entries)
    }

    fn paths(&self) -> impl Iterator<Item = &String> {
        self.nodes.iter().map(|(branch, _)| &branch.path)
    }
}

/// Both trees of a version, whole.
pub(crate) struct Trees {
    pub(crate) chunks: Tree<Chunk>,
    pub(crate) segments: Tree<Segment>,
}

impl Manifest {
    pub(crate) fn has_trees(&self) -> bool {
        self.chunk_tree.is_some() || self.segment_tree.is_some()
    }

    pub(crate) async fn trees(&self, store: &Store, io: &Io) -> Result<Trees> {
        let (chunks, segments) = futures::try_join!(
            Tree::read(store, self.chunk_tree.as_ref(), io),
            Tree::read(store, self.segment_tree.as_ref(), io)
        )?;
        Ok(Trees { chunks, segments })
    }

    /// Lists every chunk and segment itself, and gives the trees that they were in.
    pub(crate) async fn unfold(&mut self, store: &Store) -> Result<Trees> {
        let trees = self.trees(store, &Io::default()).await?;
        self.chunks.splice(..0, trees.chunks.entries().cloned());
        self.segments.splice(..0, trees.segments.entries().cloned());
        self.chunk_tree = None;
        self.segment_tree = None;
        Ok(trees)
    }

    /// The table's own files that it needs, less those of its fragments.
    pub(crate) async fn metadata_files(&self, store: &Store) -> Result<Vec<String>> {
        let Trees { chunks, segments } = self.trees(store, &Io::default()).await?;
        let of_chunks = chunks.entries().map(|chunk| &chunk.path).chain(chunks.paths());
        let of_segments = segments.entries().flat_map(Segment::files).chain(segments.paths());
        Ok(self.named_files().chain(of_chunks).chain(of_segments).cloned().collect())
    }
}

//! Moving older chunks and segments into trees, so that a manifest does not grow with its table.

use std::collections::{HashMap, HashSet};

use futures::StreamExt;

use super::Change;
use crate::manifest::{Branch, Chunk, Entry, Manifest, Node, Tree, Trees, envelope};
use crate::summary::SummaryFile;
use crate::{Fragment, Io, Result, Store};

const READS_IN_FLIGHT: usize = 16;

/// How many entries of each kind stay in a manifest. As many again gather before any are moved.
fn staying(fan_out: usize) -> usize {
    (fan_out / 16).max(1)
}

/// How many of the first `entries` belong in the tree, of which the `old` ones were.
fn count_for_tree<T: Entry>(entries: &[T], old: &Tree<T>, fan_out: usize) -> usize {
    let paths: HashSet<_> = old.entries().map(T::path).collect();
    let moved = entries.iter().rposition(|it| paths.contains(it.path())).map_or(0, |at| at + 1);
    let staying = staying(fan_out);
    if entries.len() - moved >= 2 * staying { entries.len() - staying } else { moved }
}

impl Change {
    /// Gives `next` its trees. `unfolded` are those that it had, if it now lists their entries itself.
    pub(super) async fn fold(
        &mut self,
        store: &Store,
        unfolded: Option<Trees>,
        next: &mut Manifest,
    ) -> Result<()> {
        let fan_out = next.fan_out();
        let most_listed = next.chunks.len().max(next.segments_before_recent());
        let old = match unfolded {
            Some(trees) => trees,
            None if most_listed < 2 * staying(fan_out) => return Ok(()),
            None => next.unfold(store).await?,
        };
        let chunks = count_for_tree(&next.chunks, &old.chunks, fan_out);
        let movable = &next.segments[..next.segments_before_recent()];
        let segments = count_for_tree(movable, &old.segments, fan_out);
        Box::pin(complete_outlines(store, next, &old, chunks, segments)).await;

        let chunks = Vec::from_iter(next.chunks.drain(..chunks));
        next.chunk_tree = self.build_tree(store, &chunks, &old.chunks, fan_out).await?;
        let segments = Vec::from_iter(next.segments.drain(..segments));
        next.segment_tree = self.build_tree(store, &segments, &old.segments, fan_out).await?;
        Ok(())
    }

    /// The root of a tree of `entries`, which shares what nodes it can with the `old` one.
    async fn build_tree<T: Entry>(
        &mut self,
        store: &Store,
        entries: &[T],
        old: &Tree<T>,
        fan_out: usize,
    ) -> Result<Option<Branch>> {
        let by_start: HashMap<_, _> =
            old.nodes.iter().filter_map(|it| Some((first_path(&it.1)?, it))).collect();
        let mut nodes = Vec::from_iter(
            leaves(entries, old, fan_out)
                .into_iter()
                .map(|entries| Node { branches: Vec::new(), entries: entries.to_vec() }),
        );
        loop {
            let mut level = Vec::new();
            for node in &nodes {
                let same = first_path(node).and_then(|path| by_start.get(path));
                level.push(match same.filter(|(_, old)| **old == *node) {
                    Some((branch, _)) => branch.clone(),
                    None => node.branch(
                        self.put(store, "_fragments", "node", envelope::seal(node)?).await?,
                    ),
                });
            }
            if level.len() < 2 {
                return Ok(level.pop());
            }
            let parent =
                |branches: &[Branch]| Node { branches: branches.into(), entries: Vec::new() };
            nodes = level.chunks(fan_out).map(parent).collect();
        }
    }
}

fn first_path<T: Entry>(node: &Node<T>) -> Option<&str> {
    node.entries.first().map(T::path).or(node.branches.first().map(|branch| &*branch.path))
}

/// Cuts `entries` where a leaf of the `old` tree starts, so that one change rewrites one leaf.
fn leaves<'a, T: Entry>(entries: &'a [T], old: &Tree<T>, fan_out: usize) -> Vec<&'a [T]> {
    let starts: HashSet<_> =
        old.nodes.iter().filter_map(|(_, node)| node.entries.first().map(T::path)).collect();
    let stretches = entries.chunk_by(|_, next| !starts.contains(next.path()));
    stretches.flat_map(|stretch| stretch.chunks(fan_out)).collect()
}

/// Reads the ids and roll-ups that are not recorded of the first so many `chunks` and `segments`, as
/// those join the `old` trees. One that cannot be read is only never ruled out.
async fn complete_outlines(
    store: &Store,
    next: &mut Manifest,
    old: &Trees,
    chunks: usize,
    segments: usize,
) {
    let io = &Io::default();
    let moved: HashSet<_> = old.segments.entries().map(Entry::path).collect();
    let columns = &next.columns;
    let mut segments = Vec::from_iter(&mut next.segments[..segments]);
    segments.retain(|segment| segment.rollups.is_empty() && !moved.contains(segment.path()));
    let reads = segments.into_iter().map(|segment| async move {
        let file = SummaryFile::segment(store, segment, [].into());
        segment.rollups = file.rollups(columns, io).await.unwrap_or_default();
    });
    futures::stream::iter(Vec::from_iter(reads)).buffer_unordered(READS_IN_FLIGHT).count().await;

    let lacking = next.chunks[..chunks].iter_mut().filter(|chunk| chunk.ids.is_none());
    let reads = lacking.map(|chunk| async move {
        if let Ok(fragments) = envelope::read::<Vec<Fragment>>(store, &chunk.path, io).await {
            chunk.ids = Chunk::new(String::new(), &fragments).ids;
        }
    });
    futures::stream::iter(Vec::from_iter(reads)).buffer_unordered(READS_IN_FLIGHT).count().await;
}

//! Descends a level at a time, and gives up as soon as the rows are too many.

use super::format::{Node, read_leaf};
use crate::Result;
use crate::key::{Key, KeySet};
use crate::secondary::Segment;
use crate::storage::Block;

/// From a key up to but not including another; an absent end is open.
pub(crate) type KeyRange = (Vec<u8>, Option<Vec<u8>>);

/// A page that may have entries in some ranges.
pub(super) struct Candidate {
    block: Block,
    /// Its rows, if all are in the ranges, and else 0.
    pub(super) rows_inside: u64,
    /// The first key of the page after it, which its own keys do not pass.
    last: Option<Vec<u8>>,
}

/// The entries of a tree of one key that have one of `keys`.
pub(crate) fn ranges(keys: &KeySet) -> Vec<KeyRange> {
    let range = |(start, end): (Option<&Key>, Option<&Key>)| {
        (start.map(Key::to_bytes).unwrap_or_default(), end.map(Key::to_bytes))
    };
    keys.ranges().map(range).collect()
}

/// The rows in ascending `ranges`, ascending, unless there are clearly more than `most`.
pub(crate) async fn rows(
    segment: &Segment,
    ranges: &[KeyRange],
    most: u64,
) -> Result<Option<Vec<u32>>> {
    let are_few = |pages: &mut Vec<Candidate>| {
        let inside: u64 = pages.iter().map(|page| page.rows_inside).sum();
        // Each leaf costs at least as much as a few dozen rows.
        inside.max(32 * (pages.len() as u64).saturating_sub(2)) <= most
    };
    let Some(leaves) = leaves(segment, ranges, are_few).await? else { return Ok(None) };
    let mut rows = Vec::new();
    read(segment, &leaves, ranges, |_, row| rows.push(row)).await?;
    rows.sort_unstable();
    Ok(Some(rows))
}

/// The leaves that may have entries in `ranges`. At each level, `choose` may drop some of the pages,
/// or give up by returning false.
pub(super) async fn leaves(
    segment: &Segment,
    ranges: &[KeyRange],
    mut choose: impl FnMut(&mut Vec<Candidate>) -> bool,
) -> Result<Option<Vec<Block>>> {
    let source = &*segment.source;
    let mut nodes = vec![(source.load_one(segment.root(), Node::decode).await?, None::<Vec<u8>>)];
    loop {
        let mut pages = Vec::new();
        for (node, last) in &nodes {
            for (nth, is_inside) in children(node, last.as_deref(), ranges) {
                let next = node.children.get(nth + 1).map(|next| &next.first_key);
                pages.push(Candidate {
                    block: node.children[nth].block,
                    rows_inside: if is_inside { node.children[nth].rows } else { 0 },
                    last: next.or(last.as_ref()).cloned(),
                });
            }
        }
        if !choose(&mut pages) {
            return Ok(None);
        }
        let blocks: Vec<_> = pages.iter().map(|page| page.block).collect();
        let Some(level) = nodes.first().and_then(|(node, _)| node.level.checked_sub(1)) else {
            return Ok(Some(blocks));
        };
        let below = source.load(&blocks, |_, bytes| Node::decode(bytes)).await?;
        nodes = below.into_iter().zip(pages.into_iter().map(|page| page.last)).collect();
        if nodes.iter().any(|(node, _)| node.level != level) {
            return Err(source.damaged("the levels of a btree do not descend"));
        }
    }
}

/// Calls `take` with each entry of `leaves` that is in `ranges`, in order.
pub(super) async fn read(
    segment: &Segment,
    leaves: &[Block],
    ranges: &[KeyRange],
    mut take: impl FnMut(&[u8], u32),
) -> Result<()> {
    let source = &*segment.source;
    let mut open = ranges;
    for leaf in source.load(leaves, |_, bytes| Ok(bytes.to_vec())).await? {
        let wanted = |key: &[u8]| {
            while open.first()?.1.as_deref().is_some_and(|end| end <= key) {
                open = &open[1..];
            }
            Some(*open[0].0 <= *key)
        };
        read_leaf(&leaf, wanted, &mut take).map_err(|reason| source.damaged(reason))?;
    }
    Ok(())
}

/// The children that may have keys in `ranges`, each with whether it has no others.
fn children(node: &Node, last: Option<&[u8]>, ranges: &[KeyRange]) -> Vec<(usize, bool)> {
    let all = &node.children;
    let mut found = Vec::<(usize, bool)>::new();
    let Some(first) = all.first() else { return found };
    let passed =
        ranges.partition_point(|(_, end)| end.as_ref().is_some_and(|end| *end <= first.first_key));
    for (start, end) in
        ranges[passed..].iter().take_while(|(start, _)| last.is_none_or(|last| **start <= *last))
    {
        let from = all.partition_point(|child| child.first_key < *start);
        let to = end
            .as_ref()
            .map_or(all.len(), |end| all.partition_point(|child| child.first_key < *end));
        let fresh = found.last().map_or(0, |(nth, _)| nth + 1).max(from.saturating_sub(1));
        found.extend((fresh..to).map(|nth| (nth, from <= nth && nth + 1 < to)));
    }
    found
}

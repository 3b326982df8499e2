//! Descends a level at a time, and gives up as soon as the rows are too many.

use super::format::{Node, read_leaf};
use crate::Result;
use crate::key::{Key, KeySet};
use crate::secondary::Segment;

/// From a key up to but not including another; an absent end is open.
type KeyRange = (Vec<u8>, Option<Vec<u8>>);

/// The rows that have one of `keys`, ascending, unless there are clearly more than `most`.
pub(crate) async fn rows(segment: &Segment, keys: &KeySet, most: u64) -> Result<Option<Vec<u32>>> {
    let source = &*segment.source;
    let range = |(start, end): (Option<&Key>, Option<&Key>)| {
        (start.map(Key::to_bytes).unwrap_or_default(), end.map(Key::to_bytes))
    };
    let ranges: Vec<KeyRange> = keys.ranges().map(range).collect();
    // Each node comes with the first key of the one after it, which its own keys do not pass.
    let mut nodes = vec![(source.load_one(segment.root(), Node::decode).await?, None::<Vec<u8>>)];
    let leaves = loop {
        let mut blocks = Vec::new();
        let mut lasts = Vec::new();
        let mut inside = 0;
        for (node, last) in &nodes {
            for (nth, is_inside) in children(node, last.as_deref(), &ranges) {
                inside += if is_inside { node.children[nth].rows } else { 0 };
                blocks.push(node.children[nth].block);
                lasts.push(
                    node.children
                        .get(nth + 1)
                        .map(|next| &next.first_key)
                        .or(last.as_ref())
                        .cloned(),
                );
            }
        }
        // Each leaf costs at least as much as a few dozen rows.
        if inside.max(32 * (blocks.len() as u64).saturating_sub(2)) > most {
            return Ok(None);
        }
        let Some(level) = nodes.first().and_then(|(node, _)| node.level.checked_sub(1)) else {
            break blocks;
        };
        nodes = source
            .load(&blocks, |_, bytes| Node::decode(bytes))
            .await?
            .into_iter()
            .zip(lasts)
            .collect();
        if nodes.iter().any(|(node, _)| node.level != level) {
            return Err(source.damaged("the levels of a btree do not descend"));
        }
    };

    let mut rows = Vec::new();
    let mut open = &ranges[..];
    for leaf in source.load(&leaves, |_, bytes| Ok(bytes.to_vec())).await? {
        let wanted = |key: &[u8]| {
            while open.first()?.1.as_deref().is_some_and(|end| end <= key) {
                open = &open[1..];
            }
            Some(*open[0].0 <= *key)
        };
        read_leaf(&leaf, wanted, &mut rows).map_err(|reason| source.damaged(reason))?;
    }
    rows.sort_unstable();
    Ok(Some(rows))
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

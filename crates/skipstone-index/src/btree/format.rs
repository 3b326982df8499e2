//! The pages of a btree. Keys are as `Key::to_bytes` gives them.

use crate::storage::{Block, Decoder, Encoder, Malformed, Stored};

/// A page under a node.
#[derive(Debug)]
pub(super) struct Child {
    /// The rows of one key may go on from the page before.
    pub(super) first_key: Vec<u8>,
    pub(super) rows: u64,
    pub(super) block: Block,
}

#[derive(Debug)]
pub(super) struct Node {
    /// 0 if its children are leaves.
    pub(super) level: u8,
    pub(super) children: Vec<Child>,
}

impl Node {
    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = Encoder::default();
        out.number(self.level);
        out.list(&self.children, |out, child| {
            out.bytes(&child.first_key);
            out.number(child.rows);
            out.block(child.block);
        });
        out.finish()
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut input = Decoder::new(bytes);
        let child = |input: &mut Decoder| {
            Ok(Child {
                first_key: input.bytes()?.into(),
                rows: input.number::<u32>()?.into(),
                block: input.block()?,
            })
        };
        Ok(Self { level: input.number()?, children: input.list(child)? })
    }
}

impl Stored for Node {
    fn memory_size(&self) -> usize {
        self.children.iter().map(|child| size_of::<Child>() + child.first_key.len()).sum()
    }
}

/// A leaf is a list of entries, without a count. One has a row, and a key that shares its start
/// with the key before. An odd first number stands for that same key, and the gap to its next row.
#[derive(Default)]
pub(super) struct LeafWriter {
    pub(super) out: Encoder,
    pub(super) first_key: Vec<u8>,
    pub(super) rows: u64,
    key: Vec<u8>,
    row: u32,
}

impl LeafWriter {
    /// Entries come in the order of their keys, and then of their rows.
    pub(super) fn push(&mut self, key: &[u8], row: u32) {
        if self.rows > 0 && key == self.key {
            self.out.number(2 * u64::from(row - self.row) + 1);
        } else {
            let shared =
                key.iter().zip(&self.key).take_while(|(ours, theirs)| ours == theirs).count();
            self.out.number(2 * shared as u64);
            self.out.bytes(&key[shared..]);
            self.out.number(row);
            key.clone_into(&mut self.key);
        }
        if self.rows == 0 {
            self.first_key = key.into();
        }
        (self.row, self.rows) = (row, self.rows + 1);
    }
}

/// Calls `take` with each entry whose key `wanted` accepts, until that gives `None`.
pub(super) fn read_leaf(
    bytes: &[u8],
    mut wanted: impl FnMut(&[u8]) -> Option<bool>,
    mut take: impl FnMut(&[u8], u32),
) -> Result<(), Malformed> {
    let mut input = Decoder::new(bytes);
    let mut key = Vec::new();
    let mut row = 0_u32;
    let mut is_wanted = false;
    while !input.is_done() {
        let head: u64 = input.number()?;
        if head % 2 == 1 {
            row = u32::try_from(u64::from(row) + head / 2).map_err(Malformed::new)?;
        } else {
            key.truncate((head / 2) as usize);
            key.extend_from_slice(input.bytes()?);
            let Some(verdict) = wanted(&key) else { break };
            (row, is_wanted) = (input.number()?, verdict);
        }
        if is_wanted {
            take(&key, row);
        }
    }
    Ok(())
}

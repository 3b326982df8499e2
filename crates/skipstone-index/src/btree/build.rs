//! Sorts keys with their rows, and lays them out from the leaves up.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, LargeBinaryBuilder, RecordBatch, UInt32Array};
use arrow::datatypes::UInt32Type;

use super::format::{Child, LeafWriter, Node};
use super::layout::Layout;
use crate::Result;
use crate::batches::Sorter;
use crate::key::Keys;
use crate::secondary::{Builder, Place, Settings};
use crate::storage::BlockSpool;

/// A lookup reads through one leaf.
const LEAF_BYTES: usize = 4096;
const FAN_OUT: usize = 512;

pub(crate) struct TreeBuilder(Sorter);

impl TreeBuilder {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self(Sorter::new(settings.memory_limit as u64, |batch| Ok(vec![batch.column(0).clone()])))
    }

    /// Takes `keys`, with the row of the key at each place. Rows must not descend.
    pub(crate) fn add(
        &mut self,
        keys: &Keys,
        mut row_of: impl FnMut(u32) -> Option<u32>,
    ) -> Result<()> {
        let mut bytes = LargeBinaryBuilder::new();
        let mut rows = Vec::new();
        keys.for_each(|place, key| {
            if let Some(row) = row_of(place) {
                bytes.append_value(key);
                rows.push(row);
            }
        });
        self.add_entries(bytes, rows)
    }

    fn add_entries(&mut self, mut bytes: LargeBinaryBuilder, rows: Vec<u32>) -> Result<()> {
        let mut bytes = bytes.finish();
        arrow::array::Array::shrink_to_fit(&mut bytes);
        let columns: [(_, ArrayRef); 2] =
            [("key", Arc::new(bytes)), ("row", Arc::new(UInt32Array::from(rows)))];
        Ok(self.0.push(&RecordBatch::try_from_iter(columns)?)?)
    }

    /// Stores the tree, and gives its root.
    pub(crate) fn finish(self, out: &mut BlockSpool) -> Result<Vec<u8>> {
        let mut children = Vec::new();
        let mut leaf = LeafWriter::default();
        let mut end_leaf = |leaf: LeafWriter| -> Result<()> {
            children.push(Child {
                first_key: leaf.first_key,
                rows: leaf.rows,
                block: out.push(&leaf.out.finish())?,
            });
            Ok(())
        };
        for batch in self.0.finish()? {
            let batch = batch?;
            let keys = batch.column(0).as_binary::<i64>();
            let rows = batch.column(1).as_primitive::<UInt32Type>();
            for (key, &row) in keys.iter().flatten().zip(rows.values()) {
                if leaf.out.size() >= LEAF_BYTES {
                    end_leaf(std::mem::take(&mut leaf))?;
                }
                leaf.push(key, row);
            }
        }
        if leaf.rows > 0 {
            end_leaf(leaf)?;
        }

        let mut level = 0;
        while children.len() > FAN_OUT {
            let mut lower = std::mem::take(&mut children).into_iter().peekable();
            while let Some(first) = lower.peek() {
                let first_key = first.first_key.clone();
                let node = Node { level, children: lower.by_ref().take(FAN_OUT).collect() };
                let rows =
                    node.children.iter().map(|child| child.rows).sum::<u64>().min(u32::MAX.into());
                children.push(Child { first_key, rows, block: out.push(&node.encode())? });
            }
            level += 1;
        }
        Ok(Node { level, children }.encode())
    }
}

/// Gives each row one entry.
pub(super) struct KeyBuilder {
    layout: Layout,
    tree: TreeBuilder,
}

impl KeyBuilder {
    pub(super) fn new(layout: &Layout, settings: &Settings) -> Self {
        Self { layout: layout.clone(), tree: TreeBuilder::new(settings) }
    }
}

impl Builder for KeyBuilder {
    fn push(&mut self, first: Place, values: &ArrayRef) -> Result<()> {
        let Some(keys) = values.as_struct_opt() else {
            return self.tree.add(&Keys::from_array(values)?, |place| Some(first.row + place));
        };
        let keys = keys.columns().iter().map(|key| Keys::from_array(key));
        let keys: Vec<_> = keys.collect::<Result<_, _>>()?;
        let mut entries = LargeBinaryBuilder::new();
        let mut entry = Vec::new();
        for row in 0..values.len() {
            entry.clear();
            for (nth, key) in keys.iter().enumerate() {
                key.with_bytes(row, |bytes| self.layout.append(nth, bytes, &mut entry));
            }
            entries.append_value(&entry);
        }
        self.tree.add_entries(entries, (first.row..).take(values.len()).collect())
    }

    fn finish(self: Box<Self>, out: &mut BlockSpool) -> Result<Vec<u8>> {
        self.tree.finish(out)
    }
}

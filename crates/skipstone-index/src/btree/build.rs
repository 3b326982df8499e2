//! Sorts keys with their rows, and lays them out from the leaves up.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, LargeBinaryBuilder, RecordBatch, UInt32Array};
use arrow::datatypes::UInt32Type;

use super::format::{Child, LeafWriter, Node};
use crate::Result;
use crate::batches::Sorter;
use crate::key::Keys;
use crate::secondary::{Builder, Place};
use crate::storage::BlockSpool;

const SORT_MEMORY: u64 = 512 << 20;

/// A lookup reads through one leaf.
const LEAF_BYTES: usize = 4096;
const FAN_OUT: usize = 512;

pub(crate) struct TreeBuilder(Sorter);

impl TreeBuilder {
    pub(crate) fn new() -> Self {
        Self(Sorter::new(SORT_MEMORY, |batch| Ok(vec![batch.column(0).clone()])))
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
        let mut bytes = bytes.finish();
        arrow::array::Array::shrink_to_fit(&mut bytes);
        let columns: [(_, ArrayRef); 2] =
            [("key", Arc::new(bytes)), ("row", Arc::new(UInt32Array::from(rows)))];
        Ok(self.0.push(&RecordBatch::try_from_iter(columns)?)?)
    }
}

impl Builder for TreeBuilder {
    fn push(&mut self, first: Place, values: &ArrayRef) -> Result<()> {
        self.add(&Keys::from_array(values)?, |place| Some(first.row + place))
    }

    fn finish(self: Box<Self>, out: &mut BlockSpool) -> Result<Vec<u8>> {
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

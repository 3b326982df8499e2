//! Gathers the rows of each value.

use arrow::array::ArrayRef;
use hashbrown::HashMap;
use skipstone_mask::RowSetBuilder;

use crate::key::Keys;
use crate::secondary::{Builder, Place};
use crate::storage::{BlockSpool, Encoder};
use crate::{Error, Result};

/// Every search goes through all the values.
const MOST_VALUES: usize = 1 << 14;

#[derive(Default)]
pub(super) struct BitmapBuilder {
    values: HashMap<Vec<u8>, Gathered>,
    /// The position of the fragment at hand, and how many of its rows have come.
    position: u32,
    open_rows: usize,
    memory: usize,
}

#[derive(Default)]
struct Gathered {
    rows: u64,
    open: RowSetBuilder,
    /// The stored rows of each earlier fragment that has any.
    closed: Vec<(u32, Vec<u8>)>,
}

impl Builder for BitmapBuilder {
    fn push(&mut self, first: Place, values: &ArrayRef) -> Result<()> {
        Keys::from_array(values)?.for_each(|place, key| {
            let row = first.offset + place;
            self.values.entry_ref(key).or_default().open.push_run(row..row + 1);
        });
        (self.position, self.open_rows) = (first.position, self.open_rows + values.len());
        match self.values.len() {
            ..=MOST_VALUES => Ok(()),
            _ => Err(Error::Unsuited(format!(
                "it has over {MOST_VALUES} different values, too many for a bitmap: use a btree"
            ))),
        }
    }

    fn end_fragment(&mut self) {
        for value in self.values.values_mut() {
            let rows = std::mem::take(&mut value.open).finish();
            if !rows.is_empty() {
                let bytes = rows.to_bytes();
                (value.rows, self.memory) = (value.rows + rows.len(), self.memory + bytes.len());
                value.closed.push((self.position, bytes));
            }
        }
        self.open_rows = 0;
    }

    fn memory(&self) -> usize {
        self.memory + 2 * self.open_rows
    }

    fn finish(self: Box<Self>, out: &mut BlockSpool) -> Result<Vec<u8>> {
        let mut values = Vec::from_iter(self.values);
        let mut root = Encoder::default();
        values.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        root.number(values.len() as u64);
        for (key, value) in values {
            let mut rows = Encoder::default();
            rows.list(&value.closed, |rows, (position, bytes)| {
                rows.number(*position);
                rows.bytes(bytes);
            });
            root.bytes(&key);
            root.number(value.rows);
            root.block(out.push(&zstd::bulk::compress(&rows.finish(), 1)?)?);
        }
        Ok(root.finish())
    }
}

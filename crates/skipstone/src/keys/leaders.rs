//! Drops the rows of a chunk that cannot be among the first of an order, before anything sorts them.

use arrow::buffer::BooleanBuffer;
use arrow::compute::SortOptions;
use arrow::datatypes::Schema;
use skipstone_machine::cpu::test_each;

use super::{Grouper, sort_keys};
use crate::Result;
use crate::pipeline::Chunk;

/// Beyond so many, keeping the best of each partition in order takes too long.
const MOST_IN_PARTITION: usize = 128;

const GROUPER_BYTES: usize = 4 << 20;

/// Only the first `count` rows of each partition are wanted, and those that tie with them.
#[derive(Debug, Clone)]
pub(crate) struct Leaders {
    /// Some columns, and their schema without dictionaries.
    pub(crate) partition: Vec<usize>,
    pub(crate) partition_schema: Schema,
    /// The first key of the order.
    pub(crate) column: usize,
    pub(crate) order: SortOptions,
    pub(crate) count: usize,
}

impl Leaders {
    /// At least the wanted rows of `chunk`.
    pub(crate) fn keep(&self, chunk: Chunk) -> Result<Chunk> {
        if self.count == 0 || chunk.rows / 4 < self.count {
            return Ok(chunk);
        }
        let Some(keys) = sort_keys(&chunk.columns[self.column].flat()?, self.order) else {
            return Ok(chunk);
        };
        let leading = if self.partition.is_empty() {
            let bar = *keys.clone().select_nth_unstable(self.count - 1).1;
            Some(BooleanBuffer::new(test_each(&keys, |key| key <= bar).into(), 0, keys.len()))
        } else {
            self.in_partitions(&chunk, &keys)?
        };
        Ok(match leading {
            Some(leading) => chunk.keep(&leading.into()),
            None => chunk,
        })
    }

    /// `None` if too few rows would go.
    fn in_partitions(&self, chunk: &Chunk, keys: &[i64]) -> Result<Option<BooleanBuffer>> {
        let count = self.count;
        if count > MOST_IN_PARTITION {
            return Ok(None);
        }
        let mut grouper = Grouper::new(&self.partition_schema, GROUPER_BYTES)?;
        let partitions = grouper.groups(&chunk.pick(&self.partition))?;
        if count * grouper.len() > chunk.rows / 2 {
            return Ok(None);
        }
        let mut best = vec![i64::MAX; count * grouper.len()];
        let offer = |(&key, &partition): (&i64, &usize)| {
            let best = &mut best[count * partition..][..count];
            if let [only] = best {
                *only = key.min(*only);
            } else if key < best[count - 1] {
                let place = best.partition_point(|&other| other <= key);
                best[place..].rotate_right(1);
                best[place] = key;
            }
        };
        // Few rows get in if the better end comes first.
        if keys.first() <= keys.last() {
            keys.iter().zip(&partitions).for_each(offer);
        } else {
            keys.iter().zip(&partitions).rev().for_each(offer);
        }
        let leads = |row: usize| keys[row] <= best[count * partitions[row] + count - 1];
        Ok(Some(BooleanBuffer::collect_bool(keys.len(), leads)))
    }
}

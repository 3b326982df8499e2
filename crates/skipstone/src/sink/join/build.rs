//! The rows of one side of a join, and the tables that find them by their keys.

use std::sync::{Arc, Mutex, PoisonError};

use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use datafusion::execution::memory_pool::MemoryReservation;

use crate::Result;
use crate::keys::{KeyIndex, NO_KEY};
use crate::pipeline::{Buffer, Chunk, Context, Pipeline, Stored};

/// The memory for a build side: its batches, their copy in one, and the table.
pub(super) fn build_cost(bytes: usize, rows: usize) -> usize {
    2 * bytes + 32 * rows
}

pub(crate) enum Build {
    Memory(Arc<BuildSide>),
    /// It is too large for the limit, or for one array.
    Outside(Stored),
}

impl Build {
    pub(crate) async fn collect(
        rows: Pipeline,
        schema: &SchemaRef,
        context: &Arc<Context>,
    ) -> Result<Self> {
        let batches = rows.into_batches(schema, context);
        Ok(match Stored::collect(batches, schema, build_cost, context).await? {
            Stored::Memory(buffer) => match BuildSide::new(buffer, schema) {
                Ok(side) => Self::Memory(side),
                Err(buffer) => Self::Outside(Stored::Memory(buffer)),
            },
            on_disk => Self::Outside(on_disk),
        })
    }

    pub(crate) fn rows(&self) -> usize {
        match self {
            Self::Memory(side) => side.rows.rows,
            Self::Outside(stored) => stored.rows(),
        }
    }

    pub(crate) fn in_memory(&self) -> Option<&BuildSide> {
        match self {
            Self::Memory(side) => Some(side),
            Self::Outside(_) => None,
        }
    }
}

/// Some columns, and for each whether NULL equals NULL.
type KeyColumns = (Vec<usize>, Vec<bool>);

pub(crate) struct BuildSide {
    pub(crate) rows: Chunk,
    /// The one that served as a filter mostly serves the join too.
    indexes: Mutex<Vec<(KeyColumns, Arc<KeyIndex>)>>,
    _reservation: MemoryReservation,
}

impl BuildSide {
    /// Gives `buffer` back if a column has more text or dictionary entries than an array can hold.
    pub(super) fn new(buffer: Buffer, schema: &SchemaRef) -> Result<Arc<Self>, Buffer> {
        let whole = concat_batches(schema, &buffer.batches).ok();
        let Some(whole) = whole.filter(|whole| whole.num_rows() < NO_KEY as usize) else {
            return Err(buffer);
        };
        let rows = whole.into();
        Ok(Arc::new(Self { rows, indexes: Mutex::default(), _reservation: buffer.reservation }))
    }

    pub(crate) fn index(&self, columns: &[usize], nulls_match: &[bool]) -> Result<Arc<KeyIndex>> {
        let wanted = (columns.to_vec(), nulls_match.to_vec());
        let mut indexes = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, index)) = indexes.iter().find(|(columns, _)| *columns == wanted) {
            return Ok(index.clone());
        }
        let index = Arc::new(KeyIndex::new(&self.rows.pick(columns), nulls_match)?);
        indexes.push((wanted, index.clone()));
        Ok(index)
    }
}

/// The rows of each key.
pub(super) struct JoinTable {
    pub(super) index: Arc<KeyIndex>,
    /// Where the rows of each key start in `rows`. Both are empty if no key has two.
    starts: Vec<u32>,
    rows: Vec<u32>,
}

impl JoinTable {
    pub(super) fn new(index: Arc<KeyIndex>) -> Self {
        let keyed = || (0_u32..).zip(&index.row_keys).filter(|(_, key)| **key != NO_KEY);
        let count = keyed().count();
        if count == index.len() {
            return Self { index, starts: Vec::new(), rows: Vec::new() };
        }
        let mut starts = vec![0_u32; index.len() + 2];
        for (_, &key) in keyed() {
            starts[key as usize + 2] += 1;
        }
        for key in 2..starts.len() {
            starts[key] += starts[key - 1];
        }
        // Filling in a key's rows moves its start to its end, which is the next key's start.
        let mut rows = vec![0; count];
        for (row, &key) in keyed() {
            let next = &mut starts[key as usize + 1];
            rows[*next as usize] = row;
            *next += 1;
        }
        Self { index, starts, rows }
    }

    pub(super) fn is_unique(&self) -> bool {
        self.starts.is_empty()
    }

    /// How many rows a key has on average.
    pub(super) fn fan_out(&self) -> usize {
        (self.rows.len() / self.index.len().max(1)).max(1)
    }

    #[inline]
    pub(super) fn rows(&self, key: u32) -> &[u32] {
        let key = key as usize;
        if self.is_unique() {
            return &self.index.key_rows[key..=key];
        }
        &self.rows[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}

//! Rows of a segment, fragment by fragment.

use std::ops::{Add, Sub};

use skipstone_mask::{FragmentId, RowAddrSet, RowSet};

use crate::storage::Stored;

/// Offsets in fragments, by the fragments' positions in a segment. A position may repeat.
#[derive(Debug, Clone, Default)]
pub struct Rows(pub Vec<(u32, RowSet)>);

impl Rows {
    /// Those in the fragments that `ids` name, by position.
    pub fn addresses(self, ids: &[Option<FragmentId>]) -> RowAddrSet {
        let named = |(position, rows)| Some(((*ids.get(position as usize)?)?, rows));
        self.0.into_iter().filter_map(named).collect()
    }

    fn by_position(&self) -> RowAddrSet {
        self.0.iter().map(|(position, rows)| (FragmentId(*position), rows.clone())).collect()
    }
}

impl Add<&Self> for Rows {
    type Output = Self;

    fn add(mut self, more: &Self) -> Self {
        self.0.extend_from_slice(&more.0);
        self
    }
}

impl Sub<&Self> for Rows {
    type Output = Self;

    fn sub(self, others: &Self) -> Self {
        if self.0.is_empty() || others.0.is_empty() {
            return self;
        }
        let left = &self.by_position() - &others.by_position();
        Self(left.iter().map(|(position, rows)| (position.0, rows.clone())).collect())
    }
}

impl Stored for Rows {
    fn memory_size(&self) -> usize {
        self.0.iter().map(|(_, rows)| size_of::<(u32, RowSet)>() + rows.heap_size()).sum()
    }
}

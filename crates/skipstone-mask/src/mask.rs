//! Allow lists and block lists.

use crate::interval::Endpoint;
use crate::operators::logic_operators;
use crate::{FragmentId, RowAddr, RowAddrSet, RowSet};

/// A selection of rows: those listed, or all but those listed. Cloning and `!` are O(1).
///
/// A mask does not know the table, so a block list also selects every address that holds no row.
/// [`rows_in`](Self::rows_in) cuts it down to a fragment's real rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowAddrMask {
    listed: RowAddrSet,
    blocks: bool,
}

impl RowAddrMask {
    /// Selects no row.
    pub fn allow_nothing() -> Self {
        Self::allow(RowAddrSet::default())
    }

    /// Selects every row.
    pub fn all_rows() -> Self {
        Self::block(RowAddrSet::default())
    }

    /// Selects only `rows`.
    pub fn allow(rows: RowAddrSet) -> Self {
        Self { listed: rows, blocks: false }
    }

    /// Selects all but `rows`.
    pub fn block(rows: RowAddrSet) -> Self {
        Self { listed: rows, blocks: true }
    }

    /// The selected rows, if this is an allow list.
    pub fn allow_list(&self) -> Option<&RowAddrSet> {
        (!self.blocks).then_some(&self.listed)
    }

    /// The rows left out, if this is a block list.
    pub fn block_list(&self) -> Option<&RowAddrSet> {
        self.blocks.then_some(&self.listed)
    }

    /// The rows that are allowed or blocked.
    pub(crate) fn listed(&self) -> &RowAddrSet {
        &self.listed
    }

    /// Whether `addr` is selected.
    pub fn contains(&self, addr: RowAddr) -> bool {
        self.listed.contains(addr) != self.blocks
    }

    /// Whether this is the empty allow list.
    pub fn is_nothing(&self) -> bool {
        !self.blocks && self.listed.is_empty()
    }

    /// Whether this is the empty block list.
    pub fn is_all(&self) -> bool {
        self.blocks && self.listed.is_empty()
    }

    /// Whether `other` selects every address that this mask selects.
    ///
    /// A block list is never a subset of an allow list, as it selects every unlisted fragment.
    pub fn is_subset(&self, other: &Self) -> bool {
        match (self.blocks, other.blocks) {
            (false, false) => self.listed.is_subset(&other.listed),
            (false, true) => self.listed.is_disjoint(&other.listed),
            (true, false) => false,
            (true, true) => other.listed.is_subset(&self.listed),
        }
    }

    /// The selected offsets of a fragment that has `rows` rows.
    pub fn rows_in(&self, fragment: FragmentId, rows: u32) -> RowSet {
        let all = RowSet::from(0..rows);
        match (self.listed.get(fragment), self.blocks) {
            (Some(listed), false) => &all & listed,
            (Some(listed), true) => &all - listed,
            (None, false) => RowSet::new(),
            (None, true) => all,
        }
    }
}

impl Endpoint for RowAddrMask {
    fn least() -> Self {
        Self::allow_nothing()
    }

    fn greatest() -> Self {
        Self::all_rows()
    }

    fn shares(&self, other: &Self) -> bool {
        self.blocks == other.blocks && self.listed.shares(&other.listed)
    }

    fn implies(&self, other: &Self) -> bool {
        self.is_subset(other)
    }

    fn negate(self) -> Self {
        Self { listed: self.listed, blocks: !self.blocks }
    }

    fn and(self, other: Self) -> Self {
        if self.is_nothing() || other.is_all() || self.shares(&other) {
            return self;
        }
        if other.is_nothing() || self.is_all() {
            return other;
        }
        let ours = self.listed;
        let theirs = other.listed;
        match (self.blocks, other.blocks) {
            (false, false) => Self::allow(ours.intersection(theirs)),
            (false, true) => Self::allow(ours.difference(&theirs)),
            (true, false) => Self::allow(theirs.difference(&ours)),
            (true, true) => Self::block(ours.union(theirs)),
        }
    }

    fn or(self, other: Self) -> Self {
        if self.is_all() || other.is_nothing() || self.shares(&other) {
            return self;
        }
        if other.is_all() || self.is_nothing() {
            return other;
        }
        let ours = self.listed;
        let theirs = other.listed;
        match (self.blocks, other.blocks) {
            (false, false) => Self::allow(ours.union(theirs)),
            (false, true) => Self::block(theirs.difference(&ours)),
            (true, false) => Self::block(ours.difference(&theirs)),
            (true, true) => Self::block(ours.intersection(theirs)),
        }
    }
}

logic_operators!([] RowAddrMask);

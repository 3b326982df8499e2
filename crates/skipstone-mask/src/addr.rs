//! The names of fragments and rows.

use std::fmt;

/// Identifies a fragment within its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FragmentId(pub u32);

impl fmt::Display for FragmentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The place of a row in a table, `fragment << 32 | offset`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RowAddr(u64);

impl RowAddr {
    /// The address of row `offset` of `fragment`. No row has the offset `u32::MAX`.
    pub const fn new(fragment: FragmentId, offset: u32) -> Self {
        Self((fragment.0 as u64) << 32 | offset as u64)
    }

    /// The fragment that holds the row.
    pub const fn fragment(self) -> FragmentId {
        FragmentId((self.0 >> 32) as u32)
    }

    /// The row's position in its fragment's file.
    pub const fn offset(self) -> u32 {
        self.0 as u32
    }
}

impl From<u64> for RowAddr {
    fn from(bits: u64) -> Self {
        Self(bits)
    }
}

impl From<RowAddr> for u64 {
    fn from(addr: RowAddr) -> Self {
        addr.0
    }
}

impl fmt::Debug for RowAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RowAddr({}, {})", self.fragment(), self.offset())
    }
}

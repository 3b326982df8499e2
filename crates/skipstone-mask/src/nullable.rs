//! Three-valued masks.

use std::fmt;

use crate::interval::Endpoint;
use crate::operators::logic_operators;
use crate::{Interval, NotNested, RowAddr, RowAddrMask, Truth};

/// A [`Truth`] for every row. Cloning and `!` are O(1).
#[derive(Clone, PartialEq, Eq)]
pub struct NullableRowAddrMask {
    /// The TRUE rows within the rows that are not FALSE. Three-valued NOT, AND and OR on these two
    /// levels are the interval rules, and without NULLs the levels share one mask.
    levels: Interval<RowAddrMask>,
}

impl NullableRowAddrMask {
    /// FALSE on every row.
    pub fn allow_nothing() -> Self {
        RowAddrMask::allow_nothing().into()
    }

    /// TRUE on every row.
    pub fn all_rows() -> Self {
        RowAddrMask::all_rows().into()
    }

    /// NULL on every row.
    pub fn all_null() -> Self {
        Self { levels: Interval::unknown() }
    }

    /// NULL on `null_rows`, TRUE on the rest of `true_rows`, and FALSE elsewhere.
    pub fn new(true_rows: RowAddrMask, null_rows: RowAddrMask) -> Self {
        let levels = Interval::nested(&true_rows & !&null_rows, &true_rows | &null_rows);
        Self { levels }
    }

    /// TRUE on `true_rows`, NULL on the rest of `not_false_rows`, and FALSE elsewhere.
    ///
    /// # Errors
    ///
    /// If `true_rows` is not a subset of `not_false_rows`.
    pub fn from_levels(
        true_rows: RowAddrMask,
        not_false_rows: RowAddrMask,
    ) -> Result<Self, NotNested> {
        Interval::new(true_rows, not_false_rows).map(|levels| Self { levels })
    }

    /// The value on one row.
    pub fn truth(&self, addr: RowAddr) -> Truth {
        if self.true_rows().contains(addr) {
            Truth::True
        } else if self.not_false_rows().contains(addr) {
            Truth::Null
        } else {
            Truth::False
        }
    }

    /// The rows that are TRUE.
    pub fn true_rows(&self) -> &RowAddrMask {
        self.levels.lower()
    }

    /// The rows that are TRUE or NULL.
    pub fn not_false_rows(&self) -> &RowAddrMask {
        self.levels.upper()
    }

    /// The rows that are NULL.
    pub fn null_rows(&self) -> RowAddrMask {
        self.levels.to_recheck()
    }

    /// The rows that a WHERE clause keeps. Call it last: NOT tells NULL from FALSE.
    pub fn drop_nulls(&self) -> RowAddrMask {
        self.true_rows().clone()
    }
}

/// TRUE on the selected rows and FALSE elsewhere.
impl From<RowAddrMask> for NullableRowAddrMask {
    fn from(mask: RowAddrMask) -> Self {
        Self { levels: Interval::exact(mask) }
    }
}

impl Endpoint for NullableRowAddrMask {
    fn least() -> Self {
        Self::allow_nothing()
    }

    fn greatest() -> Self {
        Self::all_rows()
    }

    fn shares(&self, other: &Self) -> bool {
        self.true_rows().shares(other.true_rows())
            && self.not_false_rows().shares(other.not_false_rows())
    }

    fn implies(&self, other: &Self) -> bool {
        self.true_rows().is_subset(other.true_rows())
            && (self.levels.is_shared() || self.not_false_rows().is_subset(other.not_false_rows()))
    }

    fn negate(self) -> Self {
        Self { levels: self.levels.negate() }
    }

    fn and(self, other: Self) -> Self {
        Self { levels: self.levels.and(other.levels) }
    }

    fn or(self, other: Self) -> Self {
        Self { levels: self.levels.or(other.levels) }
    }
}

logic_operators!([] NullableRowAddrMask);

impl fmt::Debug for NullableRowAddrMask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NullableRowAddrMask")
            .field("true_rows", self.true_rows())
            .field("not_false_rows", self.not_false_rows())
            .finish()
    }
}

//! The ways from a three-valued interval to a two-valued one.

use crate::{IndexExprResult, Interval, NullableRowAddrMask};

/// Bounds on a predicate's value, ordered `FALSE < NULL < TRUE`: what an index answers with.
pub type NullableIndexExprResult = Interval<NullableRowAddrMask>;

impl NullableIndexExprResult {
    /// Bounds on the rows that a WHERE clause keeps. Call it last: NOT tells NULL from FALSE.
    pub fn drop_nulls(&self) -> IndexExprResult {
        Interval::nested(self.lower().drop_nulls(), self.upper().drop_nulls())
    }

    /// The tightest bounds on `p IS NULL`, where `self` bounds `p`.
    pub fn is_null(&self) -> Self {
        let lower = self.lower();
        let upper = self.upper();
        if self.is_shared() {
            return Self::exact(lower.null_rows().into());
        }
        // IS NULL is not monotone, so each bound needs both ends.
        let only_null = lower.not_false_rows() & !upper.true_rows();
        let maybe_null = upper.not_false_rows() & !lower.true_rows();
        Self::nested(only_null.into(), maybe_null.into())
    }

    /// The tightest bounds on `p IS TRUE`, where `self` bounds `p`.
    pub fn is_true(&self) -> Self {
        Self::nested(self.lower().drop_nulls().into(), self.upper().drop_nulls().into())
    }
}

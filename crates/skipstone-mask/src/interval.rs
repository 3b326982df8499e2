//! The interval algebra, written once for both kinds of mask.

use crate::RowAddrMask;
use crate::operators::logic_operators;

/// A mask that can bound an [`Interval`]. Not exported, so only this crate's masks can.
///
/// The operations consume their operands, so that rows with no other owner can change in place.
pub trait Endpoint: Clone + Eq {
    /// FALSE on every row.
    fn least() -> Self;
    /// TRUE on every row.
    fn greatest() -> Self;
    /// An O(1) test that implies equality.
    fn shares(&self, other: &Self) -> bool;
    /// Whether `self <= other` on every row.
    fn implies(&self, other: &Self) -> bool;
    /// NOT on every row.
    fn negate(self) -> Self;
    /// The minimum on every row.
    fn and(self, other: Self) -> Self;
    /// The maximum on every row.
    fn or(self, other: Self) -> Self;
}

/// A lower bound exceeded its upper bound on some row, so one of them is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the lower bound exceeds the upper bound on at least one row")]
pub struct NotNested;

/// What is known of a predicate: `lower <= truth <= upper` on every row.
///
/// Used as [`IndexExprResult`] or [`NullableIndexExprResult`](crate::NullableIndexExprResult).
/// Cloning and `!` are O(1).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interval<M> {
    lower: M,
    upper: M,
}

/// The rows that certainly pass a filter, within the rows that may.
///
/// NULL counts as FALSE here, so `!` is not SQL's NOT: negate before dropping NULLs.
pub type IndexExprResult = Interval<RowAddrMask>;

impl<M: Endpoint> Interval<M> {
    /// The answer is `mask`.
    pub fn exact(mask: M) -> Self {
        Self::nested(mask.clone(), mask)
    }

    /// No row's value exceeds `mask`.
    pub fn at_most(mask: M) -> Self {
        Self::nested(M::least(), mask)
    }

    /// No row's value is below `mask`.
    pub fn at_least(mask: M) -> Self {
        Self::nested(mask, M::greatest())
    }

    /// Any row may have any value.
    pub fn unknown() -> Self {
        Self::nested(M::least(), M::greatest())
    }

    /// The answer lies between two masks. Equal masks are shared, as in [`exact`](Self::exact).
    ///
    /// # Errors
    ///
    /// If `lower` exceeds `upper` on any row.
    pub fn new(lower: M, upper: M) -> Result<Self, NotNested> {
        if lower == upper {
            Ok(Self::exact(lower))
        } else if lower.implies(&upper) {
            Ok(Self::nested(lower, upper))
        } else {
            Err(NotNested)
        }
    }

    /// Rows that are TRUE here are returned unchecked, so one wrong bit is a wrong answer.
    pub fn lower(&self) -> &M {
        &self.lower
    }

    /// Rows that are not TRUE here are never read.
    pub fn upper(&self) -> &M {
        &self.upper
    }

    /// Whether the bounds are equal.
    pub fn is_exact(&self) -> bool {
        self.lower == self.upper
    }

    /// Whether `lower` is FALSE on every row, which an exact result's can be too.
    pub fn is_at_most(&self) -> bool {
        self.lower == M::least()
    }

    /// Whether `upper` is TRUE on every row, which an exact result's can be too.
    pub fn is_at_least(&self) -> bool {
        self.upper == M::greatest()
    }

    /// Joins two answers to one predicate: the greatest lower and the least upper bound.
    ///
    /// # Errors
    ///
    /// If the answers contradict each other on any row.
    pub fn meet(&self, other: &Self) -> Result<Self, NotNested> {
        let ours = self.clone();
        let theirs = other.clone();
        Self::new(ours.lower.or(theirs.lower), ours.upper.and(theirs.upper))
    }

    /// For bounds that are nested by construction.
    pub(crate) fn nested(lower: M, upper: M) -> Self {
        Self { lower, upper }
    }

    /// Whether both ends are one mask, which need only be operated on once.
    pub(crate) fn is_shared(&self) -> bool {
        self.lower.shares(&self.upper)
    }

    pub(crate) fn negate(self) -> Self {
        Self::nested(self.upper.negate(), self.lower.negate())
    }

    pub(crate) fn and(self, other: Self) -> Self {
        self.end_by_end(other, M::and)
    }

    pub(crate) fn or(self, other: Self) -> Self {
        self.end_by_end(other, M::or)
    }

    /// `op` must be monotone, which keeps the ends nested.
    fn end_by_end(self, other: Self, op: impl Fn(M, M) -> M) -> Self {
        if self.is_shared() && other.is_shared() {
            // While they live, the lower ends cannot be changed in place.
            drop((self.upper, other.upper));
            return Self::exact(op(self.lower, other.lower));
        }
        Self::nested(op(self.lower, other.lower), op(self.upper, other.upper))
    }
}

impl IndexExprResult {
    /// The rows that only evaluating the filter can decide: in `upper` but not in `lower`.
    pub fn to_recheck(&self) -> RowAddrMask {
        if self.is_shared() {
            return RowAddrMask::allow_nothing();
        }
        &self.upper & !&self.lower
    }
}

logic_operators!([M: Endpoint] Interval<M>);

use skipstone_index::Predicate;
use skipstone_mask::Truth;
use skipstone_table::FieldPath;

use super::ExprRef;
use crate::bounds::ExprBounds;

/// A filter as three-valued logic over questions that an index may answer.
#[derive(Debug)]
pub(super) enum IndexExpr {
    Constant(Truth),
    /// The question, and the part of the filter that it stands for.
    Leaf(Question, ExprRef),
    Not(Box<IndexExpr>),
    And(Vec<IndexExpr>),
    Or(Vec<IndexExpr>),
    IsNull(Box<IndexExpr>),
    IsTrue(Box<IndexExpr>),
}

#[derive(Debug)]
pub(super) enum Question {
    /// No index understands it, so its answer is the unknown interval.
    Unknown,
    /// For every index on the field.
    Predicate(FieldPath, Predicate),
    /// For the zone maps of its fields.
    Bounds(ExprBounds),
}

impl std::ops::Not for IndexExpr {
    type Output = Self;

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}

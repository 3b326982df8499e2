use crate::key::KeySet;

/// A question about one field, in the terms of its keys.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Predicate {
    /// TRUE on NULL and FALSE elsewhere.
    IsNull,
    /// FALSE on NULL and TRUE elsewhere. It is its own query so that an index which only knows
    /// where values may be can still answer it.
    IsNotNull,
    /// NULL on NULL, and otherwise whether the value's key is in the set. Comparisons, BETWEEN
    /// and IN all take this form.
    In(KeySet),
}

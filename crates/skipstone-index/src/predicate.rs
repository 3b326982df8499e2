use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray};

use crate::Needles;
use crate::key::{Key, KeySet};

/// A question about one field, in the terms of its keys.
#[derive(Debug, Clone)]
pub enum Predicate {
    /// TRUE on NULL and FALSE elsewhere.
    IsNull,
    /// FALSE on NULL and TRUE elsewhere. It is its own query so that an index which only knows
    /// where values may be can still answer it.
    IsNotNull,
    /// NULL on NULL, and otherwise whether the value's key is in the set. Comparisons, BETWEEN
    /// and IN all take this form.
    In(KeySet),
    /// NULL on NULL, and FALSE on text that lacks the needles.
    Matches(Needles),
    /// NULL on NULL, and otherwise whether a list has any of the keys.
    HasAny(Vec<Key>),
    /// NULL on NULL, and otherwise whether a list has all of the keys, of which there is at least one.
    HasAll(Vec<Key>),
    /// Whatever a deterministic function makes of the value.
    Function(Arc<dyn Function>),
}

/// A test of one field's values.
pub trait Function: Debug + Send + Sync {
    /// The truth for each of `values`, unless it fails on one.
    fn run(&self, values: ArrayRef) -> Option<BooleanArray>;
}

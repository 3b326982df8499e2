use skipstone_mask::Truth;

use crate::key::{Key, KeySet, KeyType};

/// A test of one value, in the terms of its keys.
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
}

impl Predicate {
    /// Whether a boolean is `truth`.
    pub fn is(truth: bool) -> Self {
        Self::In(KeySet::any_of(KeyType::Integer, [Key::Narrow(truth.into())]))
    }

    /// Whether, on a boolean, it gives that boolean.
    pub(crate) fn is_identity(&self) -> bool {
        let Self::In(keys) = self else { return false };
        let has = |truth| keys.decide_one(&Key::Narrow(truth), &Key::Narrow(truth)) == Some(true);
        has(1) && !has(0)
    }

    pub(crate) fn on_null(&self) -> Truth {
        match self {
            Self::IsNull => Truth::True,
            Self::IsNotNull => Truth::False,
            Self::In(_) => Truth::Null,
        }
    }

    /// What it gives for all keys from `min` to `max`, unless that varies.
    pub(crate) fn on_keys(&self, min: &Key, max: &Key) -> Option<Truth> {
        match self {
            Self::IsNull => Some(Truth::False),
            Self::IsNotNull => Some(Truth::True),
            Self::In(keys) => keys.decide_one(min, max).map(Truth::from),
        }
    }
}

//! A part of a filter, as an index sees it.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use skipstone_mask::Truth;

use crate::Predicate;
use crate::key::{Key, KeySet};

/// An expression over an index's first key.
#[derive(Debug, Clone)]
pub enum Term {
    /// The key itself, under any cast that keeps its order and its keys.
    Key,
    /// One value.
    Literal(ArrayRef),
    /// A function or an operator.
    Call(Call),
    /// Another column or field.
    Other,
}

/// A function has its first name. The operators that have one are `like`, `ilike`, `regexp_like`,
/// `cast` and `try_cast`.
#[derive(Debug, Clone)]
pub struct Call {
    /// In small letters, and empty for any other operator.
    pub name: String,
    /// In order.
    pub arguments: Vec<Term>,
    /// Of the result.
    pub data_type: DataType,
    /// What the function has prepared of its constant arguments, for a kind that knows the type.
    pub prepared: Option<Arc<dyn Any + Send + Sync>>,
}

/// Whether `predicate` holds for `term`.
#[derive(Debug, Clone)]
pub struct Question {
    /// What is tested.
    pub term: Term,
    /// The test.
    pub predicate: Predicate,
    /// The answer for any value of the key, if it depends on nothing else.
    pub function: Option<Arc<dyn Function>>,
}

/// A test of a key's values.
pub trait Function: Debug + Send + Sync {
    /// The truth for each of `values`. It is absent where the test may fail.
    fn run(&self, values: ArrayRef) -> Vec<Option<Truth>>;
}

/// Tests that must all hold, of an index's first keys.
#[derive(Debug, Clone)]
pub enum Conjunction {
    /// One for each key.
    Each(Vec<Predicate>),
    /// The keys are one of these lists. The answer may give FALSE in place of NULL.
    Tuples(Vec<Vec<Key>>),
}

impl Term {
    /// Whether the key is in it.
    pub fn has_key(&self) -> bool {
        matches!(self, Self::Key)
            || self.as_call().is_some_and(|(_, all)| all.iter().any(Self::has_key))
    }

    /// The name and the arguments, if it is a call.
    pub(crate) fn as_call(&self) -> Option<(&str, &[Self])> {
        let Self::Call(call) = self else { return None };
        Some((&call.name, &call.arguments))
    }

    /// Its value, if it is a literal other than NULL.
    pub(crate) fn value(&self) -> Option<&ArrayRef> {
        let Self::Literal(value) = self else { return None };
        (value.logical_null_count() == 0).then_some(value)
    }

    pub(crate) fn text(&self) -> Option<String> {
        let value = self.value().filter(|value| value.data_type().is_string())?;
        Some(cast(value, &DataType::Utf8).ok()?.as_string::<i32>().value(0).into())
    }
}

impl Question {
    /// About the key itself.
    pub fn on_key(predicate: Predicate) -> Self {
        Self { term: Term::Key, predicate, function: None }
    }

    /// The set, if it asks whether the key itself is in one.
    pub(crate) fn keys(&self) -> Option<&KeySet> {
        match (&self.term, &self.predicate) {
            (Term::Key, Predicate::In(keys)) => Some(keys),
            _ => None,
        }
    }

    /// The call, if it asks whether one is TRUE.
    pub(crate) fn condition(&self) -> Option<(&str, &[Term])> {
        let is_boolean =
            matches!(&self.term, Term::Call(call) if call.data_type == DataType::Boolean);
        self.term.as_call().filter(|_| is_boolean && self.predicate.is_identity())
    }

    /// Its NOT, if that is a question too.
    pub(super) fn negated(&self) -> Option<Self> {
        let Predicate::In(keys) = &self.predicate else { return None };
        let predicate = Predicate::In(!keys.clone());
        Some(Self { term: self.term.clone(), predicate, function: None })
    }
}

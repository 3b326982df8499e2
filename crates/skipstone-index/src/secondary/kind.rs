//! What a kind of index implements.

use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use async_trait::async_trait;

use super::{
    Builder, Conjunction, FirstRows, Options, Question, Rows, Search, Segment, Settings, Term,
    TextIndex, Walk,
};
use crate::key::{Key, KeyType};
use crate::{Error, Result};

/// One kind of secondary index.
pub trait Kind: Debug + Send + Sync {
    /// The name that users and manifests know it by.
    fn name(&self) -> &'static str;

    /// Other names, in small letters.
    fn aliases(&self) -> &[&str] {
        &[]
    }

    /// What it answers, for `explain` to say where it does not.
    fn purpose(&self) -> &'static str;

    /// An index on keys of these types. It fails with [`Error::Misfit`] or [`Error::Option`].
    fn index(&self, keys: &[DataType], options: &Options) -> Result<Arc<dyn Index>>;

    /// The option that makes an index cover only a part of each value. Indexes that differ in it
    /// stand side by side.
    fn scope_option(&self) -> Option<&'static str> {
        None
    }

    /// Whether `advise` should try it on a key that has so many `distinct` values in a sample.
    fn is_advisable(&self, _distinct: usize) -> bool {
        true
    }
}

/// The type of the only one of `keys`, if that has an order.
pub(crate) fn ordered_key(keys: &[DataType]) -> Result<KeyType> {
    match keys {
        [key] if KeyType::of(key) != KeyType::Unordered => Ok(KeyType::of(key)),
        _ => Err(Error::Misfit),
    }
}

/// A kind, with the types of its keys and its options.
#[async_trait]
pub trait Index: Debug + Send + Sync {
    /// The type of what it stores. A segment that has another covers nothing.
    fn key_type(&self) -> KeyType;

    /// Names the libraries that what it stores rests on. A segment built under others covers nothing.
    fn meaning(&self) -> Option<String> {
        None
    }

    /// Starts a part of a segment. Several keys come as the fields of a struct.
    fn builder(&self, settings: &Settings) -> Box<dyn Builder>;

    /// How it answers a question about its first key, if it can.
    fn search(&self, question: &Question) -> Option<Box<dyn Search>>;

    /// Whether the question is what the index is for, so that `explain` and `advise` propose it.
    fn serves(&self, question: &Question) -> bool {
        self.search(question).is_some()
    }

    /// How it answers tests of several keys at once, if it can.
    fn search_together(&self, _: &Conjunction) -> Option<Box<dyn Search>> {
        None
    }

    /// Whether it gives the very rows of a key, at a cost that does not grow with the table.
    fn finds_keys(&self) -> bool {
        false
    }

    /// Each distinct value with its rows, if it keeps those.
    async fn groups(&self, _: &Segment) -> Result<Option<Vec<(Key, Arc<Rows>)>>> {
        Ok(None)
    }

    /// Whether [`Self::first_rows`] can take this walk.
    fn can_walk(&self, _: &Walk) -> bool {
        false
    }

    /// The first `count` rows of a walk, and those that tie with the last, unless they are too many.
    async fn first_rows(
        &self,
        _: &Segment,
        _: &Walk,
        _count: usize,
    ) -> Result<Option<FirstRows<u32>>> {
        Ok(None)
    }

    /// Itself, if it knows the terms of its texts.
    fn text(&self) -> Option<&dyn TextIndex> {
        None
    }

    /// How to get values of which `terms` make the same as of the key's own, if it keeps enough.
    fn stand_ins(&self, _terms: &[Term]) -> Option<Box<dyn StandInPlan>> {
        None
    }
}

/// From [`Index::stand_ins`].
#[async_trait]
pub trait StandInPlan: Send + Sync {
    /// About how much memory those of one row take.
    fn row_bytes(&self) -> usize;

    /// Those of one part of a segment.
    async fn load(&self, part: &Segment) -> Result<Arc<dyn StandIns>>;
}

/// Values that an expression may run on in place of the key's own.
pub trait StandIns: Send + Sync {
    /// The rows that have none.
    fn lacking(&self) -> &Rows;

    /// Some values, and for each of the segment's `rows` the place of its own among them.
    fn at(&self, rows: &[u32]) -> Result<(ArrayRef, Vec<u32>)>;
}

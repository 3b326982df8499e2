//! The keys of joins and groups: numbering the distinct ones, and testing rows against a join's.

mod encode;
mod filter;
mod groups;
mod hashed;
mod index;
mod integers;
mod interner;
mod leaders;
mod order;
mod packed;
mod rank;
mod slots;

pub(crate) use encode::encode;
pub(crate) use filter::{KeyFilter, Origin, Wanted};
pub(crate) use groups::Grouper;
pub(crate) use index::{KeyIndex, NO_KEY};
pub(crate) use leaders::Leaders;
pub(crate) use order::sort_keys;

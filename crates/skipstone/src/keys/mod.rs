//! The keys of joins and groups: numbering the distinct ones, and testing rows against a join's.

mod encode;
mod filter;
mod groups;
mod hashed;
mod index;
mod integers;
mod interner;
mod rank;

pub(crate) use filter::{KeyFilter, Wanted};
pub(crate) use groups::Grouper;
pub(crate) use index::{KeyIndex, NO_KEY};

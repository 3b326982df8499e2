//! What the secondary indexes share.
//!
//! An index is a [`Kind`] on one or more *keys*, each a field or an expression, with options. The
//! kind says which [`Question`]s it answers.
//!
//! A segment covers some fragments, and numbers their rows from 0, one fragment after another. It
//! keeps the NULL rows itself, and those on which an expression failed, so a kind deals only with
//! values. A builder that outgrows its memory is stored as one *part* of the segment, and another
//! takes the rows after it.

mod build;
mod kind;
mod options;
mod order;
mod question;
mod rows;
mod search;
mod segment;
#[cfg(test)]
mod tests;
mod text;

pub use build::{Builder, Place, SegmentBuilder, Settings};
pub(crate) use kind::ordered_key;
pub use kind::{Index, Kind, StandInPlan, StandIns};
pub use options::Options;
pub(crate) use order::merge_ties;
pub use order::{FirstRows, Tie, Walk, first_rows};
pub use question::{Call, Conjunction, Function, Question, Term};
pub use rows::Rows;
pub use search::{Hits, Lookup, Plan, Search};
pub use segment::Segment;
pub use text::{Candidates, Hit, TextIndex};

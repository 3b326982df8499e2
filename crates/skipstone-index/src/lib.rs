//! Typed predicates, and the indexes that answer them with an interval.
//!
//! An index sees one [`Predicate`] at a time, never AND, OR or NOT, and reads its bytes through
//! [`storage::BlockSource`]. Every field has a zone map. Each secondary kind is a folder that
//! implements [`secondary::Kind`], and a line in [`KINDS`].

pub mod batches;
mod bitmap;
mod bloom;
mod btree;
mod error;
pub mod key;
mod label_list;
mod ngram;
mod predicate;
pub mod secondary;
pub mod storage;
pub mod zone_map;

pub use error::{Error, Result};
pub use ngram::Needles;
pub use predicate::{Function, Predicate};

/// The secondary kinds, in the order in which to ask them: the cheap and exact ones first.
pub static KINDS: [&dyn secondary::Kind; 5] =
    [&bitmap::Bitmap, &btree::Btree, &label_list::LabelList, &bloom::Bloom, &ngram::Ngram];

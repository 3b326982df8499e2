//! Typed predicates, and the indexes that answer them with an interval.
//!
//! An index sees one test at a time, never OR or NOT, and reads its bytes through
//! [`storage::BlockSource`]. Every field has a zone map. Each secondary kind is a folder that
//! implements [`secondary::Kind`], and a line in [`KINDS`].

pub mod batches;
mod bitmap;
mod bloom;
mod btree;
mod error;
mod inverted;
mod json;
pub mod key;
mod label_list;
mod ngram;
mod predicate;
pub mod secondary;
pub mod storage;
pub mod zone_map;

pub use error::{Error, Result};
pub use predicate::Predicate;

/// The secondary kinds, in the order in which to ask them: the cheap and exact ones first.
pub static KINDS: [&dyn secondary::Kind; 8] = [
    &zone_map::ExpressionZones,
    &bitmap::Bitmap,
    &btree::Btree,
    &label_list::LabelList,
    &json::Json,
    &inverted::Inverted,
    &bloom::Bloom,
    &ngram::Ngram,
];

/// The kind of this name or alias. Letter case, `-` and `_` do not matter.
pub fn kind_called(name: &str) -> Option<&'static dyn secondary::Kind> {
    let letters = |name: &str| name.to_ascii_lowercase().replace(['-', '_'], "");
    let wanted = letters(name);
    KINDS
        .into_iter()
        .find(|kind| letters(kind.name()) == wanted || kind.aliases().contains(&&*wanted))
}

//! Typed predicates, and the indexes that answer them with an interval.
//!
//! An index sees one [`Predicate`] at a time, never AND, OR or NOT, and reads its bytes through
//! [`storage::BlockSource`]. Each kind of index is a folder that implements [`Index`].

pub mod batches;
mod error;
pub mod key;
mod predicate;
pub mod storage;
pub mod zone_map;

use async_trait::async_trait;
use skipstone_mask::{NullableIndexExprResult, RowAddrMask};

pub use error::{Error, Result};
pub use predicate::Predicate;

/// An index over one field of a table.
#[async_trait]
pub trait Index: Send + Sync {
    /// The name that users know this kind of index by.
    fn kind(&self) -> &'static str;

    /// Bounds the truth of `predicate` on every row of the table.
    ///
    /// Only rows in `open` still matter to the caller, so the index may leave others unknown.
    async fn search(
        &self,
        predicate: &Predicate,
        open: &RowAddrMask,
    ) -> Result<NullableIndexExprResult>;
}

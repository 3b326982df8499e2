//! Row addresses, masks and the interval algebra.
//!
//! Each type is built from the one before it:
//!
//! | Type | What it holds |
//! |---|---|
//! | [`RowSet`] | Offsets within one fragment |
//! | [`RowAddrSet`] | Rows of any number of fragments |
//! | [`RowAddrMask`] | An allow list or a block list of rows |
//! | [`NullableRowAddrMask`] | A [`Truth`] for every row |
//! | [`IndexExprResult`], [`NullableIndexExprResult`] | Two masks with the true answer between them |
//!
//! ```
//! use skipstone_mask::{FragmentId, IndexExprResult, RowAddrMask, RowSet};
//!
//! let fragment = FragmentId(0);
//! let rows = |run| RowAddrMask::allow([(fragment, RowSet::from(run))].into_iter().collect());
//!
//! // Rows 0..10 match, and rows 10..30 may.
//! let answer = IndexExprResult::new(rows(0..10), rows(0..30))?;
//!
//! let negated = !answer;
//! assert_eq!(negated.lower().rows_in(fragment, 100), RowSet::from(30..100));
//! assert_eq!(negated.to_recheck().rows_in(fragment, 100), RowSet::from(10..30));
//! # Ok::<(), skipstone_mask::NotNested>(())
//! ```

mod addr;
mod addr_set;
mod interval;
mod mask;
mod mask_format;
mod nullable;
mod nullable_result;
mod operators;
mod row_set;
mod search;
mod truth;
mod wire;

pub use addr::{FragmentId, RowAddr};
pub use addr_set::RowAddrSet;
pub use interval::{IndexExprResult, Interval, NotNested};
pub use mask::RowAddrMask;
pub use nullable::NullableRowAddrMask;
pub use nullable_result::NullableIndexExprResult;
pub use row_set::{RowSet, RowSetBuilder};
pub use truth::Truth;
pub use wire::DecodeError;

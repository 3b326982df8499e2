//! The integers inside pages, and pages for the Parquet library to read.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod deltas;
mod narrowed;
mod packed;
mod snappy;
mod source;

pub use deltas::{Deltas, Integer};
pub use packed::{one, signed, unpack, varint};
pub use snappy::Snappy;
pub use source::{LeafPages, Source, read_row_group};

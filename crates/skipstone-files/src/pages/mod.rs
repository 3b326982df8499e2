//! The integers inside pages, and pages for the Parquet library to read.

mod deltas;
mod narrowed;
mod packed;
mod source;

pub use deltas::Deltas;
pub use packed::{one, signed, unpack, varint};
pub use source::{LeafPages, Source, read_row_group};

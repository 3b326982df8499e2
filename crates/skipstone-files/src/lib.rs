//! What others' folders and Parquet files hold, in Arrow's terms, for loading and adopting alike.

mod error;
pub mod footers;
pub mod pages;
mod panics;
pub mod paths;
pub mod types;

pub use error::{Error, ErrorKind, Result};
pub use panics::{catch_panic, is_catching_panics, without_panic};

/// Ends the message for rows that a table would take with more or wider columns.
pub const MERGE_REMEDY: &str =
    "--add-columns, or `schema_mode=\"merge\"`, lets an append add columns and widen types";

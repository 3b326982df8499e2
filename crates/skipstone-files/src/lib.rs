//! What others' folders and Parquet files hold, in Arrow's terms, for loading and adopting alike.

mod error;
pub mod footers;
pub mod pages;
mod panics;
pub mod paths;
pub mod types;

pub use error::{Error, ErrorKind, Result};
pub use panics::{catch_panic, is_catching_panics, without_panic};

//! JSON in text: paths into a document, and what a value is as text, a number or a boolean.
//!
//! The SQL functions and the JSON index both take their meaning from here, so they cannot disagree.
//!
//! Of two equal keys in an object the first counts. `NaN` and `Infinity` are numbers, since Python
//! writes them.

mod access;
mod path;
mod print;
mod select;
#[cfg(test)]
mod tests;
mod value;

use arrow::datatypes::Field;
use jiter::{Jiter, JiterError};

pub use access::{Access, Function, Reading, Selector};
pub use path::{Path, Position, Step};
pub use print::{Style, write_string};
pub use value::Value;

const EXTENSION: &str = "arrow.json";

/// Why a document or a path cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The text is no JSON.
    #[error("it is not valid JSON: {} at byte {}", .0.error_type, .0.index + 1)]
    Malformed(#[from] JiterError),
    /// The path is malformed, or has a step that is not supported.
    #[error("`{path}` is no path: {reason}")]
    Path {
        /// Its start.
        path: String,
        /// What is wrong with it.
        reason: &'static str,
    },
}

/// The result of reading JSON.
pub type Result<T> = std::result::Result<T, Error>;

/// A parser at the start of `text`.
pub fn parser(text: &str) -> Jiter<'_> {
    Jiter::new(text.as_bytes()).with_allow_inf_nan()
}

/// Fails unless `text` is one JSON value.
pub fn check(text: &str) -> Result<()> {
    let mut parser = parser(text);
    parser.next_skip()?;
    Ok(parser.finish()?)
}

/// Whether `field` has Arrow's JSON type.
pub fn is_json(field: &Field) -> bool {
    field.extension_type_name() == Some(EXTENSION)
}

/// The text `field`, with Arrow's JSON type.
pub fn json_field(field: Field) -> Field {
    let mut metadata = field.metadata().clone();
    metadata.insert("ARROW:extension:name".to_owned(), EXTENSION.to_owned());
    metadata.insert("ARROW:extension:metadata".to_owned(), String::new());
    field.with_metadata(metadata)
}

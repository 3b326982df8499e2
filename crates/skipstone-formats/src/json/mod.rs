//! JSON objects: one a line, one after another, or in one array.

mod arrays;
mod framing;
mod read;
mod shape;
mod survey;
mod tape;

pub(crate) use read::Json;
pub(crate) use survey::survey;

use crate::text::Request;

/// JSON has a null of its own, so a string is one only if the user said so.
fn is_told_null(text: &str, request: &Request) -> bool {
    request.markers.told && request.markers.find(text) != 0
}

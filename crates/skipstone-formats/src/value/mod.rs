//! Values written as text: what type they suggest, and how they become arrays.

mod builder;
mod digits;
mod evidence;
mod example;
mod kind;
mod markers;
mod moment;
mod number;
mod scanner;
mod verdict;

pub(crate) use builder::{Builder, Style};
pub(crate) use evidence::{Class, Evidence};
pub(crate) use example::Readings;
pub(crate) use kind::Kind;
pub use markers::is_null_marker;
pub(crate) use markers::{MarkerSet, Markers};

fn boolean(text: &str) -> Option<bool> {
    if text.eq_ignore_ascii_case("true") {
        Some(true)
    } else {
        text.eq_ignore_ascii_case("false").then_some(false)
    }
}

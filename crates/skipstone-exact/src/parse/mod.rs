//! Reads values from text. Each function gives `None` for text that is not such a value.

pub(crate) mod bytes;
mod cursor;
pub(crate) mod interval;
pub(crate) mod number;
pub(crate) mod time;

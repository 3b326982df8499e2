//! The options that override what would be detected.

mod help;
mod parse;

use std::path::PathBuf;

use arrow::datatypes::Field;
use encoding_rs::Encoding;

use crate::format::Format;
pub use help::OptionInfo;

/// How to read the files. Whatever is not set is detected.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The texts that mean NULL, in place of the detected ones. An empty list or `[""]` means none.
    pub null: Option<Vec<String>>,
    pub(crate) column_types: Vec<Field>,
    pub(crate) format: Option<Format>,
    pub(crate) encoding: Option<&'static Encoding>,
    pub(crate) delimiter: Option<u8>,
    pub(crate) quote: Option<Option<u8>>,
    pub(crate) escape: Option<u8>,
    pub(crate) trim: Option<bool>,
    pub(crate) skip_rows: Option<u64>,
    pub(crate) header_rows: Option<u64>,
    pub(crate) skip_repeated_headers: Option<bool>,
    pub(crate) footer_rows: Option<u64>,
    pub(crate) keep_empty_rows: Option<bool>,
    pub(crate) pad_rows: bool,
    pub(crate) decimal: Option<DecimalMark>,
    pub(crate) date_order: Option<DateOrder>,
    pub(crate) hive_partitioning: Option<bool>,
    pub(crate) bad_lines: Option<PathBuf>,
}

/// The character before a number's fraction. The other of the two groups thousands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum DecimalMark {
    #[default]
    Point,
    Comma,
}

impl DecimalMark {
    /// The mark itself, and the one between thousands.
    pub(crate) fn characters(self) -> (char, char) {
        match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        }
    }
}

/// How to read `01/02/2024`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum DateOrder {
    #[default]
    DayFirst,
    MonthFirst,
}

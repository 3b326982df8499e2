//! Formats that carry their own schema.

pub(crate) mod ipc;
pub(crate) mod parquet;

use std::fmt::Display;

use crate::error::{Error, printable};
use crate::files::DataFile;
use crate::schema::Mapping;

/// The most rows in a batch.
const BATCH_ROWS: usize = 65_536;

/// The size that a batch aims for.
const BATCH_BYTES: usize = 2 << 20;

/// How many of `rows` rows, of `bytes` bytes in all, go in a batch.
fn batch_rows(rows: usize, bytes: usize, mapping: &Mapping) -> usize {
    let width = bytes.div_ceil(rows.max(1)).saturating_add(mapping.padding());
    (BATCH_BYTES / width.max(1)).clamp(1, BATCH_ROWS)
}

fn damaged(file: &DataFile, cause: impl Display) -> Error {
    let cause = printable(&cause.to_string(), 200);
    Error::input(&file.name, format_args!("it is damaged or cut short ({cause})"))
}

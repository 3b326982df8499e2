//! Formats that carry their own schema.

pub(crate) mod ipc;
pub(crate) mod parquet;

/// The most rows in a batch.
const BATCH_ROWS: usize = 65_536;

/// The size that a batch aims for.
const BATCH_BYTES: usize = 2 << 20;

/// How many of `rows` rows, of `bytes` bytes in all, go in a batch.
fn batch_rows(rows: usize, bytes: usize) -> usize {
    (BATCH_BYTES / bytes.div_ceil(rows.max(1)).max(1)).clamp(1, BATCH_ROWS)
}

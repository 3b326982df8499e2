//! Measuring, gathering and sorting record batches.

mod size;
mod sort;

use arrow::array::RecordBatch;
use arrow::compute::interleave_record_batch;

pub use size::decoded_bytes;
pub use sort::{Sorted, Sorter};

/// The rows at `cells`, each a batch and a row in it. They come in several batches if they have
/// more text than one array holds, or more values than a dictionary can number.
pub fn gather(batches: &[&RecordBatch], cells: &[(usize, usize)]) -> Vec<RecordBatch> {
    match (interleave_record_batch(batches, cells), cells) {
        (_, []) => Vec::new(),
        (Ok(batch), _) => vec![batch],
        (Err(_), &[(batch, row)]) => vec![batches[batch].slice(row, 1)],
        (Err(_), _) => {
            cells.chunks(cells.len().div_ceil(2)).flat_map(|half| gather(batches, half)).collect()
        }
    }
}

//! Moving between runs and roaring bitmaps.
//!
//! Bitmaps built here have only array and bitset containers, and roaring's operations keep it so.
//! Long runs have a form of their own.

use std::iter;

use roaring::RoaringBitmap;
use roaring::bitmap::Iter;

use super::{Run, bits, runs};

/// Roaring keeps a container for each aligned chunk of this many rows.
pub(super) const CHUNK_ROWS: u32 = 1 << 16;

/// The size of a container that is a bitset.
pub(super) const CHUNK_BYTES: usize = CHUNK_ROWS as usize / 8;

/// A container with more members than this is a bitset, and otherwise an array of `u16`.
pub(super) const ARRAY_MAX: u64 = 4096;

/// A container's header and allocation.
const CONTAINER_BYTES: u64 = 48;

pub(super) fn next_run(members: &mut Iter<'_>) -> Option<Run> {
    members.next_range().map(|run| *run.start()..*run.end() + 1)
}

/// The runs of the members in `window`, which must not be empty.
pub(super) fn runs_within(bitmap: &RoaringBitmap, window: Run) -> impl Iterator<Item = Run> {
    let mut members = bitmap.range(window);
    iter::from_fn(move || next_run(&mut members))
}

pub(super) fn heap_size(bitmap: &RoaringBitmap) -> usize {
    let containers = u64::from(bitmap.statistics().n_containers);
    bitmap.serialized_size() + (containers * CONTAINER_BYTES) as usize
}

/// Whether a bitmap of `runs` would take at most `budget` bytes. The budget also bounds the work.
pub(super) fn fits(runs: &[Run], budget: u64) -> bool {
    let mut bytes = 0;
    chunks(runs).all(|chunk| {
        bytes += CONTAINER_BYTES + 2 * count(runs, chunk).min(ARRAY_MAX);
        bytes <= budget
    })
}

pub(super) fn from_runs(runs: &[Run]) -> RoaringBitmap {
    let mut bitmap = RoaringBitmap::new();
    for chunk in chunks(runs) {
        if count(runs, chunk.clone()) <= ARRAY_MAX {
            bitmap.extend(runs::within(runs, chunk).flatten());
        } else {
            let mut words = [0; CHUNK_BYTES / 8];
            bits::set_runs(runs, chunk.start, &mut words);
            let bytes = words.map(u64::to_le_bytes);
            bitmap |= &RoaringBitmap::from_lsb0_bytes(chunk.start, bytes.as_flattened());
        }
    }
    bitmap
}

/// The rows `start + i` for each set bit `i`. `start` is a multiple of 8, and the rows fit `u32`.
pub(super) fn from_bits(start: u32, bytes: &[u8]) -> RoaringBitmap {
    // Roaring panics if given all 2^32 bits at once.
    let (low, high) = bytes.split_at(bytes.len().min(1 << 28));
    let mut bitmap = RoaringBitmap::from_lsb0_bytes(start, low);
    if !high.is_empty() {
        bitmap |= RoaringBitmap::from_lsb0_bytes(start + (1 << 31), high);
    }
    bitmap
}

fn count(runs: &[Run], chunk: Run) -> u64 {
    runs::within(runs, chunk).map(|run| runs::len(&run)).sum()
}

/// The chunks that hold any row of `runs`.
fn chunks(mut runs: &[Run]) -> impl Iterator<Item = Run> {
    let mut end = 0;
    iter::from_fn(move || {
        runs = runs::ending_after(runs, end);
        let start = runs.first()?.start.max(end) / CHUNK_ROWS * CHUNK_ROWS;
        end = start.saturating_add(CHUNK_ROWS);
        Some(start..end)
    })
}

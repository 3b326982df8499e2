//! Writing a window of a set as plain bits.

use roaring::RoaringBitmap;

use super::bitmap::{ARRAY_MAX, CHUNK_BYTES, CHUNK_ROWS};
use super::{Form, RowSet, Run, runs};

/// The header of a roaring bitmap with one bitset container, in roaring's portable format.
const HEADER_BYTES: usize = 16;

impl RowSet {
    /// The set that has `i` if bit `i % 8` of byte `i / 8` is set. Bits from `u32::MAX` on are ignored.
    pub fn from_bits(bytes: &[u8]) -> Self {
        let mut bitmap = super::bitmap::from_bits(0, &bytes[..bytes.len().min(1 << 29)]);
        bitmap.remove(u32::MAX);
        Self::from_bitmap(bitmap)
    }

    /// Overwrites `words` so that bit `i % 64` of word `i / 64` says whether `start + i` is a
    /// member. `start` must be a multiple of 64. The window may reach past `u32::MAX`.
    pub fn write_bits(&self, start: u32, words: &mut [u64]) {
        debug_assert!(start.is_multiple_of(64));
        words.fill(0);
        match self.form() {
            Form::Runs(runs) => set_runs(runs, start, words),
            Form::Bitmap(bitmap) => set_bitmap(bitmap, start, words),
        }
    }
}

/// The offsets that `words` stands for.
fn window(start: u32, words: &[u64]) -> Run {
    let end = u64::from(start) + 64 * words.len() as u64;
    start..u32::try_from(end).unwrap_or(u32::MAX)
}

pub(super) fn set_runs(runs: &[Run], start: u32, words: &mut [u64]) {
    if words.is_empty() {
        return;
    }
    for run in runs::within(runs, window(start, words)) {
        let first = (run.start - start) as usize;
        let last = (run.end - 1 - start) as usize;
        let head = u64::MAX << (first % 64);
        let tail = u64::MAX >> (63 - last % 64);
        let first = first / 64;
        let last = last / 64;
        if first == last {
            words[first] |= head & tail;
        } else {
            words[first] |= head;
            words[first + 1..last].fill(u64::MAX);
            words[last] |= tail;
        }
    }
}

fn set_bitmap(bitmap: &RoaringBitmap, mut start: u32, mut words: &mut [u64]) {
    while !words.is_empty() {
        let rows_left = CHUNK_ROWS - start % CHUNK_ROWS;
        let (chunk, later) = words.split_at_mut(words.len().min(rows_left.div_ceil(64) as usize));
        if !copy_dense(bitmap, start, chunk) {
            set_members(bitmap, start, chunk);
        }
        let Some(next) = start.checked_add(rows_left) else {
            return;
        };
        (start, words) = (next, later);
    }
}

fn set_members(bitmap: &RoaringBitmap, start: u32, words: &mut [u64]) {
    let mut members = bitmap.range(window(start, words));
    let mut batch = [0; 256];
    while let rows @ [_, ..] = members.next_many(&mut batch) {
        for row in rows {
            let bit = (*row - start) as usize;
            words[bit / 64] |= 1 << (bit % 64);
        }
    }
}

/// Copies a window within one chunk word by word, if it is dense enough to be a bitset.
///
/// Roaring does not lend out its words, but its serialised form ends with them, and that detour
/// is less work than visiting thousands of members.
fn copy_dense(bitmap: &RoaringBitmap, start: u32, words: &mut [u64]) -> bool {
    static ONES: [u8; CHUNK_BYTES] = [u8::MAX; CHUNK_BYTES];

    if 64 * words.len() as u64 <= ARRAY_MAX
        || bitmap.range_cardinality(window(start, words)) <= ARRAY_MAX
    {
        return false;
    }
    let members = RoaringBitmap::from_lsb0_bytes(start, &ONES[..8 * words.len()]) & bitmap;
    let mut bytes = [0; HEADER_BYTES + CHUNK_BYTES];
    if members.statistics().n_bitset_containers != 1
        || members.serialize_into(&mut bytes[..]).is_err()
    {
        return false;
    }
    let (stored, _) = bytes[HEADER_BYTES + (start % CHUNK_ROWS) as usize / 8..].as_chunks();
    for (word, bytes) in words.iter_mut().zip(stored) {
        *word = u64::from_le_bytes(*bytes);
    }
    true
}

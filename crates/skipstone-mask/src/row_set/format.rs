//! The stored form of a set, which [`RowSet::to_bytes`] specifies.

use super::{RowSet, RowSetBuilder, bitmap};
use crate::wire::{DecodeError, put_number, take_number};

const RUNS: u8 = 0;
const BITS: u8 = 1;

impl RowSet {
    /// The stored form. Equal sets give equal bytes.
    ///
    /// The first byte names the encoding. The shorter one is written, and runs on a tie. Numbers
    /// are unsigned LEB128, in as few bytes as they need.
    ///
    /// | Encoding | What follows |
    /// |---|---|
    /// | 0, runs | The number of maximal runs. For each, ascending: `2 * gap` if it has one row, or else `2 * gap + 1` and then its length less 2. `gap` is the first run's start, and for later runs the number of absent rows since the last, less 1 |
    /// | 1, bits | `skipped`, `n`, then `n` bytes, of which the first and last are not zero. Bit `j` of byte `i`, counting from the lowest, stands for the offset `8 * (skipped + i) + j` |
    ///
    /// There is no checksum: the file that holds the bytes supplies one.
    pub fn to_bytes(&self) -> Vec<u8> {
        let runs = self.encode_runs();
        self.encode_bits_below(runs.len()).unwrap_or(runs)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, in memory proportional to `bytes.len()`.
    ///
    /// # Errors
    ///
    /// If `bytes` is anything but one whole set.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        match bytes {
            [RUNS, body @ ..] => decode_runs(body),
            [BITS, body @ ..] => decode_bits(body),
            [other, ..] => Err(DecodeError::UnknownEncoding(*other)),
            [] => Err(DecodeError::Truncated),
        }
    }

    fn encode_runs(&self) -> Vec<u8> {
        let mut body = Vec::new();
        let mut count = 0;
        let mut earliest = 0;
        for run in self.runs() {
            let start = u64::from(run.start);
            let end = u64::from(run.end);
            let is_long = end - start > 1;
            put_number(&mut body, 2 * (start - earliest) + u64::from(is_long));
            if is_long {
                put_number(&mut body, end - start - 2);
            }
            earliest = end + 1;
            count += 1;
        }
        let mut out = vec![RUNS];
        put_number(&mut out, count);
        out.append(&mut body);
        out
    }

    /// The bits encoding, if it takes fewer than `limit` bytes.
    fn encode_bits_below(&self, limit: usize) -> Option<Vec<u8>> {
        let span = self.span();
        let skipped = span.start / 8;
        let n = (span.end.div_ceil(8) - skipped) as usize;
        let mut out = vec![BITS];
        put_number(&mut out, skipped.into());
        put_number(&mut out, n as u64);
        if out.len() + n >= limit {
            return None;
        }
        let lead = skipped as usize % 8;
        let mut words = vec![0; (lead + n).div_ceil(8)];
        self.write_bits(span.start / 64 * 64, &mut words);
        out.extend(words.into_iter().flat_map(u64::to_le_bytes).skip(lead).take(n));
        Some(out)
    }
}

fn decode_runs(mut bytes: &[u8]) -> Result<RowSet, DecodeError> {
    let mut builder = RowSetBuilder::default();
    let mut earliest = 0;
    for _ in 0..take_number(&mut bytes)? {
        let head = take_number(&mut bytes)?;
        let start = earliest + head / 2;
        let len = if head % 2 == 0 { 1 } else { take_number(&mut bytes)? + 2 };
        let end = u32::try_from(start + len).map_err(|_| DecodeError::OutOfRange)?;
        builder.push_run(start as u32..end);
        earliest = u64::from(end) + 1;
    }
    if !bytes.is_empty() {
        return Err(DecodeError::TrailingBytes);
    }
    Ok(builder.finish())
}

fn decode_bits(mut bytes: &[u8]) -> Result<RowSet, DecodeError> {
    let skipped = take_number(&mut bytes)?;
    let n = take_number(&mut bytes)?;
    if (bytes.len() as u64) < n {
        return Err(DecodeError::Truncated);
    }
    if bytes.len() as u64 > n {
        return Err(DecodeError::TrailingBytes);
    }
    let start = u32::try_from(8 * skipped).map_err(|_| DecodeError::OutOfRange)?;
    let unused = bytes.last().map_or(0, |last| last.leading_zeros());
    if 8 * (skipped + n) > 1 << 32 || 8 * (skipped + n) - u64::from(unused) > u64::from(u32::MAX) {
        return Err(DecodeError::OutOfRange);
    }
    Ok(RowSet::from_bitmap(bitmap::from_bits(start, bytes)))
}

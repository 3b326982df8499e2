//! The wire form of a mask, which [`RowAddrMask::to_bytes`] specifies.

use crate::wire::{DecodeError, put_number, take_number};
use crate::{FragmentId, RowAddrMask, RowAddrSet, RowSet};

const ALLOW: u8 = 0;
const BLOCK: u8 = 1;

impl RowAddrMask {
    /// The wire form. Two masks give equal bytes exactly when they are equal.
    ///
    /// The first byte is 0 for an allow list and 1 for a block list. The number of fragments that
    /// have listed rows follows, and then for each, ascending:
    ///
    /// 1. its id if it is the first, or else the number of ids passed over since the last;
    /// 2. the length in bytes of its rows;
    /// 3. its rows, as [`RowSet::to_bytes`] writes them.
    ///
    /// Numbers are unsigned LEB128, in as few bytes as they need. There is no checksum, and damage
    /// can turn one mask into another, so the caller must add one.
    ///
    /// ```
    /// use skipstone_mask::{FragmentId, RowAddrMask, RowSet};
    ///
    /// let mask = RowAddrMask::block([(FragmentId(7), RowSet::from(3..4))].into_iter().collect());
    /// assert_eq!(mask.to_bytes(), [1, 1, 7, 3, 0, 1, 6]);
    /// assert_eq!(RowAddrMask::from_bytes(&mask.to_bytes()), Ok(mask));
    /// ```
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = vec![self.block_list().map_or(ALLOW, |_| BLOCK)];
        put_number(&mut out, self.listed().iter().count() as u64);
        let mut earliest = 0;
        for (FragmentId(id), rows) in self.listed().iter() {
            let rows = rows.to_bytes();
            put_number(&mut out, u64::from(id) - earliest);
            put_number(&mut out, rows.len() as u64);
            out.extend(rows);
            earliest = u64::from(id) + 1;
        }
        out
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, in memory proportional to `bytes.len()`.
    ///
    /// # Errors
    ///
    /// If `bytes` is not exactly what `to_bytes` writes for some mask.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let mask = match bytes {
            [ALLOW, body @ ..] => Self::allow(decode_listed(body)?),
            [BLOCK, body @ ..] => Self::block(decode_listed(body)?),
            [other, ..] => return Err(DecodeError::UnknownEncoding(*other)),
            [] => return Err(DecodeError::Truncated),
        };
        // One comparison refuses padded numbers, empty fragments and the longer row encoding.
        if mask.to_bytes() != bytes {
            return Err(DecodeError::NotCanonical);
        }
        Ok(mask)
    }
}

fn decode_listed(mut bytes: &[u8]) -> Result<RowAddrSet, DecodeError> {
    // The count may be damaged, so nothing is reserved for it.
    let mut entries = Vec::new();
    let mut earliest = 0;
    for _ in 0..take_number(&mut bytes)? {
        let id = earliest + take_number(&mut bytes)?;
        let id = u32::try_from(id).map_err(|_| DecodeError::OutOfRange)?;
        let rows = usize::try_from(take_number(&mut bytes)?)
            .ok()
            .and_then(|len| bytes.split_off(..len))
            .ok_or(DecodeError::Truncated)?;
        entries.push((FragmentId(id), RowSet::from_bytes(rows)?));
        earliest = u64::from(id) + 1;
    }
    if !bytes.is_empty() {
        return Err(DecodeError::TrailingBytes);
    }
    Ok(entries.into_iter().collect())
}

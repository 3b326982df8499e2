//! What the stored forms share: their numbers and their errors.

/// Why some bytes are not a stored [`RowSet`](crate::RowSet) or [`RowAddrMask`](crate::RowAddrMask).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The first byte names no known encoding.
    #[error("cannot decode a row set: expected encoding 0 or 1, found {0}")]
    UnknownEncoding(u8),
    /// The bytes end before the set does.
    #[error("cannot decode a row set: the bytes end early")]
    Truncated,
    /// The set ends before the bytes do.
    #[error("cannot decode a row set: bytes follow its end")]
    TrailingBytes,
    /// A number is too large, such as an offset of `u32::MAX` or more.
    #[error("cannot decode a row set: a number is out of range")]
    OutOfRange,
    /// The bytes spell a mask in a way that no writer does, so they are damaged.
    #[error("cannot decode a row set: the bytes are not its canonical form")]
    NotCanonical,
}

/// Writes unsigned LEB128, in as few bytes as it needs.
pub(crate) fn put_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Reads at most five bytes. That holds any valid number, and sums of a few cannot overflow.
pub(crate) fn take_number(bytes: &mut &[u8]) -> Result<u64, DecodeError> {
    let mut number = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = bytes.split_off_first().ok_or(DecodeError::Truncated)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Ok(number);
        }
    }
    Err(DecodeError::OutOfRange)
}

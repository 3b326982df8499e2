//! The bytes inside a block: LEB128 numbers, and byte strings led by their length.

use arrow::datatypes::i256;

use super::Block;

/// Bytes that do not decode.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(String);

impl Malformed {
    /// Says what is wrong with the bytes.
    pub fn new(reason: impl ToString) -> Self {
        Self(reason.to_string())
    }
}

type Result<T> = std::result::Result<T, Malformed>;

/// Writes what a [`Decoder`] reads.
#[derive(Debug, Default)]
pub struct Encoder(Vec<u8>);

impl Encoder {
    /// An unsigned number.
    pub fn number(&mut self, number: impl Into<u64>) {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.0.push(rest as u8);
    }

    /// A signed number, zigzagged.
    pub fn signed(&mut self, number: i64) {
        self.number(((number << 1) ^ (number >> 63)) as u64);
    }

    /// A 256-bit number, as little-endian bytes without those that only repeat the sign.
    pub fn wide(&mut self, number: i256) {
        let bytes = number.to_le_bytes();
        let fill = if number.is_negative() { 0xff } else { 0 };
        let digits = bytes.iter().rposition(|&byte| byte != fill).map_or(0, |at| at + 1);
        self.bytes(&bytes[..(digits + 1).min(bytes.len())]);
    }

    /// A byte string.
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
    }

    /// A reference to another block.
    pub fn block(&mut self, block: Block) {
        self.number(block.offset);
        self.number(block.len);
        self.0.extend_from_slice(&block.checksum.to_le_bytes());
    }

    /// A flag, then the value if there is one.
    pub fn option<T>(&mut self, value: Option<T>, encode: impl FnOnce(&mut Self, T)) {
        self.number(value.is_some());
        if let Some(value) = value {
            encode(self, value);
        }
    }

    /// A count, then the items.
    pub fn list<T>(&mut self, items: &[T], mut encode: impl FnMut(&mut Self, &T)) {
        self.number(items.len() as u64);
        items.iter().for_each(|item| encode(self, item));
    }

    /// How many bytes are written.
    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// What is written so far.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Everything written.
    pub fn finish(self) -> Vec<u8> {
        self.0
    }
}

/// Reads what an [`Encoder`] wrote. No input makes it panic or allocate beyond the input's size.
#[derive(Debug)]
pub struct Decoder<'a>(&'a [u8]);

impl<'a> Decoder<'a> {
    /// Starts at the beginning of `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// Whether every byte is read.
    pub fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    /// The next `len` bytes, as they are.
    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| Malformed::new("a block ends early"))
    }

    /// See [`Encoder::number`].
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.take(1)?[0];
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return T::try_from(number).map_err(|_| Malformed::new("a number is too large"));
            }
        }
        Err(Malformed::new("a number does not end"))
    }

    /// A number that stands for yes or no.
    pub fn flag(&mut self) -> Result<bool> {
        Ok(self.number::<u8>()? != 0)
    }

    /// See [`Encoder::signed`].
    pub fn signed(&mut self) -> Result<i64> {
        let zigzag: u64 = self.number()?;
        Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// See [`Encoder::wide`].
    pub fn wide(&mut self) -> Result<i256> {
        let digits = self.bytes()?;
        let negative = digits.last().is_some_and(|&byte| byte >= 0x80);
        let mut bytes = [if negative { 0xff } else { 0 }; 32];
        let low = bytes.get_mut(..digits.len());
        low.ok_or_else(|| Malformed::new("a number is too large"))?.copy_from_slice(digits);
        Ok(i256::from_le_bytes(bytes))
    }

    /// See [`Encoder::bytes`].
    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let len = self.number()?;
        self.take(len)
    }

    /// See [`Encoder::block`].
    pub fn block(&mut self) -> Result<Block> {
        let offset = self.number()?;
        let len = self.number()?;
        let checksum = self.take(4)?.try_into().map_err(Malformed::new)?;
        Ok(Block { offset, len, checksum: u32::from_le_bytes(checksum) })
    }

    /// See [`Encoder::option`].
    pub fn option<T>(&mut self, decode: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.flag()?.then(|| decode(self)).transpose()
    }

    /// See [`Encoder::list`].
    pub fn list<T>(&mut self, mut decode: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count: usize = self.number()?;
        (0..count).map(|_| decode(self)).collect()
    }
}

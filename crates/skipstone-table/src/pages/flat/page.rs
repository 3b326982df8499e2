//! Data pages: their headers, which are in Thrift's compact encoding, and their compression.

use parquet::basic::CompressionCodec;

use skipstone_files::pages::{Snappy, signed, varint};

/// Encodings, by their number in the Parquet format.
pub(super) mod encoding {
    pub(crate) const PLAIN: usize = 0;
    pub(crate) const PLAIN_DICTIONARY: usize = 2;
    pub(crate) const RLE: usize = 3;
    pub(crate) const DELTA_BINARY_PACKED: usize = 5;
    pub(crate) const DELTA_LENGTH_BYTE_ARRAY: usize = 6;
    pub(crate) const RLE_DICTIONARY: usize = 8;
}

/// A larger page is left to the library, so that a damaged size allocates nothing here.
const MOST_BYTES: usize = 64 << 20;

/// Thrift's types. A boolean field's value is in its type.
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const I16: u8 = 4;
const I32: u8 = 5;
const I64: u8 = 6;
const BINARY: u8 = 8;
const STRUCT: u8 = 12;

/// The types of the fields of a page's header, and of those of versions 1 and 2 inside it.
const HEADER: [u8; 8] = [I32, I32, I32, I32, STRUCT, STRUCT, STRUCT, STRUCT];
const FIRST: [u8; 5] = [I32, I32, I32, I32, STRUCT];
const SECOND: [u8; 8] = [I32, I32, I32, I32, I32, I32, FALSE, STRUCT];

pub(super) struct DataPage<'a> {
    pub(super) rows: u32,
    pub(super) encoding: usize,
    /// In a page of version 2, the definition levels, which are never compressed.
    levels: Option<&'a [u8]>,
    has_rle_levels: bool,
    body: &'a [u8],
    /// The size of `body` once it is decompressed, unless it is stored as it is.
    size: Option<usize>,
    /// All that follows the header, and the CRC-32 that its writer gave that.
    stored: &'a [u8],
    checksum: Option<u32>,
}

/// The numbers and booleans of a struct, by field id.
type Fields = [Option<usize>; 9];

/// Reads a struct whose first fields have `types`: one of another type could be read in two ways.
/// The structs inside it go to `inner`, which takes their bytes.
fn fields(
    bytes: &mut &[u8],
    types: &[u8],
    inner: &mut dyn FnMut(usize, &mut &[u8]) -> Option<()>,
) -> Option<Fields> {
    let mut found = Fields::default();
    let mut id = 0;
    loop {
        let head = *bytes.split_off_first()?;
        if head == 0 {
            return Some(found);
        }
        id += Some(usize::from(head >> 4)).filter(|&step| step > 0)?;
        if types.get(id - 1).is_some_and(|&wanted| wanted != (head & 15).max(FALSE)) {
            return None;
        }
        let value = match head & 15 {
            kind @ (TRUE | FALSE) => Some(usize::from(kind == TRUE)),
            // Only a checksum may be negative. As a size or a count, such a number is too large.
            I16..=I64 => Some(signed(bytes)? as u32 as usize),
            BINARY => {
                varint(bytes).and_then(|len| bytes.split_off(..len as usize)).map(|_| None)?
            }
            STRUCT => inner(id, bytes).map(|()| None)?,
            _ => return None,
        };
        if let Some(field) = found.get_mut(id) {
            *field = value;
        }
    }
}

impl<'a> DataPage<'a> {
    pub(super) fn knows(codec: CompressionCodec) -> bool {
        use CompressionCodec::*;
        matches!(codec, UNCOMPRESSED | SNAPPY | LZ4_RAW | ZSTD)
    }

    /// Takes one page off the front of `bytes`.
    pub(super) fn next(bytes: &mut &'a [u8]) -> Option<Self> {
        let mut first = None;
        let mut second = None;
        let header = fields(bytes, &HEADER, &mut |id, bytes| {
            let mut statistics =
                |_, bytes: &mut &[u8]| fields(bytes, &[], &mut |_, _| None).map(drop);
            match id {
                5 => first = Some(fields(bytes, &FIRST, &mut statistics)?),
                8 => second = Some(fields(bytes, &SECOND, &mut statistics)?),
                _ => return None,
            }
            Some(())
        })?;
        let size = header[2]?;
        let stored = bytes.split_off(..header[3]?)?;
        let mut body = stored;
        let (rows, encoding, levels, size) = match (header[1]?, first, second) {
            (0, Some(page), _) => (page[1]?, page[2]?, None, Some(size)),
            (3, _, Some(page)) if page[6]? == 0 => {
                let levels = body.split_off(..page[5]?)?;
                let size = Some(size.checked_sub(levels.len())?).filter(|_| page[7] != Some(0));
                (page[1]?, page[4]?, Some(levels), size)
            }
            _ => return None,
        };
        let has_rle_levels = first.is_some_and(|page| page[3] == Some(encoding::RLE));
        let rows = i32::try_from(rows).ok()? as u32;
        let checksum = header[4].map(|checksum| checksum as u32);
        Some(Self { rows, encoding, levels, has_rle_levels, body, size, stored, checksum })
    }

    /// Checks it, and gets ready to decompress it into `scratch`. `has_words` says that its plain
    /// values are numbers of 8 bytes.
    pub(super) fn open(
        &self,
        codec: CompressionCodec,
        has_words: bool,
        scratch: &'a mut Vec<u8>,
    ) -> Option<Body<'a>> {
        if self.checksum.is_some_and(|checksum| checksum != crc32fast::hash(self.stored)) {
            return None;
        }
        Some(match self.size.filter(|_| codec != CompressionCodec::UNCOMPRESSED) {
            None => Body::Whole(self.body),
            Some(0) => Body::Whole(&[]),
            Some(size) => {
                if scratch.len() < size && size <= MOST_BYTES {
                    scratch.resize(size, 0);
                }
                let has_words = has_words && self.encoding == encoding::PLAIN;
                Body::new(codec, self.body, scratch.get_mut(..size)?, has_words)?
            }
        })
    }

    /// Its definition levels, and where in its `body` the values start.
    pub(super) fn levels<'b>(&'b self, body: &'b mut Body) -> Option<(&'b [u8], usize)> {
        if let Some(levels) = self.levels {
            return Some((levels, 0));
        }
        let len = body.first(4)?.first_chunk().filter(|_| self.has_rle_levels)?;
        let end = 4 + u32::from_le_bytes(*len) as usize;
        Some((body.first(end)?.get(4..end)?, end))
    }
}

/// What follows a page's header and its uncompressed levels.
pub(super) enum Body<'a> {
    Whole(&'a [u8]),
    Snappy(Snappy<'a>),
}

impl<'a> Body<'a> {
    fn new(
        codec: CompressionCodec,
        bytes: &'a [u8],
        out: &'a mut [u8],
        has_words: bool,
    ) -> Option<Self> {
        let written = match codec {
            CompressionCodec::SNAPPY => {
                return Snappy::new(bytes, out, has_words).map(Self::Snappy);
            }
            CompressionCodec::LZ4_RAW => lz4_flex::block::decompress_into(bytes, out).ok()?,
            CompressionCodec::ZSTD => zstd::bulk::decompress_to_buffer(bytes, out).ok()?,
            _ => return None,
        };
        (written == out.len()).then_some(Self::Whole(out))
    }

    /// At least so many of its first bytes, or all.
    fn first(&mut self, wanted: usize) -> Option<&[u8]> {
        match self {
            Self::Whole(bytes) => Some(bytes),
            Self::Snappy(snappy) => snappy.first(wanted),
        }
    }

    /// All bytes from `start` on.
    pub(super) fn rest(&mut self, start: usize) -> Option<&[u8]> {
        self.first(usize::MAX)?.get(start..)
    }

    /// As [`Self::rest`], but only as many as are likely to hold the `first` of `count` plain values.
    pub(super) fn likely(&mut self, start: usize, first: usize, count: usize) -> Option<&[u8]> {
        let Self::Snappy(snappy) = self else { return self.rest(start) };
        let average = snappy.size().saturating_sub(start) as f64 / count as f64;
        let wanted = start + (average * (1.02 * first as f64 + 16.0)) as usize;
        self.first(wanted)?.get(start..)
    }
}

//! Drops the fields of a footer that have another type than the format gives them.
//!
//! Some writers used an id for a field of their own before the format took it. Thrift's generated
//! readers pass over such a field, but the Parquet library reads it as the type that it expects.

use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    FooterTail, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
};
use parquet::file::reader::ChunkReader;
use skipstone_index::storage::Decoder;

use crate::without_panic;

const MOST_DEPTH: usize = 32;

/// Thrift's types. A boolean field's value is in its type.
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const SET: u8 = 10;
const STRUCT: u8 = 12;

/// What the format expects of a value.
#[derive(Clone, Copy)]
enum Shape {
    Any,
    Bool,
    Int,
    Bytes,
    List(&'static Shape),
    /// Its first fields, from id 1 on.
    Struct(&'static [Shape]),
}

use Shape::{Any, Bool, Bytes, Int, List, Struct};

const OPAQUE: Shape = Struct(&[]);
const STATISTICS: Shape = Struct(&[Bytes, Bytes, Int, Int, Bytes, Bytes, Bool, Bool, Int]);
#[rustfmt::skip]
const COLUMN_METADATA: Shape = Struct(&[
    Int, List(&Int), List(&Bytes), Int, Int, Int, Int, List(&OPAQUE), Int, Int, Int, STATISTICS,
    List(&OPAQUE), Int, Int, OPAQUE, OPAQUE,
]);
const COLUMN_CHUNK: Shape = Struct(&[Bytes, Int, COLUMN_METADATA, Int, Int, Int, Int]);
const ROW_GROUP: Shape = Struct(&[List(&COLUMN_CHUNK), Int, Int, List(&OPAQUE), Int, Int, Int]);
/// The schema is left as it is, since values would mean something else without a part of it.
const FILE: Shape = Struct(&[Int, Any, Int, List(&ROW_GROUP), List(&OPAQUE), Bytes, List(&OPAQUE)]);

impl Shape {
    /// Whether a value of the type `kind`, at the start of `bytes`, has this shape.
    fn fits(self, kind: u8, bytes: &[u8]) -> bool {
        match (self, kind) {
            (Any, _) | (Bool, TRUE | FALSE) | (Int, I16..=I64) => true,
            (Bytes, BINARY) | (Struct(_), STRUCT) => true,
            (List(item), LIST) => {
                bytes.first().is_some_and(|head| head >> 4 == 0 || item.fits(head & 15, &[]))
            }
            _ => false,
        }
    }
}

/// The metadata of the file that `file` ends as, if it parses without such fields.
pub fn footer_without_mistyped_fields(
    file: &impl ChunkReader,
    options: Option<&ParquetMetaDataOptions>,
) -> Option<ParquetMetaData> {
    let end = file.len().checked_sub(FOOTER_SIZE as u64)?;
    let tail = FooterTail::try_from(&file.get_bytes(end, FOOTER_SIZE).ok()?[..]).ok()?;
    let length = tail.metadata_length();
    let footer = file.get_bytes(end.checked_sub(length as u64)?, length).ok()?;
    let mut copier = Copier { rest: &footer, out: Vec::new() };
    copier.value(STRUCT, FILE, 0)?;
    let parse = || Ok(ParquetMetaDataReader::decode_metadata_with_options(&copier.out, options)?);
    without_panic(parse).ok()
}

struct Copier<'a> {
    rest: &'a [u8],
    out: Vec<u8>,
}

impl<'a> Copier<'a> {
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        let bytes = self.rest.split_off(..count)?;
        self.out.extend(bytes);
        Some(bytes)
    }

    fn varint(&mut self) -> Option<u64> {
        let length = 1 + self.rest.iter().position(|&byte| byte < 0x80)?;
        Decoder::new(self.bytes(length)?).number().ok()
    }

    fn value(&mut self, kind: u8, shape: Shape, depth: usize) -> Option<()> {
        match kind {
            TRUE | FALSE | BYTE => self.bytes(1).map(drop),
            I16..=I64 => self.varint().map(drop),
            DOUBLE => self.bytes(8).map(drop),
            BINARY => self.varint().and_then(|length| self.bytes(length as usize)).map(drop),
            LIST | SET if depth < MOST_DEPTH => self.items(shape, depth + 1),
            STRUCT if depth < MOST_DEPTH => self.fields(shape, depth + 1),
            _ => None,
        }
    }

    fn items(&mut self, shape: Shape, depth: usize) -> Option<()> {
        let item = if let List(item) = shape { *item } else { Any };
        let head = self.bytes(1)?[0];
        let count = if head >> 4 == 15 { self.varint()? } else { u64::from(head >> 4) };
        (0..count).try_for_each(|_| self.value(head & 15, item, depth))
    }

    fn fields(&mut self, shape: Shape, depth: usize) -> Option<()> {
        let shapes = if let Struct(shapes) = shape { shapes } else { &[] };
        let mut id = 0_u64;
        loop {
            let start = self.out.len();
            let head = *self.rest.split_off_first()?;
            let kind = head & 15;
            // Each id is written whole, since one that is a step from a dropped field would change.
            self.out.push(kind);
            if head == 0 {
                return Some(());
            } else if head >> 4 == 0 {
                id = self.varint()? / 2;
            } else {
                id = Some(id + u64::from(head >> 4)).filter(|id| *id < 1 << 13)?;
                self.out.extend([(id << 1) as u8 | 0x80, (id >> 6) as u8]);
            }
            let shape = shapes.get((id as usize).wrapping_sub(1)).copied().unwrap_or(Any);
            let fits = shape.fits(kind, self.rest);
            if !matches!(kind, TRUE | FALSE) {
                self.value(kind, shape, depth)?;
            }
            if !fits {
                self.out.truncate(start);
            }
        }
    }
}

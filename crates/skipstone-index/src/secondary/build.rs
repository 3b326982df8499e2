//! Building a segment of any kind, and its header.

use std::io::Read;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use skipstone_mask::RowSetBuilder;

use super::{Builder, Header, Kind, Place, Segment, Settings};
use crate::Result;
use crate::storage::{Block, BlockSource, BlockSpool, Decoder, Encoder, Malformed, Stored};

const FORMAT_VERSION: u32 = 1;

/// Takes one field's values, fragment by fragment. Its calls may block.
pub struct SegmentBuilder {
    kind: &'static dyn Kind,
    settings: Settings,
    builder: Box<dyn Builder>,
    out: BlockSpool,
    rows: u32,
    ends: Vec<u32>,
    parts: Vec<(u32, Block)>,
    nulls: Vec<(u32, Block)>,
    new_nulls: RowSetBuilder,
}

impl SegmentBuilder {
    /// Starts a segment of `kind`, which must fit the field.
    pub fn new(kind: &'static dyn Kind, settings: &Settings) -> Self {
        let builder = kind.builder(settings);
        let settings = settings.clone();
        let (out, rows, ends, parts, nulls, new_nulls) = Default::default();
        Self { kind, settings, builder, out, rows, ends, parts, nulls, new_nulls }
    }

    /// Whether it can take another fragment of so many rows.
    pub fn has_room(&self, rows: u32) -> bool {
        self.ends.is_empty() || self.rows < u32::MAX - rows
    }

    /// Takes the next rows of the fragment at hand.
    pub fn push(&mut self, values: &ArrayRef) -> Result<()> {
        if self.builder.memory() > self.settings.memory_limit {
            self.end_part()?;
        }
        let offset = self.rows - self.ends.last().unwrap_or(&0);
        if let Some(nulls) = values.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
            for (start, end) in (!nulls.inner()).set_slices() {
                self.new_nulls.push_run(offset + start as u32..offset + end as u32);
            }
        }
        let first = Place { row: self.rows, position: self.ends.len() as u32, offset };
        self.builder.push(first, values)?;
        self.rows += values.len() as u32;
        Ok(())
    }

    fn end_part(&mut self) -> Result<()> {
        self.builder.end_fragment();
        let full = std::mem::replace(&mut self.builder, self.kind.builder(&self.settings));
        let root = full.finish(&mut self.out)?;
        self.parts.push((self.rows, self.out.push(&root)?));
        Ok(())
    }

    /// Ends the fragment at hand.
    pub fn end_fragment(&mut self) -> Result<()> {
        let nulls = std::mem::take(&mut self.new_nulls).finish();
        if !nulls.is_empty() {
            self.nulls.push((self.ends.len() as u32, self.out.push(&nulls.to_bytes())?));
        }
        self.ends.push(self.rows);
        self.builder.end_fragment();
        Ok(())
    }

    /// The segment's bytes, and where in them its header is.
    pub fn finish(mut self) -> Result<(impl Read + Send, Block)> {
        self.end_part()?;
        let mut header = Encoder::default();
        header.number(FORMAT_VERSION);
        header.bytes(concat!("skipstone ", env!("CARGO_PKG_VERSION")).as_bytes());
        header.number(self.kind.key_type(&self.settings.data_type).map_or(0, |keys| keys as u8));
        header.list(&self.ends, |header, &end| header.number(end));
        for blocks in [&self.nulls, &self.parts] {
            header.list(blocks, |header, &(number, block)| {
                header.number(number);
                header.block(block);
            });
        }
        let header = self.out.push(&header.finish())?;
        Ok((self.out.finish()?, header))
    }
}

impl Segment {
    /// Gives `None` for a segment of another format or key type, which then covers nothing.
    pub async fn open(
        kind: &dyn Kind,
        source: Arc<dyn BlockSource>,
        header: Block,
        data_type: &DataType,
    ) -> Result<Option<Self>> {
        let header = source.load_one(header, decode).await?;
        let key_type = kind.key_type(data_type).filter(|&keys| {
            header.format_version == FORMAT_VERSION && header.key_type == keys as u8
        });
        Ok(key_type.map(|key_type| Self {
            source,
            data_type: data_type.clone(),
            key_type,
            header,
            part: 0,
        }))
    }
}

fn decode(bytes: &[u8]) -> Result<Header, Malformed> {
    let mut input = Decoder::new(bytes);
    let mut header = Header { format_version: input.number()?, ..Header::default() };
    if header.format_version == FORMAT_VERSION {
        input.bytes()?;
        (header.key_type, header.ends) = (input.number()?, input.list(Decoder::number)?);
        let mut blocks = || input.list(|input| Ok((input.number()?, input.block()?)));
        (header.nulls, header.parts) = (blocks()?, blocks()?);
        let rows = header.ends.last().copied().unwrap_or(0);
        let is_tiled = header.parts.is_sorted_by_key(|part| part.0)
            && header.parts.last().is_some_and(|last| last.0 == rows);
        if !is_tiled || !header.ends.is_sorted() {
            return Err(Malformed::new("its fragments or parts are out of order"));
        }
    }
    Ok(header)
}

impl Stored for Header {
    fn memory_size(&self) -> usize {
        size_of_val(&self.ends[..]) + size_of_val(&self.nulls[..])
    }
}

//! Building a segment of any kind, and its header.

use std::io::Read;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use skipstone_mask::RowSetBuilder;

use super::{Builder, Header, Kind, Segment, Settings};
use crate::Result;
use crate::storage::{Block, BlockSource, BlockSpool, Decoder, Encoder, Malformed, Stored};

const FORMAT_VERSION: u32 = 1;

/// A segment takes no more fragments once its builder holds this much.
const MOST_MEMORY: usize = 256 << 20;

/// Takes one field's values, fragment by fragment. Its calls may block.
pub struct SegmentBuilder {
    builder: Box<dyn Builder>,
    key_type: u8,
    out: BlockSpool,
    rows: u32,
    ends: Vec<u32>,
    nulls: Vec<(u32, Block)>,
    new_nulls: RowSetBuilder,
}

impl SegmentBuilder {
    /// Starts a segment of `kind`, which must fit the field.
    pub fn new(kind: &dyn Kind, settings: &Settings) -> Self {
        let key_type = kind.key_type(&settings.data_type).map_or(0, |keys| keys as u8);
        let (out, rows, ends, nulls, new_nulls) = Default::default();
        Self { builder: kind.builder(settings), key_type, out, rows, ends, nulls, new_nulls }
    }

    /// Whether it can take another fragment of so many rows.
    pub fn has_room(&self, rows: u32) -> bool {
        self.ends.is_empty() || self.rows < u32::MAX - rows && self.builder.memory() < MOST_MEMORY
    }

    /// Takes the next rows of the fragment at hand.
    pub fn push(&mut self, values: &ArrayRef) -> Result<()> {
        let offset = self.rows - self.ends.last().unwrap_or(&0);
        if let Some(nulls) = values.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
            for (start, end) in (!nulls.inner()).set_slices() {
                self.new_nulls.push_run(offset + start as u32..offset + end as u32);
            }
        }
        self.builder.push(self.rows, values)?;
        self.rows += values.len() as u32;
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
        let (root, mut header) = (self.builder.finish(&mut self.out)?, Encoder::default());
        header.number(FORMAT_VERSION);
        header.bytes(concat!("skipstone ", env!("CARGO_PKG_VERSION")).as_bytes());
        header.number(self.key_type);
        header.list(&self.ends, |header, &end| header.number(end));
        header.list(&self.nulls, |header, &(position, block)| {
            header.number(position);
            header.block(block);
        });
        header.block(self.out.push(&root)?);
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
        Ok(key_type.map(|key_type| Self { source, data_type: data_type.clone(), key_type, header }))
    }
}

fn decode(bytes: &[u8]) -> Result<Header, Malformed> {
    let mut input = Decoder::new(bytes);
    let (format_version, root) = (input.number()?, Block::of(0, &[]));
    let mut header =
        Header { format_version, key_type: 0, ends: Vec::new(), nulls: Vec::new(), root };
    if format_version == FORMAT_VERSION {
        input.bytes()?;
        (header.key_type, header.ends) = (input.number()?, input.list(Decoder::number)?);
        (header.nulls, header.root) =
            (input.list(|input| Ok((input.number()?, input.block()?)))?, input.block()?);
    }
    header
        .ends
        .is_sorted()
        .then_some(header)
        .ok_or_else(|| Malformed::new("its fragments are out of order"))
}

impl Stored for Header {
    fn memory_size(&self) -> usize {
        size_of_val(&self.ends[..]) + size_of_val(&self.nulls[..])
    }
}

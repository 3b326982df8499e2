//! The root lists the values in order. Each has a block that lists its rows, fragment by fragment.

use std::io::Read;
use std::sync::Arc;

use skipstone_mask::RowSet;

use crate::Result;
use crate::key::Key;
use crate::secondary::{Rows, Segment};
use crate::storage::{Block, Decoder, Malformed, Stored};

#[derive(Debug)]
pub(super) struct Value {
    pub(super) key: Key,
    pub(super) rows: u64,
    block: Block,
}

pub(super) struct Values(pub(super) Vec<Value>);

impl Values {
    pub(super) async fn load(segment: &Segment) -> Result<Arc<Self>> {
        let value = |input: &mut Decoder| {
            let key = Key::from_bytes(segment.key_type, input.bytes()?)
                .ok_or_else(|| Malformed::new("a key has the wrong length"))?;
            Ok(Value { key, rows: input.number::<u32>()?.into(), block: input.block()? })
        };
        segment
            .source
            .load_one(segment.root(), |bytes| Decoder::new(bytes).list(value).map(Self))
            .await
    }
}

impl Stored for Values {
    fn memory_size(&self) -> usize {
        let text = |value: &Value| if let Key::Bytes(bytes) = &value.key { bytes.len() } else { 0 };
        size_of_val(&self.0[..]) + self.0.iter().map(text).sum::<usize>()
    }
}

pub(super) async fn load_rows(segment: &Segment, values: &[&Value]) -> Result<Vec<Arc<Rows>>> {
    let fragment = |input: &mut Decoder| {
        Ok((input.number()?, RowSet::from_bytes(input.bytes()?).map_err(Malformed::new)?))
    };
    let blocks: Vec<_> = values.iter().map(|value| value.block).collect();
    // A few compressed bytes can stand for gigabytes, but no set takes much over a bit a row.
    let (fragments, rows) = segment.size();
    let most = u64::from(rows) / 8 + 32 * fragments as u64;
    let decode = |_, bytes: &[u8]| {
        let mut plain = Vec::new();
        zstd::Decoder::with_buffer(bytes)
            .and_then(|frames| frames.take(most).read_to_end(&mut plain))
            .map_err(Malformed::new)?;
        Decoder::new(&plain).list(fragment).map(Rows)
    };
    segment.source.load(&blocks, decode).await
}

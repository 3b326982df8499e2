use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use skipstone_index::storage::{Block, BlockSource, Cached};
use tokio::sync::OnceCell;

use super::{File, Io, Purpose, cache};
use crate::Result;

/// A remote file's last blocks say where the others are, so the first read takes a share of it.
const TAIL_SHARE: u64 = 128;
const TAIL_BYTES: RangeInclusive<u64> = 256 << 10..=4 << 20;

/// The blocks that lie in `file` from `base` on: a segment, or the seed inside a Parquet file.
pub(crate) struct BlockFile {
    file: Arc<File>,
    base: u64,
    /// The bytes that are read together and kept, as soon as one of them is needed.
    tail: Range<u64>,
    io: Io,
}

impl BlockFile {
    pub(crate) fn new(file: &Arc<File>, io: &Io) -> Self {
        Self::within(
            file,
            0..file.size,
            (file.size / TAIL_SHARE).clamp(*TAIL_BYTES.start(), *TAIL_BYTES.end()),
            io,
        )
    }

    pub(crate) fn within(file: &Arc<File>, bytes: Range<u64>, tail_bytes: u64, io: &Io) -> Self {
        let reads_ahead = file.store.is_remote();
        let tail = bytes.start.max(bytes.end.saturating_sub(tail_bytes))..bytes.end;
        Self {
            file: file.clone(),
            base: bytes.start,
            tail: if reads_ahead { tail } else { 0..0 },
            io: io.clone(),
        }
    }

    fn locate(&self, offset: u64) -> u64 {
        self.base.saturating_add(offset)
    }

    async fn read_located(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let file = self.file.open(&self.io).await?;
        let tail = &self.tail;
        let is_in_tail = |range: &Range<u64>| {
            tail.start <= range.start && range.start < range.end && range.end <= tail.end
        };
        if !ranges.iter().any(is_in_tail) {
            return file.read(ranges, Purpose::Index).await;
        }
        // No block starts at this offset.
        let kept = cache::get_or_default::<OnceCell<Bytes>>(
            &self.file,
            u64::MAX,
            (tail.end - tail.start) as usize,
        );
        let others: Vec<_> = ranges.iter().filter(|range| !is_in_tail(range)).cloned().collect();
        let (kept, others) = futures::try_join!(
            kept.get_or_try_init(|| file.read_one(tail.clone(), Purpose::Index)),
            file.read(&others, Purpose::Index)
        )?;
        let mut others = others.into_iter();
        let bytes = |range: &Range<u64>| {
            if is_in_tail(range) {
                kept.slice((range.start - tail.start) as usize..(range.end - tail.start) as usize)
            } else {
                others.next().unwrap_or_default()
            }
        };
        Ok(ranges.iter().map(bytes).collect())
    }
}

#[async_trait]
impl BlockSource for BlockFile {
    fn name(&self) -> String {
        self.file.name.clone()
    }

    async fn read(&self, ranges: &[Range<u64>]) -> skipstone_index::Result<Vec<Bytes>> {
        let locate = |range: &Range<u64>| self.locate(range.start)..self.locate(range.end);
        let ranges: Vec<_> = ranges.iter().map(locate).collect();
        self.read_located(&ranges)
            .await
            .map_err(|error| skipstone_index::Error::Source(Box::new(error)))
    }

    fn cached(&self, block: Block) -> Option<Cached> {
        cache::get(&self.file, self.locate(block.offset))
    }

    fn keep(&self, block: Block, value: Cached, size: usize) {
        cache::insert(&self.file, self.locate(block.offset), value, size);
    }
}

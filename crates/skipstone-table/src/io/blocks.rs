use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use skipstone_index::storage::{Block, BlockSource, Cached};

use super::{File, Io, Purpose, cache};

/// The blocks that lie in `file` from `base` on: a segment, or the seed inside a Parquet file.
pub(crate) struct BlockFile {
    pub(crate) file: Arc<File>,
    pub(crate) base: u64,
    pub(crate) io: Io,
}

impl BlockFile {
    fn locate(&self, offset: u64) -> u64 {
        self.base.saturating_add(offset)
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
        let read = async { self.file.open(&self.io).await?.read(&ranges, Purpose::Index).await };
        read.await.map_err(|error| skipstone_index::Error::Source(Box::new(error)))
    }

    fn cached(&self, block: Block) -> Option<Cached> {
        cache::get(&self.file, self.locate(block.offset))
    }

    fn keep(&self, block: Block, value: Cached, size: usize) {
        cache::insert(&self.file, self.locate(block.offset), value, size);
    }
}

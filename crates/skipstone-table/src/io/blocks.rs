use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use skipstone_index::storage::{Block, BlockSource, Cached};
use tokio::sync::OnceCell;

use super::{CachedFile, File, Io, Purpose, cache};
use crate::Result;

/// A remote file's last blocks say where the others are, so the first read takes a share of it.
const TAIL_SHARE: u64 = 128;
const TAIL_BYTES: RangeInclusive<u64> = 256 << 10..=4 << 20;

/// Where the cache keeps a file's tail, and its end. No block starts at these offsets.
const TAIL_KEY: u64 = u64::MAX;
const END_KEY: u64 = u64::MAX - 3;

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

    /// Keeps the last `bytes` of `file`, which came some other way.
    pub(crate) fn keep_end(file: &File, bytes: Bytes) {
        let size = bytes.len();
        cache::insert(file, END_KEY, Arc::new(bytes), size);
    }

    pub(crate) fn kept_end(file: &File) -> Option<Bytes> {
        cache::get(file, END_KEY)?.downcast_ref().cloned()
    }

    /// The last `count` bytes of `file`, or those that are kept.
    pub(crate) async fn read_end(file: File, count: u64) -> Result<Bytes> {
        if let Some(end) = Self::kept_end(&file) {
            return Ok(end);
        }
        let range = file.size.saturating_sub(count)..file.size;
        Arc::new(file).open(&Io::default()).await?.read_one(range, Purpose::Index).await
    }

    /// Whether its tail has been asked for.
    pub(crate) fn has_tail(&self) -> bool {
        cache::get(&self.file, TAIL_KEY).is_some()
    }

    pub(crate) async fn tail(&self) -> Result<Bytes> {
        let size = (self.tail.end - self.tail.start) as usize;
        let kept = cache::get_or_default::<OnceCell<Bytes>>(&self.file, TAIL_KEY, size);
        let read = || async { Ok(self.fetch(vec![self.tail.clone()]).await?.remove(0)) };
        kept.get_or_try_init(read).await.cloned()
    }

    async fn read_located(&self, ranges: Vec<Range<u64>>) -> Result<Vec<Bytes>> {
        if self.tail.is_empty() {
            return self.fetch(ranges).await;
        }
        let end = Self::kept_end(&self.file).unwrap_or_default();
        let end_range = self.file.size.saturating_sub(end.len() as u64)..self.file.size;
        let is_in_end = |range: &Range<u64>| lies_in(range, &end_range);
        let wants_tail = !self.io.is_sparing || self.has_tail();
        let is_in_tail = |range: &Range<u64>| wants_tail && lies_in(range, &self.tail);

        let missing = Vec::from_iter(ranges.iter().filter(|range| !is_in_end(range)).cloned());
        let (in_tail, others): (Vec<_>, Vec<_>) = missing.into_iter().partition(is_in_tail);
        let tail = async { if in_tail.is_empty() { Ok(Bytes::new()) } else { self.tail().await } };
        let (tail, others) = futures::try_join!(tail, self.fetch(others))?;
        let mut others = others.into_iter();
        let bytes = |range: &Range<u64>| {
            let from = |start: u64| (range.start - start) as usize..(range.end - start) as usize;
            if is_in_end(range) {
                end.slice(from(end_range.start))
            } else if is_in_tail(range) {
                tail.slice(from(self.tail.start))
            } else {
                others.next().unwrap_or_default()
            }
        };
        Ok(ranges.iter().map(bytes).collect())
    }

    /// From the cache on disk, or else from the store.
    async fn fetch(&self, ranges: Vec<Range<u64>>) -> Result<Vec<Bytes>> {
        let file = self.file.open(&self.io).await?;
        let Some(on_disk) = CachedFile::of(&self.file) else {
            return file.read(&ranges, Purpose::Index).await;
        };
        let found = Vec::from_iter(ranges.iter().map(|range| on_disk.get(range)));
        let missing = ranges.into_iter().zip(&found).filter(|(_, found)| found.is_none());
        let missing = Vec::from_iter(missing.map(|(range, _)| range));
        let fetched = file.read(&missing, Purpose::Index).await?;
        on_disk.insert(missing.into_iter().zip(fetched.clone()).collect()).await;
        let mut fetched = fetched.into_iter();
        Ok(found.into_iter().filter_map(|found| found.or_else(|| fetched.next())).collect())
    }
}

fn lies_in(range: &Range<u64>, outer: &Range<u64>) -> bool {
    outer.start <= range.start && range.start < range.end && range.end <= outer.end
}

#[async_trait]
impl BlockSource for BlockFile {
    fn name(&self) -> String {
        self.file.name.clone()
    }

    async fn read(&self, ranges: &[Range<u64>]) -> skipstone_index::Result<Vec<Bytes>> {
        let locate = |range: &Range<u64>| self.locate(range.start)..self.locate(range.end);
        self.read_located(ranges.iter().map(locate).collect())
            .await
            .map_err(|error| skipstone_index::Error::Source(Box::new(error)))
    }

    fn cached(&self, block: Block) -> Option<Cached> {
        cache::get(&self.file, self.locate(block.offset))
    }

    fn keep(&self, block: Block, value: Cached, size: usize) {
        cache::insert(&self.file, self.locate(block.offset), value, size);
    }

    fn forget(&self) {
        cache::remove(&self.file, TAIL_KEY);
        cache::remove(&self.file, END_KEY);
        CachedFile::of(&self.file).inspect(CachedFile::clear);
    }
}

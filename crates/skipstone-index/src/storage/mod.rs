//! How indexes are stored: a file of checksummed blocks, each read only when it is needed.

mod codec;

use std::any::Any;
use std::io::{BufWriter, Read, Seek, Write};
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use tempfile::SpooledTempFile;

use crate::{Error, Result};
pub use codec::{Decoder, Encoder, Malformed};

/// A run of bytes in a file, and their checksum.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Block {
    /// Where the bytes start.
    pub offset: u64,
    /// How many there are.
    pub len: u64,
    /// Their CRC-32.
    pub checksum: u32,
}

impl Block {
    /// Describes `bytes`, which lie at `offset`.
    pub fn of(offset: u64, bytes: &[u8]) -> Self {
        Self { offset, len: bytes.len() as u64, checksum: crc32fast::hash(bytes) }
    }

    /// The bytes to read.
    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.len)
    }

    /// Checks that `bytes` are the ones that were described.
    pub fn verify(&self, bytes: &[u8]) -> Result<(), Malformed> {
        // A fuzzer cannot forge checksums, and would never reach the decoders behind them.
        let is_excused = cfg!(fuzzing) && bytes.len() as u64 == self.len;
        if is_excused || Self::of(self.offset, bytes) == *self {
            Ok(())
        } else {
            Err(Malformed::new(format!("the checksum of bytes {:?} is wrong", self.range())))
        }
    }
}

/// Lays blocks one after another.
#[derive(Debug, Default)]
pub struct BlockWriter {
    bytes: Vec<u8>,
}

impl BlockWriter {
    /// Appends `bytes`, and says where they went.
    pub fn push(&mut self, bytes: &[u8]) -> Block {
        let block = Block::of(self.bytes.len() as u64, bytes);
        self.bytes.extend_from_slice(bytes);
        block
    }

    /// Where the next block will start.
    pub fn end(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// All the blocks.
    pub fn finish(self) -> Vec<u8> {
        self.bytes
    }
}

/// As [`BlockWriter`], for more than memory should hold.
#[derive(Debug)]
pub struct BlockSpool {
    file: BufWriter<SpooledTempFile>,
    len: u64,
}

impl Default for BlockSpool {
    fn default() -> Self {
        Self { file: BufWriter::with_capacity(64 << 10, SpooledTempFile::new(32 << 20)), len: 0 }
    }
}

impl BlockSpool {
    /// Appends `bytes`, and says where they went.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Block> {
        self.file.write_all(bytes)?;
        self.len += bytes.len() as u64;
        Ok(Block::of(self.len - bytes.len() as u64, bytes))
    }

    /// All the blocks.
    pub fn finish(self) -> Result<impl Read + Send> {
        let mut file = self.file.into_inner().map_err(std::io::IntoInnerError::into_error)?;
        file.rewind()?;
        Ok(file)
    }
}

/// A decoded block, as a cache holds it.
pub type Cached = Arc<dyn Any + Send + Sync>;

/// A file of blocks, with a cache for their decoded forms.
#[async_trait]
pub trait BlockSource: Send + Sync {
    /// The name to give in an error.
    fn name(&self) -> String;

    /// Reads the ranges, merging requests as it sees fit.
    async fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>>;

    /// What was last kept for `block`, if the cache still has it.
    fn cached(&self, block: Block) -> Option<Cached>;

    /// Offers the decoded form of `block`, which takes about `size` bytes of memory.
    fn keep(&self, block: Block, value: Cached, size: usize);

    /// Hears that some bytes which it gave are damaged, so that it does not keep them.
    fn forget(&self) {}
}

#[async_trait]
impl BlockSource for Bytes {
    fn name(&self) -> String {
        "an index in memory".into()
    }

    async fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let within = |offset: u64| offset.min(self.len() as u64) as usize;
        Ok(ranges.iter().map(|range| self.slice(within(range.start)..within(range.end))).collect())
    }

    fn cached(&self, _: Block) -> Option<Cached> {
        None
    }

    fn keep(&self, _: Block, _: Cached, _: usize) {}
}

/// What a block decodes to.
pub trait Stored: Any + Send + Sync {
    /// About how many bytes of memory it takes.
    fn memory_size(&self) -> usize;
}

impl Stored for Vec<u8> {
    fn memory_size(&self) -> usize {
        self.len()
    }
}

impl dyn BlockSource + '_ {
    /// As [`Self::load`], for one block.
    pub async fn load_one<T: Stored>(
        &self,
        block: Block,
        decode: impl Fn(&[u8]) -> Result<T, Malformed> + Send + Sync,
    ) -> Result<Arc<T>> {
        if let Some(cached) = self.cached(block).and_then(|cached| cached.downcast().ok()) {
            return Ok(cached);
        }
        Ok(self.load(&[block], |_, bytes| decode(bytes)).await?.remove(0))
    }

    /// A wrong checksum is tried once more, since the damage may be in a kept copy or on the way.
    async fn read_verified(&self, blocks: &[Block]) -> Result<Vec<Bytes>> {
        let ranges = Vec::from_iter(blocks.iter().map(|block| block.range()));
        let verify = |all: &[Bytes]| {
            let verdict = blocks.iter().zip(all).try_for_each(|(block, it)| block.verify(it));
            verdict.inspect_err(|_| self.forget())
        };
        let first = self.read(&ranges).await?;
        if verify(&first).is_ok() {
            return Ok(first);
        }
        let second = self.read(&ranges).await?;
        verify(&second).map_err(|reason| self.damaged(reason))?;
        Ok(second)
    }

    /// Decodes `blocks`, reading together those that are not cached. `decode` is given a block's
    /// place in `blocks`, and bytes whose checksum was right.
    pub async fn load<T: Stored>(
        &self,
        blocks: &[Block],
        decode: impl Fn(usize, &[u8]) -> Result<T, Malformed> + Send,
    ) -> Result<Vec<Arc<T>>> {
        let from_cache = |block: &Block| self.cached(*block)?.downcast().ok();
        let mut loaded: Vec<Option<Arc<T>>> = blocks.iter().map(from_cache).collect();
        let missing: Vec<_> = (0..blocks.len()).filter(|&at| loaded[at].is_none()).collect();
        if !missing.is_empty() {
            let wanted = Vec::from_iter(missing.iter().map(|&at| blocks[at]));
            for (at, bytes) in missing.into_iter().zip(self.read_verified(&wanted).await?) {
                let value = decode(at, &bytes).inspect_err(|_| self.forget());
                let value = Arc::new(value.map_err(|reason| self.damaged(reason))?);
                self.keep(blocks[at], value.clone(), value.memory_size());
                loaded[at] = Some(value);
            }
        }
        let loaded: Option<_> = loaded.into_iter().collect();
        loaded.ok_or_else(|| self.damaged("a read came back short"))
    }

    /// As [`Self::load`], for blocks of which some are absent.
    pub async fn load_some<T: Stored>(
        &self,
        blocks: &[Option<Block>],
        decode: impl Fn(usize, &[u8]) -> Result<T, Malformed> + Send,
    ) -> Result<Vec<Option<Arc<T>>>> {
        let present: Vec<_> = blocks.iter().flatten().copied().collect();
        let mut loaded = self.load(&present, decode).await?.into_iter();
        Ok(blocks.iter().map(|block| block.and_then(|_| loaded.next())).collect())
    }

    /// An error that names this file.
    pub fn damaged(&self, reason: impl ToString) -> Error {
        Error::Damaged { file: self.name(), reason: reason.to_string() }
    }
}

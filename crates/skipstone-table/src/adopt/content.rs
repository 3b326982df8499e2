//! Taking the digests of a file's content, and comparing a file with them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use tokio::sync::{Mutex, OnceCell};

use super::footer::Footer;
use crate::io::{Content, File, OpenFile, Purpose, short};
use crate::pages::ColumnPages;
use crate::{ErrorKind, Io, Result, Snapshot};

/// How much is read at once.
const READ_BYTES: u64 = 8 << 20;

/// The CRC-32 of column chunks, by their bytes in the file.
pub(crate) type Checksums = HashMap<Range<u64>, u32>;

/// Passes `bytes` of `file` to `take`, piece by piece.
pub(crate) async fn read_through(
    file: &OpenFile,
    bytes: Range<u64>,
    purpose: Purpose,
    mut take: impl FnMut(&[u8]),
) -> Result<()> {
    for start in bytes.clone().step_by(READ_BYTES as usize) {
        take(&file.read_one(start..bytes.end.min(start + READ_BYTES), purpose).await?);
    }
    Ok(())
}

async fn tail_digest(file: &OpenFile, tail_bytes: u64) -> Result<String> {
    let size = file.file.size;
    let mut hasher = blake3::Hasher::new();
    let tail = size.saturating_sub(tail_bytes)..size;
    read_through(file, tail, Purpose::Index, |piece| _ = hasher.update(piece)).await?;
    Ok(short(hasher.finalize()))
}

/// The checksums of those chunks of `directories` whose pages all have one.
pub(super) fn checksums_in<'a>(
    directories: impl Iterator<Item = &'a Arc<ColumnPages>>,
) -> Checksums {
    let chunks = directories.flat_map(|directory| directory.leaves.iter().flatten());
    chunks.filter_map(|chunk| Some((chunk.bytes.clone(), chunk.checksum()?))).collect()
}

impl Snapshot {
    /// The checksums that a scan recorded of the fragment at `place`. Dropped columns have none.
    pub(super) async fn checksums(&self, place: usize, io: &Io) -> Result<Checksums> {
        if !self.is_scanned(place, io).await? {
            return Ok(Checksums::new());
        }
        let (home, position) = self.homes[place];
        let ids = Vec::from_iter(self.fragments()[place].column_ids());
        let directories = self.summaries[home].pages(&ids, position, io).await?;
        Ok(checksums_in(directories.iter().flatten()))
    }
}

impl Footer {
    /// The file's content, without its pages.
    pub(super) async fn tail_content(&self) -> Result<Content> {
        let tail_bytes = self.file.file.size - self.metadata_start();
        let tail = if tail_bytes == self.tail.len() as u64 {
            short(blake3::hash(&self.tail))
        } else {
            tail_digest(&self.file, tail_bytes).await?
        };
        Ok(Content { tail_bytes, tail, pages: None })
    }

    /// The file's content. Only the chunks whose checksums are not `known` are read.
    pub(super) async fn content(&self, known: &Checksums) -> Result<Content> {
        let pages = Some(pages_digest(&self.checksums(known).await?));
        Ok(Content { pages, ..self.tail_content().await? })
    }

    /// Of every column chunk, in the footer's order.
    async fn checksums(&self, known: &Checksums) -> Result<Vec<(Range<u64>, u32)>> {
        let mut all = Vec::new();
        for bytes in self.chunk_ranges()? {
            let mut checksum = crc32fast::Hasher::new();
            if !known.contains_key(&bytes) {
                let take = |piece: &[u8]| checksum.update(piece);
                read_through(&self.file, bytes.clone(), Purpose::Data, take).await?;
            }
            let checksum = known.get(&bytes).copied().unwrap_or(checksum.finalize());
            all.push((bytes, checksum));
        }
        Ok(all)
    }
}

fn pages_digest(checksums: &[(Range<u64>, u32)]) -> String {
    let bytes: Vec<_> = checksums.iter().flat_map(|(_, checksum)| checksum.to_le_bytes()).collect();
    short(blake3::hash(&bytes))
}

/// A file to compare with what the table recorded. No part of it is read twice.
pub(super) struct Probe {
    file: Arc<File>,
    io: Io,
    /// By their length.
    tails: Mutex<HashMap<u64, String>>,
    /// Empty if it is no Parquet file.
    checksums: OnceCell<Vec<(Range<u64>, u32)>>,
}

impl Probe {
    pub(super) fn new(file: &Arc<File>, io: &Io) -> Self {
        let (tails, checksums) = Default::default();
        Self { file: file.clone(), io: io.clone(), tails, checksums }
    }

    pub(super) async fn has_tail(&self, content: &Content) -> Result<bool> {
        let mut tails = self.tails.lock().await;
        if let Some(tail) = tails.get(&content.tail_bytes) {
            return Ok(*tail == content.tail);
        }
        let tail = tail_digest(&self.file.open(&self.io).await?, content.tail_bytes).await?;
        Ok(*tails.entry(content.tail_bytes).or_insert(tail) == content.tail)
    }

    /// Whether its pages agree with `content`, as far as that knows them. Its tail must.
    pub(super) async fn has_pages(&self, content: &Content) -> Result<bool> {
        match &content.pages {
            Some(pages) if content.tail_bytes < self.file.size => {
                Ok(pages_digest(self.checksums().await?) == *pages)
            }
            _ => Ok(true),
        }
    }

    /// Whether it has every one of some `recorded` chunks.
    pub(super) async fn has_chunks(&self, recorded: &Checksums) -> Result<bool> {
        if recorded.is_empty() {
            return Ok(false);
        }
        let is_recorded = |(bytes, checksum): &&(_, _)| recorded.get(bytes) == Some(checksum);
        Ok(self.checksums().await?.iter().filter(is_recorded).count() == recorded.len())
    }

    /// Its content, without its pages.
    pub(super) async fn tail_content(&self) -> Result<Content> {
        Footer::read(&self.file, false, &self.io).await?.tail_content().await
    }

    /// Its whole content, given some `known` checksums.
    pub(super) async fn content(&self, known: &Checksums) -> Result<Content> {
        let read = self.checksums.get().map(|all| all.iter().cloned().collect());
        let footer = Footer::read(&self.file, false, &self.io).await?;
        footer.content(read.as_ref().unwrap_or(known)).await
    }

    async fn checksums(&self) -> Result<&[(Range<u64>, u32)]> {
        let read = || async {
            let footer = Footer::read(&self.file, false, &self.io).await;
            let all = async { footer?.checksums(&Checksums::new()).await };
            match all.await {
                Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(Vec::new()),
                all => all,
            }
        };
        Ok(self.checksums.get_or_try_init(read).await?)
    }
}

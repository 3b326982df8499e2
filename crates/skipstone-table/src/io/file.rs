//! Ranged reads of one file.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{GetOptions, GetResultPayload, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::{Io, Purpose, Record, Store};
use crate::{Error, ErrorKind, Result};

/// Ranges this close share a request to a store whose speed is not measured.
const UNMEASURED_GAP: u64 = 256 << 10;

/// No gap is bridged that would make a request larger than this.
const MERGED_BYTES: u64 = 8 << 20;

/// How many requests one read has in flight.
const REMOTE_REQUESTS: usize = 16;

/// A file as the table knows it.
#[derive(Debug)]
pub(crate) struct File {
    pub(crate) store: Store,
    pub(crate) path: Path,
    pub(crate) name: String,
    pub(crate) size: u64,
    /// For an adopted file, what [`File::stamp`] gave when it was indexed.
    stamp: Option<String>,
    /// Differs whenever the bytes may: our files have unique names, and others have records.
    pub(super) identity: Arc<str>,
}

impl File {
    /// A file that the table wrote.
    pub(crate) fn own(store: &Store, path: Path, name: String, size: u64) -> Self {
        let identity = format!("{}\0{size}", store.identity(&path)).into();
        Self { store: store.clone(), path, name, size, stamp: None, identity }
    }

    /// A file that someone else wrote.
    pub(crate) fn adopted(store: &Store, record: &Record) -> Result<Self> {
        let Record { path, size, stamp, ctime, content } = record;
        let store = store.at_location(path)?;
        let file = Self::own(&store, store.root.clone(), path.clone(), *size);
        let identity = format!("{}\0{stamp}\0{ctime:?}\0{content:?}", file.identity).into();
        Ok(Self { stamp: Some(stamp.clone()), identity, ..file })
    }

    /// What changes when the file does. A local etag holds the inode, which a faithful copy
    /// changes, so the modification time stands in for it.
    pub(crate) fn stamp(store: &Store, meta: &ObjectMeta) -> String {
        // Listings and headers differ in whether they quote it.
        let etag = meta
            .e_tag
            .as_ref()
            .filter(|_| !store.is_local)
            .map(|etag| etag.trim_matches('"').into());
        etag.unwrap_or_else(|| meta.last_modified.to_rfc3339())
    }

    /// Fails unless the file is still the one that the table knows.
    pub(crate) async fn check(&self) -> Result<()> {
        let meta = self.store.objects.head(&self.path).await.map_err(|error| self.failed(error))?;
        self.compare_with(&meta)
    }

    pub(crate) async fn open(self: &Arc<Self>, io: &Io) -> Result<OpenFile> {
        let mut handle = self.open_local().map(Arc::new);
        if handle.is_none() && self.store.is_local && cfg!(unix) {
            let opened = self.store.objects.get(&self.path).await.map_err(|e| self.failed(e))?;
            self.compare_with(&opened.meta)?;
            if let GetResultPayload::File(file, _) = opened.payload {
                handle = Some(Arc::new(file));
            }
        }
        Ok(OpenFile { file: self.clone(), handle, io: io.clone() })
    }

    /// The local store would open it on another thread, which costs more than a small query.
    /// If anything is amiss, the store is asked, and says what.
    fn open_local(&self) -> Option<std::fs::File> {
        let path = (self.store.is_local && cfg!(unix)).then(|| format!("/{}", self.path))?;
        let file = std::fs::File::open(path).ok()?;
        let meta = file.metadata().ok()?;
        let modified = chrono::DateTime::<chrono::Utc>::from(meta.modified().ok()?);
        let is_same = self.stamp.as_ref().is_none_or(|stamp| *stamp == modified.to_rfc3339());
        (is_same && meta.is_file() && meta.len() == self.size).then_some(file)
    }

    fn compare_with(&self, meta: &ObjectMeta) -> Result<()> {
        self.compare(meta.size, &Self::stamp(&self.store, meta))
    }

    /// Fails unless the file that the table knows had this size and stamp.
    fn compare(&self, size: u64, stamp: &str) -> Result<()> {
        match &self.stamp {
            Some(ours) if size != self.size || ours != stamp => {
                Err(self.no_longer_adopted("has changed"))
            }
            _ if size != self.size => {
                let reason = format_args!("it has {size} bytes, not {}", self.size);
                Err(Error::damaged(&self.name, reason))
            }
            _ => Ok(()),
        }
    }

    fn failed(&self, error: object_store::Error) -> Error {
        match error {
            object_store::Error::NotFound { .. } if self.stamp.is_some() => {
                self.no_longer_adopted("has gone")
            }
            object_store::Error::Precondition { .. } if self.stamp.is_some() => {
                self.no_longer_adopted("has changed")
            }
            error => Error::from(error).context(format_args!("cannot read `{}`", self.name)),
        }
    }

    pub(crate) fn no_longer_adopted(&self, what: &str) -> Error {
        let remedy = "put it back, `refresh` the table, or `adopt` the place that it has moved to";
        let message = format_args!("`{}` {what} since it was adopted: {remedy}", self.name);
        Error::new(ErrorKind::Damaged, message)
    }
}

/// A file that is ready to read. A local one is read on the calling thread through the handle
/// that the store gave, since handing each small read to another thread costs more than the read.
#[derive(Debug, Clone)]
pub(crate) struct OpenFile {
    pub(crate) file: Arc<File>,
    handle: Option<Arc<std::fs::File>>,
    io: Io,
}

impl OpenFile {
    /// The bytes of each of `ranges`, which may be in any order.
    pub(crate) async fn read(&self, ranges: &[Range<u64>], purpose: Purpose) -> Result<Vec<Bytes>> {
        if ranges.iter().any(|range| range.start > range.end || range.end > self.file.size) {
            return Err(Error::damaged(&self.file.name, "it refers to bytes past its end"));
        }
        let requests = merge(ranges, self.gap_bytes());
        let fetched: Vec<Bytes> = match &self.handle {
            Some(handle) => {
                let read = |range| read_local(handle, range);
                requests.iter().map(read).collect::<std::io::Result<_>>().map_err(|error| {
                    Error::new(
                        ErrorKind::Io,
                        format_args!("cannot read `{}`: {error}", self.file.name),
                    )
                })?
            }
            None => {
                let reads = futures::stream::iter(requests.clone())
                    .map(|range| self.io.serve(Self::fetch(self.file.clone(), range)));
                reads.buffered(REMOTE_REQUESTS).try_collect().await?
            }
        };
        fetched.iter().for_each(|bytes| self.io.record(purpose, bytes.len() as u64));
        let cut = |range: &Range<u64>| {
            let at = requests.partition_point(|request| request.start <= range.start) - 1;
            let start = requests[at].start;
            fetched[at].slice((range.start - start) as usize..(range.end - start) as usize)
        };
        Ok(ranges.iter().map(cut).collect())
    }

    /// Ranges this close share a request.
    fn gap_bytes(&self) -> u64 {
        match &self.file.store.bucket {
            Some(bucket) => bucket.link.gap_bytes(),
            None if self.handle.is_some() => 0,
            None => UNMEASURED_GAP,
        }
    }

    pub(crate) async fn read_one(&self, range: Range<u64>, purpose: Purpose) -> Result<Bytes> {
        Ok(self.read(&[range], purpose).await?.pop().unwrap_or_default())
    }

    async fn fetch(file: Arc<File>, range: Range<u64>) -> Result<Bytes> {
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        let etag = file
            .stamp
            .as_ref()
            .filter(|_| file.store.bucket.as_ref().is_some_and(|bucket| !bucket.is_web()))
            .map(|stamp| format!("\"{stamp}\""));
        let options = GetOptions::new().with_range(Some(range.clone())).with_if_match(etag);
        let reply = file.store.objects.get_opts(&file.path, options).await;
        let reply = reply.map_err(|error| file.failed(error))?;
        file.compare_with(&reply.meta)?;
        let bytes = reply.bytes().await.map_err(|error| file.failed(error))?;
        if bytes.len() as u64 != range.end - range.start {
            return Err(Error::damaged(&file.name, "a read came back short"));
        }
        Ok(bytes)
    }
}

/// Ascending ranges that cover `ranges`, joined where at most `gap` bytes lie between.
fn merge(ranges: &[Range<u64>], gap: u64) -> Vec<Range<u64>> {
    let mut merged = ranges.to_vec();
    merged.sort_unstable_by_key(|range| range.start);
    merged.dedup_by(|next, last| {
        let joins = next.start <= last.end
            || next.start <= last.end + gap && next.end - last.start <= MERGED_BYTES;
        if joins {
            last.end = last.end.max(next.end);
        }
        joins
    });
    merged
}

#[cfg(unix)]
fn read_local(file: &std::fs::File, range: &Range<u64>) -> std::io::Result<Bytes> {
    // Zeroing the buffer first would cost a third as much as the read.
    let len = (range.end - range.start) as usize;
    let mut bytes = Vec::with_capacity(len);
    while bytes.len() < len {
        let offset = range.start + bytes.len() as u64;
        match rustix::io::pread(file, rustix::buffer::spare_capacity(&mut bytes), offset) {
            Ok(0) => return Err(std::io::ErrorKind::UnexpectedEof.into()),
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
    bytes.truncate(len);
    Ok(bytes.into())
}

#[cfg(not(unix))]
fn read_local(_: &std::fs::File, _: &Range<u64>) -> std::io::Result<Bytes> {
    Err(std::io::ErrorKind::Unsupported.into())
}

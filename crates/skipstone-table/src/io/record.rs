//! How a table knows a file that someone else wrote.

use std::io::ErrorKind::{NotADirectory, NotFound};

use chrono::{DateTime, Utc};
use object_store::ObjectMeta;
use serde::{Deserialize, Serialize};

use super::{File, Store};
use crate::{Error, ErrorKind, Result};

/// An adopted file, as it was last seen.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Record {
    /// Absolute, or a URL.
    pub(crate) path: String,
    pub(crate) size: u64,
    /// What [`File::stamp`] gave. While it stays the same, queries need not compare the content.
    pub(crate) stamp: String,
    /// When a local file's inode last changed, in nanoseconds. Unlike the stamp, it cannot be set.
    pub(crate) ctime: Option<i64>,
    /// The first release recorded none.
    pub(crate) content: Option<Content>,
}

/// Digests of a Parquet file's bytes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Content {
    /// How many bytes at the end `tail` covers. They hold the footer and the page index.
    pub(crate) tail_bytes: u64,
    pub(crate) tail: String,
    /// Covers every column chunk, unless they have never been read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pages: Option<String>,
}

impl Content {
    /// The shortest tail of a file that has so many bytes. Most footers fit in it.
    pub(crate) const LEAST_TAIL_BYTES: u64 = 64 << 10;

    pub(crate) fn fits(&self, size: u64) -> bool {
        (size.min(Self::LEAST_TAIL_BYTES)..=size).contains(&self.tail_bytes)
    }
}

impl Record {
    /// The file that is at `location` now, with no content yet.
    pub(crate) async fn of(store: &Store, location: &str) -> Result<Option<Self>> {
        let place = store.at_location(location)?;
        if !place.is_local {
            let file = place.as_file().await;
            let file = file.map_err(|e| e.context(format_args!("cannot read `{location}`")))?;
            return Ok(file.map(|file| Self::listed(&place, &file)));
        }
        let of_metadata = |meta: std::fs::Metadata| {
            let stamp = DateTime::<Utc>::from(meta.modified()?).to_rfc3339();
            let path = location.into();
            let record = Self { path, size: meta.len(), stamp, ctime: ctime(&meta), content: None };
            Ok(meta.is_file().then_some(record))
        };
        match std::fs::metadata(format!("/{}", place.root)).and_then(of_metadata) {
            Ok(record) => Ok(record),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
            Err(error) => {
                Err(Error::new(ErrorKind::Io, format_args!("cannot read `{location}`: {error}")))
            }
        }
    }

    /// An object as its store lists it.
    pub(crate) fn listed(store: &Store, meta: &ObjectMeta) -> Self {
        Self {
            path: store.location(&meta.location),
            size: meta.size,
            stamp: File::stamp(store, meta),
            ctime: None,
            content: None,
        }
    }

    /// Whether nothing has been done to the file, which is `now` so.
    pub(crate) fn is_untouched(&self, now: &Self) -> bool {
        (&self.path, self.size, &self.stamp) == (&now.path, now.size, &now.stamp)
            && self.ctime.is_none_or(|ctime| Some(ctime) == now.ctime)
    }

    /// Whether its stamp changes when it does. A web server may give no ETag and no time.
    pub(crate) fn has_stamp(&self) -> bool {
        !self.path.starts_with("https://") || self.stamp != DateTime::UNIX_EPOCH.to_rfc3339()
    }

    /// Whether its content covers every row.
    pub(crate) fn is_complete(&self) -> bool {
        let covers_all =
            |content: &Content| content.pages.is_some() || content.tail_bytes == self.size;
        self.content.as_ref().is_some_and(covers_all)
    }

    pub(crate) fn with_content(&self, content: Option<Content>) -> Self {
        Self { content, ..self.clone() }
    }
}

#[cfg(unix)]
fn ctime(meta: &std::fs::Metadata) -> Option<i64> {
    use std::os::unix::fs::MetadataExt;
    meta.ctime().checked_mul(1_000_000_000)?.checked_add(meta.ctime_nsec())
}

#[cfg(not(unix))]
fn ctime(_: &std::fs::Metadata) -> Option<i64> {
    None
}

/// The first 128 bits, in hexadecimal.
pub(crate) fn short(digest: blake3::Hash) -> String {
    digest.to_hex()[..32].into()
}

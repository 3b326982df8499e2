//! Storage: where files are, how their bytes are fetched, and what that cost.

mod blocks;
pub(crate) mod cache;
mod cloud;
mod download;
mod file;
mod listing;
mod location;
mod record;
mod store;
mod upload;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) use blocks::BlockFile;
pub(crate) use file::{File, OpenFile};
pub(crate) use listing::{Lister, Shape, names};
pub use location::Location;
pub(crate) use record::{Content, Record};
pub use store::Store;
pub(crate) use store::is_local_failure;
pub(crate) use upload::Upload;
pub use upload::uploads_aborted;

/// What some bytes are read for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Data and dictionary pages.
    Data,
    /// Everything else.
    Index,
}

/// What has been read from storage.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct IoCounts {
    /// Bytes of data and dictionary pages.
    pub data_bytes: u64,
    /// Bytes of everything else.
    pub index_bytes: u64,
    /// Reads sent to storage.
    pub requests: u64,
}

/// Counts the reads of one job. Clones share the counts.
#[derive(Debug, Clone, Default)]
pub struct Io(Arc<[AtomicU64; 3]>);

impl Io {
    pub(crate) fn record(&self, purpose: Purpose, bytes: u64) {
        self.0[purpose as usize].fetch_add(bytes, Relaxed);
        self.0[2].fetch_add(1, Relaxed);
    }

    /// Moves the counts of `other` here.
    pub fn absorb(&self, other: &Self) {
        for (ours, theirs) in self.0.iter().zip(other.0.iter()) {
            ours.fetch_add(theirs.swap(0, Relaxed), Relaxed);
        }
    }

    /// The counts so far.
    pub fn counts(&self) -> IoCounts {
        let [data_bytes, index_bytes, requests] = self.0.each_ref().map(|n| n.load(Relaxed));
        IoCounts { data_bytes, index_bytes, requests }
    }
}

//! Storage: where files are, how their bytes are fetched, and what that cost.

mod blocks;
pub(crate) mod cache;
mod cloud;
mod create;
mod disk_cache;
mod download;
mod file;
mod listing;
mod location;
mod overlay;
mod record;
mod relatives;
mod store;
mod temporary;
mod transfer;
mod upload;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::runtime::Handle;

use crate::{Result, spawn_on};
pub(crate) use blocks::BlockFile;
pub use cache::Cache;
pub(crate) use disk_cache::CachedFile;
pub(crate) use file::{File, OpenFile};
pub(crate) use listing::{Lister, Shape, names};
pub use location::Location;
pub(crate) use location::{is_within, refuse_credentials};
pub(crate) use record::{Content, Record, short};
pub use store::Store;
pub(crate) use store::{OWN_FOLDERS, is_local_failure};
pub(crate) use upload::Upload;
pub use upload::Uploads;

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

/// Counts the reads of one job, and says where its requests run. Clones share the counts.
#[derive(Debug, Clone, Default)]
pub struct Io {
    counts: Arc<[AtomicU64; 3]>,
    runtime: Option<Handle>,
    /// Whether it reads only the blocks that are asked for, and no file's tail with them.
    is_sparing: bool,
}

impl Io {
    /// For a job on threads that compute. Its requests run on the runtime of the thread that calls
    /// this, so that no connection waits for a busy core.
    pub fn served_here() -> Self {
        Self { runtime: Handle::try_current().ok(), ..Self::default() }
    }

    /// The same job, for reads that know all the blocks that it will need.
    pub(crate) fn sparing(&self) -> Self {
        Self { is_sparing: true, ..self.clone() }
    }

    /// Runs a `request` to a store where it should.
    pub(crate) async fn serve<T: Send + 'static>(
        &self,
        request: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        match &self.runtime {
            Some(runtime) => spawn_on(runtime, request).await,
            None => request.await,
        }
    }

    pub(crate) fn record(&self, purpose: Purpose, bytes: u64) {
        self.counts[purpose as usize].fetch_add(bytes, Relaxed);
        self.counts[2].fetch_add(1, Relaxed);
    }

    /// Moves the counts of `other` here.
    pub fn absorb(&self, other: &Self) {
        for (ours, theirs) in self.counts.iter().zip(other.counts.iter()) {
            ours.fetch_add(theirs.swap(0, Relaxed), Relaxed);
        }
    }

    /// The counts so far.
    pub fn counts(&self) -> IoCounts {
        let [data_bytes, index_bytes, requests] = self.counts.each_ref().map(|n| n.load(Relaxed));
        IoCounts { data_bytes, index_bytes, requests }
    }
}
pub use temporary::{TemporaryFolder, before_temporary_folders, remove_temporary_folders};

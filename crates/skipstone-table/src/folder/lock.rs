//! A lock on a local table's folder. Commits and vacuums know files by their paths, so a rename must
//! not put another table's folder there meanwhile.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use super::drop::others_came_first;
use crate::{Result, Store};

const PAUSE: Duration = Duration::from_millis(1);
const LONGEST_WAIT_OF_A_RENAME: Duration = Duration::from_secs(30);

/// It has nothing if there is no such folder, or its file system has no locks.
pub(crate) struct FolderLock(Option<File>);

impl FolderLock {
    /// Keeps the folder in its place.
    pub(crate) async fn shared(store: &Store) -> Self {
        loop {
            if let Some(lock) = Self::attempt(store, File::try_lock_shared) {
                return lock;
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Keeps commits and vacuums out.
    pub(super) async fn exclusive(store: &Store) -> Result<Self> {
        let start = Instant::now();
        while start.elapsed() < LONGEST_WAIT_OF_A_RENAME {
            if let Some(lock) = Self::attempt(store, File::try_lock) {
                return Ok(lock);
            }
            tokio::time::sleep(PAUSE).await;
        }
        Err(others_came_first(store))
    }

    pub(super) fn is_held(&self) -> bool {
        self.0.is_some()
    }

    fn attempt(store: &Store, lock: fn(&File) -> Result<(), TryLockError>) -> Option<Self> {
        let opened = store.local_path("").and_then(|path| Some((File::open(&path).ok()?, path)));
        let Some((folder, path)) = opened else { return Some(Self(None)) };
        match lock(&folder) {
            Ok(()) => Some(Self(Some(folder))).filter(|lock| lock.is_at(&path)),
            Err(TryLockError::WouldBlock) => None,
            Err(TryLockError::Error(_)) => Some(Self(None)),
        }
    }

    /// The folder may have been moved between opening and locking it.
    #[cfg(unix)]
    fn is_at(&self, path: &Path) -> bool {
        use std::os::unix::fs::MetadataExt;
        let held = self.0.as_ref().and_then(|folder| folder.metadata().ok());
        held.zip(path.metadata().ok()).is_some_and(|(held, there)| held.ino() == there.ino())
    }

    #[cfg(not(unix))]
    fn is_at(&self, _: &Path) -> bool {
        true
    }
}

impl Drop for FolderLock {
    /// Closing would not do, if a fork has the file too.
    fn drop(&mut self) {
        self.0.iter().for_each(|folder| _ = folder.unlock());
    }
}

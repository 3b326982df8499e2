//! Folders for tables that last only as long as something has them open.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::Store;
use crate::{Error, ErrorKind, Result};

static OPEN: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

static BEFORE_EACH: OnceLock<fn()> = OnceLock::new();

/// Has `prepare` called before each temporary folder is made, so that signals need be caught only then.
pub fn before_temporary_folders(prepare: fn()) {
    BEFORE_EACH.get_or_init(|| prepare);
}

fn open() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every temporary folder of this process, which is about to end without dropping them.
pub fn remove_temporary_folders() {
    for path in std::mem::take(&mut *open()) {
        // What cannot be removed is left to the system's cleaning.
        std::fs::remove_dir_all(path).ok();
    }
}

/// A private folder, removed when it is dropped.
#[derive(Debug)]
pub struct TemporaryFolder {
    path: PathBuf,
    /// The child of a fork must leave it to its parent.
    process: u32,
}

impl TemporaryFolder {
    /// A new one in `parent`, whose name has the `prefix`.
    pub fn new(parent: &std::path::Path, prefix: &str) -> std::io::Result<Self> {
        BEFORE_EACH.get().inspect(|prepare| prepare());
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let mut open = open();
        let path = builder.prefix(prefix).tempdir_in(parent)?.keep();
        open.insert(path.clone());
        Ok(Self { path, process: std::process::id() })
    }

    /// Where it is.
    pub fn path(&self) -> &std::path::Path {
        &self.path
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            std::fs::remove_dir_all(&self.path).ok();
            open().remove(&self.path);
        }
    }
}

impl Store {
    /// A new place under `TMPDIR` with the same settings. It is removed once no store in it is left.
    pub fn temporary(&self) -> Result<Self> {
        let parent = std::env::temp_dir();
        let failed = |error: &dyn std::fmt::Display| {
            let message =
                format!("cannot make a temporary table in `{}`: {error}", parent.display());
            Error::new(ErrorKind::Io, message)
        };
        let folder = TemporaryFolder::new(&parent, "skipstone-").map_err(|it| failed(&it))?;
        let path = folder.path().to_str().ok_or_else(|| failed(&"its name is not UTF-8"))?;
        let mut store = self.beside_as_table(path)?;
        store.temporary = Some(Arc::new(folder));
        Ok(store)
    }
}

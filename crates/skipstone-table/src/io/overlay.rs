//! Files that are added to a folder only in memory.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use object_store::ObjectStoreExt;
use object_store::memory::InMemory;

use super::Store;
use crate::Result;

pub(super) struct Overlay {
    memory: Store,
    paths: Mutex<HashSet<String>>,
}

impl Overlay {
    pub(super) fn over(folder: &Store) -> Self {
        let memory = Store::new(Arc::new(InMemory::new()), "overlay".into(), folder.uri());
        Self { memory: memory.sharing(&folder.cache, &folder.uploads), paths: Mutex::default() }
    }

    pub(super) async fn put(&self, relative: &str, bytes: Vec<u8>) -> Result<()> {
        self.memory.objects.put(&self.memory.path(relative), bytes.into()).await?;
        self.paths.lock().unwrap_or_else(PoisonError::into_inner).insert(relative.into());
        Ok(())
    }

    /// The store in memory, if that has the file.
    pub(super) fn holder_of(&self, relative: &str) -> Option<&Store> {
        let paths = self.paths.lock().unwrap_or_else(PoisonError::into_inner);
        paths.contains(relative).then_some(&self.memory)
    }
}

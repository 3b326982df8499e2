//! The bounded cache: decoded index blocks, page directories and dictionary pages.
//!
//! Files never change under their identity, so an entry is never stale.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

use quick_cache::Weighter;
use skipstone_index::storage::Cached;
use skipstone_machine::working_memory;

use super::File;

/// What an entry costs beside its value.
const OVERHEAD: u64 = 256;

#[derive(Clone)]
pub(super) struct BySize;

type Key = (Arc<str>, u64);

impl Weighter<Key, (Cached, usize)> for BySize {
    fn weight(&self, _: &Key, (_, size): &(Cached, usize)) -> u64 {
        *size as u64 + OVERHEAD
    }
}

/// Stores that share one keep what they have decoded in it. It takes no memory until it is used.
#[derive(Default)]
pub struct Cache {
    entries: OnceLock<Entries>,
    avoids_disk: bool,
}

type Entries = quick_cache::sync::Cache<Key, (Cached, usize), BySize>;

impl Cache {
    /// For those who must see what the store itself has.
    pub(super) fn without_disk() -> Self {
        Self { avoids_disk: true, ..Self::default() }
    }

    pub(super) fn may_use_disk(&self) -> bool {
        !self.avoids_disk
    }

    fn entries(&self) -> &Entries {
        self.entries.get_or_init(|| Entries::with_weighter(4096, working_memory(), BySize))
    }
}

impl std::fmt::Debug for Cache {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Cache")
    }
}

/// What was decoded from the bytes of `file` that start at `offset`.
pub(crate) fn get(file: &File, offset: u64) -> Option<Cached> {
    file.store.cache.entries().get(&(file.identity.clone(), offset)).map(|(value, _)| value)
}

pub(crate) fn insert(file: &File, offset: u64, value: Cached, size: usize) {
    file.store.cache.entries().insert((file.identity.clone(), offset), (value, size));
}

pub(super) fn remove(file: &File, offset: u64) {
    file.store.cache.entries().remove(&(file.identity.clone(), offset));
}

/// The entry at `offset`. Those who race to make it get the same one.
pub(crate) fn get_or_default<T: Default + Send + Sync + 'static>(
    file: &File,
    offset: u64,
    size: usize,
) -> Arc<T> {
    let make = || Ok::<_, Infallible>((Arc::new(T::default()) as Cached, size));
    let Ok((value, _)) =
        file.store.cache.entries().get_or_insert_with(&(file.identity.clone(), offset), make);
    value.downcast().unwrap_or_default()
}

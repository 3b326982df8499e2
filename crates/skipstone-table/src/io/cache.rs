//! The process's one bounded cache: decoded index blocks, page directories and dictionary pages.
//!
//! Files never change under their identity, so an entry is never stale.

use std::sync::{Arc, LazyLock};

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use skipstone_index::storage::Cached;

use super::File;

const CAPACITY: u64 = 512 << 20;

/// What an entry costs beside its value.
const OVERHEAD: u64 = 256;

#[derive(Clone)]
struct BySize;

type Key = (Arc<str>, u64);

impl Weighter<Key, (Cached, usize)> for BySize {
    fn weight(&self, _: &Key, (_, size): &(Cached, usize)) -> u64 {
        *size as u64 + OVERHEAD
    }
}

static CACHE: LazyLock<Cache<Key, (Cached, usize), BySize>> =
    LazyLock::new(|| Cache::with_weighter(4096, CAPACITY, BySize));

/// What was decoded from the bytes of `file` that start at `offset`.
pub(crate) fn get(file: &File, offset: u64) -> Option<Cached> {
    CACHE.get(&(file.identity.clone(), offset)).map(|(value, _)| value)
}

pub(crate) fn insert(file: &File, offset: u64, value: Cached, size: usize) {
    CACHE.insert((file.identity.clone(), offset), (value, size));
}

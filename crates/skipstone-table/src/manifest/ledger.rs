//! What a table has had already: the tokens of commits, and the files that were loaded.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};

use super::envelope;
use crate::io::short;
use crate::{Io, Result, Store, Table};

/// From the digest of a name to what is known of it.
pub(crate) type Entries = BTreeMap<String, String>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    /// Oldest first. A later entry overrides an earlier one.
    pub(crate) files: Vec<LedgerFile>,
    /// The entries after those.
    pub(crate) recent: Entries,
}

/// An immutable file that holds [`Entries`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct LedgerFile {
    pub(crate) path: String,
    pub(crate) entries: usize,
}

impl Ledger {
    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty() && self.recent.is_empty()
    }

    /// Names may be long, and may hold the values of rows.
    pub(crate) fn key(name: &str) -> String {
        short(blake3::hash(name.as_bytes()))
    }

    /// The entry for each of `names`.
    pub(crate) async fn find(&self, store: &Store, names: &[&str]) -> Result<Vec<Option<String>>> {
        let io = &Io::default();
        let read = |file| envelope::read::<Entries>(store, file, io);
        let files = try_join_all(self.files.iter().map(|file| read(&file.path))).await?;
        let find = |name: &&str| {
            let key = Self::key(name);
            files.iter().chain([&self.recent]).rev().find_map(|entries| entries.get(&key)).cloned()
        };
        Ok(names.iter().map(find).collect())
    }
}

impl Table {
    /// What was recorded of each of the files at `paths`, if it was loaded.
    pub async fn loaded(&self, paths: &[&str]) -> Result<Vec<Option<String>>> {
        self.manifest.loaded.find(&self.store, paths).await
    }

    /// Whether a commit that carried `token` has landed.
    pub(crate) async fn has_token(&self, token: Option<&str>) -> Result<bool> {
        let Some(token) = token else { return Ok(false) };
        Ok(self.manifest.tokens.find(&self.store, &[token]).await?[0].is_some())
    }
}

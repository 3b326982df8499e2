//! What a writer says of its commit, and how hard it tries.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Result, Table};

/// Each manifest holds a message, its properties, a config and metadata, so each has this limit.
const MOST_BYTES: usize = 64 << 10;

/// How to commit.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CommitOptions {
    /// Is shown with the version.
    pub message: Option<String>,
    /// Are stored with the version.
    pub properties: BTreeMap<String, String>,
    /// If one of the last 10,000 commits with a token had this one, nothing is done.
    pub token: Option<String>,
    /// How often a change that conflicts is run again on the latest version: 10 by default.
    pub conflict_retries: u32,
    /// How long after the first conflict that may still begin.
    pub retry_timeout: Option<Duration>,
    /// Whether the change names rows by address. It then conflicts with a compaction of those rows,
    /// and is never run again.
    #[doc(hidden)]
    pub is_by_address: bool,
}

impl Default for CommitOptions {
    fn default() -> Self {
        Self {
            message: None,
            properties: BTreeMap::new(),
            token: None,
            conflict_retries: 10,
            retry_timeout: None,
            is_by_address: false,
        }
    }
}

impl CommitOptions {
    pub(crate) fn check(&self) -> Result<()> {
        if self.token.as_deref() == Some("") {
            return Err(Error::new(ErrorKind::InvalidArgument, "a token cannot be empty"));
        }
        require_short("a commit's message", self.message.as_ref().map_or(0, String::len))?;
        require_few("a commit's properties", &self.properties)
    }
}

fn require_short(what: &str, bytes: usize) -> Result<()> {
    if bytes <= MOST_BYTES {
        return Ok(());
    }
    let message = format!("{what} would be past the limit of 64 KiB");
    Err(Error::new(ErrorKind::InvalidArgument, message))
}

pub(super) fn require_few(what: &str, pairs: &BTreeMap<String, String>) -> Result<()> {
    require_short(what, pairs.iter().map(|(key, value)| key.len() + value.len()).sum())
}

impl Table {
    /// The same version. The first change that is made through it has these `options`.
    #[must_use]
    pub fn with_commit_options(&self, options: CommitOptions) -> Self {
        let mut table = self.clone();
        table.commit_options = Arc::new(options);
        table
    }

    /// Those of the next change that is made through it.
    pub fn commit_options(&self) -> &CommitOptions {
        &self.commit_options
    }

    /// What a change gives that has found nothing to do. It has used up the commit options.
    #[must_use]
    pub fn unchanged(&self) -> Self {
        self.with_commit_options(CommitOptions::default())
    }

    /// The latest version, if a commit with the token of the next change has landed already.
    pub async fn already_committed(&self) -> Result<Option<Self>> {
        let Some(token) = &self.commit_options.token else { return Ok(None) };
        let latest = Self::open(&self.store).await?;
        Ok(latest.has_token(Some(token)).await?.then_some(latest))
    }
}

//! The markers that Databricks leaves beside the files of a write.
//!
//! A write has an id, which is in the names of its files as `-tid-ID-`. It starts with the file
//! `_started_ID`, and counts once `_committed_ID` lists what it added and removed.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

/// A larger marker is refused.
pub const MOST_BYTES: u64 = 256 << 20;

/// The markers of one folder.
#[derive(Default)]
pub struct Markers {
    /// By the id of each write, the files that it has committed so far.
    added: HashMap<String, HashSet<String>>,
    removed: HashSet<String>,
}

#[derive(Deserialize)]
struct Commit {
    added: Vec<String>,
    removed: Vec<String>,
}

/// Whether a file of this name tells of a write.
pub fn is_marker(name: &str) -> bool {
    name.starts_with("_started_") || name.starts_with("_committed_")
}

impl Markers {
    /// Takes in the marker `name`. Its `bytes` are `None` if there are too many.
    pub fn add(&mut self, name: &str, bytes: Option<&[u8]>) -> Result<(), String> {
        if let Some(id) = name.strip_prefix("_started_") {
            self.added.entry(id.into()).or_default();
        } else if let Some(id) = name.strip_prefix("_committed_") {
            let commit = bytes.and_then(|bytes| serde_json::from_slice::<Commit>(bytes).ok());
            let reason = "it should list the files that Databricks committed, and cannot be read";
            let Commit { added, removed } = commit.ok_or(reason)?;
            self.added.entry(id.into()).or_default().extend(added);
            self.removed.extend(removed);
        }
        Ok(())
    }

    /// A file of a write that has no markers left counts, as it does for Databricks.
    pub fn is_committed(&self, file: &str) -> bool {
        let id = file.split_once("-tid-").and_then(|(_, rest)| rest.split('-').next());
        let added = id.and_then(|id| self.added.get(id));
        !self.removed.contains(file) && added.is_none_or(|added| added.contains(file))
    }
}

/// Tells of the files that were passed over.
pub fn note(count: usize) -> Option<String> {
    (count > 0).then(|| {
        format!("passed over {count} file(s) that Databricks has not committed, or has replaced")
    })
}

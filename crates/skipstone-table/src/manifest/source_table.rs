//! The Delta or Iceberg table whose rows a table has.

use serde::{Deserialize, Serialize};

use crate::io::short;
use crate::source::{LoggedFile, SourceColumn};

/// One version of a Delta or an Iceberg table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceVersion {
    /// `Delta` or `Iceberg`.
    pub format: String,
    /// Its folder, its metadata file, or its URL in a catalog.
    pub location: String,
    /// Delta's version, or Iceberg's snapshot id if there is a snapshot.
    pub version: Option<i128>,
    /// Iceberg's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata_file: Option<String>,
}

impl std::fmt::Display for SourceVersion {
    /// Such as `Delta version 7`.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let word = if self.metadata_file.is_some() { "snapshot" } else { "version" };
        match self.version {
            Some(version) => write!(f, "{} {word} {version}", self.format),
            None => write!(f, "{} without a {word}", self.format),
        }
    }
}

/// What following a source table takes, beyond its fragments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SourceTable {
    /// Whose rows the table has.
    pub version: SourceVersion,
    /// The source's own, which a copy keeps.
    pub table_id: String,
    /// Files are known by their paths below it, so that it may move.
    pub folder: String,
    /// Lets its format see, without reading the log, that it has no later version. Empty if nothing does.
    pub stamp: String,
    /// In the order of the table's.
    pub columns: Vec<SourceColumn>,
}

/// Digests of what the source's log said of a fragment's file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct LogEntry {
    pub(crate) file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) deletes: Option<String>,
}

impl LogEntry {
    pub(crate) fn of(file: &LoggedFile) -> Self {
        let digest = |text: &String| short(blake3::hash(text.as_bytes()));
        let deletes = Some(&file.deletes).filter(|text| !text.is_empty());
        Self { file: digest(&file.description), deletes: deletes.map(digest) }
    }
}

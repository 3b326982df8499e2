//! What the log of a Delta or an Iceberg table says of one version.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use skipstone_mask::RowSet;

use super::SourceTable;
use crate::Result;

/// One version of a source table.
pub struct Logged {
    /// What a manifest keeps of it.
    pub table: SourceTable,
    /// The names and types of its columns.
    pub schema: SchemaRef,
    /// Oldest first.
    pub files: Vec<LoggedFile>,
    /// Gives the rest, which is needed only of files that are new or have changed.
    pub reader: Arc<dyn LogReader>,
    /// What the user may want to know.
    pub notes: Vec<String>,
}

/// A data file.
pub struct LoggedFile {
    /// Its whole path or URL.
    pub location: String,
    /// With the deleted ones, if the log counts them.
    pub rows: Option<u64>,
    /// Differs if the log has taken another file, or other partition values, under this name.
    pub description: String,
    /// Differs if other rows of it may be deleted. Empty if none are.
    pub deletes: String,
}

/// By a column's key, the text of its one value in a file that lacks it. `None` is NULL.
pub type PartitionValues = BTreeMap<String, Option<String>>;

/// Knows files by their places in [`Logged::files`].
pub trait LogReader: Send + Sync {
    /// Those of one file.
    fn partition_values(&self, file: usize) -> Result<PartitionValues>;

    /// For each of `files`, the positions of its deleted rows. This blocks.
    fn deleted_rows(&self, files: &[usize]) -> Result<Vec<RowSet>>;
}

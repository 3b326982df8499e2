//! Where adopted files come from: a folder, a Delta table or an Iceberg table.

mod column;
mod log;
mod place;

use futures::future::BoxFuture;

use crate::Result;
use crate::adopt::FolderFiles;
pub use crate::manifest::{SourceTable, SourceVersion};
pub use column::{SourceColumn, StoredAs};
pub use log::{LogReader, Logged, LoggedFile, PartitionValues};
pub use place::{SourcePlace, is_catalog_url};

/// Files that others write.
pub trait Source: Send + Sync {
    /// The files that it has in the `wanted` version. It may say that this is the `known` one.
    fn snapshot<'a>(
        &'a self,
        wanted: &'a Wanted,
        known: Option<&'a SourceTable>,
    ) -> BoxFuture<'a, Result<SourceSnapshot>>;
}

/// A version of a source. A folder has only one.
#[derive(Debug, Clone)]
pub enum Wanted {
    /// The latest, unless its place is the metadata file of an older one.
    Named,
    /// The latest.
    Latest,
    /// One that it gave before.
    Version(SourceVersion),
}

/// One version of a source.
pub enum SourceSnapshot {
    /// The one that was known.
    Unchanged,
    /// Files without a log. Their footers give the columns, and their folders the partition values.
    Folder(FolderFiles),
    /// A table, whose log gives those, and the deleted rows.
    Table(Box<Logged>),
}

/// Finds the table at a place, if there is one, and may block. The caller lends it, so that this crate needs no
/// reader of those formats.
pub type FindTable = fn(SourcePlace) -> Result<Option<Box<dyn Source>>>;

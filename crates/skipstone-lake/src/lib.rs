//! The snapshots of Delta and Iceberg tables, and their rows.
//!
//! Each format gives a [`Snapshot`]: columns, and files with their constants and deleted rows. From
//! there on they are read alike. Every call blocks, and must be made off the runtime's own threads.

mod column;
mod delta;
mod file;
mod iceberg;
mod place;
mod snapshot;

use skipstone_files::{Error, ErrorKind, Result, without_panic};
use skipstone_table::Store;

use place::Place;
pub use snapshot::Snapshot;

/// A table that others write.
trait Source {
    /// The name of its format.
    fn format(&self) -> &'static str;

    fn latest(&self) -> Result<Snapshot>;
}

/// Whether a file of this name is an Iceberg table's metadata.
pub fn is_metadata_name(name: &str) -> bool {
    name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz")
}

/// The latest snapshot, if `store` is a Delta table, an Iceberg table or a metadata file of one.
pub fn latest(store: &Store) -> Result<Option<Snapshot>> {
    let place = Place::new(store);
    let source: Box<dyn Source> = if let Some(table) = delta::Table::at(&place)? {
        Box::new(table)
    } else if let Some(table) = iceberg::Table::at(&place)? {
        Box::new(table)
    } else {
        return Ok(None);
    };
    let doing = format!("cannot read `{}` as a table of {}", store.uri(), source.format());
    without_panic(|| source.latest()).map(Some).map_err(|error| error.context(doing))
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, format_args!("{what}, which Skipstone cannot read"))
}

//! Versioned tables over plain Parquet: manifests, commits, writing and page reading.
//!
//! All of Skipstone's I/O and caches are here. A [`Table`] is one immutable version; [`write`],
//! [`adopt`] and [`optimize`] each commit the next one.

mod adopt;
mod commit;
mod field;
mod field_zones;
mod harvest;
mod history;
mod indexes;
mod io;
mod job;
mod manifest;
mod optimize;
mod pages;
mod snapshot;
mod summary;
mod table;
mod task;
mod transaction;
mod vacuum;
mod verify;
mod write;

pub use adopt::{AdoptOptions, Refreshed, adopt, refresh};
pub use commit::{Committed, Guard, Operation};
pub use field::FieldPath;
pub use field_zones::FieldZones;
pub use history::Version;
pub use indexes::{
    IndexInfo, IndexOptions, Secondary, create_index, drop_index, kind_name, list_indexes,
};
pub use io::{Cache, Io, IoCounts, Location, Store, Uploads};
pub use job::{Job, even_shares};
pub use manifest::{At, ColumnDefault, Fragment};
pub use optimize::{Optimized, optimize};
#[cfg(fuzzing)]
pub use pages::fuzzing;
pub use pages::{Coded, FragmentReader, Halves, Pages, Selection};
pub use skipstone_files::{Error, ErrorKind, Result};
pub use snapshot::Snapshot;
pub use table::Table;
pub use task::{PerProcess, Progress, blocking, spawn, spawn_on};
pub use transaction::{ColumnChange, Transaction};
pub use vacuum::{VacuumOptions, Vacuumed, vacuum};
pub use verify::{Remedy, rebuild_indexes, verify};
pub use write::fit::Fit;
pub use write::{DEFAULT_FILE_ROWS, Rows, WriteMode, WriteOptions, sorted, write};

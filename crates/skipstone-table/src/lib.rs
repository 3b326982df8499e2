//! Versioned tables over plain Parquet: manifests, commits, writing and page reading.
//!
//! All of Skipstone's I/O and caches are here. A [`Table`] is one immutable version; [`write`],
//! [`adopt`] and [`optimize`] each commit the next one.

mod adopt;
mod alter;
mod commit;
mod evolve;
mod field;
mod field_zones;
mod fill;
mod folder;
mod harvest;
mod history;
mod indexes;
mod io;
mod job;
mod manifest;
mod optimize;
mod pages;
mod prune;
mod publish;
mod read_ahead;
mod snapshot;
pub mod source;
mod summary;
mod table;
mod task;
mod transaction;
mod vacuum;
mod verify;
mod write;

pub use adopt::{AdoptOptions, FolderFiles, Refreshed, adopt, refresh, trust};
pub use alter::ColumnChange;
pub use commit::{CommitOptions, Committed, Guard, Operation, Pairs, retrying};
pub use evolve::SchemaMode;
pub use field::FieldPath;
pub use field_zones::FieldZones;
pub use fill::Filler;
pub use history::Version;
pub use indexes::{
    Compiler, Definition, Evaluated, Expression, IndexInfo, IndexKey, IndexOptions, IndexPart,
    Secondary, TextSearcher, create_index, drop_index, list_indexes,
};
pub use io::{Cache, Io, IoCounts, Location, Store, Uploads};
pub use io::{TemporaryFolder, before_temporary_folders, remove_temporary_folders};
pub use job::{Job, even_shares};
pub use manifest::{At, AutoVacuum, ColumnDefault, Fragment, KeyPart, RowOrder, View};
pub use optimize::{Optimized, optimize};
#[cfg(fuzzing)]
pub use pages::fuzzing;
pub use pages::{Coded, FragmentReader, Halves, Pages, Selection};
pub use prune::{RunFilter, Runs};
pub use publish::{publish, unpublish};
use skipstone_files::MERGE_REMEDY;
pub use skipstone_files::{Error, ErrorKind, Result};
pub use snapshot::Snapshot;
pub use table::{Table, not_a_table};
pub use task::{PerProcess, Progress, blocking, spawn, spawn_on};
pub use transaction::Transaction;
pub use vacuum::{VacuumOptions, Vacuumed, drop_table, vacuum};
pub use verify::{Remedy, rebuild_indexes, verify};
pub use write::fit::{Fit, convert};
pub use write::json::count_json_fields;
pub use write::{AddDefaults, DEFAULT_FILE_ROWS, Rows, WriteMode, WriteOptions, sorted, write};

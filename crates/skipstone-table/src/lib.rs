//! Versioned tables over plain Parquet: manifests, commits, writing and page reading.
//!
//! All of Skipstone's I/O and caches are here. A [`Table`] is one immutable version; [`write`],
//! [`adopt`] and [`optimize`] each commit the next one.

mod adopt;
mod commit;
mod error;
mod field;
mod field_zones;
mod footers;
mod harvest;
mod history;
mod indexes;
mod io;
mod job;
mod manifest;
mod memory;
mod optimize;
mod pages;
pub mod paths;
mod snapshot;
mod summary;
mod table;
mod task;
mod transaction;
mod types;
mod vacuum;
mod verify;
mod write;

pub use adopt::{AdoptOptions, Refreshed, adopt, refresh};
pub use commit::{Committed, Guard, Operation};
pub use error::{Error, ErrorKind, Result};
pub use field::FieldPath;
pub use field_zones::FieldZones;
pub use footers::{declare_type_defined_orders, footer_without_mistyped_fields};
pub use history::{At, Version};
pub use indexes::{
    IndexInfo, IndexOptions, Secondary, create_index, drop_index, kind_name, list_indexes,
};
pub use io::{Io, IoCounts, Location, Store, uploads_aborted};
pub use job::{Job, even_shares};
pub use manifest::{ColumnDefault, Fragment};
pub use memory::{available_memory, can_allocate};
pub use optimize::{Optimized, optimize};
#[cfg(fuzzing)]
pub use pages::fuzzing;
pub use pages::{Coded, FragmentReader, Halves, Pages, Selection, read_row_group};
pub use snapshot::Snapshot;
pub use table::Table;
pub use task::{
    PerProcess, Progress, blocking, catch_panic, is_catching_panics, parallelism, spawn,
};
pub use transaction::{ColumnChange, Transaction};
pub use types::{
    NearTimes, RangeIndex, decodable_schema, parquet_file_schema, portable_schema, to_portable,
    wider_number,
};
pub use vacuum::{VacuumOptions, Vacuumed, vacuum};
pub use verify::{Remedy, rebuild_indexes, verify};
pub use write::fit::Fit;
pub use write::{DEFAULT_FILE_ROWS, Rows, WriteMode, WriteOptions, sorted, write};

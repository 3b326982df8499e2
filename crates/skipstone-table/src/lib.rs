//! Versioned tables over plain Parquet: manifests, commits, writing and page reading.
//!
//! All of Skipstone's I/O and caches are here. A [`Table`] is one immutable version; [`write`],
//! [`adopt`] and [`optimize`] each commit the next one.

mod adopt;
mod catalog;
mod commit;
mod error;
mod field;
mod field_zones;
mod harvest;
mod io;
mod manifest;
mod pages;
mod summary;
mod table;
mod task;
mod types;
mod write;

pub use adopt::{AdoptOptions, adopt};
pub use catalog::Catalog;
pub use commit::Committed;
pub use error::{Error, ErrorKind, Result};
pub use field::FieldPath;
pub use field_zones::FieldZones;
pub use harvest::{Optimized, optimize};
pub use io::{Io, IoCounts, Store};
pub use manifest::Fragment;
pub use pages::{FragmentReader, Selection};
pub use table::{Table, Version};
pub use task::{PerProcess, Progress, blocking, parallelism, spawn};
pub use types::{decodable_schema, parquet_file_schema};
pub use write::{WriteMode, WriteOptions, write};

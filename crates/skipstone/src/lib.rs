//! Filtered queries on Parquet that read almost nothing and never lose a row.
//!
//! A [`Dataset`] is one version of a table. Make one with [`write_dataset`], [`load`] or
//! [`adopt`], and ask it questions in SQL, where it is called `t`. Or [`connect`] to a folder of them.
//!
//! ```
//! use std::sync::Arc;
//! use skipstone::arrow::array::{Int64Array, RecordBatch, RecordBatchIterator};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let uri = folder.path().to_str().ok_or("not UTF-8")?;
//! let ids = Int64Array::from_iter_values(0..100_000);
//! let batch = RecordBatch::try_from_iter([("id", Arc::new(ids) as _)])?;
//! let rows = RecordBatchIterator::new([Ok(batch.clone())], batch.schema());
//! let dataset = skipstone::write_dataset(rows, uri, &Default::default()).await?;
//!
//! let query = dataset.sql("SELECT count(*) FROM t WHERE id >= 90000");
//! let explanation = query.analyze().await?;
//! let counters = explanation.counters().ok_or("not analysed")?;
//! assert_eq!(counters.rows_rechecked, 8192);
//! # Ok(()) }
//! ```

mod api;
mod batches;
mod bounds;
mod change;
mod encode;
mod error;
mod explain;
mod expr;
mod filter;
mod keys;
mod memory;
mod operator;
mod pipeline;
mod planner;
mod scan;
mod sink;
mod wording;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;

pub use arrow;
pub use object_store;
pub use skipstone_files::{Error, ErrorKind, Result};
pub use skipstone_formats::ReadOptions;
pub use skipstone_mask as mask;
pub use skipstone_table::source::SourceVersion;
pub use skipstone_table::{
    AdoptOptions, At, AutoVacuum, CommitOptions, IndexInfo, IndexOptions, Location, Optimized,
    Pairs, Progress, Refreshed, SchemaMode, VacuumOptions, Vacuumed, Version, WriteMode,
    WriteOptions,
};
pub use skipstone_text::{
    BooleanQuery, BoostQuery, FullTextOperator, FullTextQuery, MatchQuery, PhraseQuery,
};

pub use api::advise::{Advice, Step};
pub use api::change::{Changed, MergeInsert};
pub use api::chart::ZoneChart;
pub use api::columns::ColumnAlteration;
pub use api::compact::{CompactOptions, Compacted};
pub use api::connection::{Connection, Executed, connect, vacuum};
pub use api::data_file::DataFile;
pub use api::dataset::{Dataset, dataset};
pub use api::export::{ExportOptions, Exported};
pub use api::full_text::tokenize;
pub use api::indexes::IndexKeys;
pub use api::info::{ColumnInfo, Info, OrderInfo};
pub use api::load::load;
pub use api::query::Query;
pub use api::scanner::{ColumnOrdering, Scanner};
pub use api::search::SearchResult;
pub use api::shuffle::ShuffleOptions;
pub use api::upkeep::{Verified, drop_dataset, trust};
pub use api::write::{Written, adopt, uploads_aborted, write_dataset};
pub use batches::Batches;
pub use change::columns::{ColumnValues, FillOptions};
pub use explain::{Counters, Explanation};

/// What the command and the Python package share with this crate. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use skipstone_files::is_catching_panics;
    pub use skipstone_formats::is_data_file;
    pub use skipstone_sql::{Statements, quoted, split};
    pub use skipstone_table::{before_temporary_folders, remove_temporary_folders};

    pub use crate::api::change::edit;
    pub use crate::api::columns::fill_part;
    pub use crate::api::export::write_file;
    pub use crate::api::lake::{is_lake, open_lake};
    pub use crate::api::write::appended;
    pub use crate::wording::{counted, escape, escape_json, escape_lines, grouped};

    pub mod encode {
        pub use crate::encode::{Encode, Encoding, Output, Reader, for_each_row, text};
    }

    pub fn store(location: impl Into<crate::Location>) -> crate::Result<skipstone_table::Store> {
        crate::api::dataset::default_database().store(location)
    }

    pub fn table(dataset: &crate::Dataset) -> &skipstone_table::Table {
        &dataset.table
    }

    pub fn dataset(table: skipstone_table::Table) -> crate::Dataset {
        crate::Dataset::new(table)
    }
}

//! Filtered queries on Parquet that read almost nothing and never lose a row.
//!
//! A [`Dataset`] is one version of a table. Make one with [`write_dataset`], [`load`] or
//! [`adopt`], and ask it questions in SQL, where it is called `t`.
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

mod advise;
mod aggregate;
mod batches;
mod bounds;
mod change;
mod chart;
mod compact;
mod dataset;
mod explain;
mod filter;
mod indexes;
mod info;
mod load;
mod query;
mod scan;
mod scanner;
mod search;
mod sql;
mod statistics;
mod table_expr;
mod take;
mod top;
mod upkeep;
mod wording;
mod write;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;

pub use arrow;
pub use object_store;
pub use skipstone_formats::ReadOptions;
pub use skipstone_mask as mask;
pub use skipstone_table::{
    AdoptOptions, At, Error, ErrorKind, IndexInfo, IndexOptions, Location, Optimized, Progress,
    Refreshed, Result, VacuumOptions, Vacuumed, Version, WriteMode, WriteOptions, uploads_aborted,
};

pub use advise::{Advice, Step};
pub use batches::Batches;
pub use change::{Changed, MergeInsert};
pub use chart::ZoneChart;
pub use compact::{CompactOptions, Compacted};
pub use dataset::{Dataset, dataset};
pub use explain::{Counters, Explanation};
pub use info::{ColumnInfo, Info};
pub use load::load;
pub use query::Query;
pub use scanner::{ColumnOrdering, Scanner};
pub use search::SearchResult;
pub use upkeep::Verified;
pub use write::{Written, adopt, write_dataset};

/// What the command and the Python package share with this crate. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use skipstone_formats::{END_MARKER_KEY, is_data_file, is_null_marker};
    pub use skipstone_sql::Statements;
    pub use skipstone_table::{declare_type_defined_orders, portable_schema, to_portable};

    pub use crate::change::feeds::source_types;
    pub use crate::load::load_like;
    pub use crate::wording::{counted, escape, escape_json, escape_lines, grouped};
    pub use crate::write::appended;

    pub fn dataset(table: skipstone_table::Table) -> crate::Dataset {
        crate::Dataset::new(table)
    }
}

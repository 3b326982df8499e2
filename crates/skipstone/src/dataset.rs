use arrow::datatypes::SchemaRef;
use skipstone_table::{Io, Store, Table};

use crate::query::Source;
use crate::{Optimized, Query, Result, Version};

/// One version of a table. Clones are cheap, and commits by others do not change what it reads.
#[derive(Debug, Clone)]
pub struct Dataset {
    pub(crate) table: Table,
}

/// Opens the latest version of the table at `uri`, as [`Dataset::open`] does.
pub async fn dataset(uri: &str) -> Result<Dataset> {
    Dataset::open(uri).await
}

impl Dataset {
    pub(crate) fn new(table: Table) -> Self {
        Self { table }
    }

    /// Opens the latest version of the table at `uri`, a path or a `file://` URL.
    pub async fn open(uri: &str) -> Result<Self> {
        Table::open(&Store::at(uri)?, None).await.map(Self::new)
    }

    /// Opens the table at `uri` as it was at `version`.
    pub async fn open_version(uri: &str, version: u64) -> Result<Self> {
        Table::open(&Store::at(uri)?, Some(version)).await.map(Self::new)
    }

    /// The columns.
    pub fn schema(&self) -> SchemaRef {
        self.table.schema().clone()
    }

    /// Which version this is. They count from 1.
    pub fn version(&self) -> u64 {
        self.table.version()
    }

    /// The number of the newest version, whichever this one is.
    pub async fn latest_version(&self) -> Result<u64> {
        self.table.latest_version().await
    }

    /// Every version of the table, oldest first.
    pub async fn versions(&self) -> Result<Vec<Version>> {
        self.table.history().await
    }

    /// A query in which this table is `t`. Nothing runs until its result is asked for.
    pub fn sql(&self, sql: &str) -> Query {
        Query::new(self, Source::Sql(sql.into()), Default::default())
    }

    /// Gathers the fragments' seeds into segments and merges small segments, without reading a
    /// data page. Zones that came from footers are replaced by a scan of their files.
    ///
    /// If there was anything to do, this moves to the new version.
    pub async fn optimize_indices(&mut self) -> Result<Optimized> {
        let (table, optimized) = skipstone_table::optimize(&self.table, &Io::default()).await?;
        *self = Self::new(table);
        Ok(optimized)
    }
}

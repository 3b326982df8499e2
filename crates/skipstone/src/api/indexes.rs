//! Creating, listing and dropping indexes.

use skipstone_index::zone_map::ZoneMap;
use skipstone_table::{FieldPath, create_index, drop_index, kind_name};

use crate::{Dataset, IndexInfo, IndexOptions, Result};

impl Dataset {
    /// Builds an index on a column or `parent.field`, in place of any of that kind there, and
    /// moves to the new version. `kind` is `btree`, `bitmap`, `bloom`, `ngram` or `label-list`.
    /// Every column has its `zonemap` already, so asking for that only optimizes the indexes.
    pub async fn create_scalar_index(
        &mut self,
        column: &str,
        kind: &str,
        options: &IndexOptions,
    ) -> Result<()> {
        if kind_name(kind) == ZoneMap::KIND && options.false_positive_rate.is_none() {
            FieldPath::find(self.table.schema(), column)?;
            return self.optimize_indices(&options.progress).await.map(drop);
        }
        self.commit(|Self { table, .. }| {
            Box::pin(async move { Ok((create_index(&table, column, kind, options).await?, ())) })
        })
        .await
    }

    /// Drops the secondary index of `kind` on `column`, or else all that it has. An index's own
    /// name may stand for both.
    pub async fn drop_index(&mut self, column: &str, kind: Option<&str>) -> Result<()> {
        self.commit(|Self { table, .. }| {
            Box::pin(async move { Ok((drop_index(&table, column, kind).await?, ())) })
        })
        .await
    }

    /// Each column's zone map, and then the secondary indexes.
    pub async fn list_indices(&self) -> Result<Vec<IndexInfo>> {
        skipstone_table::list_indexes(&self.table).await
    }
}

//! Creating, listing and dropping indexes.

use skipstone_table::{create_index, drop_index};

use crate::{Dataset, IndexInfo, IndexOptions, Result};

/// What an index is on: one key as text, or several in an array or a `Vec`.
///
/// A key is the column of exactly that name, or else a struct's field as `parent.field`, or else an
/// SQL expression whose value depends on its row alone.
pub trait IndexKeys {
    /// The text of each.
    fn texts(self) -> Vec<String>;
}

impl<Text: AsRef<str> + ?Sized> IndexKeys for &Text {
    fn texts(self) -> Vec<String> {
        vec![self.as_ref().into()]
    }
}

impl<Text: AsRef<str>> IndexKeys for Vec<Text> {
    fn texts(self) -> Vec<String> {
        self.iter().map(|key| key.as_ref().into()).collect()
    }
}

impl<Text: AsRef<str>, const COUNT: usize> IndexKeys for [Text; COUNT] {
    fn texts(self) -> Vec<String> {
        Vec::from(self).texts()
    }
}

impl Dataset {
    /// Builds an index on `keys`, in place of any of that kind on them, and moves to the new version.
    ///
    /// `kind` is `btree`, `bitmap`, `bloom`, `ngram`, `label-list`, `json`, `inverted` or `zonemap`. Only a btree
    /// takes several keys. Every field has its zone map already, so asking for that only optimizes
    /// the indexes.
    pub async fn create_scalar_index(
        &mut self,
        keys: impl IndexKeys,
        kind: &str,
        options: &IndexOptions,
    ) -> Result<()> {
        let keys = &keys.texts();
        self.table = self.table.caught_up().await?;
        let before = self.clone();
        let is_there = self.commit_upkeep(|Self { table, .. }| {
            Box::pin(async move {
                Ok(create_index(&table, keys, kind, options)
                    .await?
                    .map_or((table, true), |new| (new, false)))
            })
        });
        if is_there.await? {
            // It still has the options for its commit.
            *self = before;
            self.optimize_indices(&options.progress).await?;
        }
        Ok(())
    }

    /// Drops the secondary index of `kind` on `keys`, or else all on those. An index's own name may
    /// stand for both.
    pub async fn drop_index(&mut self, keys: impl IndexKeys, kind: Option<&str>) -> Result<()> {
        let keys = &keys.texts();
        self.commit_upkeep(|Self { table, .. }| {
            Box::pin(async move { Ok((drop_index(&table, keys, kind).await?, ())) })
        })
        .await
    }

    /// Each column's zone map, and then the secondary indexes.
    pub async fn list_indices(&self) -> Result<Vec<IndexInfo>> {
        skipstone_table::list_indexes(&self.table).await
    }
}

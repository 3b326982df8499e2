//! Versions, tags, and looking after a table's files.

use std::collections::BTreeMap;

use serde::Serialize;
use skipstone_table::{Io, Remedy, Table};

use super::dataset::default_database;
use crate::{
    AdoptOptions, At, Dataset, Error, Location, Optimized, Progress, Refreshed, Result,
    VacuumOptions, Vacuumed, Version,
};

/// What checking a table found.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// What is wrong, each naming its file.
    pub problems: Vec<String>,
    /// What was wrong, and has been mended.
    pub repaired: Vec<String>,
    /// The folders, globs and files outside its own folder that the table reads or follows.
    pub outside: Vec<String>,
}

/// Removes the table at `uri`, with every version. Adopted files stay, and so does whatever else is
/// in its folder.
pub async fn drop_dataset(uri: impl Into<Location>) -> Result<()> {
    skipstone_table::drop_table(&default_database().store(uri)?).await
}

/// Lets the table at `uri` read `paths`, which someone else adopted into it. That holds for this user
/// from now on, and nothing is written to the table.
pub async fn trust(uri: impl Into<Location>, paths: &[impl AsRef<str>]) -> Result<()> {
    let paths = Vec::from_iter(paths.iter().map(|path| path.as_ref().to_owned()));
    skipstone_table::trust(&default_database().store(uri)?, &paths).await
}

impl Dataset {
    /// Another version of this table.
    pub async fn checkout(&self, at: impl Into<At>) -> Result<Self> {
        Table::open_at(self.table.store(), &at.into()).await.map(|table| self.with_table(table))
    }

    /// The newest version of this table.
    pub async fn latest(&self) -> Result<Self> {
        self.with_table(Table::open(self.table.store()).await?).with_source_changes().await
    }

    /// The number of that version.
    pub async fn latest_version(&self) -> Result<u64> {
        Ok(Table::open(self.table.store()).await?.version())
    }

    /// Every version of the table, oldest first.
    pub async fn versions(&self) -> Result<Vec<Version>> {
        self.table.history().await
    }

    /// The version that each tag names.
    pub async fn tags(&self) -> Result<BTreeMap<String, u64>> {
        self.table.tags().await
    }

    /// Names this version, which keeps it from [`Self::vacuum`].
    pub async fn create_tag(&self, name: &str) -> Result<()> {
        self.table.create_tag(name).await
    }

    /// Makes a tag that exists name this version.
    pub async fn move_tag(&self, name: &str) -> Result<()> {
        self.table.move_tag(name).await
    }

    /// Removes a tag, whichever version it names.
    pub async fn delete_tag(&self, name: &str) -> Result<()> {
        self.table.delete_tag(name).await
    }

    /// Commits this version's columns and rows again as the latest, and moves there.
    pub async fn restore(&mut self) -> Result<()> {
        self.table = self.table.restore().await?;
        Ok(())
    }

    /// Removes old versions, and the table's own files that no version needs.
    pub async fn vacuum(&self, options: &VacuumOptions) -> Result<Vacuumed> {
        skipstone_table::vacuum(self.table.store(), options).await
    }

    /// Follows the adopted files and folders: indexes new and changed files, follows moved ones,
    /// drops missing ones, and moves to the new version if there is one. It stops at a file that
    /// has changed or gone since the table deleted, updated or copied rows of it, unless `options`
    /// settle that. `options.zone_rows` is not used.
    ///
    /// If it has adopted a Delta or an Iceberg table, this moves to that one's latest snapshot.
    pub async fn refresh(&mut self, options: &AdoptOptions) -> Result<Refreshed> {
        let mut dataset = self.with_commit_options(options.commit.clone());
        let refreshed = dataset.commit_upkeep(|Self { table, .. }| {
            Box::pin(async move { skipstone_table::refresh(&table, options, &Io::default()).await })
        });
        let refreshed = refreshed.await?;
        *self = dataset;
        Ok(refreshed)
    }

    /// Gathers the fragments' seeds into segments and merges small segments, without reading a
    /// data page. Zones that came from footers are replaced by a scan of their files.
    ///
    /// Secondary indexes take in the rows that they lack, and `progress` hears of the rows read. If
    /// there was anything to do, this moves to the new version.
    pub async fn optimize_indices(&mut self, progress: &Progress) -> Result<Optimized> {
        self.table = self.table.caught_up().await?;
        self.commit_upkeep(|Self { table, .. }| {
            Box::pin(
                async move { skipstone_table::optimize(&table, progress, &Io::default()).await },
            )
        })
        .await
    }

    /// Checks every file of this version against its checksums, and the statistics against the
    /// data. `progress` hears of fragments.
    pub async fn verify(&self, progress: &Progress) -> Result<Verified> {
        let found = skipstone_table::verify(&self.table, progress).await?;
        self.report(&found).await
    }

    async fn report(&self, found: &[(Error, Remedy)]) -> Result<Verified> {
        let outside = match self.table.outside_places().await {
            // The damage that hides them is among the problems.
            Err(_) if !found.is_empty() => Vec::new(),
            outside => outside?,
        };
        Ok(Verified { problems: messages(found), repaired: Vec::new(), outside })
    }

    /// As [`Self::verify`], but rebuilds damaged indexes and rewrites files whose rows are still
    /// whole, and moves to the new version.
    pub async fn repair(&mut self, progress: &Progress) -> Result<Verified> {
        let found = skipstone_table::verify(&self.table, progress).await?;
        if found.iter().any(|(_, remedy)| *remedy == Remedy::Reindex) {
            // The source may have removed files of the stored version. But damage can stop a refresh.
            let current = async { self.table.with_source_changes().await?.caught_up().await };
            let current = current.await.unwrap_or_else(|_| self.table.stored());
            let rebuilt = skipstone_table::rebuild_indexes(&current).await?;
            self.table = rebuilt.with_source_changes().await?;
        }
        let rewritten = found.iter().filter_map(|(_, remedy)| {
            if let Remedy::Rewrite(id) = remedy { Some(*id) } else { None }
        });
        let mut rewritten: Vec<_> = rewritten.collect();
        rewritten.dedup();
        if !rewritten.is_empty() {
            self.table = self.rewrite_in_place(rewritten).await?;
        }

        let mut verified = if found.is_empty() {
            self.report(&found).await?
        } else {
            self.verify(progress).await?
        };
        verified.repaired =
            messages(&found).into_iter().filter(|old| !verified.problems.contains(old)).collect();
        Ok(verified)
    }
}

fn messages(found: &[(Error, Remedy)]) -> Vec<String> {
    let mut messages: Vec<_> = found.iter().map(|(error, _)| error.to_string()).collect();
    messages.dedup();
    messages
}

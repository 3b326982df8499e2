//! Letting other engines read a table.

use crate::{Dataset, Result};

impl Dataset {
    /// Writes Iceberg metadata for the latest version, moves to that, and gives the metadata file's
    /// path. From then on each commit writes its own.
    pub async fn publish(&mut self) -> Result<String> {
        let (table, path) = skipstone_table::publish(self.table.store()).await?;
        self.table = table;
        Ok(path)
    }

    /// Stops publishing, removes the Iceberg metadata, and moves to the latest version.
    pub async fn unpublish(&mut self) -> Result<()> {
        self.table = skipstone_table::unpublish(self.table.store()).await?;
        Ok(())
    }

    /// Why the commit that moved it here could not publish its version, if it could not. The commit
    /// stands, and Iceberg's readers see an earlier version until a later one is published.
    pub fn publish_failure(&self) -> Option<&str> {
        self.table.publish_failure()
    }
}

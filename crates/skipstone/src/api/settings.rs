//! A table's config and metadata.

use std::collections::BTreeMap;

use skipstone_table::{Operation, Transaction};

use crate::{AutoVacuum, Dataset, Pairs, Result};

impl Dataset {
    /// Its settings, and keys of the user's own.
    pub fn config(&self) -> &BTreeMap<String, String> {
        self.table.config()
    }

    /// What users have noted of it.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        self.table.metadata()
    }

    /// Changes the config, and moves to the new version.
    pub async fn update_config(&mut self, pairs: Pairs) -> Result<()> {
        self.set(Transaction::configure, pairs).await
    }

    /// Changes the metadata, and moves to the new version.
    pub async fn update_metadata(&mut self, pairs: Pairs) -> Result<()> {
        self.set(Transaction::set_metadata, pairs).await
    }

    /// Lets commits run a vacuum now and then, or with `None` no longer.
    pub async fn set_auto_vacuum(&mut self, vacuum: Option<AutoVacuum>) -> Result<()> {
        self.update_config(Pairs { values: AutoVacuum::config(vacuum).into(), replaces: false })
            .await
    }

    async fn set(&mut self, change: fn(&mut Transaction, Pairs), pairs: Pairs) -> Result<()> {
        self.commit_upkeep(|dataset| {
            let mut transaction = Transaction::new(&dataset.table, Operation::Configure);
            change(&mut transaction, pairs.clone());
            Box::pin(async { Ok((transaction.commit(Ok(())).await?.table, ())) })
        })
        .await
    }
}

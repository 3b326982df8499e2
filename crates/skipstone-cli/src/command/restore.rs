//! `skipstone restore`.

use clap::Args;
use skipstone::Dataset;

use crate::console;
use crate::failure::Result;

const EXAMPLES: &str = "\
Examples:
  skipstone restore flights 3
  skipstone restore flights audited";

/// Make an earlier version the latest again, as a new version
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Restore {
    /// The table's folder
    table: String,
    /// A version, tag or time
    version: String,
}

impl Restore {
    pub(super) async fn run(self) -> Result<()> {
        let mut dataset = Dataset::open_at(&self.table, &*self.version).await?;
        let summary = format!("restored version {}", dataset.version());
        dataset.restore().await?;
        console::tell_version(&summary, &self.table, &dataset);
        Ok(())
    }
}

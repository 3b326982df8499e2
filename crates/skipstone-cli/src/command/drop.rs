//! `skipstone drop`.

use clap::Args;

use crate::console;
use crate::failure::Result;

const EXAMPLES: &str = "\
Examples:
  skipstone drop flights --for-good";

/// Remove a table with all its versions; adopted files stay
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Drop {
    /// The table's folder
    table: String,
    /// It cannot be undone, so this is needed
    #[arg(long, required = true)]
    for_good: bool,
}

impl Drop {
    pub(super) async fn run(self) -> Result<()> {
        skipstone::drop_dataset(&self.table).await?;
        console::tell(&format!("removed `{}`", self.table));
        Ok(())
    }
}

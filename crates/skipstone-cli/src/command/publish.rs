//! `skipstone publish`.

use clap::Args;
use skipstone::Dataset;

use crate::console;
use crate::failure::Result;

const EXAMPLES: &str = "\
Examples:
  skipstone publish logs
  skipstone publish logs --off";

/// Keep Iceberg metadata by which other engines read a table, and print its path
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Publish {
    /// The table's folder
    table: String,
    /// Stop publishing, and remove the metadata
    #[arg(long)]
    off: bool,
}

impl Publish {
    pub(super) async fn run(self) -> Result<()> {
        let mut dataset = Dataset::open_stored(&self.table).await?;
        if self.off {
            dataset.unpublish().await?;
            console::tell_version("not published", &self.table, &dataset);
            return Ok(());
        }
        let path = dataset.publish().await?;
        console::tell_version("published", &self.table, &dataset);
        console::print_line(&path)
    }
}

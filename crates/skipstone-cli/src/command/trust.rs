//! `skipstone trust`.

use clap::Args;

use crate::console;
use crate::failure::Result;

const EXAMPLES: &str = "\
Examples:
  skipstone trust s3://team/orders-index s3://lake/orders";

/// Let a table read places that someone else adopted; it holds for you, and writes nothing to the table
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Trust {
    /// The table's folder
    table: String,
    /// Its source, or adopted files or folders
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<String>,
}

impl Trust {
    pub(super) async fn run(self) -> Result<()> {
        skipstone::trust(&self.table, &self.paths).await?;
        console::tell(&format!("`{}` may read `{}`", self.table, self.paths.join("`, `")));
        Ok(())
    }
}

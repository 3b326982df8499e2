//! `skipstone take`.

use clap::Args;
use skipstone::Dataset;

use crate::failure::Result;
use crate::output::{self, Format};

const EXAMPLES: &str = "\
Examples:
  skipstone take flights 0 8192 4294967296";

/// Print the rows at some addresses, in the order given
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Take {
    /// The table's folder
    table: String,
    /// Row addresses, as `search` lists them
    #[arg(required = true)]
    addresses: Vec<u64>,
    /// The form of the result
    #[arg(long, default_value = "table")]
    format: Format,
}

impl Take {
    pub(super) async fn run(self) -> Result<()> {
        let dataset = Dataset::open(&self.table).await?;
        output::print(&dataset.scanner().take_rows(&self.addresses).await?, self.format)
    }
}

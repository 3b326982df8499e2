//! `skipstone take`.

use clap::Args;
use skipstone::Dataset;

use crate::failure::Result;
use crate::output::{self, Format};

const EXAMPLES: &str = "\
Examples:
  skipstone take flights 0 8192 4294967296
  skipstone take flights --sample 100 --seed 7";

/// Print the rows at some addresses, in the order given, or a sample
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Take {
    /// The table's folder
    table: String,
    /// Row addresses, as `search` lists them
    #[arg(required_unless_present = "sample")]
    addresses: Vec<u64>,
    /// So many different rows at random, in place of addresses
    #[arg(long, value_name = "N", conflicts_with = "addresses")]
    sample: Option<u64>,
    /// The same seed gives the same sample of the same version [default: at random]
    #[arg(long, value_name = "N", requires = "sample")]
    seed: Option<u64>,
    /// The form of the result
    #[arg(long, default_value = "table")]
    format: Format,
}

impl Take {
    pub(super) async fn run(self) -> Result<()> {
        let dataset = Dataset::open(&self.table).await?;
        let seed = self.seed.unwrap_or_else(|| uuid::Uuid::new_v4().as_u64_pair().1);
        let rows = match self.sample {
            Some(count) => dataset.scanner().sample(count, seed).await?,
            None => dataset.scanner().take_rows(&self.addresses).await?,
        };
        output::print(&rows, self.format)
    }
}

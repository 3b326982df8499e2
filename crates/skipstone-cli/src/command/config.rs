//! `skipstone config`.

use clap::Args;
use skipstone::{Dataset, Pairs};

use crate::console;
use crate::failure::Result;
use crate::grid::{Align, Grid};
use crate::inputs::pair;

const EXAMPLES: &str = "\
Examples:
  skipstone config logs
  skipstone config logs skipstone.gather_appends=false
  skipstone config logs --metadata owner=payments";

/// List or change a table's settings, or its metadata
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Config {
    /// The table's folder
    table: String,
    /// The keys to set. Without any, they are listed
    #[arg(value_name = "KEY=VALUE", value_parser = pair)]
    pairs: Vec<(String, String)>,
    /// A key to remove
    #[arg(long, value_name = "KEY")]
    unset: Vec<String>,
    /// The table's metadata, in place of its settings
    #[arg(long)]
    metadata: bool,
}

impl Config {
    pub(super) async fn run(self) -> Result<()> {
        let mut dataset = Dataset::open_stored(&self.table).await?;
        let set = self.pairs.into_iter().map(|(key, value)| (key, Some(value)));
        let values = self.unset.into_iter().map(|key| (key, None)).chain(set).collect();
        let pairs = Pairs { values, replaces: false };
        if pairs.values.is_empty() {
            let mut grid = Grid::new([("key", Align::Left), ("value", Align::Left)]);
            let listed = if self.metadata { dataset.metadata() } else { dataset.config() };
            listed.iter().for_each(|(key, value)| grid.push([key, value]));
            return console::print(grid.drain());
        }
        if self.metadata {
            dataset.update_metadata(pairs).await?;
        } else {
            dataset.update_config(pairs).await?;
        }
        console::tell_version("set", &self.table, &dataset);
        Ok(())
    }
}

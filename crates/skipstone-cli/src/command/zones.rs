//! `skipstone zones`.

use clap::{Args, ValueEnum};
use skipstone::Dataset;

use crate::failure::Result;
use crate::output::{self, Format};
use crate::{console, escape};

const EXAMPLES: &str = "\
Examples:
  skipstone zones flights dep_delay
  skipstone zones trips pickup.latitude --format csv";

/// Show the bounds and counts of each zone of a column
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Zones {
    /// The table's folder
    table: String,
    /// A column, or a struct's field as PARENT.FIELD
    column: String,
    /// The form of the report
    #[arg(long, default_value = "text")]
    format: ZonesFormat,
    /// Print only min, max, null_count and nan_count, with NaN as the max of a zone that may hold one
    #[arg(long)]
    legacy: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ZonesFormat {
    Text,
    Csv,
}

impl Zones {
    pub(super) async fn run(self) -> Result<()> {
        let dataset = Dataset::open(&self.table).await?;
        let zones = dataset.zone_statistics(&self.column, self.legacy).await?;
        match self.format {
            ZonesFormat::Csv => output::print(&zones, Format::Csv),
            ZonesFormat::Text => {
                let range = match dataset.column_value_range(&self.column).await? {
                    Some((low, high)) => {
                        format!("{} to {}", output::text(&low)?, output::text(&high)?)
                    }
                    None => "none".into(),
                };
                output::print(&zones, Format::Table)?;
                console::print(format!("value range: {}\n", escape::text(&range)))
            }
        }
    }
}

//! `skipstone zones`.

use clap::{Args, ValueEnum};
use skipstone::Dataset;

use crate::console;
use crate::failure::{Failure, Result};
use crate::output::{self, Format};

const EXAMPLES: &str = "\
Examples:
  skipstone zones flights dep_delay
  skipstone zones flights month --where \"month = 7\" --format svg > july.svg
  skipstone zones trips pickup.latitude --format csv";

/// Draw the range of each zone of a column, and which a filter skips
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Zones {
    /// The table's folder
    table: String,
    /// A column, or a struct's field as PARENT.FIELD
    column: String,
    /// Mark the zones as skipped, certain or rechecked under this filter
    #[arg(long = "where", value_name = "FILTER", allow_hyphen_values = true)]
    filter: Option<String>,
    /// A picture for the terminal or a file, or the numbers
    #[arg(long, default_value = "text")]
    format: ZonesFormat,
    /// In CSV, only min, max, null_count and nan_count, with NaN as the max of a zone that may hold one
    #[arg(long, conflicts_with = "filter")]
    legacy: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ZonesFormat {
    Text,
    Svg,
    Csv,
}

impl Zones {
    pub(super) async fn run(self) -> Result<()> {
        if self.legacy && !matches!(self.format, ZonesFormat::Csv) {
            return Err(Failure::wrong_call("--legacy needs --format csv"));
        }
        let dataset = Dataset::open(&self.table).await?;
        if self.legacy {
            return output::print(&dataset.zone_statistics(&self.column, true).await?, Format::Csv);
        }
        let chart = dataset.zones(&self.column, self.filter.as_deref()).await?;
        match self.format {
            ZonesFormat::Csv => output::print(&chart.to_table()?, Format::Csv),
            ZonesFormat::Svg => console::print(chart.to_svg()),
            ZonesFormat::Text => {
                let range = match dataset.column_value_range(&self.column).await? {
                    Some((low, high)) => {
                        format!("{} to {}", output::text(&low)?, output::text(&high)?)
                    }
                    None => "none".into(),
                };
                console::print(chart.to_text(console::width(), console::has_colour()) + "\n")?;
                console::print_line(&format!("value range: {range}"))
            }
        }
    }
}

//! `skipstone log`.

use clap::Args;
use indicatif::HumanCount;
use skipstone::{Dataset, Version};

use super::ReportFormat;
use crate::console;
use crate::failure::Result;
use crate::grid::{Align, Grid};

const EXAMPLES: &str = "\
Examples:
  skipstone log flights
  skipstone sql flights --at 1 \"SELECT count(*) FROM t\"";

/// List a table's versions, oldest first
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Log {
    /// The table's folder
    table: String,
    /// The form of the list; json is one object a line
    #[arg(long, default_value = "text")]
    format: ReportFormat,
}

impl Log {
    pub(super) async fn run(self) -> Result<()> {
        let versions = Dataset::open_stored(&self.table).await?.versions().await?;
        match self.format {
            ReportFormat::Text => console::print(text(&versions)),
            ReportFormat::Json => versions
                .iter()
                .try_for_each(|version| console::print_json(&serde_json::to_value(version)?)),
        }
    }
}

fn text(versions: &[Version]) -> String {
    let mut columns = vec![
        ("version", Align::Right),
        ("time (UTC)", Align::Left),
        ("operation", Align::Left),
        ("rows", Align::Right),
        ("fragments", Align::Right),
        ("tags", Align::Left),
        ("message", Align::Left),
    ];
    if versions.iter().any(|version| version.source.is_some()) {
        columns.push(("source", Align::Left));
    }
    let mut grid = Grid::new(columns);
    for version in versions {
        let cells = [
            version.version.to_string(),
            version.timestamp.format("%F %T%.f").to_string(),
            version.operation.clone(),
            HumanCount(version.rows).to_string(),
            version.fragments.to_string(),
            version.tags.join(", "),
            version.message.clone().unwrap_or_default(),
        ];
        grid.push(cells.into_iter().chain(version.source.as_ref().map(ToString::to_string)));
    }
    grid.drain()
}

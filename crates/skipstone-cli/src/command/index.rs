//! `skipstone index`.

use clap::Subcommand;
use serde_json::json;
use skipstone::Dataset;

use super::ReportFormat;
use crate::bar::{Bar, Unit};
use crate::console::{self, counted};
use crate::failure::Result;
use crate::grid::{Align, Grid};

const EXAMPLES: &str = "\
Examples:
  skipstone index list flights
  skipstone index optimize flights";

/// List or optimize a table's indexes
#[derive(Subcommand)]
#[command(after_help = EXAMPLES)]
pub(crate) enum Index {
    /// List the indexes of each column
    #[command(after_help = "Example:\n  skipstone index list flights --format json")]
    List {
        /// The table's folder
        table: String,
        /// The form of the list; json is one object a line
        #[arg(long, default_value = "text")]
        format: ReportFormat,
    },
    /// Gather the zones of new files, and scan files that were adopted from their footers
    #[command(after_help = "Example:\n  skipstone index optimize flights")]
    Optimize {
        /// The table's folder
        table: String,
    },
}

impl Index {
    pub(super) async fn run(self) -> Result<()> {
        match self {
            Self::List { table, format } => list(&table, format).await,
            Self::Optimize { table } => optimize(&table).await,
        }
    }
}

async fn list(table: &str, format: ReportFormat) -> Result<()> {
    let info = Dataset::open(table).await?.info().await?;
    let mut indexes = info.columns.iter().flat_map(|column| {
        let kinds = column.indexes.iter();
        kinds.map(move |kind| [&column.name, kind])
    });
    match format {
        ReportFormat::Json => indexes.try_for_each(|[column, kind]| {
            console::print_json(&json!({"column": column, "index": kind}))
        }),
        ReportFormat::Text => {
            let mut grid = Grid::new([("column", Align::Left), ("index", Align::Left)]);
            indexes.for_each(|row| grid.push(row));
            console::print(grid.drain())
        }
    }
}

async fn optimize(table: &str) -> Result<()> {
    let mut dataset = Dataset::open(table).await?;
    let mut bar = Bar::start("Optimizing", Unit::Uncounted);
    let done = dataset.optimize_indices().await?;
    bar.clear();
    let steps = [
        ("harvested", done.harvested, "fragment"),
        ("scanned", done.scanned, "fragment"),
        ("merged", done.merged, "segment"),
    ];
    let steps: Vec<_> = steps
        .into_iter()
        .filter(|&(_, count, _)| count > 0)
        .map(|(verb, count, noun)| format!("{verb} {}", counted(count as u64, noun)))
        .collect();
    let summary = if steps.is_empty() { "nothing to do".to_owned() } else { steps.join(", ") };
    console::tell_version(&summary, table, &dataset);
    Ok(())
}

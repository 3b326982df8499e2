//! `skipstone advise`.

use std::path::PathBuf;
use std::{fs, io};

use clap::Args;
use skipstone::Dataset;

use super::ReportFormat;
use crate::bar::{Bar, Unit};
use crate::console;
use crate::failure::{Failure, Result};

const EXAMPLES: &str = "\
Examples:
  skipstone advise flights queries.sql
  echo \"SELECT * FROM t WHERE tailnum = 'N14228'\" | skipstone advise flights -";

/// Measure some queries, and recommend an order and indexes for them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Advise {
    /// The table's folder, which is not changed
    table: String,
    /// A file of queries on the table t, separated by semicolons; - is standard input
    #[arg(value_name = "QUERIES.sql")]
    queries: PathBuf,
    /// The form of the report
    #[arg(long, default_value = "text")]
    format: ReportFormat,
}

impl Advise {
    pub(super) async fn run(self) -> Result<()> {
        let script = match self.queries.to_str() {
            Some("-") => io::read_to_string(io::stdin()),
            _ => fs::read_to_string(&self.queries),
        };
        let script = script.map_err(|error| {
            Failure::Failed(format!("cannot read `{}`: {error}", self.queries.display()))
        })?;
        let dataset = Dataset::open(&self.table).await?;
        let mut bar = Bar::start("Advising", Unit::Trials);
        let advice = dataset.advise(&script, &bar.progress()).await?;
        bar.clear();
        match self.format {
            ReportFormat::Text => console::print_lines(&advice.to_string()),
            ReportFormat::Json => console::print_json(&serde_json::to_value(&advice)?),
        }
    }
}

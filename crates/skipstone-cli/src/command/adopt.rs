//! `skipstone adopt`.

use std::num::NonZeroU32;

use clap::Args;
use skipstone::AdoptOptions;

use super::{row_count, tell_written};
use crate::bar::{Bar, Unit};
use crate::failure::Result;

const EXAMPLES: &str = "\
Examples:
  skipstone adopt trips archive/2025/
  skipstone adopt trips 'archive/2026/**/*.parquet' --from-footers";

/// Index Parquet files where they are, without changing them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Adopt {
    /// The table's folder, created if need be
    table: String,
    /// Parquet files, folders of them, or quoted globs
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<String>,
    /// Read only the footers: quick, but skips less until `index optimize`
    #[arg(long)]
    from_footers: bool,
    /// Rows in a zone, the unit that is skipped; stays with the table [default: 8192]
    #[arg(long, value_name = "N", value_parser = row_count)]
    zone_rows: Option<NonZeroU32>,
    /// Whether folders such as day=2026-01-05 give columns; stays with the table [default: true]
    #[arg(long, value_name = "true|false", hide_possible_values = true)]
    hive_partitioning: Option<bool>,
    /// Leave the new rows out of the secondary indexes until `index optimize`
    #[arg(long)]
    defer_indexes: bool,
}

impl Adopt {
    pub(super) async fn run(self) -> Result<()> {
        let mut bar = Bar::start("Adopting", Unit::Bytes);
        let mut options = AdoptOptions::default();
        options.zone_rows = self.zone_rows;
        options.from_footers = self.from_footers;
        options.progress = bar.progress();
        options.defer_indexes = self.defer_indexes;
        options.hive_partitioning = self.hive_partitioning;
        let written = skipstone::adopt(&self.paths, &self.table, &options).await?;
        bar.clear();
        tell_written("adopted", &self.table, &written);
        Ok(())
    }
}

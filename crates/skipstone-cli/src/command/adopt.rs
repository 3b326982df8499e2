//! `skipstone adopt`.

use std::num::NonZeroU32;

use clap::Args;

use super::{row_count, tell_written};
use crate::bar::{Bar, Unit};
use crate::committing::Committing;
use crate::failure::Result;
use crate::following::Following;

const EXAMPLES: &str = "\
Examples:
  skipstone adopt trips archive/2025/
  skipstone adopt trips 'archive/2026/**/*.parquet' --from-footers
  skipstone adopt orders s3://lake/orders";

/// Index Parquet files, or a Delta or Iceberg table, where they are and without changing them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Adopt {
    /// The table's folder, created if need be
    table: String,
    /// Parquet files, folders of them or quoted globs; or one Delta or Iceberg table
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<String>,
    /// Rows in a zone, the unit that is skipped; stays with the table [default: 8192]
    #[arg(long, value_name = "N", value_parser = row_count)]
    zone_rows: Option<NonZeroU32>,
    /// A folder of the table that these stand in for, though it is still there
    #[arg(long, value_name = "PATH")]
    instead_of: Vec<String>,
    #[command(flatten)]
    following: Following,
    #[command(flatten)]
    committing: Committing,
}

impl Adopt {
    pub(super) async fn run(self) -> Result<()> {
        let mut bar = Bar::start("Adopting", Unit::Bytes);
        let mut options = self.following.options();
        options.zone_rows = self.zone_rows;
        options.instead_of = self.instead_of;
        options.commit = self.committing.options();
        options.progress = bar.progress();
        let mut written = skipstone::adopt(&self.paths, &self.table, &options).await?;
        bar.clear();
        let read = written.dataset.source().map(|it| format!("read {it} of `{}`", it.location));
        written.notes.splice(..0, read);
        tell_written("adopted", &self.table, &written);
        Ok(())
    }
}

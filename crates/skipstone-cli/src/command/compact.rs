//! `skipstone compact`.

use std::num::NonZeroU32;

use clap::Args;
use skipstone::internal::counted;
use skipstone::{CompactOptions, Dataset};

use super::{byte_count, row_count};
use crate::bar::{Bar, Unit};
use crate::committing::Committing;
use crate::console;
use crate::failure::Result;

const EXAMPLES: &str = "\
Examples:
  skipstone compact flights
  skipstone compact flights --sort-by carrier,month
  skipstone compact flights --where \"month = 7\"
  skipstone compact places --cluster-by latitude,longitude";

/// Merge small fragments, drop deleted rows, and restore the table's order or give it another
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Compact {
    /// The table's folder
    table: String,
    /// Sort the whole table by these columns
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',', conflicts_with = "cluster_by")]
    sort_by: Vec<String>,
    /// Order the whole table so that a filter on any of these columns skips
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    cluster_by: Vec<String>,
    /// Forget the table's sort or clustering, and keep the rows in the order that they have
    #[arg(long, conflicts_with_all = ["sort_by", "cluster_by"])]
    forget_order: bool,
    /// Touch only the fragments that have a row which matches
    #[arg(long = "where", value_name = "FILTER")]
    filter: Option<String>,
    /// Also copy the rows of adopted files into the table, which then no longer follows those files
    #[arg(long)]
    copy_adopted: bool,
    /// The most rows in a new fragment; those under half of it are merged
    #[arg(long, value_name = "N", value_parser = row_count)]
    rows_per_file: Option<NonZeroU32>,
    /// What an ordering may hold before it spills to TMPDIR [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = byte_count)]
    memory_limit: Option<u64>,
    /// Leave the new rows out of the secondary indexes until `index optimize`
    #[arg(long)]
    defer_indexes: bool,
    #[command(flatten)]
    committing: Committing,
}

impl Compact {
    pub(super) async fn run(self) -> Result<()> {
        let mut dataset =
            Dataset::open(&self.table).await?.with_commit_options(self.committing.options());
        let version = dataset.version();
        let mut bar = Bar::start("Compacting", Unit::Rows);
        let mut options = CompactOptions::default();
        options.sort_by = self.sort_by;
        options.cluster_by = self.cluster_by;
        options.forget_order = self.forget_order;
        options.filter = self.filter;
        options.copy_adopted = self.copy_adopted;
        options.max_rows_per_file = self.rows_per_file;
        options.memory_limit = self.memory_limit;
        options.progress = bar.progress();
        options.defer_indexes = self.defer_indexes;
        let done = dataset.compact(&options).await?;
        bar.clear();
        if done.adopted_fragments_left > 0 {
            let files = counted(done.adopted_fragments_left as u64, "adopted file");
            console::tell(&format!(
                "note: left {files} with deleted rows or dropped columns; --copy-adopted takes the rest into the table"
            ));
        }
        let summary = match done.fragments_removed as u64 {
            0 if dataset.version() == version => "nothing to do".into(),
            0 => "rewrote nothing".into(),
            old => format!("rewrote {} as {}", counted(old, "fragment"), done.fragments_added),
        };
        console::tell_version(&summary, &self.table, &dataset);
        Ok(())
    }
}

//! `skipstone refresh`.

use clap::Args;
use skipstone::{AdoptOptions, Dataset};

use crate::bar::{Bar, Unit};
use crate::console;
use crate::failure::Result;

const EXAMPLES: &str = "\
Examples:
  skipstone refresh trips";

/// Follow adopted folders: index new and changed files, and drop missing ones
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Refresh {
    /// The table's folder
    table: String,
    /// Index from the footers alone, as for `adopt`
    #[arg(long)]
    from_footers: bool,
    /// Whether folders such as day=2026-01-05 give columns; stays with the table [default: true]
    #[arg(long, value_name = "true|false", hide_possible_values = true)]
    hive_partitioning: Option<bool>,
    /// Leave the new rows out of the secondary indexes until `index optimize`
    #[arg(long)]
    defer_indexes: bool,
}

impl Refresh {
    pub(super) async fn run(self) -> Result<()> {
        let mut dataset = Dataset::open(&self.table).await?;
        let (mut bar, mut options) =
            (Bar::start("Refreshing", Unit::Bytes), AdoptOptions::default());
        (options.from_footers, options.progress) = (self.from_footers, bar.progress());
        options.defer_indexes = self.defer_indexes;
        options.hive_partitioning = self.hive_partitioning;
        let done = dataset.refresh(&options).await?;
        bar.clear();
        let lists =
            [("added", &done.added), ("changed", &done.changed), ("dropped", &done.dropped)];
        for (verb, files) in lists {
            files.iter().try_for_each(|file| console::print_line(&format!("{verb} {file}")))?;
        }
        console::tell_notes(&done.notes);
        console::tell_version(
            &lists.map(|(verb, files)| format!("{} {verb}", files.len())).join(", "),
            &self.table,
            &dataset,
        );
        Ok(())
    }
}

//! `skipstone refresh`.

use clap::Args;
use skipstone::Dataset;

use crate::bar::{Bar, Unit};
use crate::committing::Committing;
use crate::console;
use crate::failure::Result;
use crate::following::Following;

const EXAMPLES: &str = "\
Examples:
  skipstone refresh trips";

/// Follow what was adopted: index new and changed files, find moved ones, and drop missing ones
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Refresh {
    /// The table's folder
    table: String,
    #[command(flatten)]
    following: Following,
    #[command(flatten)]
    committing: Committing,
}

impl Refresh {
    pub(super) async fn run(self) -> Result<()> {
        let mut dataset = Dataset::open_stored(&self.table).await?;
        let mut bar = Bar::start("Refreshing", Unit::Bytes);
        let mut options = self.following.options();
        options.commit = self.committing.options();
        options.progress = bar.progress();
        let done = dataset.refresh(&options).await?;
        bar.clear();
        let mut lists =
            vec![("added", &done.added), ("changed", &done.changed), ("dropped", &done.dropped)];
        if !done.moved.is_empty() {
            lists.push(("moved", &done.moved));
        }
        let mut counts = Vec::new();
        for (verb, files) in lists {
            files.iter().try_for_each(|file| console::print_line(&format!("{verb} {file}")))?;
            counts.push(format!("{} {verb}", files.len()));
        }
        console::tell_notes(&done.notes);
        counts.extend(dataset.source().map(|source| format!("up to {source}")));
        console::tell_version(&counts.join(", "), &self.table, &dataset);
        Ok(())
    }
}

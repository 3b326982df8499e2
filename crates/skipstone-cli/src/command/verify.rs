//! `skipstone verify`.

use clap::Args;
use skipstone::Dataset;
use skipstone::internal::counted;

use crate::bar::{Bar, Unit};
use crate::console;
use crate::failure::Failure;
use crate::failure::Result;

const EXAMPLES: &str = "\
Examples:
  skipstone verify flights
  skipstone verify flights --repair";

/// Check every file against its checksums, and the statistics against the data
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Verify {
    /// The table's folder
    table: String,
    /// Rebuild damaged indexes, and rewrite files whose rows are still whole
    #[arg(long)]
    repair: bool,
}

impl Verify {
    pub(super) async fn run(self) -> Result<()> {
        let mut dataset = Dataset::open_stored(&self.table).await?;
        let mut bar = Bar::start("Verifying", Unit::Fragments);
        let found = if self.repair {
            dataset.repair(&bar.progress()).await?
        } else {
            dataset.verify(&bar.progress()).await?
        };
        bar.clear();
        for place in &found.outside {
            console::tell(&format!("note: it reads `{place}`, outside its folder"));
        }
        found
            .repaired
            .iter()
            .try_for_each(|problem| console::print_line(&format!("repaired: {problem}")))?;
        found.problems.iter().try_for_each(|problem| console::print_line(problem))?;
        if let Some(first) = found.problems.first() {
            return Err(Failure::Failed(format!(
                "{}; the first: {first}",
                counted(found.problems.len() as u64, "problem")
            )));
        }
        console::tell_version("all is whole", &self.table, &dataset);
        Ok(())
    }
}

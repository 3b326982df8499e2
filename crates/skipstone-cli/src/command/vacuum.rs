//! `skipstone vacuum`.

use std::num::NonZeroU64;
use std::time::Duration;

use clap::Args;
use skipstone::internal::counted;
use skipstone::{AutoVacuum, Dataset, VacuumOptions};

use crate::console;
use crate::failure::Result;

const EXAMPLES: &str = "\
Examples:
  skipstone vacuum flights --dry-run
  skipstone vacuum flights --older-than 12h
  skipstone vacuum flights --every 100 --older-than 1d";

/// Remove old versions, and the files that no version needs
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Vacuum {
    /// The table's folder, or a folder of tables. Dropped ones go once they are old enough
    table: String,
    /// Keep the versions that were the latest within this time
    #[arg(long, value_name = "AGE", default_value = "7d", value_parser = age)]
    older_than: Duration,
    /// Keep files that no version names, which may be a running writer's, until they are this old
    #[arg(long, value_name = "AGE", default_value = "7d", value_parser = age)]
    orphans_older_than: Duration,
    /// Keep so many of the last versions too, however old they are
    #[arg(long, value_name = "N", default_value = "1")]
    retain_versions: u64,
    /// Remove nothing now, but let one commit in N run a vacuum with --older-than; 0 stops that
    #[arg(long, value_name = "N", conflicts_with_all = ["dry_run", "retain_versions", "orphans_older_than"])]
    every: Option<u64>,
    /// List what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

impl Vacuum {
    pub(super) async fn run(self) -> Result<()> {
        if let Some(commits) = self.every {
            let mut dataset = Dataset::open_stored(&self.table).await?;
            let older_than = self.older_than;
            let vacuum =
                NonZeroU64::new(commits).map(|interval| AutoVacuum { interval, older_than });
            dataset.set_auto_vacuum(vacuum).await?;
            let summary =
                if vacuum.is_some() { "commits will vacuum" } else { "commits will not vacuum" };
            console::tell_version(summary, &self.table, &dataset);
            return Ok(());
        }
        let mut options = VacuumOptions::default();
        options.retain_versions = self.retain_versions;
        (options.older_than, options.orphans_older_than, options.dry_run) =
            (self.older_than, self.orphans_older_than, self.dry_run);
        let all = skipstone::vacuum(&self.table, &options).await?;
        for (name, done) in &all {
            let label = if all.len() > 1 { format!("`{name}`: ") } else { String::new() };
            self.report(&label, done)?;
        }
        Ok(())
    }

    fn report(&self, label: &str, done: &skipstone::Vacuumed) -> Result<()> {
        if self.dry_run {
            done.versions.iter().try_for_each(|version| {
                console::print_line(&format!("{label}version {version}"))
            })?;
            done.files
                .iter()
                .try_for_each(|file| console::print_line(&format!("{label}{file}")))?;
        }
        let verb = if self.dry_run { "would remove" } else { "removed" };
        let versions = counted(done.versions.len() as u64, "version");
        let files = counted(done.files.len() as u64, "file");
        console::tell(&format!(
            "{label}{verb} {versions} and {files} of {}",
            counted(done.bytes, "byte")
        ));
        Ok(())
    }
}

fn age(text: &str) -> std::result::Result<Duration, &'static str> {
    let units = [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400), ("w", 604_800)];
    let seconds = if text == "0" { Some(0) } else { super::with_unit(text, &units) };
    seconds
        .map(Duration::from_secs)
        .ok_or("expected a whole number and one of s, m, h, d and w, such as 12h")
}

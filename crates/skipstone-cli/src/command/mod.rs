//! The subcommands, a file each.

mod adopt;
mod explain;
mod index;
mod info;
mod load;
mod log;
mod search;
mod sql;
mod take;
mod zones;

use std::num::NonZeroU32;

use clap::{Parser, ValueEnum};
use skipstone::Written;

use crate::console::{self, counted};
use crate::failure::Result;

const EXAMPLES: &str = "\
Examples:
  skipstone load flights flights.csv
  skipstone sql flights \"SELECT carrier, count(*) FROM t WHERE month = 7 GROUP BY carrier\"
  skipstone explain flights --analyze \"SELECT * FROM t WHERE month = 7\"

A table is a folder. In SQL it is called t.";

/// Filtered queries on Parquet that read almost nothing and never lose a row
#[derive(Parser)]
#[command(name = "skipstone", bin_name = "skipstone", version, after_help = EXAMPLES)]
pub(crate) enum Command {
    Load(load::Load),
    Adopt(adopt::Adopt),
    Sql(sql::Sql),
    Explain(explain::Explain),
    #[command(subcommand)]
    Index(index::Index),
    Zones(zones::Zones),
    Search(search::Search),
    Take(take::Take),
    Info(info::Info),
    Log(log::Log),
}

impl Command {
    pub(crate) async fn run(self) -> Result<()> {
        match self {
            Self::Load(command) => command.run().await,
            Self::Adopt(command) => command.run().await,
            Self::Sql(command) => command.run().await,
            Self::Explain(command) => command.run().await,
            Self::Index(command) => command.run().await,
            Self::Zones(command) => command.run().await,
            Self::Search(command) => command.run().await,
            Self::Take(command) => command.run().await,
            Self::Info(command) => command.run().await,
            Self::Log(command) => command.run().await,
        }
    }
}

/// The forms of everything but a query's result.
#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum ReportFormat {
    Text,
    Json,
}

fn row_count(text: &str) -> std::result::Result<NonZeroU32, String> {
    text.parse().map_err(|_| format!("expected a whole number from 1 to {}", u32::MAX))
}

fn tell_written(verb: &str, table: &str, written: &Written) {
    console::tell_notes(&written.notes);
    console::tell(&format!(
        "{verb} {} in {}; `{table}` is at version {}",
        counted(written.rows, "row"),
        counted(written.fragments as u64, "fragment"),
        written.dataset.version()
    ));
}

//! The subcommands, a file each.

mod adopt;
mod advise;
mod compact;
mod completions;
mod config;
mod drop;
mod explain;
mod export;
mod index;
mod info;
mod load;
mod log;
mod publish;
mod refresh;
mod restore;
mod search;
mod sql;
mod tag;
mod take;
#[cfg(test)]
mod tests;
mod trust;
mod vacuum;
mod verify;
mod zones;

use std::num::NonZeroU32;

use clap::{Parser, ValueEnum};
use skipstone::Written;
use skipstone::internal::counted;

use crate::console;
use crate::failure::{Result, interruptible};

const EXAMPLES: &str = "\
Examples:
  skipstone load flights flights.csv
  skipstone sql flights \"SELECT carrier, count(*) FROM t WHERE month = 7 GROUP BY carrier\"
  skipstone explain flights --analyze \"SELECT * FROM t WHERE month = 7\"

A table is a folder, or a URL such as s3://bucket/flights. In SQL it has the name of that folder, and opened alone it is also t.";

/// Filtered queries on Parquet that read almost nothing and never lose a row
#[derive(Parser)]
#[command(name = "skipstone", bin_name = "skipstone", version, after_help = EXAMPLES)]
pub(crate) enum Command {
    Load(load::Load),
    Adopt(adopt::Adopt),
    Sql(sql::Sql),
    Explain(explain::Explain),
    Export(export::Export),
    #[command(subcommand)]
    Index(index::Index),
    Zones(zones::Zones),
    Advise(advise::Advise),
    Search(search::Search),
    Take(take::Take),
    Info(info::Info),
    Log(log::Log),
    Compact(compact::Compact),
    Tag(tag::Tag),
    Restore(restore::Restore),
    Refresh(refresh::Refresh),
    Trust(trust::Trust),
    Publish(publish::Publish),
    Vacuum(vacuum::Vacuum),
    Verify(verify::Verify),
    Config(config::Config),
    Drop(drop::Drop),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) async fn run(self) -> Result<()> {
        match self {
            Self::Load(command) => interruptible(command.run()).await,
            Self::Adopt(command) => interruptible(command.run()).await,
            Self::Sql(command) => command.run().await,
            Self::Explain(command) => command.run().await,
            Self::Export(command) => interruptible(command.run()).await,
            Self::Index(command) => interruptible(command.run()).await,
            Self::Zones(command) => command.run().await,
            Self::Advise(command) => command.run().await,
            Self::Completions(command) => command.run(),
            Self::Search(command) => command.run().await,
            Self::Take(command) => command.run().await,
            Self::Info(command) => command.run().await,
            Self::Log(command) => command.run().await,
            Self::Compact(command) => interruptible(command.run()).await,
            Self::Tag(command) => command.run().await,
            Self::Restore(command) => command.run().await,
            Self::Refresh(command) => interruptible(command.run()).await,
            Self::Publish(command) => interruptible(command.run()).await,
            Self::Trust(command) => command.run().await,
            Self::Config(command) => command.run().await,
            Self::Drop(command) => command.run().await,
            Self::Vacuum(command) => command.run().await,
            Self::Verify(command) => interruptible(command.run()).await,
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

pub(crate) fn byte_count(text: &str) -> std::result::Result<u64, &'static str> {
    let units = [("", 1), ("k", 1 << 10), ("m", 1 << 20), ("g", 1 << 30)];
    let short = text.to_ascii_lowercase();
    let short = short.strip_suffix("ib").or(short.strip_suffix('b')).unwrap_or(&short);
    with_unit(short, &units).ok_or("expected a size such as 512MiB or 2GiB")
}

/// A whole number, times the value of the unit that follows it.
fn with_unit(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    units.iter().find_map(|(unit, value)| {
        text.strip_suffix(unit)?.trim_end().parse::<u64>().ok()?.checked_mul(*value)
    })
}

fn tell_written(verb: &str, table: &str, written: &Written) {
    if written.is_repeat {
        return console::tell_version(
            "a commit with this token has landed",
            table,
            &written.dataset,
        );
    }
    console::tell_notes(&written.notes);
    let rows = counted(written.rows, "row");
    let fragments = counted(written.fragments as u64, "fragment");
    console::tell_version(&format!("{verb} {rows} in {fragments}"), table, &written.dataset);
}

//! `skipstone index`.

use std::collections::BTreeMap;

use clap::Subcommand;
use indicatif::BinaryBytes;
use serde_json::Value;
use skipstone::internal::counted;
use skipstone::{Dataset, IndexOptions};

use super::ReportFormat;
use crate::bar::{Bar, Unit};
use crate::console;
use crate::failure::Result;
use crate::grid::{Align, Grid};

const EXAMPLES: &str = "\
Examples:
  skipstone index create flights tailnum --type btree
  skipstone index create flights origin dep_time --type btree
  skipstone index list flights
  skipstone index optimize flights";

/// Create, list, drop or optimize a table's indexes
#[derive(Subcommand)]
#[command(after_help = EXAMPLES)]
pub(crate) enum Index {
    /// Build an index, which later writes keep up to date
    #[command(
        after_help = "Examples:\n  skipstone index create events message --type ngram\n  skipstone index create users 'lower(email)' --type btree\n  skipstone index create logs attributes --type json\n  skipstone index create logs message --type inverted --option with_position=true"
    )]
    Create {
        /// The table's folder
        table: String,
        /// A column, a struct's field as PARENT.FIELD, or an SQL expression; a btree takes several
        #[arg(required = true, value_name = "EXPRESSION")]
        keys: Vec<String>,
        /// btree, bitmap, bloom, ngram, label-list, json, inverted or zonemap
        #[arg(long = "type", value_name = "KIND")]
        kind: String,
        /// Its name [default: COLUMN_idx]
        #[arg(long)]
        name: Option<String>,
        /// An option of its kind, such as path=$.user for json; may be given again
        #[arg(long = "option", value_name = "KEY=VALUE", value_parser = key_and_value)]
        options: Vec<(String, String)>,
        /// For a bloom filter, the share of zones without a value that may still be read [default: 0.001]
        #[arg(long, value_name = "RATE")]
        false_positive_rate: Option<f64>,
    },
    /// Drop a secondary index
    #[command(after_help = "Example:\n  skipstone index drop events message --type ngram")]
    Drop {
        /// The table's folder
        table: String,
        /// The index's name, or else its keys, to drop every index on those
        #[arg(required = true, value_name = "EXPRESSION")]
        keys: Vec<String>,
        /// Only the index of this kind
        #[arg(long = "type", value_name = "KIND")]
        kind: Option<String>,
    },
    /// List the indexes, with their sizes and the share of the rows that each covers
    #[command(after_help = "Example:\n  skipstone index list flights --format json")]
    List {
        /// The table's folder
        table: String,
        /// The form of the list; json is one object a line
        #[arg(long, default_value = "text")]
        format: ReportFormat,
    },
    /// Index what is not yet covered, merge small segments, and scan files adopted from their footers
    #[command(after_help = "Example:\n  skipstone index optimize flights")]
    Optimize {
        /// The table's folder
        table: String,
    },
}

fn key_and_value(option: &str) -> std::result::Result<(String, String), &'static str> {
    let (key, value) = option.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.replace('-', "_"), value.into()))
}

impl Index {
    pub(super) async fn run(self) -> Result<()> {
        match self {
            Self::Create { table, keys, kind, name, options: parameters, false_positive_rate } => {
                let mut dataset = Dataset::open(&table).await?;
                let mut bar = Bar::start("Indexing", Unit::Rows);
                let mut options = IndexOptions::default();
                (options.false_positive_rate, options.progress) =
                    (false_positive_rate, bar.progress());
                options.name = name;
                options.parameters =
                    parameters.into_iter().map(|(key, value)| (key, value.into())).collect();
                dataset.create_scalar_index(keys.clone(), &kind, &options).await?;
                bar.clear();
                console::tell_version(
                    &format!("built the {kind} index on `{}`", keys.join(", ")),
                    &table,
                    &dataset,
                );
                Ok(())
            }
            Self::Drop { table, keys, kind } => {
                let mut dataset = Dataset::open(&table).await?;
                dataset.drop_index(keys, kind.as_deref()).await?;
                console::tell_version("dropped", &table, &dataset);
                Ok(())
            }
            Self::List { table, format } => list(&table, format).await,
            Self::Optimize { table } => optimize(&table).await,
        }
    }
}

async fn list(table: &str, format: ReportFormat) -> Result<()> {
    let indexes = Dataset::open(table).await?.list_indices().await?;
    match format {
        ReportFormat::Json => {
            indexes.iter().try_for_each(|index| console::print_json(&serde_json::to_value(index)?))
        }
        ReportFormat::Text => {
            let mut grid = Grid::new([
                ("column", Align::Left),
                ("kind", Align::Left),
                ("name", Align::Left),
                ("size", Align::Right),
                ("covered", Align::Right),
            ]);
            for index in indexes {
                let size =
                    index.bytes.map(|bytes| BinaryBytes(bytes).to_string()).unwrap_or_default();
                // Rounding up would hide rows that are not covered.
                grid.push([
                    index.column,
                    with_options(index.kind, &index.parameters),
                    index.name.unwrap_or_default(),
                    size,
                    format!("{}%", (index.covered * 1000.0).floor() / 10.0),
                ]);
            }
            console::print(grid.drain())
        }
    }
}

fn with_options(mut kind: String, options: &BTreeMap<String, Value>) -> String {
    for (name, value) in options {
        kind += &format!(" {name}={}", value.as_str().map_or(value.to_string(), Into::into));
    }
    kind
}

async fn optimize(table: &str) -> Result<()> {
    let mut dataset = Dataset::open(table).await?;
    let mut bar = Bar::start("Optimizing", Unit::Rows);
    let done = dataset.optimize_indices(&bar.progress()).await?;
    bar.clear();
    let steps = [
        ("harvested", done.harvested, "fragment"),
        ("scanned", done.scanned, "fragment"),
        ("indexed", done.indexed, "fragment"),
        ("merged", done.merged, "segment"),
    ];
    let steps: Vec<_> = steps
        .into_iter()
        .filter(|&(_, count, _)| count > 0)
        .map(|(verb, count, noun)| format!("{verb} {}", counted(count as u64, noun)))
        .collect();
    let summary = if steps.is_empty() { "nothing to do".to_owned() } else { steps.join(", ") };
    console::tell_version(&summary, table, &dataset);
    Ok(())
}

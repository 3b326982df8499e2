//! `skipstone info`.

use clap::Args;
use indicatif::{BinaryBytes, HumanCount};
use skipstone::internal::{counted, escape};
use skipstone::{Dataset, OrderInfo};

use super::ReportFormat;
use crate::console;
use crate::failure::Result;
use crate::grid::{Align, Grid};

const EXAMPLES: &str = "\
Examples:
  skipstone info flights
  skipstone info flights --format json";

/// Show a table's size and columns
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Info {
    /// The table's folder
    table: String,
    /// The form of the report
    #[arg(long, default_value = "text")]
    format: ReportFormat,
}

impl Info {
    pub(super) async fn run(self) -> Result<()> {
        let info = Dataset::open(&self.table).await?.info().await?;
        match self.format {
            ReportFormat::Text => console::print(text(&info)),
            ReportFormat::Json => console::print_json(&serde_json::to_value(&info)?),
        }
    }
}

fn text(info: &skipstone::Info) -> String {
    let fragments = format!(
        "{} ({} adopted, {} not yet harvested)",
        info.fragments, info.adopted_fragments, info.unharvested_fragments
    );
    let facts = [
        ("table", escape(&info.uri).into_owned()),
        ("version", info.version.to_string()),
        ("rows", HumanCount(info.rows).to_string()),
        ("fragments", fragments),
        ("zone rows", HumanCount(info.zone_rows.into()).to_string()),
        ("data", BinaryBytes(info.data_bytes).to_string()),
        ("indexes", BinaryBytes(info.index_bytes).to_string()),
    ];
    let outside = info.outside.iter().map(|place| ("reads", escape(place).into_owned()));
    let order = info.order.as_ref().map(|it| ("order", order(it)));
    let facts =
        facts.into_iter().chain(order).chain(source(info).map(|it| ("source", it))).chain(outside);
    let facts: String = facts.map(|(label, value)| format!("{label:<11}{value}\n")).collect();
    let names = ["column", "type", "nullable", "indexes"];
    let mut grid = Grid::new(names.map(|name| (name, Align::Left)));
    for column in &info.columns {
        let nullable = if column.nullable { "yes" } else { "no" };
        let indexes = column.indexes.join(", ");
        let default = column.default.as_ref().map(|sql| format!(" DEFAULT {sql}"));
        let data_type = column.data_type.clone() + &default.unwrap_or_default();
        grid.push([&column.name, &data_type, nullable, &indexes]);
    }
    format!("{facts}\n{}", grid.drain())
}

fn order(OrderInfo { kind, columns, runs, ordered, .. }: &OrderInfo) -> String {
    let columns = columns.join(", ");
    let runs = counted(*runs as u64, "run");
    // Rounding up would hide rows that are out of order.
    let share = (ordered * 1000.0).floor() / 10.0;
    format!("{kind} by {}: {share}% of the rows in order, {runs}", escape(&columns))
}

fn source(info: &skipstone::Info) -> Option<String> {
    let source = info.source.as_ref()?;
    let behind =
        info.indexed_source.as_ref().map(|it| format!("; the indexes are of {it} until a refresh"));
    Some(escape(&format!("{source} of {}{}", source.location, behind.unwrap_or_default())).into())
}

//! `skipstone explain`.

use clap::Args;

use super::ReportFormat;
use crate::bar::{Bar, Unit};
use crate::console;
use crate::failure::Result;
use crate::inputs::InputFlags;

const EXAMPLES: &str = "\
Examples:
  skipstone explain flights \"SELECT * FROM t WHERE month = 7\"
  skipstone explain flights \"SELECT * FROM t WHERE month = 7\" --analyze --format json";

/// Show which index answers each predicate, and what a query skips
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Explain {
    /// The table's folder
    table: String,
    /// A query on the table t
    sql: String,
    /// Run the query, and count the rows and bytes that it read
    #[arg(long)]
    analyze: bool,
    /// The form of the report
    #[arg(long, default_value = "text")]
    format: ReportFormat,
    #[command(flatten)]
    inputs: InputFlags,
}

impl Explain {
    pub(super) async fn run(self) -> Result<()> {
        let inputs = self.inputs.open(&self.table).await?;
        inputs.require_source(&self.sql).await?;
        let query = inputs.query(&self.sql);
        let explanation = if self.analyze {
            let bar = Bar::start("Querying", Unit::Rows);
            query.progress(bar.progress()).analyze().await?
        } else {
            query.explain().await?
        };
        inputs.tell_notes();
        match self.format {
            ReportFormat::Text => console::print_lines(&explanation.to_string()),
            ReportFormat::Json => console::print_json(&serde_json::to_value(&explanation)?),
        }
    }
}

//! `skipstone sql`.

use std::io::{self, IsTerminal};

use clap::Args;

use crate::committing::Committing;
use crate::failure::{Failure, Result, interruptible};
use crate::inputs::InputFlags;
use crate::output::Format;
use crate::session::Session;
use crate::shell;

const EXAMPLES: &str = "\
Examples:
  skipstone sql flights \"SELECT * FROM t WHERE dep_delay > 600\"
  skipstone sql flights \"SELECT * FROM t WHERE month = 7\" --format parquet > july.parquet
  skipstone sql flights.csv \"SELECT count(*) FROM t\"
  skipstone sql flights < report.sql";

/// Run SQL on a table or a data file
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Sql {
    /// A table's folder, or a data file for a one-off query; - is standard input
    source: String,
    /// A query or change on the table t. Without it, statements are read from a shell or standard input
    sql: Option<String>,
    /// The form of the result; json is one object a line, and arrow an IPC stream
    #[arg(long, default_value = "table")]
    format: Format,
    /// Make CSV safe to open in a spreadsheet: put ' before text that could be a formula
    #[arg(long)]
    escape_formulas: bool,
    #[command(flatten)]
    inputs: InputFlags,
    /// Leave the new rows out of the secondary indexes until `index optimize`
    #[arg(long)]
    defer_indexes: bool,
    #[command(flatten)]
    committing: Committing,
}

impl Sql {
    pub(super) async fn run(self) -> Result<()> {
        self.format.suits_stdout()?;
        if self.escape_formulas && !matches!(self.format, Format::Csv) {
            return Err(Failure::wrong_call("--escape-formulas needs --format csv"));
        }
        if self.inputs.reads_stdin(&self.source) && self.sql.is_none() {
            return Err(Failure::wrong_call(
                "standard input holds the data, so give the SQL as an argument",
            ));
        }
        if self.committing.token.is_some() && self.sql.is_none() {
            return Err(Failure::wrong_call(
                "--token is for one change, so give it as an argument",
            ));
        }
        let mut session = Session {
            inputs: self.inputs.open(&self.source).await?,
            format: self.format,
            escape_formulas: self.escape_formulas,
            defer_indexes: self.defer_indexes,
            commit: self.committing.options(),
        };
        match &self.sql {
            Some(sql) if session.inputs.is_change(sql) => interruptible(session.run(sql)).await,
            Some(sql) => session.run(sql).await,
            None if io::stdin().is_terminal() && !self.format.is_binary() => {
                if let Some(scratch) = &session.inputs.scratch {
                    scratch.outlive_interrupts();
                }
                shell::interact(&mut session).await
            }
            None => shell::run_script(&mut session).await,
        }
    }
}

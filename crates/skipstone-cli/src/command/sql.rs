//! `skipstone sql`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;
use skipstone::internal::encode::Encoding;
use skipstone::internal::split;

use crate::committing::Committing;
use crate::failure::{Failure, Result};
use crate::inputs::InputFlags;
use crate::output::Format;
use crate::session::Session;
use crate::{script, shell};

const EXAMPLES: &str = "\
Examples:
  skipstone sql nyc \"SELECT * FROM flights JOIN airlines USING (carrier) WHERE dep_delay > 600\"
  skipstone sql nyc \"CREATE TABLE late AS FROM flights WHERE dep_delay > 60\"
  skipstone sql nyc/flights \"SELECT * FROM t WHERE month = 7\" -o july.parquet
  skipstone sql flights.csv \"SELECT count(*) FROM t\"
  skipstone sql nyc -f report.sql";

/// Run SQL on a folder of tables, a table or a data file
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Sql {
    /// A folder of tables, one table, or a data file; - is standard input. The last two are called t
    source: String,
    /// Statements, divided by semicolons. Without them, they are read from a shell or standard input
    sql: Option<String>,
    /// Read the statements from this file
    #[arg(short, long, value_name = "FILE", conflicts_with = "sql")]
    file: Option<PathBuf>,
    /// Write the result to this file, whole or not at all, in the format that its name shows
    #[arg(short, long, value_name = "FILE")]
    output: Option<String>,
    /// The form of the result; json is one object a line, and arrow an IPC stream [default: table, cut short on a terminal]
    #[arg(long)]
    format: Option<Format>,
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
        let encoding = self.encoding()?;
        if self.escape_formulas && !matches!(encoding, Some(Encoding::Csv { .. })) {
            return Err(Failure::wrong_call("--escape-formulas needs --format csv"));
        }
        if self.inputs.reads_stdin(&self.source) && self.sql.is_none() && self.file.is_none() {
            return Err(Failure::wrong_call(
                "standard input holds the data, so give the SQL as an argument",
            ));
        }
        let statements = self.sql.as_deref().map(|sql| match split(sql) {
            several if several.len() > 1 => several,
            _ => vec![sql.into()],
        });
        if self.committing.token.is_some() && statements.as_ref().is_none_or(|all| all.len() > 1) {
            return Err(Failure::wrong_call(
                "--token is for one change, so give it as an argument",
            ));
        }
        let mut session = Session {
            inputs: self.inputs.open(&self.source).await?,
            encoding,
            previews: self.format.is_none() && self.output.is_none() && io::stdout().is_terminal(),
            file: self.output,
            has_result: false,
            escape_formulas: self.escape_formulas,
            defer_indexes: self.defer_indexes,
            commit: self.committing.options(),
        };
        let is_for_people = !session.is_binary() && session.file.is_none();
        let outcome = match (statements, self.file) {
            (Some(statements), _) => script::run_all(&mut session, statements).await,
            (None, Some(file)) => script::run_file(&mut session, &file).await,
            (None, None) if io::stdin().is_terminal() && is_for_people => {
                shell::interact(&mut session).await
            }
            (None, None) => {
                script::run_lines(&mut session, io::stdin().lock(), "standard input").await
            }
        };
        session.finish(outcome).await
    }

    fn encoding(&self) -> Result<Option<Encoding>> {
        match (self.format, &self.output) {
            (Some(format), Some(_)) => Ok(format.encoding()),
            (Some(format), None) => format.suits_stdout().map(|()| format.encoding()),
            (None, None) => Ok(None),
            (None, Some(file)) => match Path::new(file).extension().and_then(|it| it.to_str()) {
                Some("txt") => Ok(None),
                extension => {
                    extension.and_then(Encoding::of_extension).map(Some).ok_or_else(|| {
                        Failure::wrong_call(format!(
                            "`{file}` does not show its format: add --format"
                        ))
                    })
                }
            },
        }
    }
}

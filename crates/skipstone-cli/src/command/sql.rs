//! `skipstone sql`.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;

use arrow::array::{RecordBatch, StringArray};
use clap::Args;
use skipstone::{Dataset, WriteOptions, is_data_file};

use super::pair;
use crate::bar::{Bar, Unit};
use crate::failure::{Failure, Result};
use crate::output::Format;
use crate::reading::Reading;
use crate::scratch::Scratch;
use crate::session::Session;
use crate::{console, shell};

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
    /// A query on the table t. Without it, statements are read from a shell or standard input
    sql: Option<String>,
    /// The form of the result; json is one object a line, and arrow an IPC stream
    #[arg(long, default_value = "table")]
    format: Format,
    /// Use no index or statistics: check every row
    #[arg(long)]
    no_index: bool,
    /// Query this version of the table, as listed by `log`
    #[arg(long, value_name = "VERSION")]
    at: Option<u64>,
    /// Text to use for $NAME; a NAME of 1 is also the first ?
    #[arg(long, value_name = "NAME=TEXT", value_parser = pair)]
    param: Vec<(String, String)>,
    #[command(flatten)]
    reading: Reading,
}

impl Sql {
    pub(super) async fn run(self) -> Result<()> {
        self.format.suits_stdout()?;
        let (dataset, scratch) = if names_data(&self.source) {
            let (dataset, scratch) = self.load_file().await?;
            (dataset, Some(scratch))
        } else {
            (self.open_table().await?, None)
        };
        let session = Session {
            dataset,
            format: self.format,
            use_index: !self.no_index,
            parameters: self.parameters()?,
        };
        match &self.sql {
            Some(sql) => session.run(sql).await,
            None if io::stdin().is_terminal() && !self.format.is_binary() => {
                if let Some(scratch) = &scratch {
                    scratch.outlive_interrupts();
                }
                shell::interact(&session).await
            }
            None => shell::run_script(&session).await,
        }
    }

    fn parameters(&self) -> Result<Option<RecordBatch>> {
        let column = |(name, text): &(String, String)| {
            (name.clone(), Arc::new(StringArray::from(vec![&**text])) as _)
        };
        let given = !self.param.is_empty();
        Ok(given.then(|| RecordBatch::try_from_iter(self.param.iter().map(column))).transpose()?)
    }

    async fn open_table(&self) -> Result<Dataset> {
        if let Some(flag) = self.reading.any() {
            let source = &self.source;
            return Err(Failure::wrong_call(format!(
                "--{flag} is for a data file, and `{source}` is not one"
            )));
        }
        Ok(match self.at {
            Some(version) => Dataset::open_version(&self.source, version).await?,
            None => Dataset::open(&self.source).await?,
        })
    }

    async fn load_file(&self) -> Result<(Dataset, Scratch)> {
        if self.at.is_some() {
            return Err(Failure::wrong_call("--at is for a table: a data file has no versions"));
        }
        if self.source == "-" && self.sql.is_none() {
            return Err(Failure::wrong_call(
                "standard input holds the data, so give the SQL as an argument",
            ));
        }
        let read = self.reading.options()?;
        let scratch = Scratch::new()?;
        let mut bar = Bar::start("Reading", Unit::Bytes);
        let mut options = WriteOptions::default();
        options.progress = bar.progress();
        let paths = [self.source.clone().into()];
        let written = skipstone::load(&paths, scratch.path(), &read, &options).await?;
        bar.clear();
        console::tell_notes(&written.notes);
        Ok((written.dataset, scratch))
    }
}

/// A table is a folder. What does not exist is judged by its name, so that the error fits it.
fn names_data(source: &str) -> bool {
    let path = Path::new(source);
    match path.metadata() {
        _ if source == "-" => true,
        Ok(found) => !found.is_dir(),
        Err(_) => is_data_file(path) && !source.contains("://"),
    }
}

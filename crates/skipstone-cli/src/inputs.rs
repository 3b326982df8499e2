//! The tables and values that a statement works on.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{RecordBatch, StringArray};
use clap::Args;
use skipstone::internal::is_data_file;
use skipstone::{Dataset, Query, WriteOptions};

use crate::bar::{Bar, Unit};
use crate::console;
use crate::failure::{Failure, Result};
use crate::reading::Reading;
use crate::scratch::Scratch;

#[derive(Args)]
pub(crate) struct InputFlags {
    /// Use no index or statistics: check every row
    #[arg(long)]
    no_index: bool,
    /// Query the table as it was at this version, tag or time
    #[arg(long, value_name = "VERSION|TAG|TIME")]
    at: Option<String>,
    /// Another table or data file, and what the SQL calls it
    #[arg(long = "table", id = "tables", value_name = "NAME=SOURCE", value_parser = pair)]
    tables: Vec<(String, String)>,
    /// Text to use for $NAME; a NAME of 1 is also the first ?
    #[arg(long, value_name = "NAME=TEXT", value_parser = pair)]
    param: Vec<(String, String)>,
    #[command(flatten)]
    reading: Reading,
}

fn pair(text: &str) -> std::result::Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    parts.map(|(name, value)| (name.into(), value.into())).ok_or("expected a name, = and a value")
}

pub(crate) struct Inputs {
    pub(crate) dataset: Dataset,
    /// Why `t` cannot be changed, if it cannot.
    pub(crate) read_only: Option<&'static str>,
    tables: Vec<(String, Dataset)>,
    parameters: Option<RecordBatch>,
    use_index: bool,
    /// Holds the tables made of data files.
    pub(crate) scratch: Option<Scratch>,
}

impl InputFlags {
    pub(crate) fn reads_stdin(&self, source: &str) -> bool {
        self.sources(source).any(|source| source == "-")
    }

    fn sources<'a>(&'a self, source: &'a str) -> impl Iterator<Item = &'a str> {
        [source].into_iter().chain(self.tables.iter().map(|(_, source)| &**source))
    }

    pub(crate) async fn open(&self, source: &str) -> Result<Inputs> {
        let has_files = self.sources(source).any(names_data);
        if let Some(flag) = self.reading.any().filter(|_| !has_files) {
            return Err(Failure::wrong_call(format!(
                "--{flag} is for a data file, and `{source}` is not one"
            )));
        }
        if self.at.is_some() && names_data(source) {
            return Err(Failure::wrong_call("--at is for a table: a data file has no versions"));
        }
        let scratch = has_files.then(Scratch::new).transpose()?;
        let open = async |nth: usize, source: &str| match &scratch {
            Some(scratch) if names_data(source) => {
                self.load(source, &format!("{}/{nth}", scratch.path())).await
            }
            _ => Ok(Dataset::open(source).await?),
        };
        let dataset = match self.at.as_deref() {
            Some(at) => Dataset::open_at(source, at).await?,
            None => open(0, source).await?,
        };
        let mut tables = Vec::new();
        for (nth, (name, source)) in (1..).zip(&self.tables) {
            tables.push((name.clone(), open(nth, source).await?));
        }
        let column = |(name, text): &(String, String)| {
            (name.clone(), Arc::new(StringArray::from(vec![&**text])) as _)
        };
        let parameters = (!self.param.is_empty())
            .then(|| RecordBatch::try_from_iter(self.param.iter().map(column)));
        let read_only =
            (self.at.as_ref().map(|_| "--at only reads: restore that version to change it"))
                .or(names_data(source)
                    .then_some("a data file is only read: load it into a table to change it"));
        Ok(Inputs {
            dataset,
            read_only,
            tables,
            parameters: parameters.transpose()?,
            use_index: !self.no_index,
            scratch,
        })
    }

    async fn load(&self, file: &str, table: &str) -> Result<Dataset> {
        let read = self.reading.options()?;
        let mut bar = Bar::start("Reading", Unit::Bytes);
        let mut options = WriteOptions::default();
        options.progress = bar.progress();
        let written = skipstone::load(&[file.into()], table, &read, &options).await?;
        bar.clear();
        console::tell_notes(&written.notes);
        Ok(written.dataset)
    }
}

impl Inputs {
    pub(crate) fn query(&self, sql: &str) -> Query {
        let query = self.dataset.sql(sql).use_scalar_index(self.use_index);
        let query = self.tables.iter().fold(query, |query, (name, table)| query.table(name, table));
        self.parameters.iter().fold(query, |query, values| query.parameters(values.clone()))
    }
}

/// A table is a folder. What does not exist is judged by its name, so that the error fits it.
fn names_data(source: &str) -> bool {
    let path = Path::new(source);
    match path.metadata() {
        _ if source == "-" => true,
        Ok(found) => !found.is_dir(),
        Err(_) => is_data_file(path),
    }
}

//! The tables and values that a statement works on.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{RecordBatch, StringArray};
use clap::Args;
use skipstone::internal::{before_temporary_folders, is_data_file, is_lake, open_lake};
use skipstone::{Connection, DataFile, Dataset, ErrorKind, Query};

use crate::bar::{Bar, Unit};
use crate::command::byte_count;
use crate::failure::{Failure, Result};
use crate::reading::Reading;
use crate::{console, signals};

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
    /// What joins, groups and sorts may hold before they spill to TMPDIR [default: under half of the memory]
    #[arg(long, value_name = "SIZE", value_parser = byte_count)]
    memory_limit: Option<u64>,
    #[command(flatten)]
    reading: Reading,
}

pub(crate) fn pair(text: &str) -> std::result::Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    parts.map(|(name, value)| (name.into(), value.into())).ok_or("expected a name, = and a value")
}

pub(crate) struct Inputs {
    pub(crate) connection: Connection,
    /// Why the source is no table, unless it is one or an empty folder.
    no_table: Option<String>,
    tables: Vec<(String, Dataset)>,
    files: Vec<(String, DataFile)>,
    parameters: Option<RecordBatch>,
    use_index: bool,
    memory_limit: Option<u64>,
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
        before_temporary_folders(signals::catch);
        let read = self.reading.options()?;
        let file = |source: &str| DataFile::new(&[source.into()], &read);
        let mut no_table = None;
        let connection = match self.at.as_deref() {
            Some(_) if is_lake(source) => {
                return Err(Failure::wrong_call(
                    "--at is for a table of ours: adopt this one first",
                ));
            }
            Some(at) => {
                let reason = "--at only reads: restore that version to change it";
                Connection::alone(&Dataset::open_at(source, at).await?, Some(reason))
            }
            None if names_data(source) => {
                let reason = "a data file is only read: load it into a table to change it";
                Connection::alone(&copy_of(file(source)).await?, Some(reason))
            }
            None => {
                let connection;
                (connection, no_table) = connect(source).await?;
                connection
            }
        };
        let mut tables = Vec::new();
        let mut files = Vec::new();
        for (name, source) in self.tables.iter().cloned() {
            if names_data(&source) {
                files.push((name, file(&source)));
            } else {
                tables.push((name, open_table(&source).await?.0));
            }
        }
        let column = |(name, text): &(String, String)| {
            (name.clone(), Arc::new(StringArray::from(vec![&**text])) as _)
        };
        let parameters = (!self.param.is_empty())
            .then(|| RecordBatch::try_from_iter(self.param.iter().map(column)));
        Ok(Inputs {
            connection,
            no_table,
            tables,
            files,
            parameters: parameters.transpose()?,
            use_index: !self.no_index,
            memory_limit: self.memory_limit,
        })
    }
}

/// Opens a table of ours, or else a Delta or an Iceberg one. Says why that cannot be changed.
async fn open_table(source: &str) -> skipstone::Result<(Dataset, Option<&'static str>)> {
    let mut missing = None;
    if !is_lake(source) {
        match Dataset::open(source).await {
            Err(error) if error.kind() == ErrorKind::NotFound => missing = Some(error),
            opened => return Ok((opened?, None)),
        }
    }
    let Some(lake) = open_lake(source).await? else {
        return Err(missing.unwrap_or_else(|| {
            skipstone::Error::new(ErrorKind::InvalidArgument, "its log is empty")
        }));
    };
    console::tell_notes(&lake.notes);
    let reason = "a Delta or an Iceberg table is only read: load it into a table to change it";
    Ok((lake.dataset, Some(reason)))
}

/// To a table, or else to a folder of them. Then it also says why `source` is no table.
async fn connect(source: &str) -> Result<(Connection, Option<String>)> {
    match open_table(source).await {
        Ok((dataset, read_only)) => Ok((Connection::alone(&dataset, read_only), None)),
        Err(error) if error.kind() == ErrorKind::NotFound && !is_lake(source) => {
            let is_empty =
                std::fs::read_dir(source).is_ok_and(|mut entries| entries.next().is_none());
            Ok((skipstone::connect(source).await?, (!is_empty).then(|| error.to_string())))
        }
        Err(error) => Err(error.into()),
    }
}

async fn copy_of(file: DataFile) -> Result<Dataset> {
    let mut bar = Bar::start("Reading", Unit::Bytes);
    let (dataset, notes) = file.progress(bar.progress()).open().await?;
    bar.clear();
    console::tell_notes(&notes);
    Ok(dataset)
}

impl Inputs {
    /// A query that reads nothing would hide a mistyped path.
    pub(crate) async fn require_source(&self, query: &str) -> Result<()> {
        let reading = ["from", "table", "show", "describe", "summarize", "pivot", "unpivot"];
        let mut words = query.split(|letter: char| !letter.is_alphabetic());
        if let Some(reason) = &self.no_table
            && !words.any(|word| reading.iter().any(|it| it.eq_ignore_ascii_case(word)))
            && self.connection.table_names().await?.is_empty()
        {
            return Err(Failure::Failed(reason.clone()));
        }
        Ok(())
    }

    pub(crate) fn tell_notes(&self) {
        console::tell_notes(&self.connection.take_notes());
    }

    /// As [`Self::query`], for SQL that has none of the user's placeholders.
    pub(crate) fn unbound_query(&self, sql: &str) -> Query {
        let mut query = self.connection.sql(sql).use_scalar_index(self.use_index);
        for (name, table) in &self.tables {
            query = query.table(name, table);
        }
        for (name, file) in &self.files {
            query = query.file(name, file);
        }
        query
    }

    pub(crate) fn query(&self, sql: &str) -> Query {
        let mut query = self.unbound_query(sql);
        if let Some(values) = &self.parameters {
            query = query.parameters(values.clone());
        }
        if let Some(bytes) = self.memory_limit {
            query = query.memory_limit(bytes);
        }
        query
    }
}

/// A table of ours is a folder. What does not exist is judged by its name, so that the error fits it.
fn names_data(source: &str) -> bool {
    let path = Path::new(source);
    match path.metadata() {
        _ if source == "-" => true,
        _ if is_lake(source) => false,
        Ok(found) => !found.is_dir(),
        Err(_) => is_data_file(path),
    }
}

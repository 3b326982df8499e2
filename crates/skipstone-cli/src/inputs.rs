//! The tables and values that a statement works on.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{RecordBatch, StringArray};
use arrow::datatypes::{DataType, FieldRef, SchemaRef};
use clap::Args;
use skipstone::internal::{is_data_file, is_lake, load_like, open_lake, source_types};
use skipstone::{Dataset, ErrorKind, Query, ReadOptions, WriteOptions};

use crate::bar::{Bar, Unit};
use crate::command::byte_count;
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
    pub(crate) dataset: Dataset,
    /// Why `t` cannot be changed, if it cannot.
    pub(crate) read_only: Option<&'static str>,
    tables: Vec<(String, Dataset)>,
    files: Vec<NamedFile>,
    read: ReadOptions,
    parameters: Option<RecordBatch>,
    use_index: bool,
    memory_limit: Option<u64>,
    /// Holds the tables made of data files.
    pub(crate) scratch: Option<Scratch>,
}

/// A data file that the SQL has a name for.
struct NamedFile {
    name: String,
    path: String,
    /// Its rows, as they were read with the types of some columns, or with none.
    loads: Vec<(Option<SchemaRef>, Dataset)>,
}

impl NamedFile {
    async fn table(
        &mut self,
        scratch: &Scratch,
        read: &ReadOptions,
        like: Option<SchemaRef>,
    ) -> Result<Dataset> {
        if let Some((_, table)) = self.loads.iter().find(|(types, _)| *types == like) {
            return Ok(table.clone());
        }
        let table = load(&self.path, scratch, read, like.clone()).await?;
        self.loads.push((like, table.clone()));
        Ok(table)
    }
}

/// Whether text that was read as the `guessed` type may give another value than as the `wanted`.
fn loses_text(guessed: &DataType, wanted: &DataType) -> bool {
    !guessed.is_string() && wanted.is_string() || guessed.is_floating() && wanted.is_decimal()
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
        let read = self.reading.options()?;
        let (dataset, read_only) = match (self.at.as_deref(), &scratch) {
            (Some(_), _) if is_lake(source) => {
                return Err(Failure::wrong_call(
                    "--at is for a table of ours: adopt this one first",
                ));
            }
            (Some(at), _) => {
                let reason = "--at only reads: restore that version to change it";
                (Dataset::open_at(source, at).await?, Some(reason))
            }
            (None, Some(scratch)) if names_data(source) => {
                let reason = "a data file is only read: load it into a table to change it";
                (load(source, scratch, &read, None).await?, Some(reason))
            }
            (None, _) => open_table(source).await?,
        };
        let mut tables = Vec::new();
        let mut files = Vec::new();
        for (name, source) in self.tables.iter().cloned() {
            if names_data(&source) {
                files.push(NamedFile { name, path: source, loads: Vec::new() });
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
            dataset,
            read_only,
            tables,
            files,
            read,
            parameters: parameters.transpose()?,
            use_index: !self.no_index,
            memory_limit: self.memory_limit,
            scratch,
        })
    }
}

/// Opens a table of ours, or else a Delta or an Iceberg one. Says why that cannot be changed.
async fn open_table(source: &str) -> Result<(Dataset, Option<&'static str>)> {
    let mut missing = None;
    if !is_lake(source) {
        match Dataset::open(source).await {
            Err(error) if error.kind() == ErrorKind::NotFound => missing = Some(error),
            opened => return Ok((opened?, None)),
        }
    }
    let Some(lake) = open_lake(source).await? else {
        return Err(missing.map_or_else(|| Failure::wrong_call("its log is empty"), Into::into));
    };
    console::tell_notes(&lake.notes);
    let reason = "a Delta or an Iceberg table is only read: load it into a table to change it";
    Ok((lake.dataset, Some(reason)))
}

/// Makes a temporary table of `file`. Its text is parsed as the types of the columns `like`.
async fn load(
    file: &str,
    scratch: &Scratch,
    read: &ReadOptions,
    like: Option<SchemaRef>,
) -> Result<Dataset> {
    let mut bar = Bar::start("Reading", Unit::Bytes);
    let mut options = WriteOptions::default();
    options.progress = bar.progress();
    let table = format!("{}/{}", scratch.path(), uuid::Uuid::new_v4());
    let written = load_like(&[file.into()], table.as_str().into(), read, &options, like).await?;
    bar.clear();
    console::tell_notes(&written.notes);
    Ok(written.dataset)
}

impl Inputs {
    pub(crate) fn is_change(&self, sql: &str) -> bool {
        self.dataset.sql(sql).is_change()
    }

    /// A change reads data files as an append to `t` would, so that no digit is lost on the way.
    pub(crate) async fn query(&mut self, sql: &str) -> Result<Query> {
        let mut query = self.dataset.sql(sql).use_scalar_index(self.use_index);
        let changed = query.is_change().then(|| self.dataset.schema());
        let types =
            |columns: &[&str]| Some(Arc::new(source_types(sql, changed.as_ref()?, columns)));
        for (name, table) in &self.tables {
            query = query.table(name, table);
        }
        for file in &mut self.files {
            let Some(scratch) = &self.scratch else { break };
            let mut table = file.table(scratch, &self.read, types(&[])).await?;
            // Only now is it known what `*` stands for.
            let schema = table.schema();
            let wanted = types(&Vec::from_iter(schema.fields().iter().map(|it| &**it.name())));
            let is_text_lost = |field: &FieldRef| {
                let fed = wanted.as_ref().and_then(|all| all.field_with_name(field.name()).ok());
                fed.is_some_and(|fed| loses_text(field.data_type(), fed.data_type()))
            };
            if wanted != types(&[])
                && let Some(field) = schema.fields().iter().find(|it| is_text_lost(it))
            {
                if file.path == "-" {
                    let name = field.name();
                    return Err(Failure::wrong_call(format!(
                        "name the columns of standard input in place of `*`, so that `{name}` is \
                         read as the type that it is to have"
                    )));
                }
                table = file.table(scratch, &self.read, wanted).await?;
            }
            query = query.table(&file.name, &table);
        }
        if let Some(values) = &self.parameters {
            query = query.parameters(values.clone());
        }
        if let Some(bytes) = self.memory_limit {
            query = query.memory_limit(bytes);
        }
        Ok(query)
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

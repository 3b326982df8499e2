//! Data files that a statement reads.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use skipstone_files::paths::is_parquet_name;
use skipstone_formats::is_data_file;
use skipstone_sql::Files;
use skipstone_table::{Committed, Store, Table};
use tokio::sync::Mutex;

use super::dataset::default_database;
use super::lake::open_beside;
use super::load::load_like;
use crate::change::feeds::source_types;
use crate::{Connection, Error, ErrorKind, Progress, ReadOptions, Result, WriteOptions, Written};

/// DuckDB's names for options of `load`.
const OPTION_NAMES: [(&str, &str); 6] = [
    ("delim", "delimiter"),
    ("sep", "delimiter"),
    ("nullstr", "null"),
    ("skip", "skip_rows"),
    ("types", "column_type"),
    ("column_types", "column_type"),
];

/// Files, a folder, a glob, or a table of any format. Nothing is read until a statement names it.
///
/// Parquet is read where it is. Other formats are copied to a temporary table, which clones share.
#[derive(Debug, Clone)]
pub struct DataFile {
    paths: Vec<PathBuf>,
    read: ReadOptions,
    /// Whether the SQL says so, whatever its name.
    is_parquet: bool,
    progress: Progress,
    copies: Arc<Mutex<Vec<TypedCopy>>>,
}

/// Rows, as they were read with the types of some columns, or with none.
type TypedCopy = (Option<SchemaRef>, Table);

/// What its rows are read for.
#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    pub(super) connection: Option<&'a Connection>,
    /// The SQL of a change, and the columns of its table.
    pub(super) change: Option<(&'a str, &'a Schema)>,
}

/// A table, and what was detected in its files.
type Read = (Table, Vec<String>);

/// Whether text that was read as the `guessed` type may give another value than as the `wanted`.
fn loses_text(guessed: &DataType, wanted: &DataType) -> bool {
    !guessed.is_string() && wanted.is_string() || guessed.is_floating() && wanted.is_decimal()
}

/// No shell has put the home folder in the place of a `~` in SQL.
pub(super) fn with_home(path: &str) -> String {
    let whole =
        path.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
    whole.map_or_else(|| path.into(), |whole| whole.to_string_lossy().into())
}

impl DataFile {
    /// What is at `paths`, read as [`load`](crate::load) would.
    pub fn new(paths: &[PathBuf], read: &ReadOptions) -> Self {
        Self {
            paths: paths.to_vec(),
            read: read.clone(),
            is_parquet: false,
            progress: Progress::default(),
            copies: Arc::default(),
        }
    }

    /// Tells `progress` how many bytes have been copied.
    #[must_use]
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Relative paths start from `base`.
    pub(super) fn in_sql(files: &Files, base: &Path) -> Result<Self> {
        let mut read = ReadOptions::default();
        for (name, value) in &files.options {
            let own =
                OPTION_NAMES.iter().find(|(other, _)| other == name).map_or(&**name, |it| it.1);
            let (own, value) = match (own, value.as_str()) {
                ("header", "true" | "1") => ("header_rows", "1"),
                ("header", "false" | "0") => ("header_rows", "0"),
                // That is what happens anyway.
                ("auto_detect" | "union_by_name", "true") => continue,
                ("bad_lines" | "bad-lines", _) => {
                    return Err(Error::input("a query writes no file of bad lines: `load` does"));
                }
                other => other,
            };
            read.set(own, value).map_err(Error::input)?;
        }
        let is_parquet = files.format == Some("parquet");
        if let Some(format) = files.format.filter(|_| !is_parquet || read != ReadOptions::default())
        {
            read.set("input_format", format).map_err(Error::input)?;
        }
        if files.paths.is_empty()
            || files.paths.iter().any(|path| ["", "-"].contains(&path.as_str()))
        {
            return Err(Error::input("expected the path of a file, a folder or a glob"));
        }
        let whole = |path: &String| {
            if path.contains("://") { path.into() } else { base.join(with_home(path)) }
        };
        Ok(Self { is_parquet, ..Self::new(&Vec::from_iter(files.paths.iter().map(whole)), &read) })
    }

    pub(super) async fn table(&self, purpose: Use<'_>) -> Result<Read> {
        let settings = &match purpose.connection {
            Some(connection) => connection.store().clone(),
            None => default_database().store("memory://")?,
        };
        match self.in_place(settings).await? {
            Some(found) => Ok(found),
            None => self.typed_copy(settings, purpose).await,
        }
    }

    async fn in_place(&self, settings: &Store) -> Result<Option<Read>> {
        let ([path], true) = (&self.paths[..], self.read == ReadOptions::default()) else {
            return Ok(None);
        };
        let Some(path) = path.to_str().filter(|&path| path != "-") else { return Ok(None) };
        if let Some(Written { dataset, notes, .. }) = open_beside(settings, path).await? {
            return Ok(Some((dataset.table, notes)));
        }
        let place = settings.beside_as_table(path)?;
        let is_plain = !is_data_file(path.as_ref()) && !path.contains(['*', '?', '[']);
        if is_plain
            && !Path::new(path).is_file()
            && let Some(table) = Table::open_if_exists(&place).await?
        {
            return Ok(Some((table.with_source_changes().await?, Vec::new())));
        }
        if !self.is_parquet && is_parquet_name(path) != Some(true) {
            return Ok(None);
        }
        // No file lies within a table that is in memory.
        let Committed { table, notes, .. } = Table::of_files(&settings.in_memory(), place).await?;
        Ok(Some((table, notes)))
    }

    /// A change reads text as an append to its table would, so that no digit is lost on the way.
    async fn typed_copy(&self, settings: &Store, purpose: Use<'_>) -> Result<Read> {
        let types = |columns: &[&str]| {
            purpose.change.map(|(sql, schema)| Arc::new(source_types(sql, schema, columns)))
        };
        let first = self.copy(settings, types(&[])).await?;
        // Only now is it known what `*` stands for.
        let schema = first.0.schema();
        let wanted = types(&Vec::from_iter(schema.fields().iter().map(|it| &**it.name())));
        let is_text_lost = |field: &&FieldRef| {
            let fed = wanted.as_ref().and_then(|all| all.field_with_name(field.name()).ok());
            fed.is_some_and(|fed| loses_text(field.data_type(), fed.data_type()))
        };
        let Some(field) =
            schema.fields().iter().find(is_text_lost).filter(|_| wanted != types(&[]))
        else {
            return Ok(first);
        };
        if self.paths.iter().any(|path| path == "-") {
            let message = format!(
                "name the columns of standard input in place of `*`, so that `{}` is read as the type \
                 that it is to have",
                field.name()
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        self.copy(settings, wanted).await
    }

    /// Its text is parsed as the types of the columns `like`.
    async fn copy(&self, settings: &Store, like: Option<SchemaRef>) -> Result<Read> {
        let mut copies = self.copies.lock().await;
        if let Some((_, table)) = copies.iter().find(|(types, _)| *types == like) {
            return Ok((table.clone(), Vec::new()));
        }
        let store = settings.temporary()?;
        let mut options = WriteOptions::default();
        options.progress = self.progress.clone();
        let written =
            Box::pin(load_like(&self.paths, &store, &self.read, &options, like.clone())).await?;
        copies.push((like, written.dataset.table.clone()));
        Ok((written.dataset.table, written.notes))
    }

    /// A copy of its rows, and what was detected in it.
    #[doc(hidden)]
    pub async fn open(&self) -> Result<(crate::Dataset, Vec<String>)> {
        let store = default_database().store("memory://")?;
        let (table, notes) = self.copy(&store, None).await?;
        Ok((crate::Dataset::new(table), notes))
    }
}

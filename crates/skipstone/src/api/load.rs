//! Copying users' files into a table.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::UNIX_EPOCH;

use arrow::datatypes::SchemaRef;
use skipstone_formats::ListedFile;
use skipstone_table::{Committed, Store, Table, blocking};

use super::dataset::default_database;
use super::files::{Files, Opened};
use super::lake;
use super::write::add_defaults;
use crate::change::defaults::with_defaults;
use crate::wording::counted;
use crate::{Error, ErrorKind, Location, ReadOptions, Result, WriteMode, WriteOptions, Written};

/// Copies the rows of Parquet, Arrow IPC, CSV, TSV and JSON files to the table at `uri` in one
/// commit. If that fails, the table is as it was. Files in object storage are read twice, so they
/// are first copied to the temporary folder. A path may be a folder, a glob or a zip archive.
///
/// The only path may also be a Delta or an Iceberg table, as for [`adopt`](crate::adopt).
pub async fn load(
    paths: &[PathBuf],
    uri: impl Into<Location>,
    read: &ReadOptions,
    options: &WriteOptions,
) -> Result<Written> {
    let store = default_database().store(uri)?;
    if let Some(Written { dataset, notes, .. }) = lake::find(paths, read, &store).await? {
        if options.skip_loaded {
            let message = "--skip-loaded is for files: overwrite the table to follow another";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let rows = lake::rows(&dataset, options.progress.clone()).await?;
        return Ok(Written {
            notes,
            ..write_input(&store, Input::Table(rows), options, None).await?
        });
    }
    let files = Files::find(paths, read, &store).await?;
    let mut retries = options.commit.conflict_retries;
    loop {
        match Box::pin(load_new(&store, files.clone(), options)).await {
            // Another writer has loaded some of the same files.
            Err(error)
                if error.kind() == ErrorKind::AlreadyExists && skips(options) && retries > 0 =>
            {
                retries -= 1;
            }
            outcome => return outcome,
        }
    }
}

/// As [`load`], for a new table of one query. It reads text as if it appended to the columns `like`.
pub(super) async fn load_like(
    paths: &[PathBuf],
    store: &Store,
    read: &ReadOptions,
    options: &WriteOptions,
    like: Option<SchemaRef>,
) -> Result<Written> {
    let input = Input::Files(Files::find(paths, read, store).await?);
    write_input(store, input, options, like).await
}

enum Input {
    Files(Files),
    Table(Opened),
}

fn skips(options: &WriteOptions) -> bool {
    options.skip_loaded && matches!(options.mode, WriteMode::Append | WriteMode::CreateOrAppend)
}

async fn load_new(store: &Store, files: Files, options: &WriteOptions) -> Result<Written> {
    let table = if skips(options) { Table::open_if_exists(store).await? } else { None };
    let all = files.listing.files().count();
    let mut options = options.clone();
    let new;
    (new, options.files) = unloaded(files, table.as_ref(), options.skip_loaded).await?;
    let passed = all - new.listing.files().count();
    let mut written = match table.filter(|_| passed == all) {
        Some(table) => Written::new(Committed::nothing(&table)),
        None => write_input(store, Input::Files(new), &options, None).await?,
    };
    if passed > 0 {
        written.notes.push(format!("passed over {} loaded before", counted(passed as u64, "file")));
    }
    Ok(written)
}

async fn write_input(
    store: &Store,
    input: Input,
    options: &WriteOptions,
    like: Option<SchemaRef>,
) -> Result<Written> {
    let mode = options.schema_mode;
    let progress = options.progress.clone();
    let (sender, notes) = mpsc::channel();
    let open = move |table: Option<Table>| {
        let target = table.as_ref().map(Table::schema).or(like.as_ref());
        let opened = match input {
            Input::Files(files) => files.open(target.map(Arc::as_ref), mode, progress, sender)?,
            Input::Table(rows) => rows,
        };
        with_defaults(default_database(), table.as_ref(), mode, opened.schema, opened.rows)
    };
    let again = add_defaults(default_database(), mode);
    let committed = skipstone_table::write(store, options, open, Some(again)).await?;
    Ok(Written { notes: notes.try_iter().collect(), ..Written::new(committed) })
}

/// Those of `files` that the `table` has not loaded, and what identifies the content of each.
async fn unloaded(
    mut files: Files,
    table: Option<&Table>,
    skips_repeats: bool,
) -> Result<(Files, BTreeMap<String, String>)> {
    let origin = |file: ListedFile| Some(files.copies.origin(file.origin?));
    let origins = Vec::from_iter(files.listing.files().map(origin));
    let names = Vec::from_iter(origins.iter().map(|origin| origin.as_deref().unwrap_or_default()));
    let records = match table {
        Some(table) => table.loaded(&names).await?,
        None => vec![None; names.len()],
    };
    blocking(move || {
        let mut contents = BTreeMap::new();
        let mut are_new = Vec::new();
        for ((file, origin), record) in files.listing.files().zip(origins).zip(records) {
            let Some(origin) = origin else {
                are_new.push(true);
                continue;
            };
            let content = new_content(file.stored, &origin, record.as_deref())?;
            let is_repeat = skips_repeats && contents.contains_key(&origin);
            are_new.push(content.is_some() && !is_repeat);
            contents.extend(content.map(|content| (origin, content)));
        }
        files.listing.retain(&are_new);
        Ok((files, contents))
    })
    .await
}

/// The size, time and hash of the file at `path`, unless it is the one that was loaded as `record`.
fn new_content(path: &Path, origin: &str, record: Option<&str>) -> Result<Option<String>> {
    let failed = |error| Error::new(ErrorKind::Io, format_args!("cannot read `{origin}`: {error}"));
    let file = File::open(path).map_err(failed)?;
    let metadata = file.metadata().map_err(failed)?;
    let modified = metadata.modified().map_err(failed)?;
    let nanos = modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    let stamp = format!("{}:{nanos}:", metadata.len());
    if record.is_some_and(|record| record.starts_with(&stamp)) {
        return Ok(None);
    }
    let hash = blake3::Hasher::new().update_reader(file).map_err(failed)?.finalize().to_hex();
    let hash = &hash[..32];
    match record {
        None => Ok(Some(stamp + hash)),
        Some(record) if record.ends_with(hash) => Ok(None),
        Some(_) => Err(Error::new(
            ErrorKind::InvalidInput,
            format_args!(
                "`{origin}` has changed since it was loaded, and some of its rows may be in the \
                 table: load it without --skip-loaded to add them all"
            ),
        )),
    }
}

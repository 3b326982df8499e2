//! From the caller's paths to the files to read.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::{NamedTempFile, TempPath};
use walkdir::{DirEntry, WalkDir};

use crate::error::{Error, ErrorKind, Result, counted, printable};
use crate::format::{self, Format, is_data_file};
use crate::options::ReadOptions;

/// A file that can be read more than once. It is not held open, since there may be thousands.
pub(crate) struct DataFile {
    /// What messages call it.
    pub(crate) name: String,
    pub(crate) size: u64,
    pub(crate) format: Format,
    path: PathBuf,
    _copy: Option<TempPath>,
}

impl DataFile {
    pub(crate) fn open(&self) -> Result<File> {
        File::open(&self.path).map_err(|error| Error::io(&self.name, &error))
    }

    /// `copy` holds the bytes of a `path` that can be read only once.
    fn new(path: &Path, copy: Option<TempPath>, options: &ReadOptions) -> Result<Arc<Self>> {
        let name = label(path);
        let stored = copy.as_deref().unwrap_or(path).to_owned();
        let file = File::open(&stored).map_err(|error| Error::io(&name, &error))?;
        let size = file.metadata().map_err(|error| Error::io(&name, &error))?.len();
        if size == 0 {
            return Err(Error::input(&name, "it is empty (0 bytes)"));
        }
        let format = format::detect(path, &name, file, options)?;
        Ok(Arc::new(Self { name, size, format, path: stored, _copy: copy }))
    }
}

/// What messages call `path`.
pub(crate) fn label(path: &Path) -> String {
    if path == Path::new("-") {
        return "standard input".to_owned();
    }
    format!("`{}`", printable(&path.to_string_lossy(), 1000))
}

/// The files that `paths` stand for, in order. `-` is standard input.
pub(crate) fn list(
    paths: &[PathBuf],
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<Arc<DataFile>>> {
    if paths.is_empty() {
        return Err(Error::option("no file to read was given"));
    }
    let mut files = Vec::new();
    for path in paths {
        let failed = |error: io::Error| Error::io(&label(path), &error);
        if path == Path::new("-") {
            let copy = spool(io::stdin().lock()).map_err(failed)?;
            files.push(DataFile::new(path, Some(copy), options)?);
            continue;
        }
        let metadata = fs::metadata(path).map_err(failed)?;
        if metadata.is_dir() {
            for found in walk(path, notes)? {
                files.push(DataFile::new(&found, None, options)?);
            }
        } else {
            let copy = (!metadata.is_file()).then(|| File::open(path).and_then(spool));
            files.push(DataFile::new(path, copy.transpose().map_err(failed)?, options)?);
        }
    }
    Ok(files)
}

fn spool(mut pipe: impl Read) -> io::Result<TempPath> {
    let mut copy = NamedTempFile::with_prefix("skipstone-")?;
    io::copy(&mut pipe, &mut copy)?;
    Ok(copy.into_temp_path())
}

fn walk(folder: &Path, notes: &mut Vec<String>) -> Result<Vec<PathBuf>> {
    let visible = |entry: &DirEntry| {
        entry.depth() == 0 || !matches!(entry.file_name().as_encoded_bytes(), [b'.' | b'_', ..])
    };
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let (mut found, mut others, mut partition) = (Vec::new(), Vec::new(), None);
    for entry in entries.into_iter().filter_entry(visible) {
        let entry = entry.map_err(|error| {
            let name = label(error.path().unwrap_or(folder));
            match error.io_error() {
                Some(error) => Error::io(&name, error),
                None => Error::input(&name, "it links to a folder above itself"),
            }
        })?;
        if entry.file_type().is_dir() {
            refuse_table(entry.path())?;
            if entry.depth() > 0 && entry.file_name().as_encoded_bytes().contains(&b'=') {
                partition.get_or_insert(entry.into_path());
            }
        } else if entry.file_type().is_file() && is_data_file(entry.path()) {
            found.push(entry.into_path());
        } else {
            others.push(entry.into_path());
        }
    }
    let name = label(folder);
    if found.is_empty() {
        let message =
            format!("cannot read {name}: it holds no CSV, TSV, JSON, Arrow or Parquet file");
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    if let Some(first) = others.first() {
        let (count, first) = (counted(others.len() as u64, "file"), label(first));
        notes.push(format!("{name}: passed over {count} not named as data, such as {first}"));
    }
    if let Some(partition) = partition {
        notes.push(format!(
            "{name}: the names of folders such as {} do not become columns",
            label(&partition)
        ));
    }
    Ok(found)
}

/// A table's folder also holds deleted and replaced rows, which only its log tells apart.
fn refuse_table(folder: &Path) -> Result<()> {
    let iceberg = fs::read_dir(folder.join("metadata")).is_ok_and(|entries| {
        entries
            .flatten()
            .any(|entry| entry.file_name().as_encoded_bytes().ends_with(b".metadata.json"))
    });
    let logs =
        [("_delta_log", "a Delta"), (".hoodie", "a Hudi"), ("_versions", "a Skipstone or Lance")];
    let logged = logs.iter().find(|(log, _)| folder.join(log).is_dir());
    match logged.map(|(_, kind)| *kind).or(iceberg.then_some("an Iceberg")) {
        Some(kind) => Err(Error::input(
            &label(folder),
            format_args!(
                "it is {kind} table, whose files alone would give wrong rows; export it to Parquet first"
            ),
        )),
        None => Ok(()),
    }
}

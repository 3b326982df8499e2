//! From the caller's paths to the files to read.

mod walk;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use skipstone_table::paths::{self, Glob, Partition, TableKind};
use tempfile::{NamedTempFile, TempPath};

use crate::error::{Error, Result, printable};
use crate::format::{self, Format};
use crate::options::ReadOptions;
use walk::{as_glob, names, or_here, walk};

/// A file that can be read more than once. It is not held open, since there may be thousands.
pub(crate) struct DataFile {
    /// What messages call it.
    pub(crate) name: String,
    pub(crate) size: u64,
    pub(crate) format: Format,
    /// What its Hive folders say.
    pub(crate) partitions: Vec<Partition>,
    path: PathBuf,
    _copy: Option<TempPath>,
}

impl DataFile {
    pub(crate) fn open(&self) -> Result<File> {
        File::open(&self.path).map_err(|error| Error::io(&self.name, &error))
    }

    /// `copy` holds the bytes of a `path` that can be read only once.
    fn new(path: &Path, copy: Option<TempPath>, options: &ReadOptions) -> Result<Self> {
        let name = label(path);
        let stored = copy.as_deref().unwrap_or(path).to_owned();
        let file = File::open(&stored).map_err(|error| Error::io(&name, &error))?;
        let size = file.metadata().map_err(|error| Error::io(&name, &error))?.len();
        if size == 0 {
            return Err(Error::input(&name, "it is empty (0 bytes)"));
        }
        let format = format::detect(path, &name, file, options)?;
        Ok(Self { name, size, format, partitions: Vec::new(), path: stored, _copy: copy })
    }

    /// The file at the path `below` the `folder` that the caller named.
    fn in_folder(folder: &Path, below: &Path, options: &ReadOptions) -> Result<Self> {
        let mut file = Self::new(&folder.join(below), None, options)?;
        let real = |path: &Path| path.canonicalize().map_err(|error| Error::io(&file.name, &error));
        let (folder, target) = (real(or_here(folder))?, real(&file.path)?);
        let target_folder = target.parent().unwrap_or(&target);
        if file.format == Format::Parquet
            && let Some((table, kind)) = TableKind::around(target_folder)
        {
            return Err(Error::input(&file.name, kind.refusal(&label(table))));
        }
        if options.hive_partitioning != Some(false) {
            let parent = folder.join(below.parent().unwrap_or(below));
            let found =
                paths::partitions(&names(&parent), folder.iter().count(), &names(target_folder));
            file.partitions = found.map_err(|why| Error::input(&file.name, why))?;
        }
        Ok(file)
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
        let (folder, glob) = match (fs::metadata(path), path.parent().zip(path.file_name())) {
            (Ok(found), _) if found.is_dir() => (path.clone(), Glob::default()),
            // `/dev/stdin` and its like may lead to a file that has no name any more.
            (Ok(found), Some((folder, name))) if found.is_file() && path.canonicalize().is_ok() => {
                files.push(DataFile::in_folder(folder, name.as_ref(), options)?);
                continue;
            }
            (Ok(_), _) => {
                let copy = File::open(path).and_then(spool).map_err(failed)?;
                files.push(DataFile::new(path, Some(copy), options)?);
                continue;
            }
            (Err(error), _) => as_glob(path).ok_or_else(|| failed(error))?,
        };
        for below in walk(&folder, &glob, &label(path), notes)? {
            files.push(DataFile::in_folder(&folder, &below, options)?);
        }
    }
    Ok(files.into_iter().map(Arc::new).collect())
}

fn spool(mut pipe: impl Read) -> io::Result<TempPath> {
    let mut copy = NamedTempFile::with_prefix("skipstone-")?;
    io::copy(&mut pipe, &mut copy)?;
    Ok(copy.into_temp_path())
}

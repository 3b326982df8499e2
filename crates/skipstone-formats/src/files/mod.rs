//! From the caller's paths to the files to read.

mod archive;
mod walk;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use skipstone_files::paths::{self, Glob, Partition, TableKind};
use tempfile::{NamedTempFile, TempDir, TempPath};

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
    /// As in [`crate::ListedFile`].
    pub(crate) origin: Option<PathBuf>,
    pub(crate) path: PathBuf,
    _copy: Option<TempPath>,
    _unpacked: Option<Arc<TempDir>>,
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
        Ok(Self {
            name,
            size,
            format,
            partitions: Vec::new(),
            origin: path.canonicalize().ok().filter(|_| copy.is_none()),
            path: stored,
            _copy: copy,
            _unpacked: None,
        })
    }

    /// The file at the path `below` the `folder` that the caller named.
    fn in_folder(folder: &Path, below: &Path, options: &ReadOptions) -> Result<Self> {
        let mut file = Self::new(&folder.join(below), None, options)?;
        let real = |path: &Path| path.canonicalize().map_err(|error| Error::io(&file.name, &error));
        let folder = real(or_here(folder))?;
        let target = real(&file.path)?;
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
        let copy = match fs::metadata(path) {
            _ if path == Path::new("-") => Some(spool(io::stdin().lock()).map_err(failed)?),
            Ok(found) if found.is_dir() => {
                files.extend(below(path, &Glob::default(), &label(path), options, notes)?);
                continue;
            }
            // `/dev/stdin` and its like may lead to a file that has no name any more.
            Ok(found) if found.is_file() && path.canonicalize().is_ok() => None,
            Ok(_) => Some(File::open(path).and_then(spool).map_err(failed)?),
            Err(error) => {
                let (folder, glob) = as_glob(path).ok_or_else(|| failed(error))?;
                files.extend(below(&folder, &glob, &label(path), options, notes)?);
                continue;
            }
        };
        let stored = copy.as_deref().unwrap_or(path);
        if archive::is_archive(path, stored) {
            files.extend(in_archive(path, stored, options, notes)?);
        } else if let (None, Some(folder), Some(name)) = (&copy, path.parent(), path.file_name()) {
            files.push(DataFile::in_folder(folder, name.as_ref(), options)?);
        } else {
            files.push(DataFile::new(path, copy, options)?);
        }
    }
    Ok(files.into_iter().map(Arc::new).collect())
}

/// The files below `folder` that `glob` takes. Messages call the two together `name`.
fn below(
    folder: &Path,
    glob: &Glob,
    name: &str,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<DataFile>> {
    let mut files = Vec::new();
    for below in walk(folder, glob, name, notes)? {
        let path = folder.join(&below);
        if archive::is_archive(&path, &path) {
            files.extend(in_archive(&path, &path, options, notes)?);
        } else {
            files.push(DataFile::in_folder(folder, &below, options)?);
        }
    }
    Ok(files)
}

/// The files in the archive at `stored`, which is read as a folder at `path` would be.
fn in_archive(
    path: &Path,
    stored: &Path,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<DataFile>> {
    let name = label(path);
    let unpacked = archive::unpack(stored).map_err(|error| {
        Error::input(
            &name,
            format_args!("it cannot be unpacked: {}", printable(&error.to_string(), 200)),
        )
    })?;
    let unpacked = Arc::new(unpacked);
    let folder = unpacked.path();
    let renamed = |text: &str| text.replace(&*folder.to_string_lossy(), name.trim_matches('`'));
    let mut own_notes = Vec::new();
    let found = below(folder, &Glob::default(), &name, options, &mut own_notes);
    let mut files = found.map_err(|error| error.map_message(renamed))?;
    notes.extend(own_notes.iter().map(|note| renamed(note)));

    let origin = path.canonicalize().ok().filter(|_| path == stored);
    let mut outer = Vec::new();
    if options.hive_partitioning != Some(false) {
        let above = std::path::absolute(path).map_err(|error| Error::io(&name, &error))?;
        let above = names(above.parent().unwrap_or(&above));
        outer = paths::partitions(&above, above.len(), &above)
            .map_err(|why| Error::input(&name, why))?;
    }
    for file in &mut files {
        file.name = renamed(&file.name);
        let inner = file.path.strip_prefix(folder).unwrap_or(&file.path);
        file.origin = origin.as_ref().map(|archive| archive.join(inner));
        file._unpacked = Some(unpacked.clone());
        let is_new = |key: &&Partition| file.partitions.iter().all(|inner| inner.key != key.key);
        file.partitions.splice(0..0, Vec::from_iter(outer.iter().filter(is_new).cloned()));
    }
    Ok(files)
}

fn spool(mut pipe: impl Read) -> io::Result<TempPath> {
    let mut copy = NamedTempFile::with_prefix("skipstone-")?;
    io::copy(&mut pipe, &mut copy)?;
    Ok(copy.into_temp_path())
}

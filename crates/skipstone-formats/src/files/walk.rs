//! The data files that a local folder or glob stands for.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use skipstone_table::paths::{self, Glob, Reach, TableKind};
use walkdir::WalkDir;

use super::label;
use crate::error::{Error, ErrorKind, Result, counted};
use crate::format::is_data_file;

pub(super) fn names(path: &Path) -> Vec<Cow<'_, str>> {
    path.iter().map(|name| name.to_string_lossy()).collect()
}

/// If `path` is a glob: the folder that it starts from, and the rest.
pub(super) fn as_glob(path: &Path) -> Option<(PathBuf, Glob)> {
    let (given, glob) = Glob::find(&names(path))?;
    Some((path.iter().take(given).collect(), glob))
}

/// `folder`, or the current one if it has no name.
pub(super) fn or_here(folder: &Path) -> &Path {
    if folder == Path::new("") { Path::new(".") } else { folder }
}

/// The paths below `folder` of the files that `glob` takes, in name order. Messages call the two
/// together `name`.
pub(super) fn walk(
    folder: &Path,
    glob: &Glob,
    name: &str,
    notes: &mut Vec<String>,
) -> Result<Vec<PathBuf>> {
    let root = or_here(folder);
    let below = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
    let reach = |path: &Path| glob.reach(&names(&below(path)));
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let (mut found, mut others, mut tables) = (Vec::new(), Vec::new(), Vec::new());
    for entry in entries.filter_entry(|entry| reach(entry.path()) != Reach::Outside) {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => match (error.path().unwrap_or(root), error.io_error()) {
                (path, _) if reach(path) == Reach::Outside => continue,
                (path, Some(error)) => return Err(Error::io(&label(path), error)),
                (path, None) => {
                    return Err(Error::input(&label(path), "it links to a folder above itself"));
                }
            },
        };
        let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
        if is_folder {
            tables.extend(TableKind::at(path).map(|kind| (path.to_owned(), kind)));
        }
        let reach = reach(path);
        if reach == Reach::Above {
            continue;
        }
        if let Some((table, kind)) = tables.iter().find(|(table, _)| path.starts_with(table)) {
            return Err(Error::input(name, kind.refusal(&label(table))));
        }
        if entry.file_type().is_file() && (reach == Reach::Named || is_data(path)) {
            found.push(below(path));
        } else if !is_folder {
            others.push(folder.join(below(path)));
        }
    }
    if found.is_empty() {
        let message =
            format!("cannot read {name}: there is no CSV, TSV, JSON, Arrow or Parquet file there");
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    if let Some(first) = others.first() {
        let (count, first) = (counted(others.len() as u64, "file"), label(first));
        notes.push(format!("{name}: passed over {count} not named as data, such as {first}"));
    }
    Ok(found)
}

fn is_data(path: &Path) -> bool {
    let mut head = [0; 4];
    is_data_file(path)
        || path.extension().is_none()
            && File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
            && paths::starts_as_parquet(&head)
}

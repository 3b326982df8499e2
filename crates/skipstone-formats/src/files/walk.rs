//! The data files that a local folder or glob stands for.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use skipstone_files::paths::{self, Glob, Reach, WalkError};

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
    let walked = paths::walk(root, glob, None).map_err(|error| match error {
        WalkError::Unreachable(path, error) => Error::io(&label(&path), &error),
        WalkError::Refused(path, reason) => Error::input(&label(&path), reason),
        WalkError::Table(path, kind) => Error::input(name, kind.refusal(&label(&path))),
    })?;
    notes.extend(walked.note.map(|note| format!("{name}: {note}")));
    let mut found = Vec::new();
    let mut others = Vec::new();
    for (below, reach) in walked.files {
        let path = root.join(&below);
        if path.is_file() && (reach == Reach::Named || is_data(&path)) {
            found.push(below);
        } else {
            others.push(folder.join(below));
        }
    }
    if found.is_empty() {
        let message =
            format!("cannot read {name}: there is no CSV, TSV, JSON, Arrow or Parquet file there");
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    if let Some(first) = others.first() {
        let count = counted(others.len() as u64, "file");
        let first = label(first);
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

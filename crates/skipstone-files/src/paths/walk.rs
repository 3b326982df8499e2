//! The files that a local folder or glob stands for.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::markers::{self, Markers};
use super::{Glob, Reach, TableKind};

/// What a walk found.
#[derive(Debug, Default)]
pub struct Walked {
    /// All but folders, in name order, with their paths below the folder. Each is
    /// [`Reach::Within`] or [`Reach::Named`].
    pub files: Vec<(PathBuf, Reach)>,
    /// What the user may want to know.
    pub note: Option<String>,
}

/// Why a folder cannot be listed whole.
#[derive(Debug)]
pub enum WalkError {
    /// This file or folder cannot be reached.
    Unreachable(PathBuf, io::Error),
    /// This one is refused, for this reason.
    Refused(PathBuf, String),
    /// This folder is a table.
    Table(PathBuf, TableKind),
}

/// The files below `folder` that `glob` takes, through links, but for those in the folder `except`.
pub fn walk(folder: &Path, glob: &Glob, except: Option<&Path>) -> Result<Walked, WalkError> {
    let below = |path: &Path| path.strip_prefix(folder).unwrap_or(path).to_owned();
    let reach = |path: &Path| {
        let below = below(path);
        glob.reach(&Vec::from_iter(below.iter().map(|name| name.to_string_lossy())))
    };
    let is_wanted = |entry: &DirEntry| {
        Some(entry.path()) != except && (reach(entry.path()) != Reach::Outside || is_marker(entry))
    };
    let mut files = Vec::new();
    let mut tables = Vec::new();
    let mut markers = HashMap::<PathBuf, Markers>::new();
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    for entry in entries.into_iter().filter_entry(is_wanted) {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                match error.into_io_error() {
                    _ if reach(&path) == Reach::Outside => continue,
                    Some(error) => return Err(WalkError::Unreachable(path, error)),
                    None => {
                        return Err(WalkError::Refused(
                            path,
                            "it links to a folder above itself".into(),
                        ));
                    }
                }
            }
        };
        let path = entry.path();
        let is_folder = entry.file_type().is_dir();
        if is_folder {
            tables.extend(TableKind::at(path).map(|kind| (path.to_owned(), kind)));
        } else if is_marker(&entry) {
            let parent = below(path.parent().unwrap_or(folder));
            read_marker(&entry, markers.entry(parent).or_default())?;
        }
        let reach = reach(path);
        if reach <= Reach::Above {
            continue;
        }
        if let Some((table, kind)) = tables.iter().find(|(table, _)| path.starts_with(table)) {
            return Err(WalkError::Table(table.clone(), *kind));
        }
        if !is_folder {
            files.push((below(path), reach));
        }
    }
    let all = files.len();
    files.retain(|(path, _)| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let markers = path.parent().and_then(|parent| markers.get(parent));
        markers.is_none_or(|markers| markers.is_committed(&name))
    });
    Ok(Walked { note: markers::note(all - files.len()), files })
}

fn is_marker(entry: &DirEntry) -> bool {
    entry.file_type().is_file() && markers::is_marker(&entry.file_name().to_string_lossy())
}

fn read_marker(entry: &DirEntry, markers: &mut Markers) -> Result<(), WalkError> {
    let path = entry.path();
    let fits = entry.metadata().is_ok_and(|meta| meta.len() <= markers::MOST_BYTES);
    let bytes = fits.then(|| std::fs::read(path)).transpose();
    let bytes = bytes.map_err(|error| WalkError::Unreachable(path.into(), error))?;
    let added = markers.add(&entry.file_name().to_string_lossy(), bytes.as_deref());
    added.map_err(|reason| WalkError::Refused(path.into(), reason))
}

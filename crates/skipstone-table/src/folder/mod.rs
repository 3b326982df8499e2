//! A folder of tables. Each name in it is a folder with versions of its own, so there is no catalog.

mod copy;
mod drop;
mod lock;
mod rename;

use std::path::Path;

use crate::commit::turn;
use crate::io::OWN_FOLDERS;
use crate::manifest::{hint, tags, versions};
use crate::{Error, ErrorKind, Result, Store, Table, publish};
pub(crate) use lock::FolderLock;
pub(crate) use rename::{has_been_renamed, settle_renaming};

const LONGEST_NAME: usize = 200;

/// What paths, URLs or globs give a meaning to.
const SPECIAL: &str = "/\\:*?\"<>|%#[]{}^~`";

/// Why `name` cannot be that of a table, if it cannot.
fn fault_of(name: &str) -> Option<String> {
    let own =
        [versions::FOLDER, tags::FOLDER, publish::FOLDER, hint::NAME, turn::NAME, "_delta_log"];
    if name.is_empty() || name.len() > LONGEST_NAME {
        return Some(format!("it must have 1 to {LONGEST_NAME} bytes"));
    }
    if name.starts_with('.') || name.trim() != name {
        return Some("it starts with a dot, or starts or ends with a space".into());
    }
    if name.starts_with('_')
        && own.iter().chain(&OWN_FOLDERS).any(|it| it.eq_ignore_ascii_case(name))
    {
        return Some("tables have a folder of that name".into());
    }
    let special = name.chars().find(|&one| one.is_control() || SPECIAL.contains(one))?;
    Some(format!("it has `{}`", special.escape_debug()))
}

impl Store {
    /// The place of the table called `name` in this folder. No name leads out of it.
    pub fn table_called(&self, name: &str) -> Result<Self> {
        let refuse = |reason: &str| {
            Error::input(format_args!(
                "a table cannot be called `{}`: {reason}",
                name.escape_debug()
            ))
        };
        if let Some(fault) = fault_of(name) {
            return Err(refuse(&fault));
        }
        let place = self.child(name)?;
        let is_link = |inner: &str| {
            place.local_path(inner).is_some_and(|it| it.components().as_path().is_symlink())
        };
        if ["", versions::FOLDER, tags::FOLDER].into_iter().chain(OWN_FOLDERS).any(is_link) {
            return Err(refuse("that is or has a symbolic link, which may lead out of the folder"));
        }
        Ok(place)
    }

    /// The folders in this one that may be tables, in order.
    pub async fn table_names(&self) -> Result<Vec<String>> {
        let mut names = match self.local_path("") {
            Some(folder) => local_folders(&folder).map_err(|error| {
                Error::new(ErrorKind::Io, format_args!("cannot list `{}`: {error}", self.uri()))
            })?,
            None => {
                let listed = self.objects.list_with_delimiter(Some(&self.root)).await?;
                listed
                    .common_prefixes
                    .iter()
                    .filter_map(|it| it.filename())
                    .map(Into::into)
                    .collect()
            }
        };
        names.retain(|name| fault_of(name).is_none());
        names.sort_unstable();
        Ok(names)
    }

    /// The table or view called `name` here, in that letter case or else in another.
    pub async fn find_table(&self, name: &str) -> Result<Option<Table>> {
        self.find_entry(name, false).await
    }

    /// As [`Self::find_table`], among those that are dropped.
    pub async fn find_dropped(&self, name: &str) -> Result<Option<Table>> {
        self.find_entry(name, true).await
    }

    async fn find_entry(&self, name: &str, is_dropped: bool) -> Result<Option<Table>> {
        let open = async |name: &str| {
            let entry = Table::open_entry(&self.table_called(name)?).await?;
            Ok::<_, Error>(entry.filter(|entry| entry.is_dropped() == is_dropped))
        };
        if let Some(found) = open(name).await? {
            return Ok(Some(found));
        }
        for other in self.table_names().await? {
            if other != name
                && other.eq_ignore_ascii_case(name)
                && let Some(found) = open(&other).await?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

/// Links are left out.
fn local_folders(folder: &Path) -> std::io::Result<Vec<String>> {
    if !folder.try_exists()? {
        return Ok(Vec::new());
    }
    let mut names = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            names.extend(entry.file_name().into_string());
        }
    }
    Ok(names)
}

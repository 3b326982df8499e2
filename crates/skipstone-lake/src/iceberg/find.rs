//! Which metadata file is the latest, where no catalog says.

use object_store::ObjectMeta;
use skipstone_files::{Error, Result};

use super::metadata::Metadata;
use crate::is_metadata_name;
use crate::place::{Place, stamp};

const HINT: &str = "version-hint.text";

fn name(file: &ObjectMeta) -> &str {
    file.location.filename().unwrap_or_default()
}

/// `name` without its endings.
fn stem(name: &str) -> &str {
    name.trim_end_matches(".gz").trim_end_matches(".metadata.json").trim_end_matches(".gz")
}

/// That of `v7`, as a table without a catalog names its files, or of `00007-UUID`, as the others do.
fn number(file: &ObjectMeta) -> Option<u64> {
    let stem = stem(name(file));
    stem.strip_prefix('v').or_else(|| Some(stem.split_once('-')?.0))?.parse().ok()
}

pub(super) fn has_metadata(files: &[ObjectMeta]) -> bool {
    files.iter().any(|file| is_metadata_name(name(file)))
}

/// The metadata files that may be the latest. Writers that race each leave one of the same number.
pub(super) struct Candidates(Vec<ObjectMeta>);

impl Candidates {
    /// Among the `files` of `folder`.
    pub(super) fn among(folder: &Place, files: &[ObjectMeta]) -> Result<Self> {
        let all = Vec::from_iter(files.iter().filter(|file| is_metadata_name(name(file))));
        let highest = all.iter().filter_map(|file| number(file)).max();
        let mut found = all.clone();
        found.retain(|file| number(file) == highest);

        if files.iter().any(|file| name(file) == HINT) {
            let hint = folder.join(HINT)?.read()?;
            let hint = String::from_utf8_lossy(&hint);
            // A number is only a hint, since its writer has committed before it sets that.
            if hint.trim().parse::<u64>().is_err() {
                found = all;
                found.retain(|file| stem(name(file)) == stem(hint.trim()));
            }
        } else if let Some(newest) = of_a_later_table(folder, &all, &found)? {
            found = vec![newest];
        } else if found.len() == 1 && highest.is_some() {
            found.extend(all.iter().filter(|file| number(file).is_none()));
            found = furthest(folder, found)?;
        }
        found.sort_by_key(|file| name(file));
        Ok(Self(found.into_iter().cloned().collect()))
    }

    pub(super) fn has(&self, wanted: &str) -> bool {
        self.0.iter().any(|file| name(file) == wanted)
    }

    /// Differs once there are others.
    pub(super) fn stamp(&self) -> String {
        Vec::from_iter(self.0.iter().map(stamp)).join(", ")
    }

    /// The name of the only one.
    pub(super) fn only(&self) -> Result<&str> {
        match &self.0[..] {
            [only] => Ok(name(only)),
            [] => Err(Error::input(format_args!("`{HINT}` names no file: give the metadata file"))),
            [first, second, ..] => Err(Error::input(format_args!(
                "either of `{}` and `{}` may be its latest metadata: give the file that is",
                name(first),
                name(second)
            ))),
        }
    }
}

/// A table that is dropped and made again counts from 0, beside the files of the old one. So this
/// gives the newest of `all`, if it is of a later table than one that has the `highest` number.
fn of_a_later_table<'a>(
    folder: &Place,
    all: &[&'a ObjectMeta],
    highest: &[&ObjectMeta],
) -> Result<Option<&'a ObjectMeta>> {
    let Some(&newest) = all.iter().max_by_key(|file| (file.last_modified, number(file))) else {
        return Ok(None);
    };
    let Some(other) = highest.iter().find(|file| name(file) != name(newest)) else {
        return Ok(None);
    };
    // An old file that cannot be read is no reason to refuse the table.
    let Ok(ours) = Metadata::read(&folder.join(name(newest))?) else { return Ok(None) };
    let theirs = Metadata::read(&folder.join(name(other))?)?;
    let is_later =
        ours.table_id() != theirs.table_id() && ours.last_updated_ms > theirs.last_updated_ms;
    Ok(is_later.then_some(newest))
}

/// Those of the `files` that have the highest sequence number.
fn furthest<'a>(folder: &Place, files: Vec<&'a ObjectMeta>) -> Result<Vec<&'a ObjectMeta>> {
    if files.len() == 1 {
        return Ok(files);
    }
    let mut numbered = Vec::new();
    for file in files {
        numbered.push((Metadata::read(&folder.join(name(file))?)?.last_sequence_number, file));
    }
    let highest = numbered.iter().map(|(number, _)| *number).max();
    Ok(numbered.into_iter().filter(|it| Some(it.0) == highest).map(|(_, file)| file).collect())
}

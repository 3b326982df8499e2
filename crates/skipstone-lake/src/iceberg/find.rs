//! Which metadata file is the latest, where no catalog says.

use std::collections::BTreeSet;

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

/// Differs once another of a folder's `files` may be the latest metadata.
pub(super) fn folder_stamp(files: &[ObjectMeta]) -> String {
    let telling = files.iter().filter(|file| is_metadata_name(name(file)) || name(file) == HINT);
    let stamps = BTreeSet::from_iter(telling.map(stamp));
    blake3::hash(format!("{stamps:?}").as_bytes()).to_string()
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

        let unnumbered = all.iter().copied().filter(|file| number(file).is_none());
        if let Some(latest) = of_a_later_table(folder, &all, &found)? {
            found = vec![latest];
        } else if files.iter().any(|file| name(file) == HINT) {
            let hint = folder.join(HINT)?.read()?;
            let hint = String::from_utf8_lossy(&hint);
            // Writers set it after they commit, or never, so it does not outrank a number.
            let mut choices = found.iter().copied().chain(unnumbered);
            if let Some(hinted) = choices.find(|file| stem(name(file)) == stem(hint.trim())) {
                found = vec![hinted];
            }
        } else if found.len() == 1 && highest.is_some() {
            found.extend(unnumbered);
            found = furthest(folder, found)?;
        }
        found.sort_by_key(|file| name(file));
        Ok(Self(found.into_iter().cloned().collect()))
    }

    pub(super) fn has(&self, wanted: &str) -> bool {
        self.0.iter().any(|file| name(file) == wanted)
    }

    /// The name of the only one.
    pub(super) fn only(&self) -> Result<&str> {
        match &self.0[..] {
            [only] => Ok(name(only)),
            [] => Err(Error::input("it has no metadata file")),
            [first, second, ..] => Err(Error::input(format_args!(
                "either of `{}` and `{}` may be its latest metadata: give the file that is",
                name(first),
                name(second)
            ))),
        }
    }
}

/// A table that is dropped and made again counts from 0, beside the files of the old one. So this
/// gives the last file of a later table among `all` than those that have the `highest` number.
fn of_a_later_table<'a>(
    folder: &Place,
    all: &[&'a ObjectMeta],
    highest: &[&ObjectMeta],
) -> Result<Option<&'a ObjectMeta>> {
    // It is the newest, or in a copy, whose times say nothing, the last to repeat a number.
    let newest = all.iter().copied().max_by_key(|file| (file.last_modified, number(file)));
    let mut seen = BTreeSet::new();
    let repeated = all.iter().filter_map(|file| number(file)).filter(|&it| !seen.insert(it)).max();
    let repeating = all.iter().copied().filter(|it| repeated.is_some() && number(it) == repeated);
    let mut rivals = Vec::from_iter(newest.into_iter().chain(repeating));
    rivals.retain(|rival| highest.iter().any(|file| name(file) != name(rival)));
    if rivals.is_empty() {
        return Ok(None);
    }
    let read = |file: &ObjectMeta| Metadata::read(&folder.join(name(file))?);
    // An old file that cannot be read is no reason to refuse the table.
    let readable = rivals.into_iter().filter_map(|file| Some((read(file).ok()?, file)));
    let Some((ours, latest)) = readable.max_by_key(|(it, _)| it.last_updated_ms) else {
        return Ok(None);
    };
    let Some(other) = highest.iter().find(|file| name(file) != name(latest)) else {
        return Ok(None);
    };
    let theirs = read(other)?;
    let is_later =
        ours.table_id() != theirs.table_id() && ours.last_updated_ms > theirs.last_updated_ms;
    Ok(is_later.then_some(latest))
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

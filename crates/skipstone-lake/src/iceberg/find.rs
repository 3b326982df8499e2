//! Which metadata file is the latest, where no catalog says.

use skipstone_files::{Error, Result};

use super::metadata::Metadata;
use crate::is_metadata_name;
use crate::place::Place;

const HINT: &str = "version-hint.text";

/// `name` without its endings.
fn stem(name: &str) -> &str {
    name.trim_end_matches(".gz").trim_end_matches(".metadata.json").trim_end_matches(".gz")
}

/// That of `v7`, as a table without a catalog names its files, or of `00007-UUID`, as the others do.
fn number(name: &str) -> Option<u64> {
    let stem = stem(name);
    stem.strip_prefix('v').or_else(|| Some(stem.split_once('-')?.0))?.parse().ok()
}

/// One of the `names` of the files in `folder`.
pub(super) fn latest<'a>(folder: &Place, names: &'a [String]) -> Result<&'a str> {
    let all = Vec::from_iter(names.iter().map(String::as_str).filter(|it| is_metadata_name(it)));
    let highest = all.iter().filter_map(|name| number(name)).max();
    let mut candidates = all.clone();
    candidates.retain(|name| number(name) == highest);

    if names.iter().any(|name| name == HINT) {
        let hint = folder.join(HINT)?.read()?;
        let hint = String::from_utf8_lossy(&hint);
        // A number is only a hint, since its writer has committed before it sets that.
        if hint.trim().parse::<u64>().is_err() {
            candidates = Vec::from_iter(all.into_iter().filter(|it| stem(it) == stem(hint.trim())));
        }
    } else if candidates.len() == 1 && highest.is_some() {
        candidates.extend(all.iter().filter(|name| number(name).is_none()));
        candidates = furthest(folder, candidates)?;
    }
    match candidates[..] {
        [only] => Ok(only),
        [] => Err(Error::input(format_args!("`{HINT}` names no file: give the metadata file"))),
        [first, second, ..] => Err(Error::input(format_args!(
            "either of `{first}` and `{second}` may be its latest metadata: give the file that is"
        ))),
    }
}

/// Those of the `names` that have the highest sequence number.
fn furthest<'a>(folder: &Place, names: Vec<&'a str>) -> Result<Vec<&'a str>> {
    if names.len() == 1 {
        return Ok(names);
    }
    let mut numbered = Vec::new();
    for name in names {
        numbered.push((Metadata::read(&folder.join(name)?)?.last_sequence_number, name));
    }
    let highest = numbered.iter().map(|(number, _)| *number).max();
    Ok(numbered.into_iter().filter(|it| Some(it.0) == highest).map(|(_, name)| name).collect())
}

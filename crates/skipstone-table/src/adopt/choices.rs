//! What only the user can decide about adopted files, and how a refresh asks for that.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::AdoptOptions;
use crate::io::is_within;
use crate::manifest::trust::Trust;
use crate::manifest::{Fate, Manifest, Sources, SourcesChange};
use crate::source::SourcePlace;
use crate::{Error, ErrorKind, Result, Snapshot, Store};

/// How many files one error names.
const NAMED_FILES: usize = 10;

pub(super) struct Choices<'a> {
    pub(super) from_footers: bool,
    pub(super) has_hive_keys: bool,
    pub(super) trust: Trust<'a>,
    pub(super) instead_of: Vec<String>,
    accepted: Vec<String>,
    left_out: BTreeSet<String>,
}

/// Users' `paths`, as a manifest names them.
pub(super) fn locations(store: &Store, paths: &[String]) -> Result<BTreeSet<String>> {
    paths.iter().map(|path| Ok(SourcePlace::beside(store, path)?.location())).collect()
}

/// How a manifest may name a user's `path`, which may have become a link since.
fn spellings(store: &Store, path: &str) -> Result<BTreeSet<String>> {
    let place = store.beside(path)?;
    let given = std::path::absolute(place.uri()).ok().filter(|_| place.is_local);
    let given = given.and_then(|given| Some(given.to_str()?.trim_end_matches('/').to_owned()));
    Ok(given.into_iter().chain([place.own_location()]).collect())
}

/// The places at `paths`, for which the `named` ones are to stand in.
fn replaced(
    snapshot: &Snapshot,
    sources: &Sources,
    paths: &[String],
    named: &BTreeSet<String>,
) -> Result<Vec<String>> {
    let mut followed: Vec<_> = sources.folders.iter().chain(&sources.globs).collect();
    followed.extend(snapshot.fragments().iter().map(|fragment| &fragment.path));
    followed.extend(sources.former.iter().map(|former| &former.file.path));
    let mut places = Vec::new();
    for path in paths {
        let refuse = |reason| {
            Error::new(ErrorKind::InvalidArgument, format_args!("--instead-of `{path}`: {reason}"))
        };
        let mut olds = spellings(&snapshot.store, path)?;
        olds.retain(|old| followed.iter().any(|place| is_within(place, old)));
        if olds.is_empty() {
            return Err(refuse("the table follows nothing there"));
        }
        olds.retain(|old| !named.iter().any(|new| is_within(new, old)));
        if olds.is_empty() {
            return Err(refuse("it holds the place that is to stand in for it"));
        }
        places.extend(olds);
    }
    Ok(places)
}

impl<'a> Choices<'a> {
    /// What `options` and the table's `sources` say. What is to last goes into `change`.
    pub(super) fn new(
        snapshot: &Snapshot,
        manifest: &'a Manifest,
        sources: &'a Sources,
        options: &AdoptOptions,
        change: &mut SourcesChange,
    ) -> Result<Self> {
        if (sources.hive_partitioning, options.hive_partitioning) == (Some(false), Some(true)) {
            let message = "Hive folders are off for this table, and the files that it has would \
                           lack their keys: adopt them into a new table";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let store = &snapshot.store;
        let instead_of = replaced(snapshot, sources, &options.instead_of, &change.trusted)?;
        let mut accepted = Vec::new();
        for path in &options.accept {
            accepted.extend(spellings(store, path)?);
        }
        change.trusted.extend(locations(store, &options.trust)?);
        change.added.left_out.extend(locations(store, &options.leave_out)?);
        change.removed.left_out.extend(accepted.iter().cloned());
        change.added.hive_partitioning = options.hive_partitioning;
        let after = sources.after(change);
        Ok(Self {
            from_footers: options.from_footers,
            has_hive_keys: after.hive_partitioning != Some(false),
            trust: Trust::new(manifest, sources, change.trusted.clone()),
            instead_of,
            accepted,
            left_out: after.left_out,
        })
    }

    /// Whether the table is to do as if no file were at `path`.
    pub(super) fn is_absent(&self, path: &str) -> bool {
        self.left_out.iter().chain(&self.instead_of).any(|place| is_within(path, place))
    }

    /// Whether the user knows that the file at `path` is not what it was.
    pub(super) fn accepts(&self, path: &str) -> bool {
        self.accepted.iter().chain(&self.left_out).any(|place| is_within(path, place))
    }
}

/// Why nothing can be committed.
#[derive(Default)]
pub(super) struct Stops {
    /// A clause for each file.
    changed: Vec<String>,
    pub(super) untrusted: Vec<String>,
}

/// The first of `items`, and how many more there are.
fn first_few(items: &[String], separator: &str) -> String {
    let mut text = items[..items.len().min(NAMED_FILES)].join(separator);
    if items.len() > NAMED_FILES {
        write!(text, "{separator}and {} more", items.len() - NAMED_FILES).ok();
    }
    text
}

impl Stops {
    pub(super) fn changed(&mut self, path: &str, what: &str, fate: &Fate) {
        let done =
            if *fate == Fate::Copied { "copied" } else { "deleted, updated or given values to" };
        self.changed.push(format!("`{path}` {what}, and the table has {done} rows of it"));
    }

    pub(super) fn raise(&self, uri: &str) -> Result<()> {
        if !self.changed.is_empty() {
            let message = format!(
                "nothing was written to `{uri}`: {}. Put the file back, or `adopt` the place that \
                 it has moved to. Or give --accept PATH to take the files there as they are now, \
                 which may bring deleted rows back, double others and lose added values; or --leave-out PATH to do \
                 without a file from now on",
                first_few(&self.changed, "; ")
            );
            return Err(Error::new(ErrorKind::Damaged, message));
        }
        if !self.untrusted.is_empty() {
            let named: Vec<_> = self.untrusted.iter().map(|path| format!("`{path}`")).collect();
            return Err(Error::input(format_args!(
                "nothing was written to `{uri}`: it would take new content from {}, and nothing \
                 shows that you adopted that place. If the table may read it, give --trust with \
                 the file or its folder, once",
                first_few(&named, ", ")
            )));
        }
        Ok(())
    }
}

//! Commits: a change becomes the next version, or is rebased on whoever got there first.

mod action;
mod apply;
mod chunks;
mod conflicts;
mod edit;
mod restore;

use std::collections::HashSet;
use std::num::NonZeroU32;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use crate::manifest::check::{Body, Verdict, own_path};
use crate::manifest::tags::Pin;
use crate::manifest::{Columns, Manifest, hint, versions};
use crate::{Error, ErrorKind, Fragment, Io, Result, Snapshot, Store, Table, indexes};
pub use action::Guard;
pub(crate) use action::{Action, Member, Revision};
use conflicts::Since;

/// What a change does to the version that it lands on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operation {
    /// Needs there to be none.
    Create,
    /// Adds fragments to it, if there is one.
    Append,
    /// As `Append`, with files that the table must not have already.
    Adopt,
    /// Replaces its columns and fragments.
    Overwrite,
    /// Puts an earlier version in its place.
    Restore,
    /// Changes only the files of its indexes.
    Optimize,
    /// Creates or drops an index.
    Index,
    /// Follows changes to adopted files.
    Refresh,
    /// Deletes rows.
    Delete,
    /// Deletes rows, and adds their new forms.
    Update,
    /// Deletes, updates and adds rows.
    Merge,
    /// Puts the same rows in other fragments.
    Compact,
    /// Changes its columns.
    Alter,
}

/// Files that are written, and wait to become part of a version. What only adds files can be sent
/// to another process.
#[derive(Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) operation: Operation,
    /// What the new files were written with.
    pub(crate) columns: Columns,
    pub(crate) zone_rows: NonZeroU32,
    /// They go to the end of the table, unless they replace others.
    pub(crate) fragments: Vec<Fragment>,
    pub(crate) actions: Vec<Action>,
    /// Whether new fragments wait for `optimize` to join the secondary indexes.
    pub(crate) defers_indexes: bool,
    /// Every file written for this change, to remove if it is given up.
    pub(crate) written: Vec<String>,
}

/// What a write added to a table.
#[derive(Debug)]
pub struct Committed {
    /// The new version.
    pub table: Table,
    /// How many rows were added.
    pub rows: u64,
    /// How many fragments were added.
    pub fragments: usize,
    /// What the user may want to know.
    pub notes: Vec<String>,
}

impl Change {
    pub(crate) fn new(operation: Operation, columns: Columns, zone_rows: NonZeroU32) -> Self {
        Self {
            operation,
            columns,
            zone_rows,
            fragments: Vec::new(),
            actions: Vec::new(),
            defers_indexes: false,
            written: Vec::new(),
        }
    }

    pub(crate) fn to(table: &Table, operation: Operation) -> Self {
        Self::new(operation, table.manifest.columns.clone(), table.manifest.zone_rows)
    }

    /// Whether it brings other columns than those of the version that it has `read`.
    fn alters(&self, read: Option<&Table>) -> bool {
        match self.operation {
            Operation::Adopt | Operation::Refresh => {
                read.is_some_and(|read| read.manifest.columns != self.columns)
            }
            other => other == Operation::Alter,
        }
    }

    /// The ids of the fragments of `snapshot` that it does not replace.
    pub(crate) fn staying(&self, snapshot: &Snapshot) -> HashSet<u32> {
        let mut ids: HashSet<_> = snapshot.fragments().iter().map(|fragment| fragment.id).collect();
        for id in self.replaced_fragments() {
            ids.remove(&id);
        }
        ids
    }

    /// Checks the paths that may be removed, of a change that came from another process.
    pub(crate) fn check_paths(&self) -> Verdict {
        self.written.iter().try_for_each(|path| own_path(path))?;
        self.summary_segments().try_for_each(|(segment, _)| segment.check())
    }

    /// Stores a new file for this change, and gives its path.
    pub(crate) async fn put(
        &mut self,
        store: &Store,
        folder: &str,
        extension: &str,
        bytes: Vec<u8>,
    ) -> Result<String> {
        let path = Store::fresh_name(folder, extension);
        self.written.push(path.clone());
        store.put(&path, bytes).await?;
        Ok(path)
    }

    /// Refuses to adopt a file that a vacuum would take for one that the table wrote.
    fn refuse_own_files(&self, store: &Store) -> Result<()> {
        let inside = format!("{}/", store.own_location());
        let is_own = |one: &&Fragment| {
            one.is_adopted() && one.path.strip_prefix(&inside).is_some_and(Store::is_own_path)
        };
        self.fragments.iter().find(is_own).map_or(Ok(()), |Fragment { path, .. }| {
            let reason = "a vacuum would take it for the table's own, so move it out of the table";
            Err(Error::input(format_args!("cannot adopt `{path}`: {reason}")))
        })
    }

    /// Commits on top of `read`, or of whatever has come after it. If `prepared` is an error, or
    /// the change cannot land, its files are removed instead.
    pub(crate) fn commit(
        self,
        prepared: Result<()>,
        store: &Store,
        read: Option<Table>,
    ) -> BoxFuture<'_, Result<Committed>> {
        self.commit_pinned(prepared, store, read, None)
    }

    /// As [`Self::commit`], provided that `pin` still holds.
    fn commit_pinned<'a>(
        mut self,
        mut prepared: Result<()>,
        store: &'a Store,
        read: Option<Table>,
        pin: Option<&'a Pin<'a>>,
    ) -> BoxFuture<'a, Result<Committed>> {
        Box::pin(async move {
            if let Some(read) = &read
                && prepared.is_ok()
                && !self.defers_indexes
            {
                prepared = Box::pin(indexes::cover_new_fragments(read, &mut self, true)).await;
            }
            let lasting = self.written.len();
            loop {
                let next = match &prepared {
                    Ok(()) => Box::pin(self.next_manifest(store, read.as_ref(), pin)).await,
                    Err(error) => Err(error.clone()),
                };
                let manifest = match next {
                    Ok(manifest) => manifest,
                    Err(error) => {
                        store.uploads.aborted().await;
                        store.discard(&self.written).await;
                        return Err(error);
                    }
                };
                // After an error here the commit may have landed, so its files must stay.
                if versions::create(store, &manifest).await? {
                    return Ok(Committed {
                        table: Table::new(store, manifest, Io::default()),
                        rows: self.fragments.iter().map(Fragment::live_rows).sum(),
                        fragments: self.fragments.len(),
                        notes: Vec::new(),
                    });
                }
                store.discard(&self.written.split_off(lasting)).await;
            }
        })
    }

    /// What this change makes of the latest version. The one that it has `read` may be long gone,
    /// or be of a table that was removed.
    async fn next_manifest(
        &mut self,
        store: &Store,
        read: Option<&Table>,
        pin: Option<&Pin<'_>>,
    ) -> Result<Manifest> {
        let base = match self.operation {
            Operation::Restore => restore::base(store, read).await?,
            _ => Table::latest_or(store, read).await?,
        };
        if let Some(pin) = pin {
            pin.require_held().await?;
        }
        hint::require_conditions(store).await?;
        let mut knows_old = false;
        if let Some(base) = &base {
            knows_old = self.check(read, base).await? == Since::SameEpoch;
        }
        store.refuse_link(versions::FOLDER)?;
        self.refuse_own_files(store)?;
        let manifest = self.apply(store, read, base.as_ref(), knows_old).await?;
        // Readers would refuse the table from here on.
        manifest.check().map_err(|reason| {
            Error::input(format_args!("cannot write to `{}`: {reason}", store.uri()))
        })?;
        Ok(manifest)
    }
}

pub(crate) fn already_exists(uri: &str) -> Error {
    let message = format!("the table `{uri}` already exists: append to it, or overwrite it");
    Error::new(ErrorKind::AlreadyExists, message)
}

/// The zone size of a write that asked for `wanted` and keeps the rows of `kept`.
pub(crate) fn zone_rows(kept: &Table, wanted: Option<NonZeroU32>) -> Result<NonZeroU32> {
    let uri = kept.store.uri();
    let zone_rows = kept.manifest.zone_rows;
    match wanted {
        Some(wanted) if wanted != zone_rows => Err(Error::new(
            ErrorKind::InvalidArgument,
            format_args!(
                "`{uri}` has zones of {zone_rows} rows, not {wanted}: only overwriting changes that"
            ),
        )),
        _ => Ok(zone_rows),
    }
}

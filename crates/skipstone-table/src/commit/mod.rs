//! Commits: a change becomes the next version, or is rebased on whoever got there first.

mod action;
mod apply;
mod chunks;
mod conflicts;
mod draft;
mod edit;
mod land;
mod moves;
mod options;
mod owner;
mod rebase;
mod restore;
mod retry;
mod settings;
mod trees;
pub(crate) mod turn;

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::fill::Filling;
use crate::manifest::check::{Body, Verdict, own_path};
use crate::manifest::{Columns, DEFAULT_FAN_OUT, SourceTable};
use crate::{Error, ErrorKind, Fragment, Io, Result, Snapshot, Store, Table};
pub(crate) use action::{Action, Member, Revision};
pub use action::{Guard, Pairs};
pub(crate) use draft::Draft;
pub(crate) use land::Failure;
pub(crate) use moves::Moves;
pub use options::CommitOptions;
pub(crate) use retry::retry;
pub use retry::retrying;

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
    /// Changes its config or its metadata.
    Configure,
    /// As `Restore`, where that version is a dropped one.
    Undrop,
    /// Puts a draft in its place, which began on that very version.
    Transaction,
}

impl Operation {
    fn restores(self) -> bool {
        matches!(self, Self::Restore | Self::Undrop)
    }
}

/// Files that are written, and wait to become part of a version. What only adds files can be sent
/// to another process.
#[derive(Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) operation: Operation,
    /// What the new files were written with.
    pub(crate) columns: Columns,
    pub(crate) zone_rows: NonZeroU32,
    /// The table's, which bounds the fragments in a new segment.
    pub(crate) fan_out: usize,
    /// They go to the end of the table, unless they replace others.
    pub(crate) fragments: Vec<Fragment>,
    pub(crate) actions: Vec<Action>,
    /// The version of a source table that it brings the table to.
    pub(crate) source_table: Option<SourceTable>,
    /// Whether new fragments wait for `optimize` to join the secondary indexes.
    pub(crate) defers_indexes: bool,
    /// Every file written for this change, to remove if it is given up.
    pub(crate) written: Vec<String>,
    pub(crate) options: CommitOptions,
    /// Whether it replaces fragments only to gather small ones, which it can do without.
    pub(crate) gathers: bool,
    /// Where the rows of the fragments that it replaces go, if they are the same rows.
    #[serde(skip)]
    pub(crate) moves: Option<Arc<Mutex<Moves>>>,
    #[serde(skip)]
    pub(crate) filling: Option<Filling>,
    /// Those of its fragments, if they are not to be the next ones. Only for a version in memory.
    #[serde(skip)]
    pub(crate) given_ids: Option<Vec<u32>>,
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
    /// Whether nothing was done, because a commit with its token had landed.
    pub is_repeat: bool,
}

impl Committed {
    /// Of a change that has made no version.
    pub fn nothing(table: &Table) -> Self {
        Self {
            table: table.unchanged(),
            rows: 0,
            fragments: 0,
            notes: Vec::new(),
            is_repeat: false,
        }
    }

    pub(crate) fn repeat(latest: &Table) -> Self {
        let notes =
            vec!["a commit with this token has landed already, so nothing was written".into()];
        Self { notes, is_repeat: true, ..Self::nothing(latest) }
    }
}

impl Change {
    pub(crate) fn new(operation: Operation, columns: Columns, zone_rows: NonZeroU32) -> Self {
        Self {
            operation,
            columns,
            zone_rows,
            fan_out: DEFAULT_FAN_OUT,
            fragments: Vec::new(),
            actions: Vec::new(),
            source_table: None,
            defers_indexes: false,
            written: Vec::new(),
            options: CommitOptions::default(),
            gathers: false,
            moves: None,
            filling: None,
            given_ids: None,
        }
    }

    pub(crate) fn to(table: &Table, operation: Operation) -> Self {
        Self {
            options: table.commit_options().clone(),
            fan_out: table.manifest.fan_out(),
            ..Self::new(operation, table.manifest.columns.clone(), table.manifest.zone_rows)
        }
    }

    /// Whether it brings other columns than those of the version that it has `read`.
    fn alters(&self, read: Option<&Table>) -> bool {
        match self.operation {
            Operation::Create | Operation::Overwrite | Operation::Restore | Operation::Undrop => {
                false
            }
            Operation::Alter => true,
            _ => read.is_some_and(|read| read.manifest.columns != self.columns),
        }
    }

    /// The fragments of `base`, with the columns that they will have.
    pub(crate) async fn preview(&self, base: &Table) -> Result<Arc<Snapshot>> {
        let snapshot = base.snapshot(&Io::default()).await?;
        if snapshot.columns == self.columns {
            return Ok(snapshot);
        }
        let mut revised = self.revised(&snapshot);
        let revise = |one: &Fragment| revised.remove(&one.id).unwrap_or_else(|| one.clone());
        let fragments = snapshot.fragments().iter().map(revise).collect();
        Snapshot::of(&base.store, &self.columns, fragments, &snapshot.segments, &[]).map(Arc::new)
    }

    /// Whether it is an append that leaves the trees of `base` unread.
    pub(crate) fn stays_above_trees(&self, base: &Table) -> bool {
        let is_recent = |id| base.manifest.recent.iter().any(|fragment| fragment.id == id);
        self.appends_above_trees(base) && self.replaced_fragments().all(is_recent)
    }

    /// As [`Self::stays_above_trees`], if it were to gather nothing.
    fn appends_above_trees(&self, base: &Table) -> bool {
        base.manifest.has_trees()
            && self.operation == Operation::Append
            && self.columns == base.manifest.columns
            && !self.edits_in_place()
    }

    /// As [`Self::preview`], but perhaps only the fragments that a write would gather or harvest.
    pub(crate) async fn preview_newest(&self, base: &Table) -> Result<Arc<Snapshot>> {
        if self.stays_above_trees(base) {
            return base.newest_snapshot().await;
        }
        self.preview(base).await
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

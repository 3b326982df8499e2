//! The things that a change can do to a version.

use std::collections::BTreeMap;
use std::ops::Range;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use skipstone_mask::RowAddrSet;

use super::Change;
use crate::io::Record;
use crate::manifest::{
    ColumnFile, Deletion, Entries, IndexEntry, LogEntry, Order, Run, Segment, SourcesChange,
    Supplement,
};
use crate::{Fragment, Result, Table};

/// Those that are not serialised are never part of another process's work.
#[derive(Serialize, Deserialize)]
pub(crate) enum Action {
    /// The fragments with the `old` ids go. Those of the change at `new` stand where the first stood.
    ReplaceFragments {
        old: Vec<u32>,
        new: Range<usize>,
    },
    #[serde(skip)]
    DeleteRows(RowAddrSet),
    Revise(Revision),
    /// The source's log says this now of the fragment `id`. Its rows may have come back.
    FollowLog {
        id: u32,
        entry: LogEntry,
        deletion: Option<Deletion>,
    },
    /// The fragment with this id gets more columns.
    Attach(u32, ColumnFile),
    /// In every fragment, the column with this id has the value of this text.
    SetConstant(u32, String),
    /// Fragments lose the column files and constants of dropped columns.
    DetachDropped,
    /// The fragments with these ids, or those that replace them, stand together in this order.
    Arrange(Vec<(u32, Run)>),
    SetOrder(Option<Order>),
    /// The segment at this path gets the summaries of more columns.
    Supplement(String, Supplement),
    Configure(Pairs),
    SetMetadata(Pairs),
    /// The rows come from these files. If they must be new, the table may have none of them.
    RecordLoad {
        files: Entries,
        must_be_new: bool,
    },
    /// A segment of a secondary `index`, or else of the summaries.
    AddSegment {
        index: Option<IndexEntry>,
        segment: Segment,
        members: Vec<Member>,
    },
    /// The segment at this path is needless now.
    DropSegment(String),
    /// It takes the place of one of the same name, and of one of the same kind on the same keys.
    CreateIndex(IndexEntry),
    DropIndex(IndexEntry),
    /// What to follow from now on, and how.
    Follow(Box<SourcesChange>),
    /// Does nothing, but may conflict.
    #[serde(skip)]
    Require(Guard),
}

/// A change to a map of texts.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Pairs {
    /// The new value of each key, or `None` to remove it.
    pub values: BTreeMap<String, Option<String>>,
    /// Whether all other keys are removed.
    pub replaces: bool,
}

impl Pairs {
    /// Makes the change to `map`.
    pub fn apply(&self, map: &mut BTreeMap<String, String>) {
        let old = std::mem::take(map).into_iter();
        let kept = old.filter(|(key, _)| !self.replaces && !self.values.contains_key(key));
        let new = self.values.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?)));
        *map = kept.chain(new).collect();
    }
}

/// A fragment that a new segment covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Member {
    /// One that has this id.
    Existing(u32),
    /// This one of the change's own, which gets its id at the commit.
    New(usize),
}

/// A newer record of an adopted fragment's file, which has the same content.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Revision {
    pub(super) id: u32,
    pub(super) from: Record,
    pub(super) to: Record,
}

impl Revision {
    /// `None` if `fragment` has that record already.
    pub(crate) fn of(fragment: &Fragment, to: Record) -> Option<Self> {
        let from = fragment.record().filter(|from| *from != to)?;
        Some(Self { id: fragment.id, from, to })
    }
}

/// Says whether rows that others have added to a version conflict with a change.
pub type Guard = Box<dyn Fn(Table, RowAddrSet) -> BoxFuture<'static, Result<bool>> + Send + Sync>;

impl Change {
    pub(crate) fn push(&mut self, action: Action) {
        self.actions.push(action);
    }

    pub(crate) fn revise(&mut self, revisions: impl IntoIterator<Item = Revision>) {
        self.actions.extend(revisions.into_iter().map(Action::Revise));
    }

    pub(crate) fn drop_segments(&mut self, paths: impl IntoIterator<Item = String>) {
        self.actions.extend(paths.into_iter().map(Action::DropSegment));
    }

    /// The ids of the fragments that others stand in for.
    pub(crate) fn replaced_fragments(&self) -> impl Iterator<Item = u32> {
        self.actions.iter().flat_map(|action| match action {
            Action::ReplaceFragments { old, .. } => old.iter().copied(),
            _ => [].iter().copied(),
        })
    }

    pub(crate) fn replaces_fragments(&self) -> bool {
        self.replaced_fragments().next().is_some()
    }

    pub(crate) fn edits_fragments(&self) -> bool {
        self.replaces_fragments() || self.edits_in_place()
    }

    pub(super) fn edits_in_place(&self) -> bool {
        use Action::*;
        let edits = |action: &Action| {
            matches!(
                action,
                DeleteRows(_)
                    | Revise(_)
                    | FollowLog { .. }
                    | Attach(..)
                    | SetConstant(..)
                    | DetachDropped
                    | Arrange(_)
            )
        };
        self.actions.iter().any(edits)
    }

    /// Each group of old fragments, and which of the change's own stand in for it.
    pub(crate) fn replacements(&self) -> impl Iterator<Item = (&[u32], Range<usize>)> {
        self.actions.iter().filter_map(|action| match action {
            Action::ReplaceFragments { old, new } => Some((&old[..], new.clone())),
            _ => None,
        })
    }

    pub(crate) fn attachments(&self) -> impl Iterator<Item = (u32, &ColumnFile)> {
        self.actions.iter().filter_map(|action| match action {
            Action::Attach(id, file) => Some((*id, file)),
            _ => None,
        })
    }

    pub(crate) fn deleted_rows(&self) -> Option<&RowAddrSet> {
        self.actions.iter().find_map(|action| match action {
            Action::DeleteRows(rows) => Some(rows),
            _ => None,
        })
    }

    pub(super) fn revisions(&self) -> impl Iterator<Item = &Revision> {
        self.actions.iter().filter_map(|action| match action {
            Action::Revise(revision) => Some(revision),
            _ => None,
        })
    }

    /// The new segments of the summaries, each with its members.
    pub(crate) fn summary_segments(&self) -> impl Iterator<Item = (&Segment, &[Member])> {
        self.actions.iter().filter_map(|action| match action {
            Action::AddSegment { index: None, segment, members } => Some((segment, &members[..])),
            _ => None,
        })
    }

    pub(crate) fn drops_segment(&self, segment: &Segment) -> bool {
        let drops =
            |action: &Action| matches!(action, Action::DropSegment(path) if *path == segment.path);
        self.actions.iter().any(drops)
    }

    pub(crate) fn new_indexes(&self) -> Vec<IndexEntry> {
        let created = |action: &Action| match action {
            Action::CreateIndex(index) => Some(index.clone()),
            _ => None,
        };
        self.actions.iter().filter_map(created).collect()
    }

    pub(super) fn sources(&self) -> Option<&SourcesChange> {
        self.actions.iter().find_map(|action| match action {
            Action::Follow(sources) => Some(&**sources),
            _ => None,
        })
    }
}

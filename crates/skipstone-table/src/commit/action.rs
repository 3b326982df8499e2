//! The things that a change can do to a version.

use std::ops::Range;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use skipstone_mask::{FragmentId, RowAddrSet};

use super::Change;
use crate::io::Record;
use crate::manifest::{IndexEntry, Segment, SourcesChange};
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
    /// A segment of a secondary `index`, or else of the summaries.
    AddSegment {
        index: Option<IndexEntry>,
        segment: Segment,
        members: Vec<Member>,
    },
    /// The segment at this path is needless now.
    DropSegment(String),
    /// It takes the place of one of the same kind on the same field.
    CreateIndex(IndexEntry),
    DropIndex(IndexEntry),
    /// What to follow from now on, and how.
    Follow(Box<SourcesChange>),
    /// Does nothing, but may conflict.
    #[serde(skip)]
    Require(Guard),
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

/// Says whether fragments that others have added to a version conflict with a change.
pub type Guard =
    Box<dyn Fn(Table, Vec<FragmentId>) -> BoxFuture<'static, Result<bool>> + Send + Sync>;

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
        use Action::{DeleteRows, ReplaceFragments, Revise};
        let edits =
            |action| matches!(action, &ReplaceFragments { .. } | &DeleteRows(_) | &Revise(_));
        self.actions.iter().any(edits)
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

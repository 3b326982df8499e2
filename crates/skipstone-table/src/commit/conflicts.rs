//! Whether a change still means the same on the version that it is to land on.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use skipstone_mask::FragmentId;

use super::{Action, Change, Operation, already_exists};
use crate::io::Record;
use crate::manifest::{Columns, envelope, versions};
use crate::{Error, ErrorKind, Fragment, Io, Result, Snapshot, Table};

/// What has become of a table since a change read it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Since {
    /// Other commits have built on that version, if there are any.
    SameEpoch,
    /// It was overwritten or restored, or the change read no table.
    OtherEpoch,
    /// The versions that would show it are gone, so it may be an older copy that went another way.
    Vacuumed,
    /// Another table, or another history of this one, is in its place.
    Replaced,
}

impl Since {
    async fn of(read: Option<&Table>, base: &Table) -> Result<Self> {
        let Some(Table { manifest: ours, store, .. }) = read else { return Ok(Self::OtherEpoch) };
        let theirs = &base.manifest;
        if !theirs.is_child_of(ours) {
            if theirs.version <= ours.version + 1 {
                return Ok(Self::Replaced);
            }
            // The next manifest alone may be a stray of our table, among those of another.
            let is_other_table = ours.table_id.is_some() && !ours.is_of_same_table(theirs);
            match versions::read_if_whole(store, ours.version + 1, &Io::default()).await? {
                Some(next) if next.is_child_of(ours) && !is_other_table => {}
                None if ours.is_of_same_table(theirs) => return Ok(Self::Vacuumed),
                _ => return Ok(Self::Replaced),
            }
        }
        Ok(if ours.epoch == theirs.epoch { Self::SameEpoch } else { Self::OtherEpoch })
    }
}

impl Change {
    /// The change was made for `read`, and `base` is the latest version.
    pub(super) async fn check(&self, read: Option<&Table>, base: &Table) -> Result<Since> {
        let uri = base.store.uri();
        envelope::require_features(uri, "write to", &base.manifest.writer_features)?;
        match self.operation {
            Operation::Create => return Err(already_exists(uri)),
            // Its pin has shown that the version is this table's.
            Operation::Restore => return Ok(Since::OtherEpoch),
            _ if read.is_some_and(|read| read.commit_id() == base.commit_id()) => {
                return Ok(Since::SameEpoch);
            }
            _ => {}
        }
        let since = Since::of(read, base).await?;
        let Some(what) = self.conflict(read, base, since).await? else { return Ok(since) };
        let message = format!(
            "conflict: nothing was written to `{uri}`, because another writer {what}; open it \
             again and retry"
        );
        Err(Error::new(ErrorKind::Conflict, message))
    }

    /// What another writer did that stands in the way.
    async fn conflict(
        &self,
        read: Option<&Table>,
        base: &Table,
        since: Since,
    ) -> Result<Option<String>> {
        use Operation::*;
        let theirs = &*base.manifest;
        let found = |what: &str| Ok(Some(what.into()));
        let alters = self.alters(read);
        let only_adds =
            matches!(self.operation, Append | Adopt) && !alters && !self.edits_fragments();
        match (since, read) {
            (Since::Replaced, _) => return found("put another table in its place"),
            _ if self.operation == Overwrite => return Ok(None),
            (Since::OtherEpoch, _) if !only_adds => return found("overwrote or restored it"),
            (Since::Vacuumed, _) if !only_adds => {
                return found("vacuumed the version that was read");
            }
            (Since::OtherEpoch | Since::Vacuumed, _)
                if !theirs.columns.has_all_of(&self.columns) =>
            {
                return found("replaced its columns");
            }
            (_, Some(read)) if alters && read.manifest.columns != theirs.columns => {
                return found("changed its columns");
            }
            // Whatever they indexed has the old keys.
            _ if alters && !self.columns.rekeyed_since(&theirs.columns).is_empty() => {
                return found("changed it while a column was being widened");
            }
            _ => {}
        }
        if !alters && !theirs.columns.can_read(&self.columns) {
            return found("replaced its columns");
        }
        let is_new = |(id, _): &(u32, _)| !self.columns.ids.contains(id);
        if !self.fragments.is_empty() && theirs.columns.history.defaults.iter().any(is_new) {
            return found("added a column with a DEFAULT");
        }
        if matches!(self.operation, Adopt | Refresh)
            && let Some(path) = self.adopted_by_others(read, base).await?
        {
            return found(&format!("adopted `{path}`"));
        }
        let is_guard = |action: &Action| matches!(action, Action::Require(_));
        let hangs_on_rows = self.edits_fragments() || self.actions.iter().any(is_guard);
        let Some(read) = read.filter(|_| hangs_on_rows) else { return Ok(None) };

        let meanwhile = Meanwhile::between(read, base).await?;
        for action in &self.actions {
            if let Some(what) = action.conflict(&self.columns, &meanwhile).await? {
                return found(what);
            }
        }
        // The rows that they added would lack the values of a computed column.
        if self.operation == Alter && !meanwhile.added.is_empty() {
            return found("added rows");
        }
        Ok(None)
    }

    /// One of our files that the table has gained since `read`.
    async fn adopted_by_others(
        &self,
        read: Option<&Table>,
        base: &Table,
    ) -> Result<Option<String>> {
        let mut ours: Vec<_> = self.fragments.iter().filter_map(Fragment::record).collect();
        // They may have found one of our new files under another name.
        let tails: HashSet<_> =
            ours.iter().filter_map(|it| Some(it.content.clone()?.tail)).collect();
        ours.extend(self.revisions().map(|revision| revision.to.clone()));
        ours.extend(
            self.sources().iter().flat_map(|it| &it.added.former).map(|former| former.file.clone()),
        );
        let paths: HashSet<_> = ours.into_iter().map(|record| record.path).collect();
        let mut gained = adopted_files(base).await?;
        if let Some(read) = read {
            let known = adopted_files(read).await?;
            gained.retain(|file, _| !known.contains_key(file));
        }
        let is_ours = |record: &Record| {
            let has_tail = record.content.as_ref().is_some_and(|it| tails.contains(&it.tail));
            has_tail || paths.contains(&record.path)
        };
        Ok(gained.into_values().find(is_ours).map(|record| record.path))
    }
}

/// What others did to the fragments since a change read them.
struct Meanwhile<'a> {
    base: &'a Table,
    before: Arc<Snapshot>,
    now: Arc<Snapshot>,
    added: Vec<FragmentId>,
}

impl<'a> Meanwhile<'a> {
    async fn between(read: &Table, base: &'a Table) -> Result<Self> {
        let before = read.snapshot(&Io::default()).await?;
        let now = base.snapshot(&Io::default()).await?;
        let ids = now.fragments().iter().map(Fragment::id);
        let added = ids.filter(|&id| before.place(id).is_none()).collect();
        Ok(Self { base, before, now, added })
    }
}

impl Action {
    /// What stands in its way, if its change has these `columns`.
    async fn conflict(
        &self,
        columns: &Columns,
        meanwhile: &Meanwhile<'_>,
    ) -> Result<Option<&'static str>> {
        const MOVED: &str = "changed or compacted the same rows";
        let Meanwhile { base, before, now, added } = meanwhile;
        match self {
            Self::DeleteRows(deleted) => {
                for (id, rows) in deleted.iter() {
                    let Some(place) = now.place(id) else { return Ok(Some(MOVED)) };
                    if !(&*now.deleted(place, &Io::default()).await? & rows).is_empty() {
                        return Ok(Some("changed the same rows"));
                    }
                }
                Ok(None)
            }
            Self::ReplaceFragments { old, .. } => {
                let live_rows = |snapshot: &Snapshot, id| {
                    Some(snapshot.fragments()[snapshot.place(FragmentId(id))?].live_rows())
                };
                let has_changed = old.iter().any(|&id| live_rows(before, id) != live_rows(now, id));
                Ok(has_changed.then_some(MOVED))
            }
            Self::Require(_) if added.is_empty() => Ok(None),
            // A guard knows columns by name.
            Self::Require(_) if base.manifest.columns.reuses_a_name_of(columns) => {
                Ok(Some("added rows, and gave a column's name to another"))
            }
            Self::Require(guard) => {
                let is_hit = guard(Table::clone(base), added.clone()).await?;
                Ok(is_hit.then_some("wrote rows with the same keys"))
            }
            Self::Revise(_)
            | Self::AddSegment { .. }
            | Self::DropSegment(_)
            | Self::CreateIndex(_)
            | Self::DropIndex(_)
            | Self::Follow(_) => Ok(None),
        }
    }
}

/// Each adopted file that `table` has or had, by its path and the id of its fragment, if it has one.
async fn adopted_files(table: &Table) -> Result<HashMap<(String, Option<u32>), Record>> {
    let snapshot = table.snapshot(&Io::default()).await?;
    let present = snapshot.fragments().iter().filter_map(|it| Some((it.record()?, Some(it.id))));
    let former = table.manifest.sources(&table.store).await?.former;
    let all = present.chain(former.into_iter().map(|former| (former.file, None)));
    Ok(all.map(|(record, id)| ((record.path.clone(), id), record)).collect())
}

//! Whether a change still means the same on the table and the columns that it is to land on.

use std::collections::{HashMap, HashSet};

use super::{Change, Operation};
use crate::io::Record;
use crate::manifest::{Filled, versions};
use crate::{Fragment, Io, Result, Table};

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
    pub(super) async fn of(read: Option<&Table>, base: &Table) -> Result<Self> {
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
    /// Whether it adds fragments, and needs nothing of those that are there.
    pub(super) fn only_adds(&self, read: Option<&Table>) -> bool {
        matches!(self.operation, Operation::Append | Operation::Adopt)
            && !self.alters(read)
            && !self.edits_in_place()
            && (self.gathers || !self.replaces_fragments())
    }

    /// What another writer did to the table or its columns that stands in the way.
    pub(super) async fn table_conflict(
        &self,
        read: Option<&Table>,
        base: &Table,
        since: Since,
    ) -> Result<Option<String>> {
        use Operation::*;
        let theirs = &base.manifest.columns;
        let found = |what: &str| Ok(Some(what.into()));
        let alters = self.alters(read);
        let only_adds = self.only_adds(read);
        let has_same_source =
            read.is_some_and(|read| read.manifest.source_table == base.manifest.source_table);
        match (since, read) {
            (Since::Replaced, _) => return found("put another table in its place"),
            _ if self.source_table.is_some() && !has_same_source => {
                return found("adopted or refreshed it");
            }
            _ if matches!(self.operation, Overwrite | Configure) => return Ok(None),
            (Since::OtherEpoch, _) if !only_adds => return found("overwrote or restored it"),
            (Since::Vacuumed, _) if !only_adds => {
                return found("vacuumed the version that was read");
            }
            (Since::OtherEpoch | Since::Vacuumed, _) if !theirs.has_all_of(&self.columns) => {
                return found("replaced its columns");
            }
            (_, Some(read)) if alters && read.manifest.columns != *theirs => {
                return found("changed its columns");
            }
            _ => {}
        }
        if alters {
            // Whatever they indexed has the old keys.
            let rekeyed = self.columns.rekeyed_since(theirs);
            let mut indexed = base.manifest.indexes.iter().flat_map(|index| index.fields());
            if indexed.any(|field| rekeyed.contains(&field.column)) {
                return found("changed it while a column was being widened");
            }
        } else if !theirs.can_read(&self.columns) {
            return found("replaced its columns");
        }
        if !self.fragments.is_empty() {
            let is_new = |(id, _): &(u32, _)| !self.columns.ids.contains(id);
            if theirs.history.defaults.iter().any(is_new) && !alters {
                return found("added a column with a DEFAULT");
            }
            // New rows are NULL in a new column, but rows that are written again must keep its values.
            let loses_values = |filled: &Filled| !only_adds || filled.replaces.is_some();
            if theirs.filled_since(&self.columns).any(loses_values) {
                return found("gave its rows new values in a column");
            }
        }
        if matches!(self.operation, Adopt | Refresh)
            && let Some(path) = self.adopted_by_others(read, base).await?
        {
            return found(&format!("adopted `{path}`"));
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

/// Each adopted file that `table` has or had, by its path and the id of its fragment, if it has one.
async fn adopted_files(table: &Table) -> Result<HashMap<(String, Option<u32>), Record>> {
    let snapshot = table.snapshot(&Io::default()).await?;
    let present = snapshot.fragments().iter().filter_map(|it| Some((it.record()?, Some(it.id))));
    let former = table.manifest.sources(&table.store).await?.former;
    let all = present.chain(former.into_iter().map(|former| (former.file, None)));
    Ok(all.map(|(record, id)| ((record.path.clone(), id), record)).collect())
}

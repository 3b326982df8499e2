//! Whether a change still means the same on the version that it is to land on.

use std::collections::HashSet;

use skipstone_mask::FragmentId;

use super::{Change, Operation, already_exists};
use crate::manifest::envelope;
use crate::{Error, ErrorKind, Io, Result, Table};

impl Change {
    /// The change was made for `read`, and `base` is the latest version.
    pub(super) async fn check(&self, read: Option<&Table>, base: &Table) -> Result<()> {
        let uri = base.store.uri();
        envelope::require_features(uri, "write to", &base.manifest.writer_features)?;
        if self.operation == Operation::Create {
            return Err(already_exists(uri));
        }
        if read.is_some_and(|read| read.commit_id() == base.commit_id()) {
            return Ok(());
        }
        self.conflict(read, base).await?.map_or(Ok(()), |what| {
            let message = format!("conflict: nothing was written to `{uri}`, because another writer {what}; open it again and retry");
            Err(Error::new(ErrorKind::Conflict, message))
        })
    }

    /// What another writer did that stands in the way.
    async fn conflict(&self, read: Option<&Table>, base: &Table) -> Result<Option<String>> {
        use Operation::*;
        let (theirs, io) = (&*base.manifest, &Io::default());
        let found = |what: &str| Ok(Some(what.into()));
        let alters = self.alters(read);
        match (self.operation, read) {
            (Create | Overwrite | Restore, _) => return Ok(None),
            (Append | Adopt, _) if !alters => {}
            (_, Some(read)) if read.manifest.epoch != theirs.epoch => {
                return found("overwrote or restored it");
            }
            (_, Some(read)) if alters && read.manifest.columns != theirs.columns => {
                return found("changed its columns");
            }
            // Whatever they indexed has the old keys.
            (Adopt | Refresh, Some(_))
                if alters && !self.columns.rekeyed_since(&theirs.columns).is_empty() =>
            {
                return found("changed it while a column was being widened");
            }
            _ => {}
        }
        if !alters && !theirs.columns.can_read(&self.columns) {
            return found("replaced its columns");
        }
        if matches!(self.operation, Adopt | Refresh)
            && let Some(path) = self.adopted_by_others(read, base).await?
        {
            return found(&format!("adopted `{path}`"));
        }
        let Some(read) = read.filter(|_| self.edits_fragments() || self.guard.is_some()) else {
            return Ok(None);
        };

        let (before, now) = (read.catalog(io).await?, base.catalog(io).await?);
        for (id, rows) in self.deleted.iter() {
            let Some(place) = now.place(id) else {
                return found("changed or compacted the same rows");
            };
            if !(&*now.deleted(place, io).await? & rows).is_empty() {
                return found("changed the same rows");
            }
        }
        for &id in self.replacements.iter().flat_map(|(old, _)| old) {
            let [before, now] = [&before, &now].map(|catalog| {
                Some(catalog.fragments()[catalog.place(FragmentId(id))?].live_rows())
            });
            if before != now {
                return found("changed or compacted the same rows");
            }
        }
        let added: Vec<_> = now
            .fragments()
            .iter()
            .map(|one| one.id())
            .filter(|&id| before.place(id).is_none())
            .collect();
        match &self.guard {
            // The rows that they added would lack the values of a computed column.
            _ if self.operation == Alter && !added.is_empty() => found("added rows"),
            // A guard knows columns by name.
            Some(_) if !added.is_empty() && theirs.columns.reuses_a_name_of(&self.columns) => {
                found("added rows, and gave a column's name to another")
            }
            Some(guard) if !added.is_empty() && guard(base.clone(), added).await? => {
                found("wrote rows with the same keys")
            }
            _ => Ok(None),
        }
    }

    /// One of our files that the table has gained since `read`.
    async fn adopted_by_others(
        &self,
        read: Option<&Table>,
        base: &Table,
    ) -> Result<Option<String>> {
        let ours: HashSet<_> = self.fragments.iter().map(|fragment| &fragment.path).collect();
        let replaced: HashSet<_> = self.replacements.iter().flat_map(|(old, _)| old).collect();
        let catalog = base.catalog(&Io::default()).await?;
        let live = catalog
            .fragments()
            .iter()
            .filter(|old| !replaced.contains(&old.id))
            .map(|old| &old.path);
        let known = match read {
            Some(read) => read.manifest.sources(&read.store).await?.retired,
            None => Default::default(),
        };
        let retired = base.manifest.sources(&base.store).await?.retired;
        let retired = retired
            .iter()
            .filter(|&(path, file)| known.get(path) != Some(file))
            .map(|(path, _)| path);
        Ok(live.chain(retired).find(|path| ours.contains(path)).cloned())
    }
}

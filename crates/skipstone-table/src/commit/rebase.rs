//! Fitting what a change does to rows to what others have done to them since.

use std::collections::HashSet;
use std::sync::{Arc, PoisonError};

use skipstone_mask::{FragmentId, RowAddrSet, RowSet};

use super::conflicts::Since;
use super::moves::Trail;
use super::{Action, Change, Operation, already_exists};
use crate::manifest::envelope;
use crate::{Error, ErrorKind, Fragment, Io, Result, Snapshot, Table, evolve};

const MOVED: &str = "changed or compacted the same rows";

/// How a change lands on one version.
#[derive(Default)]
pub(super) struct Rebased {
    /// Whether that version has grown from the one that it read. If not, what its segments say of
    /// old fragments is passed over: after a restore they may have columns that it left out.
    pub(super) knows_old: bool,
    /// Whether it leaves the small fragments that it was to gather as they are.
    pub(super) drops_gathering: bool,
    /// The rows that it deletes, where they are now.
    pub(super) deleted: RowAddrSet,
    /// The rows of its own fragments, numbered from 0, that others have deleted or moved.
    pub(super) carried: RowAddrSet,
}

/// What stands in the way, if anything.
type Obstacle = Option<&'static str>;

impl Change {
    /// The change was made for `read`, and `base` is the latest version.
    pub(super) async fn rebase(&self, read: Option<&Table>, base: &Table) -> Result<Rebased> {
        let uri = base.store.uri();
        let conflict = |what: &str| {
            let message = format!(
                "conflict: nothing was written to `{uri}`, because another writer {what}; open it \
                 again and retry"
            );
            Err(Error::new(ErrorKind::Conflict, message))
        };
        envelope::require_features(uri, "write to", &base.manifest.writer_features)?;
        let deleted = self.deleted_rows().cloned().unwrap_or_default();
        let mut rebased = Rebased { knows_old: true, deleted, ..Rebased::default() };
        match self.operation {
            Operation::Create => return Err(already_exists(uri)),
            // Its pin has shown that the version is this table's.
            Operation::Restore | Operation::Undrop | Operation::Transaction => {
                return Ok(Rebased::default());
            }
            _ if read.is_some_and(|read| read.commit_id() == base.commit_id()) => {
                return Ok(rebased);
            }
            _ => {}
        }
        let moves = |table: &Table| table.manifest.naming.folder_moves;
        if read.is_some_and(|read| moves(read) != moves(base)) {
            return conflict("renamed it");
        }
        let since = Since::of(read, base).await?;
        if let Some(what) = self.table_conflict(read, base, since).await? {
            return conflict(&what);
        }
        let Some(read) = read.filter(|_| since == Since::SameEpoch) else {
            return Ok(Rebased { drops_gathering: self.gathers, ..Rebased::default() });
        };
        let is_guard = |action: &Action| matches!(action, Action::Require(_));
        let hangs_on_all_rows = self.actions.iter().any(is_guard)
            || self.filling.is_some()
            || self.alters(Some(read))
                && evolve::needs_check(&read.manifest.columns, &self.columns);
        if !hangs_on_all_rows && !self.edits_fragments() {
            return Ok(rebased);
        }
        let needs_only_newest =
            !hangs_on_all_rows && self.stays_above_trees(read) && self.appends_above_trees(base);
        if needs_only_newest && !self.stays_above_trees(base) {
            return Ok(Rebased { drops_gathering: true, ..Rebased::default() });
        }
        let meanwhile = Meanwhile::between(read, base, needs_only_newest).await?;
        if let Some(what) = self.rebase_rows(&meanwhile, &mut rebased).await? {
            return conflict(what);
        }
        Ok(rebased)
    }

    async fn rebase_rows(
        &self,
        meanwhile: &Meanwhile<'_>,
        rebased: &mut Rebased,
    ) -> Result<Obstacle> {
        let Meanwhile { read, base, now, added, .. } = meanwhile;
        if !self.options.is_by_address {
            rebased.deleted = meanwhile.follow(&rebased.deleted).await?;
        }
        if rebased.deleted.len() != self.deleted_rows().map_or(0, RowAddrSet::len) {
            return Ok(Some("changed the same rows"));
        }
        for (id, rows) in rebased.deleted.iter() {
            let Some(place) = now.place(id) else { return Ok(Some(MOVED)) };
            if !(&*now.deleted(place, &Io::default()).await? & rows).is_empty() {
                return Ok(Some("changed the same rows"));
            }
        }

        match self.carried_deletions(meanwhile).await? {
            Some(carried) => rebased.carried = carried,
            None if self.gathers => {
                rebased.drops_gathering = true;
                rebased.knows_old = false;
            }
            None => return Ok(Some(MOVED)),
        }
        if added.is_empty() {
            return Ok(None);
        }
        if self.filling.is_some() && !self.unfilled(now).is_empty() {
            return Ok(Some("added or moved rows"));
        }
        if self.alters(Some(read)) && evolve::misfit(now, added, &self.columns).await?.is_some() {
            return Ok(Some("added rows that the new types do not hold"));
        }
        for action in &self.actions {
            let Action::Require(guard) = action else { continue };
            // A guard knows columns by name.
            if base.manifest.columns.reuses_a_name_of(&self.columns) {
                return Ok(Some("added rows, and gave a column's name to another"));
            }
            if guard(Table::clone(base), meanwhile.new_rows().await?).await? {
                return Ok(Some("wrote rows with the same keys"));
            }
        }
        Ok(None)
    }

    /// The rows of its own fragments that the ones which they replace have lost meanwhile. `None`
    /// if they cannot stand in for those any more.
    async fn carried_deletions(&self, meanwhile: &Meanwhile<'_>) -> Result<Option<RowAddrSet>> {
        let Meanwhile { base, now, added, .. } = meanwhile;
        let lacks_columns = base.manifest.columns.filled_since(&self.columns).next().is_some();
        let own = Vec::from_iter((0..).zip(self.fragments.iter().map(Fragment::rows)));
        let mut carried = RowAddrSet::default();
        for (old, _) in self.replacements() {
            let places = Vec::from_iter(old.iter().filter_map(|&id| now.place(FragmentId(id))));
            let span = places.iter().min().zip(places.iter().max());
            // Rows that another compaction has put between these would change places with them.
            let is_split =
                span.is_some_and(|(first, last)| added.iter().any(|it| first < it && it < last));
            if is_split || self.gathers && (lacks_columns || places.len() < old.len()) {
                return Ok(None);
            }
            for &id in old {
                let lost = meanwhile.lost_rows(FragmentId(id)).await?;
                if lost.is_empty() {
                    continue;
                }
                let Some(moves) = &self.moves else { return Ok(None) };
                let moves = moves.lock().unwrap_or_else(PoisonError::into_inner);
                carried = &carried | &moves.follow(id, &lost, &own)?;
            }
        }
        Ok(Some(carried))
    }
}

/// What others did to the fragments since a change read them.
struct Meanwhile<'a> {
    read: &'a Table,
    base: &'a Table,
    before: Arc<Snapshot>,
    now: Arc<Snapshot>,
    /// The places of the fragments that are new.
    added: Vec<usize>,
}

impl<'a> Meanwhile<'a> {
    async fn between(read: &'a Table, base: &'a Table, only_newest: bool) -> Result<Self> {
        let io = &Io::default();
        let (before, now) = if only_newest {
            (read.newest_snapshot().await?, base.newest_snapshot().await?)
        } else {
            (read.snapshot(io).await?, base.snapshot(io).await?)
        };
        let is_new = |&place: &usize| before.place(now.fragments()[place].id()).is_none();
        let added = (0..now.fragments().len()).filter(is_new).collect();
        Ok(Self { read, base, before, now, added })
    }

    /// Where `rows` are now.
    async fn follow(&self, rows: &RowAddrSet) -> Result<RowAddrSet> {
        if rows.iter().all(|(id, _)| self.now.place(id).is_some()) {
            return Ok(rows.clone());
        }
        Ok(Trail::between(self.read, self.base).await?.follow(rows))
    }

    /// The rows that the fragment `id` had and has no more, and perhaps some that it had deleted.
    async fn lost_rows(&self, id: FragmentId) -> Result<RowSet> {
        let Some(was) = self.before.place(id).map(|place| &self.before.fragments()[place]) else {
            return Ok(RowSet::new());
        };
        match self.now.place(id) {
            None => Ok((0..was.rows).into()),
            Some(place) if self.now.fragments()[place].live_rows() == was.live_rows() => {
                Ok(RowSet::new())
            }
            Some(place) => Ok(Arc::unwrap_or_clone(self.now.deleted(place, &Io::default()).await?)),
        }
    }

    /// The rows of the new fragments, less those that a compaction has only moved there.
    async fn new_rows(&self) -> Result<RowAddrSet> {
        let whole = |one: &Fragment| (one.id(), RowSet::from(0..one.rows));
        let staying: HashSet<_> = self.now.fragments().iter().map(Fragment::id).collect();
        let gone = self.before.fragments().iter().filter(|one| !staying.contains(&one.id()));
        let moved = self.follow(&gone.map(whole).collect()).await?;
        let added: RowAddrSet =
            self.added.iter().map(|&it| whole(&self.now.fragments()[it])).collect();
        Ok(&added - &moved)
    }
}

//! A table as a refresh would leave it, made in memory and without indexing.

use std::collections::{BTreeSet, HashSet};

use futures::future::BoxFuture;

use super::plan::{Plan, Planner};
use crate::adopt::unindexed::add_unindexed;
use crate::adopt::{AdoptOptions, refresh};
use crate::commit::Operation;
use crate::io::short;
use crate::manifest::{DEFAULT_ZONE_ROWS, Manifest};
use crate::source::{Logged, SourcePlace, SourceSnapshot, SourceVersion, Wanted};
use crate::{Committed, Fragment, Io, Result, Snapshot, Store, Table, evolve};

/// Their ids end at twice this, so that an address is also a positive `BIGINT`.
const FIRST_UNINDEXED_ID: u32 = 1 << 30;

impl Table {
    /// This version with what its source has done since, if it has one. Nothing is written.
    pub fn with_source_changes(&self) -> BoxFuture<'_, Result<Self>> {
        Box::pin(async move {
            if self.source().is_none() {
                return Ok(self.clone());
            }
            let stored = self.stored();
            let place = stored.trusted_source(BTreeSet::new()).await?;
            stored.ahead(&place, &Wanted::Named).await
        })
    }

    /// As [`Self::with_source_changes`], up to the `version` that it gave another process of this user.
    pub fn at_source_version(&self, version: SourceVersion) -> BoxFuture<'_, Result<Self>> {
        Box::pin(async move {
            let place = SourcePlace::beside(&self.store, &version.location)?;
            self.stored().ahead(&place, &Wanted::Version(version)).await
        })
    }

    /// A stored version with its rows or later ones. If it [is ahead](Self::is_ahead), that takes a refresh.
    pub async fn caught_up(&self) -> Result<Self> {
        if !self.is_ahead() {
            return Ok(self.clone());
        }
        let options = &AdoptOptions::default();
        let io = &Io::default();
        let attempt = |table: Self| async move { Ok(refresh(&table, options, io).await?.0) };
        let refreshed = crate::retrying(&self.stored().unchanged(), attempt).await?;
        Ok(refreshed.with_commit_options(self.commit_options().clone()))
    }

    /// The rows of the source table at `place`, if there is one. It is read with the
    /// settings of `store`, where nothing is written.
    pub fn of_source<'a>(
        store: &'a Store,
        place: &'a SourcePlace,
    ) -> BoxFuture<'a, Result<Option<Committed>>> {
        Box::pin(async move {
            let Some(source) = place.table(store).await? else { return Ok(None) };
            let SourceSnapshot::Table(logged) = source.snapshot(&Wanted::Named, None).await? else {
                return Ok(None);
            };
            super::require_outside(store, &logged.table)?;
            let table = in_memory(store, None, &logged).await?;
            let version = &logged.table.version;
            let read = format!("read {version} of `{}`", version.location);
            let notes = [read].into_iter().chain(logged.notes).collect();
            Ok(Some(Committed { notes, ..Committed::nothing(&table) }))
        })
    }

    async fn ahead(self, place: &SourcePlace, wanted: &Wanted) -> Result<Self> {
        match self.read_source(place, wanted).await? {
            Some(logged) => Box::pin(in_memory(&self.store, Some(&self), &logged)).await,
            None => Ok(self),
        }
    }
}

async fn in_memory(store: &Store, stored: Option<&Table>, logged: &Logged) -> Result<Table> {
    let io = &Io::default();
    let overlay = &store.with_overlay();
    let base = stored.map(|it| Table::new(overlay, Manifest::clone(&it.manifest), Io::default()));
    let base = base.as_ref();
    let zone_rows = base.map_or(DEFAULT_ZONE_ROWS, |base| base.manifest.zone_rows);
    let planner =
        Planner { store: overlay, base, logged, operation: Operation::Refresh, zone_rows, io };
    let Plan { mut change, to_index, .. } = planner.plan().await?;
    add_unindexed(overlay, &mut change, to_index).await?;
    if let Some(base) = base {
        change.given_ids = Some(ids_by_file(&change.fragments, &*base.snapshot(io).await?));
        if change.operation != Operation::Overwrite {
            evolve::carry_indexes_over(base, &mut change).await?;
        }
    }
    let mut manifest = change.apply_to(overlay, base).await?;
    if let Some(Table { manifest: stored, .. }) = stored {
        // Each process that does this gets the same fragments, and must know them as the same.
        let both = format!("{}{:?}", stored.commit_id, logged.table.version);
        manifest.commit_id = short(blake3::hash(both.as_bytes()));
        manifest.version = stored.version;
        manifest.sources.clone_from(&stored.sources);
    }
    let snapshot = Snapshot::load(overlay, &manifest, io).await?;
    Ok(Table::in_memory(store, manifest, snapshot, stored))
}

/// The next ids in turn would go to other files once the source changes again, or a refresh lands.
/// An address that was kept would then name another row.
fn ids_by_file(unindexed: &[Fragment], stored: &Snapshot) -> Vec<u32> {
    let mut taken: HashSet<_> = stored.fragments().iter().map(|fragment| fragment.id).collect();
    let id = |fragment: &Fragment| {
        let entry = fragment.log_entry.as_ref().map(|entry| &entry.file);
        let hash = blake3::hash(format!("{} {entry:?}", fragment.path).as_bytes());
        let mut number = u32::from_le_bytes(std::array::from_fn(|nth| hash.as_bytes()[nth]));
        while !taken.insert(FIRST_UNINDEXED_ID + number % FIRST_UNINDEXED_ID) {
            number = number.wrapping_add(1);
        }
        FIRST_UNINDEXED_ID + number % FIRST_UNINDEXED_ID
    };
    unindexed.iter().map(id).collect()
}

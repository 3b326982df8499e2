//! Dropping a table by a commit, and having it back.

use super::rename::settle_origin;
use super::{FolderLock, settle_renaming};
use crate::commit::Operation;
use crate::manifest::{Manifest, Naming, hint, line, tags, versions};
use crate::table::not_a_table;
use crate::{Error, ErrorKind, Io, Result, Store, Table, publish};

/// How often a drop or a rename is tried while other writers come first.
pub(super) const MOST_TRIES: usize = 100;

impl Manifest {
    /// The next version, with nothing changed.
    pub(super) fn followed_by(&self, operation: &str) -> Self {
        Self {
            version: self.version.saturating_add(1),
            commit_id: uuid::Uuid::new_v4().simple().to_string(),
            parent_id: Some(self.commit_id.clone()),
            timestamp: chrono::Utc::now().max(self.timestamp),
            operation: operation.into(),
            naming: Naming { renaming: None, ..self.naming.clone() },
            message: None,
            properties: Default::default(),
            ..self.clone()
        }
    }

    /// The next version, in which the name is free.
    pub(super) fn dropped(&self, operation: &str) -> Self {
        let mut next = self.followed_by(operation);
        next.epoch.clone_from(&next.commit_id);
        next.naming = Naming { is_dropped: true, ..self.naming.lasting() };
        next.chunk_tree = None;
        next.chunks.clear();
        next.edits = Default::default();
        next.recent.clear();
        next.segment_tree = None;
        next.segments.clear();
        next.indexes.clear();
        next.sources = None;
        next.source_table = None;
        next.loaded = Default::default();
        next
    }
}

pub(super) fn others_came_first(store: &Store) -> Error {
    let message =
        format!("conflict: `{}` is as it was, since other writers came first", store.uri());
    Error::new(ErrorKind::Conflict, message)
}

impl Table {
    /// Frees its name, whichever version is the latest. Its versions stay until a vacuum.
    pub async fn drop_name(&self) -> Result<()> {
        let store = &self.store;
        hint::require_conditions(store).await?;
        for _ in 0..MOST_TRIES {
            let _in_place = FolderLock::shared(store).await;
            let latest = self.latest_of_same_kind().await?;
            settle_origin(&latest).await?;
            if latest.commit_drop("drop").await? {
                return Ok(());
            }
        }
        Err(others_came_first(store))
    }

    /// The latest version, with no rename under way, if it is still a table or still a view.
    pub(super) async fn latest_of_same_kind(&self) -> Result<Self> {
        let latest = settle_renaming(Self::open_entry(&self.store).await?).await?;
        let is_alike = |it: &Self| !it.is_dropped() && it.view().is_some() == self.view().is_some();
        let Some(latest) = latest.filter(is_alike) else {
            return Err(not_a_table(&self.store).await);
        };
        latest.check_writable()?;
        Ok(latest)
    }

    /// Whether the drop has become the next version.
    pub(super) async fn commit_drop(&self, operation: &str) -> Result<bool> {
        let manifest = self.manifest.dropped(operation);
        if !versions::create(&self.store, &manifest).await? {
            return Ok(false);
        }
        let mut before = Manifest::clone(&self.manifest);
        before.naming.is_dropped = false;
        let before = Self::new(&self.store, before, Io::default());
        let mut dropped = Self::new(&self.store, manifest, Io::default());
        publish::keep_current(Some(&before), &mut dropped).await;
        Ok(true)
    }

    /// Restores the last version of the table or view that was dropped at `store`.
    pub async fn undrop(store: &Store) -> Result<Self> {
        let refuse = |kind, reason| {
            Error::new(kind, format_args!("cannot have `{}` back: {reason}", store.uri()))
        };
        let gone = || refuse(ErrorKind::NotFound, "there is none, or a vacuum has removed it");
        let latest = Self::open_entry(store).await?.ok_or_else(gone)?;
        if !latest.is_dropped() {
            return Err(refuse(
                ErrorKind::AlreadyExists,
                "it is there; `restore` takes any version",
            ));
        }
        let io = &Io::default();
        let mut last = None;
        for version in line::list(store, io).await?.into_iter().rev() {
            last = versions::read(store, version, io).await?.filter(|it| !it.naming.is_dropped);
            if last.is_some() {
                break;
            }
        }
        // A vacuum leaves what is tagged.
        let tagged = tags::named(store).await?.into_values();
        let last = tagged.chain(last).max_by_key(|manifest| manifest.version).ok_or_else(gone)?;
        Self::new(store, last, Io::default()).restore_as(Operation::Undrop).await
    }
}

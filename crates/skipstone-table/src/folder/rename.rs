//! Renaming a table, whole or not at all.
//!
//! A local folder is moved. A bucket cannot do that, and nothing can if the new name has the versions of
//! a dropped table. There the files are copied, the old name commits that it is being renamed, and one
//! commit under the new name then decides for both.

use std::collections::BTreeSet;

use super::FolderLock;
use super::copy::Copies;
use super::drop::{MOST_TRIES, others_came_first};
use crate::commit::already_exists;
use crate::io::is_within;
use crate::manifest::{Manifest, Naming, RenamedFrom, Renaming, hint, trust, versions};
use crate::table::require_room;
use crate::{Error, Io, Result, Store, Table, publish, vacuum};

fn sibling(store: &Store, name: &str) -> Result<Store> {
    store.parent().table_called(name)
}

/// Whether the rename that `manifest` announces, if any, has landed.
pub(crate) async fn has_been_renamed(store: &Store, manifest: &Manifest) -> Result<bool> {
    let Some(renaming) = &manifest.naming.renaming else { return Ok(false) };
    let theirs = versions::latest(&sibling(store, &renaming.to)?, &Io::default()).await?;
    let origin = theirs.and_then(|it| it.naming.renamed_from);
    Ok(origin.is_some_and(|origin| origin.commit_id == manifest.commit_id))
}

/// The `latest` version once a rename that it announces has landed or never can, so that a commit
/// may follow it.
pub(crate) async fn settle_renaming(latest: Option<Table>) -> Result<Option<Table>> {
    let Some(table) = latest.as_ref() else { return Ok(None) };
    let Some(renaming) = table.manifest.naming.renaming.as_ref().filter(|_| !table.is_dropped())
    else {
        return Ok(latest);
    };
    let target = sibling(&table.store, &renaming.to)?;
    let theirs = versions::latest(&target, &Io::default()).await?;
    // Taking the only number that it may have keeps it from landing.
    let mut fence = table.manifest.dropped("drop");
    put_after(&mut fence, theirs.as_ref());
    fence.naming = Naming {
        is_dropped: true,
        ..theirs.as_ref().map(|it| it.naming.lasting()).unwrap_or_default()
    };
    fence.tokens = Default::default();
    if fence.version == renaming.version && theirs.is_none_or(|it| it.naming.is_dropped) {
        versions::create(&target, &fence).await?;
    }
    let mut manifest = Manifest::clone(&table.manifest);
    manifest.naming.is_dropped = has_been_renamed(&table.store, &manifest).await?;
    Ok(Some(Table::new(&table.store, manifest, Io::default())))
}

/// Has the name that `table` came from say so itself, since `table` may soon be unable to.
pub(super) async fn settle_origin(table: &Table) -> Result<()> {
    let Some(origin) = &table.manifest.naming.renamed_from else { return Ok(()) };
    let entry = Table::open_entry(&sibling(&table.store, &origin.name)?).await?;
    if let Some(old) = entry.filter(|it| it.commit_id() == origin.commit_id) {
        old.commit_drop("rename").await?;
    }
    Ok(())
}

/// Makes `manifest`, which is of another table, the version after `last`.
fn put_after(manifest: &mut Manifest, last: Option<&Manifest>) {
    manifest.version = last.map_or(1, |last| last.version.saturating_add(1));
    manifest.parent_id = last.map(|last| last.commit_id.clone());
    manifest.epoch.clone_from(&manifest.commit_id);
    manifest.moves = None;
    if let Some(last) = last {
        manifest.table_id.clone_from(&last.table_id);
        manifest.timestamp = manifest.timestamp.max(last.timestamp);
        manifest.next_fragment_id = manifest.next_fragment_id.max(last.next_fragment_id);
    }
}

impl Table {
    /// Gives its latest version the `name`, in the same folder of tables.
    pub async fn rename(&self, name: &str) -> Result<Self> {
        let target = sibling(&self.store, name)?;
        hint::require_conditions(&self.store).await?;
        let mut copies = Copies::to(&target);
        for _ in 0..MOST_TRIES {
            let lock = FolderLock::exclusive(&self.store).await?;
            let latest = self.latest_of_same_kind().await?;
            let theirs = Self::open_entry(&target).await?;
            if theirs.as_ref().is_some_and(|it| !it.is_dropped()) {
                return Err(already_exists(target.uri()));
            }
            require_room(&target, false).await?;
            settle_origin(&latest).await?;
            if theirs.is_none() {
                vacuum::remove_empty_folders(&target);
            }
            let is_free = lock.is_held() && target.local_path("").is_some_and(|it| !it.exists());
            let renamed = if is_free && !latest.has_adopted_files_inside().await? {
                latest.move_folder(&target).await?
            } else {
                latest.copy_to(&mut copies, theirs).await?
            };
            if let Some(mut renamed) = renamed {
                if renamed.manifest.is_published() {
                    // What was published names the old place.
                    vacuum::remove_publications(&target).await?;
                    publish::keep_current(None, &mut renamed).await;
                }
                return Ok(renamed);
            }
        }
        Err(others_came_first(&self.store))
    }

    async fn has_adopted_files_inside(&self) -> Result<bool> {
        let own = self.store.own_location();
        let snapshot = self.snapshot(&Io::default()).await?;
        Ok(snapshot.fragments().iter().any(|it| it.is_adopted() && is_within(&it.path, &own)))
    }

    /// `None` if another writer came first.
    async fn move_folder(&self, target: &Store) -> Result<Option<Self>> {
        let mut next = self.manifest.followed_by("rename");
        next.naming.folder_moves = next.naming.folder_moves.wrapping_add(1);
        if !versions::create(&self.store, &next).await? {
            return Ok(None);
        }
        let move_folder = || {
            std::fs::rename(self.store.own_location(), target.own_location())?;
            std::fs::File::open(target.parent().local_path("").unwrap_or_default())?.sync_all()
        };
        use std::io::ErrorKind::{AlreadyExists, DirectoryNotEmpty, NotFound};
        match move_folder() {
            Ok(()) => Ok(Some(Self::new(target, next, Io::default()))),
            Err(error) if matches!(error.kind(), AlreadyExists | DirectoryNotEmpty | NotFound) => {
                Ok(None)
            }
            Err(error) => {
                let message = format!("cannot move `{}`: {error}", self.store.uri());
                Err(Error::new(crate::ErrorKind::Io, message))
            }
        }
    }

    /// As [`Self::move_folder`], to a target that may have a `dropped` table.
    async fn copy_to(&self, copies: &mut Copies, dropped: Option<Self>) -> Result<Option<Self>> {
        let target = &copies.target.clone();
        // A link is as old as its file, so a vacuum would take it for an orphan.
        let _lock = FolderLock::exclusive(target).await?;
        let last = dropped.as_ref().map(|it| &*it.manifest);
        let mut renamed = self.manifest.followed_by("rename");
        put_after(&mut renamed, last);
        copies.make(self, &mut renamed).await?;
        self.pass_trust_to(&renamed).await?;
        let mut announced = self.manifest.followed_by("rename");
        announced.naming.renaming =
            Some(Renaming { to: target.table_name().into(), version: renamed.version });
        let commit_id = announced.commit_id.clone();
        renamed.naming.renamed_from =
            Some(RenamedFrom { name: self.store.table_name().into(), commit_id });
        if let Some(dropped) = &dropped {
            settle_origin(dropped).await?;
        }
        if !versions::create(&self.store, &announced).await?
            || !versions::create(target, &renamed).await?
        {
            return Ok(None);
        }
        let renamed = Self::new(target, renamed, Io::default());
        // It is renamed either way.
        settle_origin(&renamed).await.ok();
        Ok(Some(renamed))
    }

    /// This user's signatures are of the table's id, which may be another in the `renamed` one.
    async fn pass_trust_to(&self, renamed: &Manifest) -> Result<()> {
        let mut sources = self.manifest.sources(&self.store).await?;
        let mut places = &sources.folders | &sources.globs;
        let snapshot = self.snapshot(&Io::default()).await?;
        let adopted = snapshot.fragments().iter().filter(|it| it.is_adopted());
        places.extend(adopted.map(|fragment| fragment.path.clone()));
        if let Some(source) = &self.manifest.source_table {
            places.extend([source.version.location.clone(), source.folder.clone()]);
        }
        if let Some(view) = self.view() {
            places.insert(view.signed_text());
            sources.signatures.extend(view.signature.clone());
        }
        let trust = trust::Trust::new(&self.manifest, &sources, BTreeSet::new());
        places.retain(|place| trust.is_signed(place));
        if places.is_empty() || renamed.table_id == self.manifest.table_id {
            return Ok(());
        }
        trust::allow(renamed, &places)
    }
}

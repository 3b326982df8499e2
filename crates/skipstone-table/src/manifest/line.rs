//! Whether a manifest belongs to the table's one line of versions.
//!
//! Creating a manifest proves only that its number was free. A slow writer may take the number of
//! a version that was vacuumed, or write into a table that was removed and made again. Such a
//! manifest is a *stray*. Its writer takes it back, unless it dies first.

use super::{Manifest, versions};
use crate::{Error, ErrorKind, Io, Result, Store};

impl Manifest {
    /// Whether this was written for a table that is older than that of the version `below` it.
    pub(crate) fn is_stray_above(&self, below: &Self) -> bool {
        !self.is_child_of(below) && self.table_id < below.table_id
    }

    /// Whether both are certainly versions of one table.
    pub(crate) fn is_of_same_table(&self, other: &Self) -> bool {
        let have_same_id = self.table_id.is_some() && self.table_id == other.table_id;
        have_same_id || self.columns.history.lineage == other.columns.history.lineage
    }
}

/// Whether `new`, which was just created, continues the history.
pub(super) async fn is_in_line(store: &Store, new: &Manifest) -> Result<bool> {
    let io = &Io::default();
    if new.version > 1 {
        let parent = versions::read_if_whole(store, new.version - 1, io).await?;
        if parent.is_some_and(|parent| new.is_child_of(&parent)) {
            return Ok(true);
        }
    }
    let listed = versions::list(store, io).await?;
    if let Some((&last, earlier)) = listed.split_last()
        && last == new.version
    {
        if let Some(&below) = earlier.last()
            && let Some(below) = versions::read_if_whole(store, below, io).await?
            && new.is_stray_above(&below)
        {
            return Ok(false);
        }
        // Its parent was vacuumed, or else the whole table was removed.
        return has_its_files(store, new).await;
    }
    if let Some(child) = versions::read(store, new.version + 1, io).await? {
        return Ok(child.is_child_of(new));
    }
    // A vacuum would have removed it before its child.
    match versions::read(store, new.version, io).await? {
        Some(found) if found.commit_id == new.commit_id => Ok(false),
        _ => Err(Error::new(ErrorKind::Io, "a vacuum has removed its version")),
    }
}

/// Goes by its oldest data file, or else by another of its files.
async fn has_its_files(store: &Store, manifest: &Manifest) -> Result<bool> {
    let of_fragments = manifest.recent.iter().flat_map(|fragment| fragment.own_files());
    let Some(oldest) = of_fragments.chain(manifest.named_files()).next() else {
        return Ok(true);
    };
    if store.exists(oldest).await? {
        return Ok(true);
    }
    // Later versions may have let a vacuum remove the file, but only after this manifest.
    match versions::read(store, manifest.version, &Io::default()).await? {
        Some(found) if found.commit_id == manifest.commit_id => Ok(false),
        _ => Err(Error::new(ErrorKind::Io, "a vacuum has removed its version")),
    }
}

/// Fails if `newest`, which is listed right after the version `below`, is a stray.
pub(super) async fn refuse_stray(
    store: &Store,
    newest: &Manifest,
    below: Option<u64>,
    io: &Io,
) -> Result<()> {
    if let Some(below) = below
        && let Some(below) = versions::read_if_whole(store, below, io).await?
        && newest.is_stray_above(&below)
    {
        let reason = "it was written for a table that was here before this one";
        return Err(Error::damaged(&store.name(&versions::path(newest.version)), reason));
    }
    Ok(())
}

/// The manifest of `version`, unless a stray has taken its number after a vacuum.
pub(crate) async fn read(store: &Store, version: u64, io: &Io) -> Result<Option<Manifest>> {
    match versions::read(store, version, io).await? {
        Some(found) if !is_stray_below(store, &found, io).await? => Ok(Some(found)),
        _ => Ok(None),
    }
}

/// The numbers of the versions, in order, without the strays that lie below them all.
pub(crate) async fn list(store: &Store, io: &Io) -> Result<Vec<u64>> {
    let mut listed = versions::list(store, io).await?;
    while let [oldest, _, ..] = listed[..]
        && let Some(oldest) = versions::read_if_whole(store, oldest, io).await?
        && is_stray_below(store, &oldest, io).await?
    {
        listed.remove(0);
    }
    Ok(listed)
}

/// Whether there are later versions, and neither neighbour of `manifest` is in line with it.
async fn is_stray_below(store: &Store, manifest: &Manifest, io: &Io) -> Result<bool> {
    let next = manifest.version.saturating_add(1);
    let child = versions::read_if_whole(store, next, io).await?;
    // The first release recorded no parent.
    let vouches = |child: &Manifest| {
        child.parent_id.is_none() || child.is_child_of(manifest) || child.is_stray_above(manifest)
    };
    if manifest.table_id.is_none() || child.as_ref().is_some_and(vouches) {
        return Ok(false);
    }
    let parent = versions::read_if_whole(store, manifest.version.saturating_sub(1), io).await?;
    if parent.is_some_and(|parent| manifest.is_child_of(&parent)) {
        return Ok(false);
    }
    if child.is_some() {
        return Ok(true);
    }
    // A child that is there and damaged proves nothing.
    let listed = versions::list(store, io).await?;
    Ok(!listed.contains(&next) && listed.last().is_some_and(|&last| last > next))
}

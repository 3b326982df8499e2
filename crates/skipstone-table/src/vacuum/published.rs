//! The files of published versions.

use std::collections::{BTreeSet, HashSet};

use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt};

use super::{Listed, files_in, remove};
use crate::manifest::envelope;
use crate::publish::{self, DATA, GroupRecord, HINT, METADATA, Publication, version_of};
use crate::{ErrorKind, Io, Result, Store};

/// What a vacuum makes of them.
#[derive(Default)]
pub(super) struct Published {
    /// Those that we wrote, less the hint.
    pub(super) files: Vec<Listed>,
    /// The paths that the publications which stay need, and those that the others did.
    pub(super) needed: HashSet<String>,
    pub(super) freed: HashSet<String>,
}

async fn published_files(store: &Store) -> Result<Vec<Listed>> {
    let mut files = Vec::new();
    for folder in [METADATA, DATA] {
        store.refuse_link(folder)?;
        files.extend(files_in(store, folder).await?);
    }
    let has_fresh_name = |path: &str| path.rsplit('/').next().is_some_and(Store::is_fresh_name);
    files.retain(|(path, ..)| version_of(path).is_some() || has_fresh_name(path));
    Ok(files)
}

impl Published {
    /// Removes the publications that later ones had superseded by `cutoff`, but for those of the
    /// versions that are `kept`.
    pub(super) async fn sweep(
        store: &Store,
        kept: &BTreeSet<u64>,
        cutoff: DateTime<Utc>,
        dry_run: bool,
    ) -> Result<Self> {
        let current = publish::hinted(store).await?.unwrap_or(0);
        let files = published_files(store).await?;
        let by_cutoff = files.iter().filter(|(.., modified)| *modified <= cutoff);
        let by_cutoff = by_cutoff.filter_map(|(path, ..)| version_of(path));
        let oldest_read = by_cutoff.filter(|&version| version <= current).max().unwrap_or(0);
        let is_old = |version: &u64| *version < oldest_read && !kept.contains(version);

        let mut freed = HashSet::new();
        for version in versions_in(&files).into_iter().filter(is_old) {
            // If it is damaged, its files are left as orphans.
            add(store, version, &mut freed).await.ok();
        }
        for (path, ..) in files.iter().filter(|it| version_of(&it.0).as_ref().is_some_and(is_old)) {
            freed.insert(path.clone());
            if !dry_run {
                remove(store, path).await?;
            }
        }

        let mut needed = HashSet::new();
        let left = files_in(store, METADATA).await?;
        for version in versions_in(&left).into_iter().filter(|version| !is_old(version)) {
            match add(store, version, &mut needed).await {
                // Another vacuum is removing it.
                Err(error) if error.kind() == ErrorKind::NotFound && version < current => {}
                added => added?,
            }
        }
        let stays = |path: &&String| version_of(path).is_some_and(|version| !is_old(&version));
        needed.extend(left.iter().map(|(path, ..)| path).filter(stays).cloned());
        Ok(Self { files, needed, freed })
    }
}

fn versions_in(files: &[Listed]) -> BTreeSet<u64> {
    files.iter().filter_map(|(path, ..)| version_of(path)).collect()
}

/// Adds the files that the publication of `version` names to `paths`.
async fn add(store: &Store, version: u64, paths: &mut HashSet<String>) -> Result<()> {
    let publication = Publication::read(store, version).await?;
    paths.extend(publication.avro_files().cloned());
    for path in publication.records() {
        if !paths.contains(path) {
            let record: GroupRecord = envelope::read(store, path, &Io::default()).await?;
            paths.extend(record.own_files().chain([path]).cloned());
        }
    }
    Ok(())
}

/// Removes every file that publishing wrote.
pub(crate) async fn remove_publications(store: &Store) -> Result<()> {
    let mut files = published_files(store).await?;
    if files.is_empty() {
        return Ok(());
    }
    // Cut short, this leaves no metadata that names a missing file.
    remove(store, HINT).await?;
    for (path, ..) in Vec::from_iter(files.extract_if(.., |it| version_of(&it.0).is_some())) {
        remove(store, &path).await?;
    }
    let removals = Vec::from_iter(files.iter().map(|(path, ..)| remove(store, path)));
    futures::stream::iter(removals).buffer_unordered(16).try_collect::<()>().await?;
    for folder in [METADATA, DATA, publish::FOLDER].iter().filter_map(|it| store.local_path(it)) {
        // It stays if it holds other files.
        std::fs::remove_dir(folder).ok();
    }
    Ok(())
}

//! Removing old versions, and the files that no version needs.

mod drop;
mod needed;
mod published;

use std::collections::BTreeSet;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;
use serde::Serialize;

use crate::folder::FolderLock;
use crate::io::OWN_FOLDERS;
use crate::manifest::{Manifest, tags, versions};
use crate::table::not_a_table;
use crate::{AutoVacuum, Error, ErrorKind, Io, Result, Store, Table};
pub use drop::drop_table;
pub(crate) use drop::remove_empty_folders;
use needed::Needed;
use published::Published;
pub(crate) use published::remove_publications;

const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);

/// What a vacuum keeps.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct VacuumOptions {
    /// Versions that were the latest at any moment this recent stay: a week by default.
    pub older_than: Duration,
    /// A file that no version ever named may be a running writer's, so it stays until it is this
    /// old: a week by default.
    pub orphans_older_than: Duration,
    /// So many of the last versions stay too, however old they are.
    pub retain_versions: u64,
    /// Only reports what would be removed.
    pub dry_run: bool,
}

impl Default for VacuumOptions {
    fn default() -> Self {
        Self { older_than: WEEK, orphans_older_than: WEEK, retain_versions: 1, dry_run: false }
    }
}

/// What a vacuum removed, or would.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Vacuumed {
    /// The versions that can no longer be opened.
    pub versions: Vec<u64>,
    /// The files other than manifests, relative to the table.
    pub files: Vec<String>,
    /// Their size.
    pub bytes: u64,
}

fn ago(age: Duration) -> DateTime<Utc> {
    let age = chrono::Duration::from_std(age).ok();
    age.and_then(|age| Utc::now().checked_sub_signed(age)).unwrap_or(DateTime::<Utc>::MIN_UTC)
}

/// Removes what `options` do not keep. Tagged versions and the latest always stay, and only files
/// that the table wrote are touched.
pub fn vacuum<'a>(store: &'a Store, options: &'a VacuumOptions) -> BoxFuture<'a, Result<Vacuumed>> {
    Box::pin(async move {
        let io = &Io::default();
        let orphan_cutoff = ago(options.orphans_older_than);
        let _in_place = FolderLock::shared(store).await;
        let Some(latest) = Table::open_entry(store).await? else {
            return Err(not_a_table(store).await);
        };
        latest.check_writable()?;
        for folder in OWN_FOLDERS.into_iter().chain([versions::FOLDER, tags::FOLDER]) {
            store.refuse_link(folder)?;
        }
        let listed = versions::list(store, io).await?;
        let retained =
            usize::try_from(options.retain_versions.saturating_sub(1)).unwrap_or(usize::MAX);
        let removable = &listed[..listed.len().saturating_sub(retained)];
        let cutoff = ago(options.older_than);
        let (mut old, freed) = old_versions(store, removable, cutoff).await?;

        // The order of these steps is what makes racing tags, restores and commits safe.
        let files = own_files(store).await?;
        // A writer that died leaves its pin, which is an orphan like its other files.
        let dead_pins = tags::pins_until(store, orphan_cutoff).await?;
        if !options.dry_run {
            for &version in &old {
                remove(store, &versions::path(version)).await?;
            }
            for pin in &dead_pins {
                remove(store, &tags::path(pin)).await?;
            }
        }
        let mut needed = Needed::default();
        let mut tagged = tags::with_pins(store).await?;
        tagged.retain(|(name, _)| !dead_pins.contains(name));
        for (name, manifest) in &tagged {
            match needed.add(store, manifest).await {
                // It came too late, and its writer will find that out.
                Err(error)
                    if error.kind() == ErrorKind::NotFound && name.starts_with(tags::PIN) => {}
                added => added?,
            }
        }
        // A version that another vacuum removed meanwhile may have been tagged just before.
        let mut kept = BTreeSet::from_iter(versions::list(store, io).await?);
        kept.extend(listed);
        kept.retain(|version| old.binary_search(version).is_err());
        for &version in &kept {
            let gone = || Error::new(ErrorKind::Conflict, "conflict: another vacuum is running");
            needed.add(store, &versions::read(store, version, io).await?.ok_or_else(gone)?).await?;
        }

        let mut published = Published::default();
        if latest.manifest.is_published() {
            kept.extend(tagged.iter().map(|(_, manifest)| manifest.version));
            published = Published::sweep(store, &kept, cutoff, options.dry_run).await?;
        }

        old.retain(|version| tagged.iter().all(|(_, manifest)| manifest.version != *version));
        let mut done = Vacuumed { versions: old, ..Default::default() };
        for (path, size, modified) in files.into_iter().chain(published.files) {
            let is_adopted = needed.may_be_adopted(&path) || freed.may_be_adopted(&path);
            let is_freed = freed.has(&path) || published.freed.contains(&path);
            let is_needed = needed.has(&path) || published.needed.contains(&path);
            if (is_freed || modified <= orphan_cutoff) && !is_adopted && !is_needed {
                done.bytes += size;
                done.files.push(path);
            }
        }
        done.files.sort_unstable();
        if !options.dry_run {
            let removals: Vec<_> = done.files.iter().map(|path| remove(store, path)).collect();
            futures::stream::iter(removals).buffer_unordered(16).try_collect::<()>().await?;
            store.clear_disk_cache()?;
            // Nothing is left to have back.
            let is_alone = kept.iter().eq([&latest.version()]) && tagged.is_empty();
            let is_final = latest.is_dropped() && latest.manifest.naming.renaming.is_none();
            if is_final && is_alone && latest.manifest.timestamp <= cutoff {
                drop::remove_last_version(&latest).await?;
            }
        }
        Ok(done)
    })
}

/// Vacuums as the config of a `table` that was just committed says. The commit stands either way.
pub(crate) async fn when_due(table: &Table) {
    let is_its_turn = |auto: &AutoVacuum| table.version().is_multiple_of(auto.interval.get());
    let Some(AutoVacuum { older_than, .. }) = table.manifest.auto_vacuum().filter(is_its_turn)
    else {
        return;
    };
    let vacuumed = async {
        // A vacuum reads every version that stays, so it waits until it can remove a tenth of them.
        let io = &Io::default();
        let listed = versions::list(&table.store, io).await?;
        let Some(&version) = listed.get(listed.len() / 10 + 1) else { return Ok(()) };
        let manifest = versions::read_if_whole(&table.store, version, io).await?;
        if manifest.is_some_and(|manifest| manifest.timestamp <= ago(older_than)) {
            vacuum(&table.store, &VacuumOptions { older_than, ..Default::default() }).await?;
        }
        Result::<_>::Ok(())
    };
    if let Err(error) = vacuumed.await {
        tracing::warn!(%error, "old versions were not vacuumed");
    }
}

/// Those of the `listed` versions that were superseded by `cutoff`, and the files that they need.
async fn old_versions(
    store: &Store,
    listed: &[u64],
    cutoff: DateTime<Utc>,
) -> Result<(Vec<u64>, Needed)> {
    let mut old = Vec::new();
    let mut freed = Needed::default();
    let mut previous = None::<Manifest>;
    let mut damaged = Vec::new();
    for &version in listed {
        let Some(manifest) = versions::read_if_whole(store, version, &Io::default()).await? else {
            damaged.push(version);
            continue;
        };
        if manifest.timestamp > cutoff {
            break;
        }
        if let Some(previous) = &previous {
            if manifest.is_stray_above(previous) {
                damaged.push(version);
                continue;
            }
            // Without a child it may be a stray, whose writer will try again with the same files.
            if manifest.is_child_of(previous) {
                match freed.add(store, previous).await {
                    // Another vacuum may be removing its chunks.
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    added => added?,
                }
            }
            old.push(previous.version);
        }
        // A damaged one is as old as the next that is whole. Its files are left as orphans.
        old.append(&mut damaged);
        previous = Some(manifest);
    }
    Ok((old, freed))
}

/// The path, size and time of a file.
type Listed = (String, u64, DateTime<Utc>);

/// The files that are named as the table names its own.
async fn own_files(store: &Store) -> Result<Vec<Listed>> {
    let mut files = Vec::new();
    for folder in OWN_FOLDERS {
        let is_ours = |(path, ..): &Listed| Store::is_fresh_name(&path[folder.len() + 1..]);
        files.extend(files_in(store, folder).await?.into_iter().filter(is_ours));
    }
    Ok(files)
}

/// The files directly in `folder`.
async fn files_in(store: &Store, folder: &str) -> Result<Vec<Listed>> {
    let Some(local) = store.local_path(folder) else {
        let listed = store.objects.list_with_delimiter(Some(&store.path(folder))).await?.objects;
        let named = listed.iter().filter_map(|file| {
            Some((format!("{folder}/{}", file.location.filename()?), file.size, file.last_modified))
        });
        return Ok(named.collect());
    };
    // The store's own listing hides the `name#1` that a killed upload leaves, and follows links.
    let mut files = Vec::new();
    for entry in std::fs::read_dir(local).into_iter().flatten().flatten() {
        if let (Ok(name), Ok(meta)) = (entry.file_name().into_string(), entry.metadata())
            && let Ok(time) = meta.modified()
            && meta.is_file()
        {
            files.push((format!("{folder}/{name}"), meta.len(), time.into()));
        }
    }
    Ok(files)
}

async fn remove(store: &Store, path: &str) -> Result<()> {
    let location = store.path_to_change(path)?;
    // The store has no path for a partial upload.
    if let Some((folder, name)) = path.rsplit_once('/').filter(|_| path.contains('#'))
        && let Some(folder) = store.local_path(folder)
    {
        return std::fs::remove_file(folder.join(name))
            .map_err(|error| Error::new(ErrorKind::Io, error));
    }
    match store.objects.delete(&location).await {
        Err(object_store::Error::NotFound { .. }) => Ok(()),
        removed => Ok(removed?),
    }
}

//! Removing old versions, and the files that no version needs.

use std::collections::HashSet;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;
use serde::Serialize;

use crate::manifest::{Manifest, envelope, tags, versions};
use crate::table::OWN_FOLDERS;
use crate::{ErrorKind, Fragment, Io, Result, Store, Table};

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
    /// Only reports what would be removed.
    pub dry_run: bool,
}

impl Default for VacuumOptions {
    fn default() -> Self {
        Self { older_than: WEEK, orphans_older_than: WEEK, dry_run: false }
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

/// The files that some versions need, relative to the table.
#[derive(Default)]
struct Needed {
    own: HashSet<String>,
    /// The names of the adopted files that are named as a table names its own.
    adopted: HashSet<String>,
}

impl Needed {
    async fn add(&mut self, store: &Store, manifest: &Manifest) -> Result<()> {
        // Its unknown parts might name files.
        envelope::require_features(store.uri(), "vacuum", &manifest.writer_features)?;
        for chunk in &manifest.chunks {
            if !self.own.contains(&chunk.path) {
                self.add_fragments(
                    &envelope::read::<Vec<_>>(store, &chunk.path, &Io::default()).await?,
                );
                self.own.insert(chunk.path.clone());
            }
        }
        self.add_fragments(&manifest.recent);
        let segments = manifest
            .segments
            .iter()
            .chain(manifest.indexes.iter().flat_map(|index| &index.segments));
        self.own
            .extend(segments.map(|segment| segment.path.clone()).chain(manifest.sources.clone()));
        Ok(())
    }

    fn add_fragments(&mut self, fragments: &[Fragment]) {
        for fragment in fragments {
            match fragment.is_adopted() {
                true => self.adopted.extend(name(&fragment.path).map(String::from)),
                false => drop(self.own.insert(fragment.path.clone())),
            }
            self.own.extend(fragment.deletion.as_ref().map(|deletion| deletion.path.clone()));
        }
    }
}

/// The last part of `path`, if a table could have given it.
fn name(path: &str) -> Option<&str> {
    path.rsplit('/').next().filter(|name| Store::is_fresh_name(name))
}

fn ago(age: Duration) -> DateTime<Utc> {
    let age = chrono::Duration::from_std(age).ok();
    age.and_then(|age| Utc::now().checked_sub_signed(age)).unwrap_or(DateTime::<Utc>::MIN_UTC)
}

/// Removes what `options` do not keep. Tagged versions and the latest always stay, and only files
/// that the table wrote are touched.
pub fn vacuum<'a>(store: &'a Store, options: &'a VacuumOptions) -> BoxFuture<'a, Result<Vacuumed>> {
    Box::pin(async move {
        let (io, cutoff, orphan_cutoff) =
            (&Io::default(), ago(options.older_than), ago(options.orphans_older_than));
        Table::open(store).await?.check_writable()?;
        for folder in OWN_FOLDERS.into_iter().chain([versions::FOLDER, tags::FOLDER]) {
            store.refuse_link(folder)?;
        }
        let (mut old, mut freed, mut previous) = (Vec::new(), Needed::default(), None::<Manifest>);
        let mut damaged = Vec::new();
        for version in versions::list(store, io).await? {
            let Some(manifest) = versions::read_if_whole(store, version, io).await? else {
                damaged.push(version);
                continue;
            };
            if manifest.timestamp > cutoff {
                break;
            }
            if let Some(superseded) = previous.replace(manifest) {
                // Another vacuum may be removing its chunks.
                match freed.add(store, &superseded).await {
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    added => added?,
                }
                old.push(superseded.version);
            }
            // A damaged one is as old as the next that is whole. Its files are left as orphans.
            old.append(&mut damaged);
        }

        // The order of these steps is what makes racing tags, restores and commits safe.
        let files = own_files(store).await?;
        for &version in old.iter().filter(|_| !options.dry_run) {
            remove(store, &versions::path(version)).await?;
        }
        // A restore that died leaves its pin, which is an orphan like any other writer's file.
        let dead_pins = tags::pins_until(store, orphan_cutoff).await?;
        for pin in dead_pins.iter().filter(|_| !options.dry_run) {
            remove(store, &tags::path(pin)).await?;
        }
        let (mut needed, mut tagged) = (Needed::default(), tags::all(store).await?);
        tagged.retain(|name, _| !dead_pins.contains(name));
        for manifest in tagged.values() {
            needed.add(store, manifest).await?;
        }
        for version in versions::list(store, io)
            .await?
            .into_iter()
            .filter(|version| old.binary_search(version).is_err())
        {
            let gone =
                || crate::Error::new(ErrorKind::Conflict, "conflict: another vacuum is running");
            needed.add(store, &versions::read(store, version, io).await?.ok_or_else(gone)?).await?;
        }

        old.retain(|version| tagged.values().all(|manifest| manifest.version != *version));
        let mut done = Vacuumed { versions: old, ..Default::default() };
        for (path, size, modified) in files {
            let is_adopted = name(&path)
                .is_some_and(|name| needed.adopted.contains(name) || freed.adopted.contains(name));
            if !is_adopted
                && !needed.own.contains(&path)
                && (freed.own.contains(&path) || modified <= orphan_cutoff)
            {
                done.bytes += size;
                done.files.push(path);
            }
        }
        done.files.sort_unstable();
        let removals: Vec<_> = done
            .files
            .iter()
            .filter(|_| !options.dry_run)
            .map(|path| remove(store, path))
            .collect();
        futures::stream::iter(removals).buffer_unordered(16).try_collect::<()>().await?;
        Ok(done)
    })
}

/// The path, size and time of each file that is named as the table names its own.
async fn own_files(store: &Store) -> Result<Vec<(String, u64, DateTime<Utc>)>> {
    let mut files = Vec::new();
    for folder in OWN_FOLDERS {
        let Some(local) = store.local_path(folder) else {
            let listed =
                store.objects.list_with_delimiter(Some(&store.path(folder))).await?.objects;
            let named = listed.iter().filter_map(|file| {
                Some((file.location.filename()?.into(), file.size, file.last_modified))
            });
            files
                .extend(named.map(|(name, size, time): (String, _, _)| (folder, name, size, time)));
            continue;
        };
        // The store's own listing hides the `name#1` that a killed upload leaves, and follows links.
        for entry in std::fs::read_dir(local).into_iter().flatten().flatten() {
            if let (Ok(name), Ok(meta)) = (entry.file_name().into_string(), entry.metadata())
                && let Ok(time) = meta.modified()
                && meta.is_file()
            {
                files.push((folder, name, meta.len(), time.into()));
            }
        }
    }
    let ours = files.into_iter().filter(|(_, name, ..)| Store::is_fresh_name(name));
    Ok(ours.map(|(folder, name, size, time)| (format!("{folder}/{name}"), size, time)).collect())
}

async fn remove(store: &Store, path: &str) -> Result<()> {
    let location = store.path_to_change(path)?;
    // The store has no path for a partial upload.
    if let Some((folder, name)) = path.split_once('/').filter(|_| path.contains('#'))
        && let Some(folder) = store.local_path(folder)
    {
        return std::fs::remove_file(folder.join(name))
            .map_err(|error| crate::Error::new(ErrorKind::Io, error));
    }
    match store.objects.delete(&location).await {
        Err(object_store::Error::NotFound { .. }) => Ok(()),
        removed => Ok(removed?),
    }
}

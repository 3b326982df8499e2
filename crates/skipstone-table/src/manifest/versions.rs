//! The `_versions` folder: one immutable manifest for each version.
//!
//! Vacuum removes manifests oldest first. So while a version's manifest is there, none that came
//! after it has been removed.

use futures::{FutureExt, Stream, StreamExt, TryFutureExt, TryStreamExt};
use object_store::list::PaginatedListOptions;
use object_store::{ObjectMeta, PutMode};

use super::{Manifest, envelope, hint, line};
use crate::io::{Purpose, is_local_failure};
use crate::{Error, ErrorKind, Io, Result, Store};

pub(crate) const FOLDER: &str = "_versions";

/// The first name may be an object that some tool made to stand for the folder.
const LISTED_NAMES: usize = 3;

/// Names count down, so that a store which lists in order gives the latest version first.
pub(crate) fn path(version: u64) -> String {
    format!("{FOLDER}/{:020}.manifest", u64::MAX - version)
}

fn version_of(file: &ObjectMeta) -> Option<u64> {
    Some(u64::MAX - file.location.filename()?.strip_suffix(".manifest")?.parse::<u64>().ok()?)
}

fn listed(store: &Store, io: &Io) -> impl Stream<Item = Result<u64>> + Unpin {
    io.record(Purpose::Index, 0);
    store
        .objects
        .list(Some(&store.path(FOLDER)))
        .err_into()
        .try_filter_map(|file| std::future::ready(Ok(version_of(&file))))
}

/// The versions that exist, oldest first.
pub(crate) async fn list(store: &Store, io: &Io) -> Result<Vec<u64>> {
    let mut versions: Vec<_> = match listed(store, io).try_collect().await {
        Err(_) if store.is_file().await => Vec::new(),
        versions => versions?,
    };
    versions.sort_unstable();
    Ok(versions)
}

/// The manifest of `version`, unless it is not there.
pub(crate) async fn read(store: &Store, version: u64, io: &Io) -> Result<Option<Manifest>> {
    match envelope::read::<Manifest>(store, &path(version), io).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(other) if other.version != version => Err(Error::damaged(
            &store.name(&path(version)),
            format_args!("it holds version {}", other.version),
        )),
        manifest => manifest.map(Some),
    }
}

/// As [`read`], but takes a damaged manifest for one that is not there.
pub(crate) async fn read_if_whole(
    store: &Store,
    version: u64,
    io: &Io,
) -> Result<Option<Manifest>> {
    match read(store, version, io).await {
        Err(error) if error.kind() == ErrorKind::Damaged => Ok(None),
        found => found,
    }
}

async fn exists(store: &Store, version: u64, io: &Io) -> Result<bool> {
    io.record(Purpose::Index, 0);
    store.exists(&path(version)).await
}

/// Reads the `newest` version, unless it has gone. The one `below` it shows if it is a stray.
async fn read_newest(
    store: &Store,
    newest: u64,
    below: Option<u64>,
    io: &Io,
) -> Result<Option<Manifest>> {
    let manifest = read(store, newest, io).await?;
    if let Some(manifest) = &manifest {
        line::refuse_stray(store, manifest, below, io).await?;
    }
    Ok(manifest)
}

/// Lists the first names and reads the hint at the same time, which is mostly all that it takes.
async fn latest_in_bucket(store: &Store, io: &Io) -> Result<Option<Option<Manifest>>> {
    let pages = store.bucket.as_ref().and_then(|bucket| bucket.pages.as_ref());
    let Some(pages) = pages.filter(|_| store.lists_in_order) else { return Ok(None) };
    let folder = format!("{}/", store.path(FOLDER));
    let options = PaginatedListOptions { max_keys: Some(LISTED_NAMES), ..Default::default() };
    io.record(Purpose::Index, 0);
    let list = pages.list_paginated(Some(&folder), options).err_into::<Error>();
    let (page, hinted) = futures::try_join!(list, hint::read_remote(store, io).map(Ok))?;
    let mut listed = page.result.objects.iter().filter_map(|file| Some((file, version_of(file)?)));
    let Some((file, version)) = listed.next() else {
        return Ok(page.page_token.is_none().then_some(None));
    };
    let below = listed.next().map(|(_, below)| below);
    let is_listed = |e_tag: &str| {
        file.e_tag
            .as_ref()
            .is_some_and(|listed| listed.trim_matches('"') == e_tag.trim_matches('"'))
    };
    Ok(match hinted {
        Some((e_tag, manifest)) if manifest.version == version && is_listed(&e_tag) => {
            Some(Some(manifest))
        }
        _ => read_newest(store, version, below, io).await?.map(Some),
    })
}

pub(crate) async fn latest(store: &Store, io: &Io) -> Result<Option<Manifest>> {
    find_latest(store, io).await.map_err(|error| match error.kind() {
        ErrorKind::Damaged => {
            let remedy = "put it back, or `restore` an earlier version and give up its commit";
            Error::new(ErrorKind::Damaged, format_args!("{error}; it is the latest, so {remedy}"))
        }
        _ => error,
    })
}

async fn find_latest(store: &Store, io: &Io) -> Result<Option<Manifest>> {
    if let Some(found) = latest_in_bucket(store, io).await? {
        return Ok(found);
    }
    let hint = hint::read_local(store);
    if let Some((version, commit_id)) = &hint
        && !exists(store, version.saturating_add(1), io).await?
        && let Some(manifest) =
            read(store, *version, io).await?.filter(|found| found.commit_id == *commit_id)
    {
        return Ok(Some(manifest));
    }
    let mut vanished = None;
    loop {
        let newest_first: Vec<u64> = if store.lists_in_order {
            listed(store, io).take(2).try_collect().await?
        } else {
            list(store, io).await?.into_iter().rev().collect()
        };
        let Some(&newest) = newest_first.first() else { return Ok(None) };
        let lost = hint.as_ref().map(|(hinted, _)| *hinted).filter(|&hinted| hinted > newest);
        if let Some(lost) = lost.or(vanished.filter(|&vanished| vanished == newest)) {
            return Err(Error::damaged(
                &store.name(&path(lost)),
                format_args!("it held version {lost}, and has gone"),
            ));
        }
        // Others may have committed and vacuumed since the listing.
        match read_newest(store, newest, newest_first.get(1).copied(), io).await? {
            Some(manifest) => return Ok(Some(manifest)),
            None => vanished = Some(newest),
        }
    }
}

/// Whether a create certainly did nothing. A bucket's client may have sent it more than once.
fn is_refused(store: &Store, error: &object_store::Error) -> bool {
    matches!(error, object_store::Error::AlreadyExists { .. }) && store.bucket.is_none()
}

/// Creates the manifest's version if it is absent, and says whether this call did.
pub(crate) async fn create(store: &Store, manifest: &Manifest) -> Result<bool> {
    let location = store.path_to_change(&path(manifest.version))?;
    let bytes = envelope::seal(manifest)?;
    let unsure = |error: Error| error.context("cannot tell whether the commit landed");
    let created = store.put_as(&location, bytes, PutMode::Create).await;
    let e_tag = created.as_ref().ok().and_then(|created| created.e_tag.clone());
    let mut unsynced = None;
    if let Err(error) = created {
        // A create that landed can still report failure, when its reply is lost or it is retried.
        match read(store, manifest.version, &Io::default()).await.map_err(unsure)? {
            Some(found) if found.commit_id == manifest.commit_id => {
                unsynced = is_local_failure(&error).then_some(error);
            }
            // Ours may have landed, and been vacuumed, before a stray took its number.
            Some(other) if !is_refused(store, &error) => {
                if line::is_in_line(store, &other).await.map_err(unsure)? {
                    return Ok(false);
                }
                return Err(unsure(error.into()));
            }
            Some(_) => return Ok(false),
            None if matches!(error, object_store::Error::AlreadyExists { .. }) => {
                return Err(unsure(error.into()));
            }
            None if store.bucket.is_some() => {
                let error = Error::from(error);
                let message = format!(
                    "{error}; the commit has not landed, though a try that timed out still could"
                );
                return Err(Error::new(error.kind(), message));
            }
            None => return Err(error.into()),
        }
    }
    if !line::is_in_line(store, manifest).await.map_err(unsure)? {
        // Ours may have gone with a removed table, and the new one have a version of that number.
        let found = read_if_whole(store, manifest.version, &Io::default()).await.map_err(unsure)?;
        if found.is_some_and(|found| found.commit_id == manifest.commit_id) {
            store.discard(&[path(manifest.version)]).await;
        }
        return Ok(false);
    }
    if let Some(error) = unsynced {
        // Others may have read it or built on it, so it cannot be taken back.
        let version = manifest.version;
        let what = format!("version {version} is there, but may not survive a power loss");
        return Err(Error::from(error).context(what));
    }
    hint::write(store, manifest, e_tag).await;
    Ok(true)
}

//! The `_tags` folder. A tag is a copy of a manifest, so it outlives the one in `_versions`.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use futures::TryStreamExt;
use object_store::{ObjectStoreExt, PutMode};

use super::{Manifest, envelope, hint, versions};
use crate::{At, Error, ErrorKind, Io, Result, Store};

pub(crate) const FOLDER: &str = "_tags";

/// Starts the names of the tags that a restore holds while it runs. No user's tag can.
pub(crate) const PIN: &str = "+";

const MOST_BYTES: usize = 100;

pub(crate) fn path(name: &str) -> String {
    format!("{FOLDER}/{name}.tag")
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|one| one.is_ascii_alphanumeric() || "._-".contains(one));
    if is_plain && name.len() <= MOST_BYTES && matches!(At::from(name), At::Tag(_)) {
        return Ok(());
    }
    let rule =
        format!("up to {MOST_BYTES} letters, digits, `.`, `_` and `-`, and is no number or time");
    Err(Error::new(
        ErrorKind::InvalidArgument,
        format_args!("`{name}` cannot be a tag, which has {rule}"),
    ))
}

pub(crate) async fn read(store: &Store, name: &str, io: &Io) -> Result<Manifest> {
    envelope::read(store, &path(name), io).await.map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            Error::new(ErrorKind::NotFound, format_args!("`{}` has no tag `{name}`", store.uri()))
        }
        _ => error,
    })
}

/// Every tag and pin, by name.
pub(crate) async fn all(store: &Store) -> Result<BTreeMap<String, Manifest>> {
    let (files, mut tags): (Vec<_>, _) =
        (store.objects.list(Some(&store.path(FOLDER))).try_collect().await?, BTreeMap::new());
    for name in files.iter().filter_map(|file| file.location.filename()?.strip_suffix(".tag")) {
        match read(store, name, &Io::default()).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            manifest => drop(tags.insert(name.into(), manifest?)),
        }
    }
    Ok(tags)
}

/// The names of the pins that were made by `time`.
pub(crate) async fn pins_until(store: &Store, time: DateTime<Utc>) -> Result<Vec<String>> {
    let files: Vec<_> = store.objects.list(Some(&store.path(FOLDER))).try_collect().await?;
    let old = files.iter().filter(|file| file.last_modified <= time);
    let names = old.filter_map(|file| file.location.filename()?.strip_suffix(".tag"));
    Ok(names.filter(|name| name.starts_with(PIN)).map(String::from).collect())
}

pub(crate) async fn create(store: &Store, name: &str, manifest: &Manifest) -> Result<()> {
    hint::require_conditions(store).await?;
    let (location, bytes) = (store.path_to_change(&path(name))?, envelope::seal(manifest)?);
    if let Err(error) =
        store.objects.put_opts(&location, bytes.into(), PutMode::Create.into()).await
    {
        let found = read(store, name, &Io::default()).await.map_err(|_| Error::from(error))?;
        if found.commit_id == manifest.commit_id {
            return Ok(());
        }
        let message = format!("the tag `{name}` already names version {}", found.version);
        return Err(Error::new(ErrorKind::AlreadyExists, message));
    }
    // A vacuum removes manifests, then reads the tags, then removes files. So if the version is
    // still held by something else, every vacuum will see this tag.
    let is_same = |other: &Manifest| other.commit_id == manifest.commit_id;
    if versions::read_if_whole(store, manifest.version, &Io::default())
        .await?
        .as_ref()
        .is_some_and(is_same)
        || all(store).await?.iter().any(|(other, tagged)| other != name && is_same(tagged))
    {
        return Ok(());
    }
    store.objects.delete(&location).await?;
    Err(Error::new(
        ErrorKind::NotFound,
        format_args!("version {} has been vacuumed", manifest.version),
    ))
}

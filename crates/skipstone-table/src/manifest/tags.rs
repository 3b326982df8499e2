//! The `_tags` folder. A tag is a copy of a manifest, so it outlives the one in `_versions`.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use futures::TryStreamExt;
use object_store::{ObjectStoreExt, PutMode};

use super::{Manifest, envelope, hint, versions};
use crate::io::is_local_failure;
use crate::{At, Error, ErrorKind, Io, Result, Store};

pub(crate) const FOLDER: &str = "_tags";

/// Starts the name of a [`Pin`]. No user's tag can.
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

async fn names(store: &Store) -> Result<Vec<String>> {
    let files: Vec<_> = store.objects.list(Some(&store.path(FOLDER))).try_collect().await?;
    let names = files.iter().filter_map(|file| file.location.filename()?.strip_suffix(".tag"));
    Ok(names.map(String::from).collect())
}

/// The tags that users made, by name.
pub(crate) async fn named(store: &Store) -> Result<BTreeMap<String, Manifest>> {
    let mut tags = BTreeMap::new();
    for name in names(store).await?.into_iter().filter(|name| !name.starts_with(PIN)) {
        match read(store, &name, &Io::default()).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            manifest => drop(tags.insert(name, manifest?)),
        }
    }
    Ok(tags)
}

/// The name and manifest of tags and pins. A version that they hold throughout is among them, even
/// if it passes from one to another meanwhile.
pub(crate) async fn with_pins(store: &Store) -> Result<Vec<(String, Manifest)>> {
    let mut all = Vec::new();
    let mut listed = names(store).await?;
    loop {
        let mut has_changed = false;
        for name in &listed {
            match read(store, name, &Io::default()).await {
                Err(error) if error.kind() == ErrorKind::NotFound => has_changed = true,
                manifest => all.push((name.clone(), manifest?)),
            }
        }
        let again = names(store).await?;
        if !has_changed && again.iter().all(|name| listed.contains(name)) {
            return Ok(all);
        }
        listed = again;
    }
}

/// The names of the pins that were made by `time`.
pub(crate) async fn pins_until(store: &Store, time: DateTime<Utc>) -> Result<Vec<String>> {
    let files: Vec<_> = store.objects.list(Some(&store.path(FOLDER))).try_collect().await?;
    let old = files.iter().filter(|file| file.last_modified <= time);
    let names = old.filter_map(|file| file.location.filename()?.strip_suffix(".tag"));
    Ok(names.filter(|name| name.starts_with(PIN)).map(String::from).collect())
}

/// Keeps a version from vacuums while it is being tagged or restored.
///
/// A vacuum removes manifests, then reads the tags and pins, then removes files. So if a manifest or
/// a named tag still holds the version once the pin is there, every vacuum will spare its files.
/// Another pin proves nothing, since its own check may be about to fail.
pub(crate) struct Pin<'a> {
    store: &'a Store,
    manifest: &'a Manifest,
    path: String,
}

impl<'a> Pin<'a> {
    /// It must be released, whether or not it is ever [made](Self::make).
    pub(crate) fn new(store: &'a Store, manifest: &'a Manifest) -> Self {
        let path = path(&format!("{PIN}{}", uuid::Uuid::new_v4().simple()));
        Self { store, manifest, path }
    }

    pub(crate) async fn make(&self) -> Result<()> {
        hint::require_conditions(self.store).await?;
        self.store.put(&self.path, envelope::seal(self.manifest)?).await?;
        if self.is_in_versions().await? {
            return Ok(());
        }
        let tags = named(self.store).await?;
        if tags.values().any(|tagged| tagged.commit_id == self.manifest.commit_id) {
            return Ok(());
        }
        Err(self.lost())
    }

    /// Fails if it has expired, or has gone with the whole table.
    pub(crate) async fn require_held(&self) -> Result<()> {
        if self.store.exists(&self.path).await? || self.is_in_versions().await? {
            return Ok(());
        }
        Err(self.lost())
    }

    pub(crate) async fn release(self) {
        self.store.discard(&[self.path]).await;
    }

    async fn is_in_versions(&self) -> Result<bool> {
        let found =
            versions::read_if_whole(self.store, self.manifest.version, &Io::default()).await?;
        Ok(found.is_some_and(|found| found.commit_id == self.manifest.commit_id))
    }

    fn lost(&self) -> Error {
        let version = self.manifest.version;
        let message = format!("version {version} has been vacuumed, or its table was removed");
        Error::new(ErrorKind::NotFound, message)
    }
}

pub(crate) async fn create(
    store: &Store,
    name: &str,
    manifest: &Manifest,
    mode: PutMode,
) -> Result<()> {
    let pin = Pin::new(store, manifest);
    let created = create_pinned(&pin, name, mode).await;
    pin.release().await;
    created
}

async fn create_pinned(pin: &Pin<'_>, name: &str, mode: PutMode) -> Result<()> {
    let Pin { store, manifest, .. } = *pin;
    pin.make().await?;
    let location = store.path_to_change(&path(name))?;
    let bytes = envelope::seal(manifest)?;
    match store.put_as(&location, bytes, mode).await {
        Ok(_) => {}
        // It may be visible and yet not synced.
        Err(error) if is_local_failure(&error) => return Err(error.into()),
        Err(error) => {
            let found = read(store, name, &Io::default()).await.map_err(|_| Error::from(error))?;
            if found.commit_id != manifest.commit_id {
                let message = format!("the tag `{name}` already names version {}", found.version);
                return Err(Error::new(ErrorKind::AlreadyExists, message));
            }
        }
    }
    let held = pin.require_held().await;
    // A table that was made again here may have its own tag of that name.
    if held.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound)
        && read(store, name, &Io::default()).await?.commit_id == manifest.commit_id
    {
        store.objects.delete(&location).await?;
    }
    held
}

//! The `_versions` folder: one immutable manifest for each version.

use futures::TryStreamExt;
use object_store::PutMode;

use super::{Manifest, envelope};
use crate::io::Purpose;
use crate::{Error, ErrorKind, Io, Result, Store};

const FOLDER: &str = "_versions";

/// Names count down, so that a store which lists in order gives the latest version first.
fn path(version: u64) -> String {
    format!("{FOLDER}/{:020}.manifest", u64::MAX - version)
}

/// The versions that exist, oldest first.
pub(crate) async fn list(store: &Store, io: &Io) -> Result<Vec<u64>> {
    let files: Vec<_> = match store.objects.list(Some(&store.path(FOLDER))).try_collect().await {
        Err(_) if store.is_file().await => Vec::new(),
        files => files?,
    };
    io.record(Purpose::Index, 0);
    let number = |name: &str| name.strip_suffix(".manifest")?.parse::<u64>().ok();
    let numbers = files.iter().filter_map(|file| number(file.location.filename()?));
    let mut versions: Vec<_> = numbers.map(|number| u64::MAX - number).collect();
    versions.sort_unstable();
    Ok(versions)
}

pub(crate) async fn read(store: &Store, version: u64, io: &Io) -> Result<Manifest> {
    let (name, bytes) = (store.name(&path(version)), store.get(&path(version), io).await?);
    let manifest: Manifest = envelope::open(&name, &bytes)?;
    if manifest.version != version {
        return Err(Error::damaged(&name, format_args!("it holds version {}", manifest.version)));
    }
    Ok(manifest)
}

pub(crate) async fn latest(store: &Store, io: &Io) -> Result<Option<Manifest>> {
    match list(store, io).await?.last() {
        Some(&version) => Ok(Some(read(store, version, io).await?)),
        None => Ok(None),
    }
}

/// Creates the manifest's version if it is absent, and says whether this call did.
pub(crate) async fn create(store: &Store, manifest: &Manifest) -> Result<bool> {
    let (location, bytes) = (store.path(&path(manifest.version)), envelope::seal(manifest)?);
    let Err(error) = store.objects.put_opts(&location, bytes.into(), PutMode::Create.into()).await
    else {
        return Ok(true);
    };
    // A create that landed can still report failure, when its reply is lost or it is retried.
    match read(store, manifest.version, &Io::default()).await {
        Ok(found) => Ok(found.commit_id == manifest.commit_id),
        Err(unread) if unread.kind() == ErrorKind::NotFound => Err(error.into()),
        Err(unread) => Err(unread.context("cannot tell whether the commit landed")),
    }
}

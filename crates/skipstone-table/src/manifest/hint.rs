//! `_latest`, which makes finding the latest version quicker. One that is old, torn or absent costs
//! only time, so it is not synced, and a failure to write it is no error.
//!
//! In a local table, whose folders cannot be listed in order, it names a recent version. In a
//! bucket it is a copy of a recent manifest with its etag, which saves a request after the listing.

use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

use object_store::{PutMode, PutPayload};

use super::{Manifest, envelope};
use crate::{Error, ErrorKind, Io, Result, Store};

pub(crate) const NAME: &str = "_latest";

/// A version and its commit id.
pub(super) fn read_local(store: &Store) -> Option<(u64, String)> {
    envelope::open(NAME, &std::fs::read(store.local_path(NAME)?).ok()?).ok()
}

pub(super) async fn read_remote(store: &Store, io: &Io) -> Option<(String, Manifest)> {
    envelope::read(store, NAME, io).await.ok()
}

pub(super) async fn write(store: &Store, manifest: &Manifest, e_tag: Option<String>) -> Option<()> {
    match store.local_path(NAME) {
        Some(path) => {
            let bytes = envelope::seal(&(manifest.version, manifest.commit_id.clone())).ok()?;
            // Writing to the file that is there would go through a link, to wherever that leads.
            std::fs::remove_file(&path).ok();
            std::fs::File::create_new(path).ok()?.write_all(&bytes).ok()
        }
        None => store
            .put(NAME, envelope::seal(&(store.bucket.as_ref().and(e_tag)?, manifest.clone())).ok()?)
            .await
            .ok(),
    }
}

/// Refuses a bucket that would let two writers create one version. The hint is what this tries to
/// create twice, since losing that costs nothing.
pub(crate) async fn require_conditions(store: &Store) -> Result<()> {
    let Some(bucket) =
        store.bucket.as_ref().filter(|bucket| !bucket.keeps_conditions.load(Relaxed))
    else {
        return Ok(());
    };
    for _ in 0..2 {
        match store
            .objects
            .put_opts(&store.path(NAME), PutPayload::from_static(b"\n"), PutMode::Create.into())
            .await
        {
            Ok(_) => {}
            Err(object_store::Error::AlreadyExists { .. }) => {
                bucket.keeps_conditions.store(true, Relaxed);
                return Ok(());
            }
            Err(object_store::Error::NotImplemented { .. }) => break,
            Err(error) => match Error::from(error) {
                error if error.kind() == ErrorKind::Unsupported => break,
                error => {
                    return Err(error.context(format_args!("cannot write to `{}`", store.uri())));
                }
            },
        }
    }
    store.discard(&[NAME.into()]).await;
    let reason =
        "its store does not keep to If-None-Match, so writers could overwrite each other's commits";
    Err(Error::new(
        ErrorKind::Unsupported,
        format_args!("cannot write to `{}`: {reason}", store.uri()),
    ))
}

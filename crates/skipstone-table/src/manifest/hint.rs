//! `_latest`, which makes finding the latest version quicker. One that is old, torn or absent costs
//! only time, so it is not synced, and a failure to write it is no error.
//!
//! In a local table, whose folders cannot be listed in order, it names a recent version. In a
//! bucket it is a copy of a recent manifest with its etag, which saves a request after the listing.
//! It also has the roll-ups of the newest segments, which saves another.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::join_all;
use object_store::{PutMode, PutPayload};
use serde::{Deserialize, Serialize};

use super::check::{Body, Verdict};
use super::{Manifest, envelope};
use crate::io::BlockFile;
use crate::{Error, ErrorKind, Io, Result, Store};

pub(crate) const NAME: &str = "_latest";

/// A version and its commit id.
pub(super) fn read_local(store: &Store) -> Option<(u64, String)> {
    envelope::open(NAME, &std::fs::read(store.local_path(NAME)?).ok()?).ok()
}

/// How many bytes of segments a hint holds.
const MOST_ROOT_BYTES: u64 = 64 << 10;

/// A manifest's etag, the manifest, and by their paths the last bytes of some of its segments.
#[derive(Serialize, Deserialize)]
struct RemoteHint(String, Manifest, #[serde(default)] BTreeMap<String, String>);

impl Body for RemoteHint {
    fn check(&self) -> Verdict {
        self.1.check()
    }

    fn reader_features(&self) -> Vec<&'static str> {
        self.1.reader_features()
    }
}

/// A manifest's etag, and the manifest. The ends of its segments go to the cache.
pub(super) async fn read_remote(store: &Store, io: &Io) -> Option<(String, Manifest)> {
    let RemoteHint(e_tag, manifest, ends) = envelope::read(store, NAME, io).await.ok()?;
    for segment in &manifest.segments {
        if let Some(Ok(end)) = ends.get(&segment.path).map(|text| BASE64_STANDARD.decode(text)) {
            BlockFile::keep_end(&store.file(&segment.path, segment.size), end.into());
        }
    }
    Some((e_tag, manifest))
}

async fn newest_ends(store: &Store, manifest: &Manifest) -> BTreeMap<String, String> {
    let mut room = MOST_ROOT_BYTES;
    let mut reads = Vec::new();
    for segment in manifest.segments.iter().rev() {
        let Some(bytes) = segment.root_bytes.filter(|&bytes| bytes <= room) else { break };
        room -= bytes;
        reads.push(async move {
            let end = BlockFile::read_end(store.file(&segment.path, segment.size), bytes).await;
            Some((segment.path.clone(), BASE64_STANDARD.encode(end.ok()?)))
        });
    }
    join_all(reads).await.into_iter().flatten().collect()
}

pub(super) async fn write(store: &Store, manifest: &Manifest, e_tag: Option<String>) -> Option<()> {
    match store.local_path(NAME) {
        Some(path) => {
            let bytes = envelope::seal(&(manifest.version, manifest.commit_id.clone())).ok()?;
            // Writing to the file that is there would go through a link, to wherever that leads.
            std::fs::remove_file(&path).ok();
            std::fs::File::create_new(path).ok()?.write_all(&bytes).ok()
        }
        None => {
            let e_tag = store.bucket.as_ref().and(e_tag)?;
            let hint = RemoteHint(e_tag, manifest.clone(), newest_ends(store, manifest).await);
            store.put(NAME, envelope::seal(&hint).ok()?).await.ok()
        }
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
    if bucket.is_web() {
        let message = format!("cannot write to `{}`: a web server is only read", store.uri());
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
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

//! `_turn`, by which a writer that keeps losing asks the others to wait.
//!
//! Backing off is not enough: a writer in a loop starts each change first, and so wins every race.
//! The file is only a courtesy. No commit's safety rests on it, so a failure here is no error.

use std::time::{Duration, Instant};

use chrono::Utc;
use object_store::{ObjectStoreExt, PutMode};
use serde::{Deserialize, Serialize};

use crate::Store;

pub(crate) const NAME: &str = "_turn";

/// No turn lasts longer, and no writer waits longer for its own.
const LONGEST: Duration = Duration::from_secs(30);

/// What the file holds.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Claim {
    /// After so long, its writer is taken to have died.
    milliseconds: u64,
    /// If not, plain appends go on meanwhile.
    stops_appends: bool,
}

impl Claim {
    /// For work that `took` so long when it last failed.
    pub(crate) fn new(took: Duration, stops_appends: bool) -> Self {
        let time = (2 * took + Duration::from_secs(1)).min(LONGEST);
        Self { milliseconds: time.as_millis() as u64, stops_appends }
    }

    /// The one that holds now, if any.
    async fn current(store: &Store) -> Option<Self> {
        if store.local_path(NAME).is_some_and(|path| !path.is_file()) {
            return None;
        }
        let file = store.objects.get(&store.path(NAME)).await.ok()?;
        let age = (Utc::now() - file.meta.last_modified).num_milliseconds().unsigned_abs();
        let bytes = (file.meta.size < 1024).then_some(file)?.bytes().await.ok()?;
        let claim: Self = serde_json::from_slice(&bytes).ok()?;
        (age < claim.milliseconds.min(LONGEST.as_millis() as u64)).then_some(claim)
    }

    async fn write(self, store: &Store, mode: PutMode) -> object_store::Result<()> {
        let bytes = serde_json::to_vec(&self).unwrap_or_default();
        store.put_as(&store.path(NAME), bytes, mode).await.map(drop)
    }
}

/// It must be released, or else others wait until its claim ends.
#[derive(Debug)]
pub(crate) struct Turn(Store);

impl Turn {
    /// Waits for the turn, and takes it. Gives `None` if it cannot be had.
    pub(crate) async fn take(store: &Store, claim: Claim) -> Option<Self> {
        let start = Instant::now();
        while start.elapsed() < LONGEST {
            match claim.write(store, PutMode::Create).await {
                Ok(()) => return Some(Self(store.clone())),
                Err(object_store::Error::AlreadyExists { .. }) => {}
                Err(_) => return None,
            }
            // One that is there and does not hold was left by a writer that died.
            if !Self::wait_since(start, store, false).await {
                store.discard(&[NAME.into()]).await;
                pause(store).await;
            }
        }
        None
    }

    /// Waits while another writer has the turn, and says whether it had to.
    pub(crate) async fn wait(store: &Store, is_append: bool) -> bool {
        Self::wait_since(Instant::now(), store, is_append).await
    }

    async fn wait_since(start: Instant, store: &Store, is_append: bool) -> bool {
        let mut has_waited = false;
        while start.elapsed() < LONGEST
            && Claim::current(store).await.is_some_and(|claim| claim.stops_appends || !is_append)
        {
            has_waited = true;
            pause(store).await;
        }
        has_waited
    }

    pub(crate) async fn renew(&self, claim: Claim) {
        claim.write(&self.0, PutMode::Overwrite).await.ok();
    }

    pub(crate) async fn release(&self) {
        self.0.discard(&[NAME.into()]).await;
    }
}

/// Of a random length, so that those who wait have equal chances.
async fn pause(store: &Store) {
    let most = if store.is_remote() { 100 } else { 4 };
    tokio::time::sleep(Duration::from_millis(fastrand::u64(1..=most))).await;
}

//! Copying a version's files to the table's new name.
//!
//! A name that the table had before may still have those files, and a vacuum there may be about to
//! remove them. Copying them again would not help, since no store removes on condition.

use std::collections::BTreeSet;

use chrono::{DateTime, TimeDelta, Utc};
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;

use crate::manifest::tags::Pin;
use crate::manifest::versions;
use crate::{Error, ErrorKind, Io, Result, Store, Table, vacuum};

const COPIES_IN_FLIGHT: usize = 16;

/// What an interrupted rename has copied is an orphan, and vacuums leave those for longer than this.
const SAFE_AGE_OF_ORPHANS: TimeDelta = TimeDelta::days(1);

/// A file that the new name had already.
pub(super) struct Reused {
    path: String,
    modified: DateTime<Utc>,
}

impl Table {
    /// Those of this version that `target` lacks. A local copy is a link.
    pub(super) async fn copy_files(&self, target: &Store) -> Result<Vec<Reused>> {
        let snapshot = self.snapshot(&Io::default()).await?;
        let metadata = self.manifest.metadata_files(&self.store).await?;
        let of_fragments = snapshot.fragments().iter().flat_map(|fragment| fragment.own_files());
        let paths: BTreeSet<_> = metadata.iter().chain(of_fragments).collect();
        let copies = Vec::from_iter(paths.into_iter().map(|path| self.copy_file(path, target)));
        let copies = futures::stream::iter(copies).buffer_unordered(COPIES_IN_FLIGHT);
        let reused: Vec<_> = copies.try_collect().await?;
        Ok(reused.into_iter().flatten().collect())
    }

    async fn copy_file(&self, path: &str, target: &Store) -> Result<Option<Reused>> {
        if let Some(modified) = target.modified(path).await? {
            return Ok(Some(Reused { path: path.into(), modified }));
        }
        let to = target.path_to_change(path)?;
        let copied = target.objects.copy(&self.store.path(path), &to).await;
        let step = if target.is_remote() { "copy" } else { "make a hard link to" };
        copied.map_err(|it| Error::from(it).context(format_args!("cannot {step} `{path}`")))?;
        Ok(None)
    }

    /// Places `pin`, and fails unless every vacuum of this dropped table will then spare `reused`.
    pub(super) async fn keep_from_vacuums(&self, reused: Vec<Reused>, pin: &Pin<'_>) -> Result<()> {
        pin.place().await?;
        let store = &self.store;
        let safe_after = self.last_had_files().await?.max(Utc::now() - SAFE_AGE_OF_ORPHANS);
        let at_risk = reused.into_iter().filter(|file| file.modified <= safe_after);
        let at_risk = at_risk.map(|file| file.path).collect();
        if vacuum::are_all_needed(store, at_risk).await? {
            return Ok(());
        }
        let message = format!(
            "conflict: a vacuum may be removing the table's old files from `{}`: once it has ended, \
             `vacuum --orphans-older-than 0` there, and try again",
            store.uri()
        );
        Err(Error::new(ErrorKind::Conflict, message))
    }

    /// A time by the store's clock, after which no file came that a version of this dropped table
    /// has named. The drops that fence off failed renames do not count.
    async fn last_had_files(&self) -> Result<DateTime<Utc>> {
        let io = &Io::default();
        let mut first_drop = self.version();
        while first_drop > 1 {
            let before = versions::read_if_whole(&self.store, first_drop - 1, io).await?;
            if !before.is_some_and(|manifest| manifest.naming.is_dropped) {
                let dropped_at = self.store.modified(&versions::path(first_drop)).await?;
                return Ok(dropped_at.unwrap_or_else(Utc::now));
            }
            first_drop -= 1;
        }
        Ok(DateTime::<Utc>::MIN_UTC)
    }
}

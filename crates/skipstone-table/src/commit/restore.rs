//! Making an earlier version the latest, which is also the way back from a damaged manifest.

use futures::{StreamExt, TryStreamExt};

use super::{Action, Change, Operation};
use crate::manifest::tags::Pin;
use crate::manifest::{Manifest, SourcesChange, versions};
use crate::{Error, ErrorKind, Io, Result, Store, Table};

const CHECKS_IN_FLIGHT: usize = 32;

impl Table {
    /// Commits this version's columns and rows again, as the latest. This alone works where the
    /// latest manifest is damaged.
    pub async fn restore(&self) -> Result<Self> {
        self.restore_as(Operation::Restore).await
    }

    pub(crate) async fn restore_as(&self, operation: Operation) -> Result<Self> {
        self.check_writable()?;
        if self.is_ahead() {
            self.require_own_rows()?;
        }
        let pin = Pin::new(&self.store, &self.manifest);
        let mut change = Change::to(self, operation);
        let prepared = Box::pin(self.prepare_restore(&pin, &mut change)).await;
        let restored = change.commit_pinned(prepared, &self.store, Some(self.clone()), Some(&pin));
        let restored = restored.await;
        pin.release().await;
        Ok(restored?.table)
    }

    async fn prepare_restore(&self, pin: &Pin<'_>, change: &mut Change) -> Result<()> {
        pin.make().await?;
        // What this handle has read or checked may have changed since.
        let fresh = Self::new(&self.store, Manifest::clone(&self.manifest), Io::default());
        let checked = async {
            fresh.require_own_files().await?;
            change.revise(fresh.snapshot(&Io::default()).await?.locate_all().await?);
            fresh.follow_moves(change).await
        };
        let doing = format!("cannot restore version {}", self.version());
        checked.await.map_err(|error| error.context(doing))
    }

    /// Makes `change` follow the folders that its files have moved to, as the latest version does.
    async fn follow_moves(&self, change: &mut Change) -> Result<()> {
        let moves = Vec::from_iter(change.revisions().filter(|it| it.from.path != it.to.path));
        if moves.is_empty() {
            return Ok(());
        }
        let ours = self.manifest.sources(&self.store).await?;
        let latest = Self::open_entry(&self.store).await?.unwrap_or_else(|| self.clone());
        let latest = latest.manifest.sources(&self.store).await?;
        let mut sources = SourcesChange::default();
        for followed in ours.followed() {
            if moves.iter().any(|it| followed.holds(&it.from.path)) {
                sources.removed.insert(&followed);
            }
        }
        for followed in latest.followed() {
            if moves.iter().any(|it| followed.holds(&it.from.path) || followed.holds(&it.to.path)) {
                sources.added.insert(&followed);
            }
        }
        sources.added.signatures = latest.signatures;
        change.push(Action::Follow(Box::new(sources)));
        Ok(())
    }

    async fn require_own_files(&self) -> Result<()> {
        let snapshot = self.snapshot(&Io::default()).await?;
        let metadata = self.manifest.metadata_files(&self.store).await?;
        let of_fragments = snapshot.fragments().iter().flat_map(|fragment| fragment.own_files());
        let mut paths: Vec<_> = metadata.iter().chain(of_fragments).collect();
        paths.sort_unstable();
        paths.dedup();
        let checks: Vec<_> =
            paths.into_iter().map(|path| require_file(&self.store, path)).collect();
        futures::stream::iter(checks).buffered(CHECKS_IN_FLIGHT).try_collect().await
    }
}

async fn require_file(store: &Store, path: &str) -> Result<()> {
    if store.exists(path).await? {
        return Ok(());
    }
    Err(Error::damaged(&store.name(path), "it has gone"))
}

/// What a restore of `restored` commits on top of: the latest version, or else a stand-in for it.
///
/// Only a restore may do this, since only there has the user said which rows the table is to have.
pub(super) async fn base(store: &Store, restored: Option<&Table>) -> Result<Option<Table>> {
    let damage = match Table::latest_or(store, restored).await {
        Err(error) if error.kind() == ErrorKind::Damaged => error,
        latest => return latest,
    };
    let io = Io::default();
    let listed = versions::list(store, &io).await?;
    let mut last_whole = None::<Manifest>;
    for &version in listed.iter().rev() {
        let Some(manifest) = versions::read_if_whole(store, version, &io).await? else { continue };
        if last_whole.as_ref().is_some_and(|above| !above.is_stray_above(&manifest)) {
            break;
        }
        last_whole = Some(manifest);
    }
    let last_whole = last_whole.or_else(|| Some(Manifest::clone(&restored?.manifest)));
    // The damaged file keeps its number: with a gap, a stale hint would pass for the latest.
    let (last_whole, &version) = last_whole.zip(listed.last()).ok_or(damage)?;
    Ok(Some(Table::new(store, Manifest { version, ..last_whole }, io)))
}

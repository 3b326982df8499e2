//! Files that are read where they are, by a table that is only in memory and has no index of them.

use futures::future::BoxFuture;
use tokio::sync::Mutex;

use super::folder::Folder;
use super::{Found, add_files, columns};
use crate::commit::{Change, Committed, Operation};
use crate::io::Lister;
use crate::manifest::DEFAULT_ZONE_ROWS;
use crate::{Io, Progress, Result, Snapshot, Store, Table};

/// Adds `files` to `change`, with the zones that say nothing.
pub(super) async fn add_unindexed(
    overlay: &Store,
    change: &mut Change,
    mut files: Vec<Found>,
) -> Result<()> {
    for file in &mut files {
        file.from_footers = true;
        file.is_unindexed = true;
    }
    change.defers_indexes = true;
    add_files(overlay, change, None, files, &Progress::default(), &Io::default()).await
}

impl Table {
    /// The rows of the Parquet file, folder or glob at `place`. They are read with the settings of
    /// `store`, where nothing is written.
    pub fn of_files(store: &Store, place: Store) -> BoxFuture<'_, Result<Committed>> {
        Box::pin(async move {
            let io = &Io::default();
            let lister = &Mutex::new(Lister::default());
            let mut listed = Folder { place, may_be_glob: true, lister }.files().await?;
            listed.require_some()?;
            let overlay = &store.with_overlay();
            let columns =
                columns::settle(overlay, None, &mut listed.files, true, &mut listed.notes, io)
                    .await?;
            let mut change = Change::new(Operation::Adopt, columns, DEFAULT_ZONE_ROWS);
            add_unindexed(overlay, &mut change, listed.files).await?;
            let manifest = change.apply_to(overlay, None).await?;
            let snapshot = Snapshot::load(overlay, &manifest, io).await?;
            let table = Self::in_memory(store, manifest, snapshot, None);
            Ok(Committed { notes: listed.notes, ..Committed::nothing(&table) })
        })
    }
}

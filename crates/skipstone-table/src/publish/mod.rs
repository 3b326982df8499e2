//! Iceberg v2 metadata for the latest version, by which other engines read the table.
//!
//! Each version gets a metadata file with one snapshot. Its manifests are made for [groups](group) of
//! fragments, so a commit writes only those of the groups that it has changed.

mod avro;
mod bounds;
mod copy;
mod deletes;
mod entry;
mod fit;
mod group;
mod layout;
mod metadata;
mod publication;
mod schema;
mod types;

use futures::future::BoxFuture;

use crate::manifest::PUBLISH;
use crate::{Error, ErrorKind, Operation, Pairs, Result, Store, Table, Transaction, vacuum};
pub(crate) use group::GroupRecord;
pub(crate) use layout::{DATA, FOLDER, HINT, METADATA, hinted, version_of};
pub(crate) use publication::Publication;

/// Publishes the latest version, and has each commit do so from now on. Gives that version, and the
/// place of its metadata file.
pub fn publish(store: &Store) -> BoxFuture<'_, Result<(Table, String)>> {
    Box::pin(async move {
        let mut table = Table::open(store).await?;
        table.check_writable()?;
        if let Some(source) = table.source() {
            let message = format!(
                "cannot publish `{}`: other engines can read its source, `{}`",
                store.uri(),
                source.location
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        if !table.manifest.is_published() {
            // So a table that is refused stays as it was.
            publication::write(&table).await?;
            table = switch(&table, Some("true")).await?;
        }
        while !publication::write(&table).await? {
            let latest = Table::open(store).await?;
            if latest.commit_id() == table.commit_id() || !latest.manifest.is_published() {
                let message = "conflict: publishing was turned off meanwhile";
                return Err(Error::new(ErrorKind::Conflict, message));
            }
            table = latest;
        }
        table.publish_failure = None;
        let place = layout::place(store, &layout::metadata_path(table.version()));
        Ok((table, place))
    })
}

/// Stops publishing, and removes what was published. Gives the latest version.
pub fn unpublish(store: &Store) -> BoxFuture<'_, Result<Table>> {
    Box::pin(async move {
        let mut table = Table::open(store).await?;
        if table.manifest.is_published() {
            table = switch(&table, None).await?;
        }
        vacuum::remove_publications(store).await?;
        Ok(table)
    })
}

async fn switch(table: &Table, value: Option<&str>) -> Result<Table> {
    let values = [(PUBLISH.into(), value.map(String::from))].into();
    let mut transaction = Transaction::new(table, Operation::Configure);
    transaction.configure(Pairs { values, replaces: false });
    Ok(transaction.commit(Ok(())).await?.table)
}

/// Follows a commit that has `read` one version and made `table`. The commit stands either way.
pub(crate) async fn keep_current(read: Option<&Table>, table: &mut Table) {
    let outcome = if table.manifest.is_published() {
        publication::write(table).await.map(drop)
    } else if read.is_some_and(|read| read.manifest.is_published()) {
        vacuum::remove_publications(&table.store).await
    } else {
        return;
    };
    if let Err(error) = outcome {
        let version = table.version();
        let message = format!(
            "version {version} is committed, but Iceberg's readers still see an earlier one: {error}"
        );
        table.publish_failure = Some(message.into());
    }
}

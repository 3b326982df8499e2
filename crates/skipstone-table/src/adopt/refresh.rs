//! Following the adopted files and folders as they change.

use futures::future::BoxFuture;
use serde::Serialize;

use super::choices::locations;
use super::{AdoptOptions, Start};
use crate::{Io, Result, Store, Table, manifest};

/// What a refresh found.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Refreshed {
    /// Files that are new to the table.
    pub added: Vec<String>,
    /// Files that have other content, and were indexed again.
    pub changed: Vec<String>,
    /// Files that have gone, and whose rows have left the table.
    pub dropped: Vec<String>,
    /// The new paths of files that have moved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moved: Vec<String>,
    /// What else the user may want to know, a sentence each.
    pub notes: Vec<String>,
}

/// Indexes new and changed files, follows moved ones, and drops missing ones.
pub fn refresh<'a>(
    table: &'a Table,
    options: &'a AdoptOptions,
    io: &'a Io,
) -> BoxFuture<'a, Result<(Table, Refreshed)>> {
    Box::pin(async move {
        let mut start = Start::refresh(&table.stored(), options, io).await?;
        let report = std::mem::take(&mut start.report);
        Ok((start.commit(&table.store, options, io).await?.table, report))
    })
}

/// Lets the table in `store` take new content from `paths`, for this user. Nothing is written to it.
pub async fn trust(store: &Store, paths: &[String]) -> Result<()> {
    let table = Table::open(store).await?;
    manifest::trust::allow(&table.manifest, &locations(store, paths)?)
}

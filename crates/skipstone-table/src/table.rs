//! One version of a table.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt};
use serde::Serialize;
use tokio::sync::OnceCell;

use crate::manifest::{Manifest, versions};
use crate::{Catalog, Error, ErrorKind, Io, Result, Store};

/// An immutable snapshot. Clones are cheap, and later commits do not change it.
#[derive(Debug, Clone)]
pub struct Table {
    pub(crate) store: Store,
    pub(crate) manifest: Arc<Manifest>,
    catalog: Arc<OnceCell<Arc<Catalog>>>,
    /// What opening read, until a job takes it on its own account.
    opening: Io,
}

/// One entry of a table's history.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Version {
    /// Versions count from 1.
    pub version: u64,
    /// When it was committed.
    pub timestamp: DateTime<Utc>,
    /// What made it.
    pub operation: String,
    /// How many rows the table then had.
    pub rows: u64,
    /// How many fragments the table then had.
    pub fragments: usize,
}

impl Table {
    pub(crate) fn new(store: &Store, manifest: Manifest, opening: Io) -> Self {
        Self {
            store: store.clone(),
            manifest: Arc::new(manifest),
            catalog: Arc::default(),
            opening,
        }
    }

    /// Opens `version`, or else the latest one.
    pub async fn open(store: &Store, version: Option<u64>) -> Result<Self> {
        let (uri, io) = (store.uri(), Io::default());
        let existing = versions::list(store, &io).await?;
        let (Some(&first), Some(&last)) = (existing.first(), existing.last()) else {
            return Err(not_a_table(store).await);
        };
        let version = version.unwrap_or(last);
        if !existing.contains(&version) {
            let those = match first == last {
                true => format!("only version {last} exists"),
                false => format!("versions {first} to {last} exist"),
            };
            let message = format!("cannot open `{uri}` at version {version}: {those}");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        Ok(Self::new(store, versions::read(store, version, &io).await?, io))
    }

    /// Opens the latest version, or finds that there is no table yet.
    pub async fn open_if_exists(store: &Store) -> Result<Option<Self>> {
        let io = Io::default();
        let manifest = versions::latest(store, &io).await?;
        Ok(manifest.map(|manifest| Self::new(store, manifest, io)))
    }

    /// The number of the newest version, whichever this one is.
    pub async fn latest_version(&self) -> Result<u64> {
        Ok(versions::list(&self.store, &Io::default()).await?.pop().unwrap_or(self.version()))
    }

    /// Where the table is.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Which version this is.
    pub fn version(&self) -> u64 {
        self.manifest.version
    }

    /// What tells this version from every other, of this table or any.
    pub fn commit_id(&self) -> &str {
        &self.manifest.commit_id
    }

    /// The columns.
    pub fn schema(&self) -> &SchemaRef {
        &self.manifest.columns.schema
    }

    /// How many live rows there are.
    pub fn rows(&self) -> u64 {
        self.manifest.rows()
    }

    /// How many rows new zones get.
    pub fn zone_rows(&self) -> u32 {
        self.manifest.zone_rows.get()
    }

    /// How many fragments wait to have their seeds harvested.
    pub fn unharvested_fragments(&self) -> usize {
        self.manifest.waiting().count()
    }

    /// The fragments and their indexes. The first call reads them, and is charged for the opening.
    pub async fn catalog(&self, io: &Io) -> Result<Arc<Catalog>> {
        let load = || async {
            io.absorb(&self.opening);
            Catalog::load(&self.store, &self.manifest, io).await.map(Arc::new)
        };
        self.catalog.get_or_try_init(load).await.cloned()
    }

    /// Every version of the table, oldest first.
    pub async fn history(&self) -> Result<Vec<Version>> {
        let io = &Io::default();
        let entry = |version| async move {
            let manifest = versions::read(&self.store, version, io).await?;
            let (rows, fragments) = (manifest.rows(), manifest.fragment_count());
            let Manifest { timestamp, operation, .. } = manifest;
            Ok(Version { version, timestamp, operation, rows, fragments })
        };
        let numbers = futures::stream::iter(versions::list(&self.store, io).await?);
        numbers.map(entry).buffered(16).try_collect().await
    }
}

/// Says what is at a place that has no table.
pub(crate) async fn not_a_table(store: &Store) -> Error {
    let uri = store.uri();
    let message = if store.is_file().await {
        format!("`{uri}` is a file, not a table")
    } else if store.entries().await.is_ok_and(|entries| !entries.is_empty()) {
        format!(
            "`{uri}` is not a table: it has no versions; `load` and `adopt` make tables of files"
        )
    } else {
        format!("there is no table at `{uri}`")
    };
    Error::new(ErrorKind::NotFound, message)
}

/// Refuses to start a table on a file or, unless `among_others`, in a folder used for other things.
pub(crate) async fn require_room(store: &Store, among_others: bool) -> Result<()> {
    // A first write that failed, or one still under way, leaves these.
    let ours = |name: &String| ["_versions", "_fragments", "_indices", "data"].contains(&&**name);
    let foreign = |name: &String| !ours(name) && !name.starts_with('.');
    if store.is_file().await {
        return Err(not_a_table(store).await);
    }
    if !among_others && store.entries().await?.iter().any(foreign) {
        let message = format!("`{}` is not a table, and holds other files", store.uri());
        return Err(Error::new(ErrorKind::AlreadyExists, message + ": choose a new folder"));
    }
    Ok(())
}

//! One version of a table.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use arrow::datatypes::SchemaRef;
use futures::future::BoxFuture;
use tokio::sync::OnceCell;

use crate::commit::Draft;
use crate::commit::turn::{self, Turn};
use crate::io::OWN_FOLDERS;
use crate::manifest::{Manifest, SourceVersion, View, hint, versions};
use crate::prune::PartialSnapshots;
use crate::{ColumnDefault, CommitOptions, Error, ErrorKind, Io, Result, Snapshot, Store, folder};

/// An immutable snapshot. Clones are cheap, and later commits do not change it.
#[derive(Debug, Clone)]
pub struct Table {
    pub(crate) store: Store,
    pub(crate) manifest: Arc<Manifest>,
    pub(crate) loaded: Arc<Loaded>,
    /// What opening read, until a job takes it on its own account.
    pub(crate) opening: Io,
    pub(crate) commit_options: Arc<CommitOptions>,
    /// While a change is being run again through this handle.
    pub(crate) turn: Weak<Turn>,
    pub(crate) publish_failure: Option<Arc<str>>,
    pub(crate) unstored: Option<Arc<Unstored>>,
}

/// The snapshots that a handle and its clones have read.
#[derive(Debug, Default)]
pub(crate) struct Loaded {
    whole: OnceCell<Arc<Snapshot>>,
    pub(crate) partial: PartialSnapshots,
}

/// Why a handle has other rows than a stored version.
#[derive(Debug)]
pub(crate) enum Unstored {
    /// It has what the source has done since this one.
    Ahead(Table),
    Draft(Draft),
}

impl Table {
    pub(crate) fn new(store: &Store, mut manifest: Manifest, opening: Io) -> Self {
        manifest.name_indexes();
        Self {
            store: store.clone(),
            manifest: Arc::new(manifest),
            loaded: Arc::default(),
            opening,
            commit_options: Arc::default(),
            turn: Weak::new(),
            publish_failure: None,
            unstored: None,
        }
    }

    /// A version that is only in memory, on top of the `stored` one.
    pub(crate) fn in_memory(
        store: &Store,
        manifest: Manifest,
        snapshot: Snapshot,
        stored: Option<&Self>,
    ) -> Self {
        Self {
            loaded: Arc::new(Loaded { whole: Arc::new(snapshot).into(), ..Loaded::default() }),
            unstored: stored.map(|stored| Arc::new(Unstored::Ahead(stored.clone()))),
            ..Self::new(store, manifest, Io::default())
        }
    }

    /// Whether some of its metadata is in no store.
    pub(crate) fn is_in_memory(&self) -> bool {
        self.loaded.whole.get().is_some_and(|snapshot| snapshot.store.has_overlay())
    }

    /// Whether it has changes of its source that no refresh has committed.
    pub fn is_ahead(&self) -> bool {
        matches!(self.unstored.as_deref(), Some(Unstored::Ahead(_)))
    }

    /// Its version as that is stored, without such changes.
    #[must_use]
    pub fn stored(&self) -> Self {
        let Some(Unstored::Ahead(stored)) = self.unstored.as_deref() else { return self.clone() };
        Self { commit_options: self.commit_options.clone(), ..stored.clone() }
    }

    /// The Delta or Iceberg table whose rows it has, and which version of that.
    pub fn source(&self) -> Option<&SourceVersion> {
        self.manifest.source_table.as_ref().map(|source| &source.version)
    }

    /// Opens the latest version.
    pub async fn open(store: &Store) -> Result<Self> {
        match Self::open_entry(store).await? {
            Some(entry) if entry.is_dropped() => Err(was_dropped(store)),
            Some(entry) => entry.require_table().map(|()| entry),
            None => Err(has_no_versions(store).await),
        }
    }

    /// Opens the latest version, or finds that there is no table yet.
    pub fn open_if_exists(store: &Store) -> BoxFuture<'_, Result<Option<Self>>> {
        Box::pin(async move {
            let entry = Self::open_entry(store).await?.filter(|entry| !entry.is_dropped());
            entry.iter().try_for_each(Self::require_table)?;
            Ok(entry)
        })
    }

    /// Opens the latest version, though that may be a view or say that the table is dropped.
    pub fn open_entry(store: &Store) -> BoxFuture<'_, Result<Option<Self>>> {
        Box::pin(async move {
            let io = Io::default();
            let Some(mut manifest) = versions::latest(store, &io).await? else { return Ok(None) };
            manifest.naming.is_dropped |= folder::has_been_renamed(store, &manifest).await?;
            Ok(Some(Self::new(store, manifest, io)))
        })
    }

    /// As [`Self::open_entry`]. If that is `known`, what it has read is kept.
    pub(crate) async fn latest_or(store: &Store, known: Option<&Self>) -> Result<Option<Self>> {
        Ok(match (Self::open_entry(store).await?, known) {
            (Some(latest), Some(known))
                if latest.commit_id() == known.commit_id() && !latest.is_dropped() =>
            {
                Some(known.clone())
            }
            (None, Some(_)) => return Err(not_a_table(store).await),
            (latest, _) => latest,
        })
    }

    /// Whether this version says that there is no table of its name.
    pub fn is_dropped(&self) -> bool {
        self.manifest.naming.is_dropped
    }

    /// Its query, if it is a view.
    pub fn view(&self) -> Option<&View> {
        self.manifest.naming.view.as_ref()
    }

    pub(crate) fn require_table(&self) -> Result<()> {
        let uri = self.store.uri();
        if self.is_dropped() {
            let message = format!("`{uri}` was dropped in version {}", self.version());
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        let is_view =
            || Error::input(format_args!("`{uri}` is a view: only SQL on its folder reads it"));
        self.view().map_or(Ok(()), |_| Err(is_view()))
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

    /// Why the commit that gave this handle could not publish its version, if it could not.
    pub fn publish_failure(&self) -> Option<&str> {
        self.publish_failure.as_deref()
    }

    /// The columns.
    pub fn schema(&self) -> &SchemaRef {
        &self.manifest.columns.schema
    }

    /// The default of the column at `place` in the schema.
    pub fn column_default(&self, place: usize) -> Option<&ColumnDefault> {
        let columns = &self.manifest.columns;
        columns.default_of(*columns.ids.get(place)?)
    }

    /// Its settings, and the user's own keys.
    pub fn config(&self) -> &BTreeMap<String, String> {
        &self.manifest.config
    }

    /// What users have noted of it.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.manifest.metadata
    }

    /// How many live rows there are.
    pub fn rows(&self) -> u64 {
        self.manifest.rows()
    }

    /// Whether it has any index but its zone maps.
    pub fn has_secondary_indexes(&self) -> bool {
        !self.manifest.indexes.is_empty()
    }

    /// How many fragments there are.
    pub fn fragment_count(&self) -> usize {
        self.manifest.fragment_count()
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
    pub async fn snapshot(&self, io: &Io) -> Result<Arc<Snapshot>> {
        let load = || async {
            io.absorb(&self.opening);
            Snapshot::load(&self.store, &self.manifest, io).await.map(Arc::new)
        };
        self.loaded.whole.get_or_try_init(load).await.cloned()
    }
}

/// Says what is at a place that has no table.
pub async fn not_a_table(store: &Store) -> Error {
    match Table::open_entry(store).await {
        Ok(Some(entry)) if entry.is_dropped() => was_dropped(store),
        _ => has_no_versions(store).await,
    }
}

fn was_dropped(store: &Store) -> Error {
    let reason = "it was dropped or renamed, and UNDROP TABLE has it back";
    Error::new(ErrorKind::NotFound, format!("there is no table at `{}`: {reason}", store.uri()))
}

async fn has_no_versions(store: &Store) -> Error {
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
    let ours = |name: &String| {
        OWN_FOLDERS.contains(&&**name)
            || ["_versions", "_tags", hint::NAME, turn::NAME].contains(&&**name)
    };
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

//! Publishing one version, with whatever still serves of the last that was published.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::avro::{self, ManifestFile};
use super::group::{GROUP_IDS, Group};
use super::layout::{HINT, METADATA, hinted, metadata_path, publication_path};
use super::schema::{FieldIds, Schema};
use crate::manifest::check::{Body, Verdict};
use crate::manifest::{envelope, versions};
use crate::{Error, ErrorKind, Io, Result, Snapshot, Store, Table, vacuum};

/// What we keep beside a metadata file, so that we need not read Iceberg's own.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Publication {
    commit_id: String,
    pub(super) table_uuid: String,
    /// As [`Publisher::basis`].
    basis: String,
    schema_id: u32,
    pub(super) ids: FieldIds,
    /// For each partition spec, the field ids of the columns to which it gives constants.
    pub(super) specs: Vec<Vec<i32>>,
    groups: BTreeMap<u32, Group>,
    pub(super) manifest_list: String,
}

impl Body for Publication {
    /// Its paths are only read, and none can lead out of the table.
    fn check(&self) -> Verdict {
        Ok(())
    }
}

impl Publication {
    pub(crate) async fn read(store: &Store, version: u64) -> Result<Self> {
        envelope::read(store, &publication_path(version), &Io::default()).await
    }

    pub(super) fn manifests(&self) -> impl Iterator<Item = &ManifestFile> {
        self.groups.values().flat_map(|group| &group.manifests)
    }

    /// The paths of its [`GroupRecord`](super::GroupRecord)s.
    pub(crate) fn records(&self) -> impl Iterator<Item = &String> {
        self.groups.values().map(|group| &group.record)
    }

    /// The paths of its manifests, and of their list.
    pub(crate) fn avro_files(&self) -> impl Iterator<Item = &String> {
        self.manifests().map(|manifest| &manifest.path).chain([&self.manifest_list])
    }
}

/// Writes the files of one version.
pub(super) struct Publisher<'a> {
    pub(super) store: &'a Store,
    pub(super) snapshot: Arc<Snapshot>,
    pub(super) version: u64,
    pub(super) snapshot_id: i64,
    pub(super) schema: Schema,
    pub(super) schema_id: u32,
    /// A digest of what every manifest rests on: the columns, and where the table is.
    pub(super) basis: String,
    /// To remove if it fails.
    written: Mutex<Vec<String>>,
}

pub(super) fn digest(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).unwrap_or_default();
    blake3::hash(&json).to_hex()[..32].into()
}

/// Publishes `table`, unless that is done. Says false if it has been vacuumed or turned off meanwhile.
pub(super) fn write(table: &Table) -> BoxFuture<'_, Result<bool>> {
    Box::pin(async move {
        let written = write_on_the_last(table).await;
        written
            .map_err(|error| error.context(format_args!("cannot publish `{}`", table.store.uri())))
    })
}

async fn write_on_the_last(table: &Table) -> Result<bool> {
    let store = &table.store;
    if !store.is_local && store.bucket.is_none() {
        return Err(Error::new(ErrorKind::Unsupported, "no other engine can reach its files"));
    }
    let last = hinted(store).await?;
    let mut earlier = None;
    if let Some(last) = last {
        earlier = Publication::read(store, last).await.ok();
    }
    // A vacuum removes publications, then reads the others, and then removes files. So if the earlier
    // one is still there after ours is, it spares the files that they share.
    let mut metadata = prepare(table, earlier.clone()).await?;
    if let Some(last) = last.filter(|_| earlier.is_some())
        && !store.exists(&publication_path(last)).await?
    {
        metadata = prepare(table, None).await?;
    }
    if !store.exists(&versions::path(table.version())).await? {
        return Ok(false);
    }
    store.put(&metadata_path(table.version()), metadata).await?;
    point_to_newest(store, table.version()).await
}

/// Writes all that the metadata file of `table` names, and gives its bytes.
async fn prepare(table: &Table, earlier: Option<Publication>) -> Result<Vec<u8>> {
    let mut publication = earlier.unwrap_or_else(|| Publication {
        table_uuid: uuid::Uuid::new_v4().to_string(),
        ..Publication::default()
    });
    let schema = Schema::new(&table.manifest.columns, &mut publication.ids)?;
    let basis = digest(&(&schema.json, &schema.names, table.store.own_location()));
    if basis != publication.basis {
        publication.commit_id.clear();
        publication.basis = basis.clone();
        publication.schema_id = publication.schema_id.wrapping_add(1);
        publication.specs = vec![Vec::new()];
    }
    let commit = blake3::hash(table.commit_id().as_bytes());
    let publisher = Publisher {
        store: &table.store,
        snapshot: table.snapshot(&Io::default()).await?,
        version: table.version(),
        snapshot_id: i64::from_le_bytes(commit.as_bytes().as_chunks().0[0]) & i64::MAX,
        schema,
        schema_id: publication.schema_id,
        basis,
        written: Mutex::default(),
    };
    if publication.commit_id != table.commit_id() {
        publication.commit_id = table.commit_id().into();
        if let Err(error) = publisher.write_manifests(&mut publication).await {
            let written = publisher.written.into_inner().unwrap_or_else(PoisonError::into_inner);
            table.store.discard(&written).await;
            return Err(error);
        }
        table.store.put(&publication_path(table.version()), envelope::seal(&publication)?).await?;
    }
    let milliseconds = table.manifest.timestamp.timestamp_millis();
    Ok(publisher.metadata(&publication, milliseconds).to_string().into())
}

impl Publisher<'_> {
    pub(super) fn fresh_name(&self, folder: &str, extension: &str) -> String {
        let path = Store::fresh_name(folder, extension);
        self.written.lock().unwrap_or_else(PoisonError::into_inner).push(path.clone());
        path
    }

    /// Puts them in place of those that `publication` has of an earlier version.
    async fn write_manifests(&self, publication: &mut Publication) -> Result<()> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (place, fragment) in self.snapshot.fragments().iter().enumerate() {
            groups.entry(fragment.id / GROUP_IDS).or_default().push(place);
        }
        let earlier = std::mem::take(&mut publication.groups);
        for (number, places) in groups {
            let group = self.group(&places, earlier.get(&number), &mut publication.specs).await?;
            publication.groups.insert(number, group);
        }
        let list = avro::manifest_list(self, &Vec::from_iter(publication.manifests()))?;
        publication.manifest_list = self.fresh_name(METADATA, "avro");
        self.store.put(&publication.manifest_list, list).await
    }
}

/// Writers may finish in any order, so each looks again after it has set the hint. Says false if
/// publishing has been turned off since `version`.
async fn point_to_newest(store: &Store, mut version: u64) -> Result<bool> {
    let mut pointed = None;
    loop {
        let latest = Table::open(store).await?;
        if latest.version() > version && !latest.manifest.is_published() {
            return vacuum::remove_publications(store).await.map(|()| false);
        }
        for later in (version + 1..=latest.version()).rev() {
            if store.exists(&metadata_path(later)).await? {
                version = later;
                break;
            }
        }
        if pointed.replace(version) == Some(version) {
            return Ok(true);
        }
        store.put(HINT, version.to_string().into()).await?;
    }
}

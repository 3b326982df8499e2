//! Earlier versions: finding, listing and tagging them.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt};
use object_store::{ObjectStoreExt, PutMode};
use serde::Serialize;

use crate::manifest::{Manifest, SourceVersion, line, tags, versions};
use crate::{At, Error, ErrorKind, Io, Result, Store, Table};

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
    /// The tags that name it.
    pub tags: Vec<String>,
    /// What its writer said of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// What its writer stored with it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub properties: BTreeMap<String, String>,
    /// The version of the Delta or Iceberg table whose rows it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceVersion>,
}

impl Table {
    /// Opens the version that `at` names.
    pub fn open_at<'a>(store: &'a Store, at: &'a At) -> BoxFuture<'a, Result<Self>> {
        Box::pin(async move {
            let io = Io::default();
            let found = match at {
                At::Tag(name) => {
                    match tags::check_name(name).and(tags::read(store, name, &io).await) {
                        Err(error) if error.kind() == ErrorKind::NotFound => {
                            return Self::open(store).await.and(Err(error));
                        }
                        tagged => Some(tagged?),
                    }
                }
                At::Version(version) => match line::read(store, *version, &io).await? {
                    None => tags::named(store)
                        .await?
                        .into_values()
                        .find(|tagged| tagged.version == *version),
                    found => found,
                },
                At::Time(time) => as_of(store, *time, &io).await?,
            };
            if let Some(manifest) = found {
                let table = Self::new(store, manifest, io);
                return table.require_table().map(|()| table);
            }
            let last = Self::open(store).await?.version();
            let those = match line::list(store, &io).await?.first() {
                Some(&first) if first < last => format!("versions {first} to {last} exist"),
                _ => format!("only version {last} exists"),
            };
            let wanted = match at {
                At::Version(version) => format!("version {version}"),
                At::Time(time) => format!("{time}, which is before them all"),
                At::Tag(name) => name.clone(),
            };
            Err(Error::new(
                ErrorKind::NotFound,
                format_args!("cannot open `{}` at {wanted}: {those}", store.uri()),
            ))
        })
    }

    /// Every version of the table, oldest first, but for those whose manifests are damaged.
    pub async fn history(&self) -> Result<Vec<Version>> {
        let entry = |manifest: Manifest| {
            let rows = manifest.rows();
            let fragments = manifest.fragment_count();
            let Manifest { version, timestamp, operation, message, properties, .. } = manifest;
            let source = manifest.source_table.map(|source| source.version);
            let tags = Vec::new();
            (
                version,
                Version {
                    version,
                    timestamp,
                    operation,
                    rows,
                    fragments,
                    tags,
                    message,
                    properties,
                    source,
                },
            )
        };
        let io = &Io::default();
        let read = |version| async move {
            Ok::<_, Error>(versions::read_if_whole(&self.store, version, io).await?.map(entry))
        };
        let numbers = futures::stream::iter(line::list(&self.store, io).await?);
        let entries: Vec<_> = numbers.map(read).buffered(16).try_collect().await?;
        let mut entries: BTreeMap<_, _> = entries.into_iter().flatten().collect();
        for (name, manifest) in tags::named(&self.store).await? {
            let (version, entry) = entry(manifest);
            entries.entry(version).or_insert(entry).tags.push(name);
        }
        Ok(entries.into_values().collect())
    }

    /// The version that each tag names.
    pub async fn tags(&self) -> Result<BTreeMap<String, u64>> {
        let named = tags::named(&self.store).await?.into_iter();
        Ok(named.map(|(name, manifest)| (name, manifest.version)).collect())
    }

    /// Names this version, and keeps it from vacuum.
    pub async fn create_tag(&self, name: &str) -> Result<()> {
        tags::check_name(name)?;
        self.check_taggable()?;
        tags::create(&self.store, name, &self.manifest, PutMode::Create).await
    }

    /// Makes a tag that exists name this version instead.
    pub async fn move_tag(&self, name: &str) -> Result<()> {
        tags::check_name(name)?;
        self.check_taggable()?;
        tags::read(&self.store, name, &Io::default()).await?;
        tags::create(&self.store, name, &self.manifest, PutMode::Overwrite).await
    }

    fn check_taggable(&self) -> Result<()> {
        if self.is_ahead() {
            let message = format!(
                "the source has changed since version {}, so a tag would name other rows: \
                 `refresh` first, or give that version",
                self.version()
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        self.check_writable()
    }

    /// Removes a tag, whichever version it names.
    pub async fn delete_tag(&self, name: &str) -> Result<()> {
        tags::check_name(name)?;
        match tags::read(&self.store, name, &Io::default()).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(error),
            _ => Ok(self
                .store
                .objects
                .delete(&self.store.path_to_change(&tags::path(name))?)
                .await?),
        }
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        crate::manifest::envelope::require_features(
            self.store.uri(),
            "write to",
            &self.manifest.writer_features,
        )
    }
}

async fn as_of(store: &Store, time: DateTime<Utc>, io: &Io) -> Result<Option<Manifest>> {
    let all = line::list(store, io).await?;
    let mut found = None;
    let mut open = &all[..];
    while let (before, [middle, after @ ..]) = open.split_at(open.len() / 2) {
        match versions::read(store, *middle, io).await? {
            Some(manifest) if manifest.timestamp > time => open = before,
            manifest => (found, open) = (manifest, after),
        }
    }
    match found {
        None => tagged_as_of(store, time, &all).await,
        found => Ok(found),
    }
}

/// Looks among the versions that only tags still hold, for a `time` before all those `listed`.
async fn tagged_as_of(
    store: &Store,
    time: DateTime<Utc>,
    listed: &[u64],
) -> Result<Option<Manifest>> {
    let tags = tags::named(store).await?;
    let before = tags.iter().filter(|(_, tagged)| tagged.timestamp <= time);
    let Some((name, last)) = before.max_by_key(|(_, tagged)| tagged.version) else {
        return Ok(None);
    };
    // Only the next version can tell how long this one stayed the latest.
    let next = last.version + 1;
    if last.timestamp == time
        || listed.contains(&next)
        || tags.values().any(|tagged| tagged.version == next && tagged.timestamp > time)
    {
        return Ok(Some(last.clone()));
    }
    let message = format!(
        "cannot open `{}` at {time}: the version of that time may have been vacuumed; the last \
         that is kept from before it is version {}, tagged `{name}`",
        store.uri(),
        last.version
    );
    Err(Error::new(ErrorKind::NotFound, message))
}

//! Finds the Parquet files that some paths stand for.

use std::collections::{BTreeSet, HashSet};

use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};
use serde::{Deserialize, Serialize};
use skipstone_files::paths::{self, Partition, Reach};

use crate::io::{Lister, Record, Shape, names};
use crate::manifest::{ColumnFile, Deletion, Layout, Sources};
use crate::{Error, ErrorKind, Result, Store};

const LOOKS_IN_FLIGHT: usize = 32;

/// A file that may have to be indexed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Found {
    /// It has content only if the table has had this file before.
    pub(crate) record: Record,
    /// What its folders say, or why that is not clear.
    #[serde(skip, default = "no_partitions")]
    pub(super) partitions: Result<Vec<Partition>, String>,
    /// Until the columns are settled, that of the file that it replaces.
    pub(super) layout: Layout,
    /// The rows that the table had deleted from it.
    pub(super) deletion: Option<Deletion>,
    /// The columns that the table had given its rows.
    pub(super) column_files: Vec<ColumnFile>,
    pub(super) from_footers: bool,
    /// Whether new content may be taken from it.
    pub(super) is_trusted: bool,
}

fn no_partitions() -> Result<Vec<Partition>, String> {
    Ok(Vec::new())
}

impl Found {
    fn new(record: Record, partitions: Result<Vec<Partition>, String>, is_trusted: bool) -> Self {
        let layout = Layout::default();
        Self {
            record,
            partitions,
            layout,
            deletion: None,
            column_files: Vec::new(),
            from_footers: false,
            is_trusted,
        }
    }

    pub(super) fn refused(&self, error: Error) -> Error {
        error.context(format_args!("cannot adopt `{}`", self.record.path))
    }
}

#[derive(Default)]
pub(super) struct Listing {
    /// Each once, and a folder's in name order.
    pub(super) files: Vec<Found>,
    /// Those of the sources that are folders or globs.
    pub(super) sources: Sources,
    /// Every source, as a manifest names it.
    pub(super) places: BTreeSet<String>,
    /// On what was passed over.
    pub(super) notes: Vec<String>,
    seen: HashSet<String>,
    lister: Lister,
}

impl Listing {
    pub(super) fn new(table: &Store) -> Self {
        Self { lister: Lister::around(table), ..Self::default() }
    }

    /// The files of `sources`, each of which must have some.
    pub(super) async fn of(table: &Store, sources: &[Store]) -> Result<Self> {
        let mut listing = Self::new(table);
        for source in sources {
            let (shape, files) = listing.add(source, true, true).await?;
            if files == 0 {
                let place = if shape == Shape::Glob { "that matches" } else { "at" };
                let message = format!("there is no Parquet file {place} `{}`", source.uri());
                return Err(Error::new(ErrorKind::NotFound, message));
            }
        }
        Ok(listing)
    }

    /// Adds the files of `source`. Says what it is, and how many it has.
    pub(super) async fn add(
        &mut self,
        source: &Store,
        may_be_glob: bool,
        is_trusted: bool,
    ) -> Result<(Shape, usize)> {
        let uri = source.uri();
        let location = source.own_location();
        let listed = self.lister.list(source, may_be_glob).await;
        let listed = listed.map_err(|error| error.context(format_args!("cannot adopt `{uri}`")))?;
        self.places.insert(location.clone());
        match listed.shape {
            Shape::File => false,
            Shape::Folder => self.sources.folders.insert(location),
            Shape::Glob => self.sources.globs.insert(location),
        };
        let named_in = (listed.shape == Shape::File).then(|| named_folder(source)).flatten();
        let mut others = 0;
        for (meta, reach) in &listed.files {
            if *reach != Reach::Named && !is_parquet(source, meta).await? {
                others += 1;
                continue;
            }
            let real = source.real_path(&meta.location);
            let location = source.location(&real);
            if !self.seen.insert(location.clone()) {
                continue;
            }
            let partitions = match &named_in {
                Some(folder) => paths::partitions(&names(folder), usize::MAX, &folders(&real)),
                None => paths::partitions(&folders(&meta.location), listed.given, &folders(&real)),
            };
            let mut record = Record::listed(source, meta);
            if source.is_local {
                let gone =
                    || Error::new(ErrorKind::NotFound, format_args!("`{location}` has gone"));
                record = Record::of(source, &location).await?.ok_or_else(gone)?;
            }
            self.files.push(Found::new(record, partitions, is_trusted));
        }
        self.notes.extend(listed.note.map(|note| format!("`{uri}`: {note}")));
        if others > 0 {
            self.notes.push(format!("`{uri}`: passed over {others} file(s) not named as Parquet"));
        }
        Ok((listed.shape, listed.files.len() - others))
    }

    pub(super) fn has(&self, location: &str) -> bool {
        self.seen.contains(location)
    }

    /// Adds the files at those of `locations` that it lacks, as far as there are any.
    pub(super) async fn add_each(&mut self, table: &Store, locations: Vec<String>) -> Result<()> {
        let mut looks = Vec::new();
        for location in locations {
            if self.has(&location) {
                continue;
            }
            // A link may since have taken the place of a file that was listed where it now is.
            let place = table.at_location(&location)?;
            let location = place.location(&place.real_path(&place.root));
            if self.seen.insert(location.clone()) {
                looks.push(async move { Record::of(table, &location).await });
            }
        }
        let records: Vec<_> =
            futures::stream::iter(looks).buffered(LOOKS_IN_FLIGHT).try_collect().await?;
        for record in records.into_iter().flatten() {
            let partitions = partitions_at(&record.path);
            self.files.push(Found::new(record, partitions, false));
        }
        Ok(())
    }
}

/// What the folders of a file say, if it is named by this `location`.
pub(super) fn partitions_at(location: &str) -> Result<Vec<Partition>, String> {
    let folder = location.rsplit_once('/').map_or("", |(folder, _)| folder);
    let folders: Vec<_> = folder.split('/').collect();
    paths::partitions(&folders, folders.len(), &folders)
}

fn folders(file: &Path) -> Vec<&str> {
    let mut names = names(file);
    names.pop();
    names
}

/// The folder in which the caller named a local file, which may be a link to another.
fn named_folder(file: &Store) -> Option<Path> {
    let named = std::path::absolute(file.uri()).ok().filter(|_| file.is_local)?;
    Path::from_filesystem_path(named.parent()?).ok()
}

async fn is_parquet(source: &Store, file: &ObjectMeta) -> Result<bool> {
    Ok(match file.location.filename().and_then(paths::is_parquet_name) {
        Some(by_name) => by_name,
        None if file.size < 4 => false,
        None => paths::starts_as_parquet(&source.objects.get_range(&file.location, 0..4).await?),
    })
}

//! Finds the Parquet files that some paths stand for.

use std::collections::{BTreeSet, HashSet};

use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use skipstone_files::paths::{self, Partition};

use super::folder::FolderFiles;
use super::logged::LogFacts;
use crate::io::{Record, Shape};
use crate::manifest::{ColumnFile, Deletion, Layout, Sources};
use crate::{Error, Result, Store};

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
    /// Whether only its layout is wanted, so that each of its rows is read and checked.
    pub(super) is_unindexed: bool,
    /// Whether new content may be taken from it.
    pub(super) is_trusted: bool,
    /// Present if it is a source table's.
    pub(super) logged: Option<LogFacts>,
}

fn no_partitions() -> Result<Vec<Partition>, String> {
    Ok(Vec::new())
}

impl Found {
    pub(super) fn new(record: Record, partitions: Result<Vec<Partition>, String>) -> Self {
        let layout = Layout::default();
        Self {
            record,
            partitions,
            layout,
            deletion: None,
            column_files: Vec::new(),
            from_footers: false,
            is_unindexed: false,
            is_trusted: false,
            logged: None,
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
}

impl Listing {
    /// Adds those of `listed` that it lacks.
    pub(super) fn add(&mut self, listed: FolderFiles, is_trusted: bool) {
        let location = listed.place.own_location();
        self.places.insert(location.clone());
        match listed.shape {
            Shape::File => false,
            Shape::Folder => self.sources.folders.insert(location),
            Shape::Glob => self.sources.globs.insert(location),
        };
        for file in listed.files {
            if self.seen.insert(file.record.path.clone()) {
                self.files.push(Found { is_trusted, ..file });
            }
        }
        self.notes.extend(listed.notes);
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
            self.files.push(Found::new(record, partitions));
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

//! Finds the Parquet files that some paths stand for.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};
use serde::{Deserialize, Serialize};

use crate::io::{File, Lister, Shape, names};
use crate::manifest::Sources;
use crate::paths::{self, Partition, Reach};
use crate::{Error, ErrorKind, Result, Store};

pub(crate) struct Found {
    pub(crate) file: Arc<File>,
    pub(crate) stamp: String,
    /// What its folders say, or why that is not clear.
    pub(super) partitions: Result<Vec<Partition>, String>,
    /// Until the columns are settled, that of the file that it replaces.
    pub(crate) layout: Layout,
}

/// Where a file has the table's columns, as its fragment will record it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(super) columns: Vec<Range<u32>>,
    pub(super) constants: BTreeMap<u32, String>,
}

impl Layout {
    pub(super) fn ids(&self) -> Vec<u32> {
        self.columns.iter().cloned().flatten().collect()
    }
}

impl Found {
    pub(crate) fn new(
        store: &Store,
        location: &str,
        size: u64,
        stamp: String,
        layout: Layout,
    ) -> Result<Self> {
        let file = Arc::new(File::adopted(store, location, size, &stamp)?);
        Ok(Self { file, stamp, partitions: Ok(Vec::new()), layout })
    }

    /// Whether it is still the file that had this size and stamp.
    pub(super) fn is(&self, size: u64, stamp: &str) -> bool {
        self.file.size == size && self.stamp == stamp
    }

    pub(super) fn refused(&self, error: Error) -> Error {
        error.context(format_args!("cannot adopt `{}`", self.file.name))
    }
}

#[derive(Default)]
pub(super) struct Listing {
    /// Each once, and a folder's in name order.
    pub(super) files: Vec<Found>,
    /// Those of the sources that are folders or globs.
    pub(super) sources: Sources,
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
            let (shape, files) = listing.add(source, true).await?;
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
    ) -> Result<(Shape, usize)> {
        let (uri, location) = (source.uri(), source.location(&source.root));
        let listed = self.lister.list(source, may_be_glob).await;
        let listed = listed.map_err(|error| error.context(format_args!("cannot adopt `{uri}`")))?;
        match listed.shape {
            Shape::File => false,
            Shape::Folder => self.sources.folders.insert(location.trim_end_matches('/').into()),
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
            let stamp = File::stamp(source, meta);
            let found = Found::new(source, &location, meta.size, stamp, Layout::default())?;
            self.files.push(Found { partitions, ..found });
        }
        if others > 0 {
            self.notes.push(format!("`{uri}`: passed over {others} file(s) not named as Parquet"));
        }
        Ok((listed.shape, listed.files.len() - others))
    }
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

//! Files and folders of a table that others write.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt};
use skipstone_files::{Error, Result};
use skipstone_table::Store;
use tokio::runtime::Handle;

/// For a file that is read whole, and again once it is decompressed.
pub(crate) const MOST_BYTES: u64 = 1 << 30;

#[derive(Debug, Clone)]
pub(crate) struct Place {
    store: Store,
    pub(crate) runtime: Handle,
}

impl Place {
    pub(crate) fn new(store: &Store) -> Self {
        Self { store: store.clone(), runtime: Handle::current() }
    }

    /// Its whole path or URL.
    pub(crate) fn location(&self) -> String {
        self.store.own_location()
    }

    fn at(&self, location: &str) -> Result<Self> {
        Ok(Self { store: self.store.beside(location)?, ..self.clone() })
    }

    pub(crate) fn join(&self, relative: &str) -> Result<Self> {
        self.at(&format!("{}/{relative}", self.location()))
    }

    pub(crate) fn parent(&self) -> Result<Self> {
        let location = self.location();
        let parent = location.rsplit_once('/').map_or("", |(parent, _)| parent);
        self.at(if parent.is_empty() { "/" } else { parent })
    }

    /// What the table in this folder means by a whole path or URL, as Hadoop spells those.
    pub(crate) fn absolute(&self, named: &str) -> Result<Self> {
        let local = named.strip_prefix("file://").or(named.strip_prefix("file:")).unwrap_or(named);
        match local.split_once("://") {
            Some(("s3a" | "s3n", key)) => self.at(&format!("s3://{key}")),
            Some(_) => self.at(local),
            None if local.starts_with('/') && !self.store.is_remote() => self.at(local),
            None => Err(Error::input(format_args!("it names `{named}`, outside its folder"))),
        }
    }

    /// A store that reaches only what is in this folder.
    pub(crate) fn as_store(&self) -> Arc<dyn ObjectStore> {
        let (objects, path) = self.store.objects();
        Arc::new(PrefixStore::new(objects.clone(), path.clone()))
    }

    fn wait<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        let failed = |error| Error::from(error).context(format_args!("`{}`", self.location()));
        self.runtime.block_on(request).map_err(failed)
    }

    /// Whether any file is below this folder.
    pub(crate) fn has_files(&self) -> Result<bool> {
        let (objects, path) = self.store.objects();
        Ok(self.wait(objects.list(Some(path)).take(1).try_collect::<Vec<_>>())?.len() == 1)
    }

    /// The names of the files directly in this folder.
    pub(crate) fn file_names(&self) -> Result<Vec<String>> {
        let (objects, path) = self.store.objects();
        let files = self.wait(objects.list_with_delimiter(Some(path)))?.objects;
        Ok(files.iter().filter_map(|file| file.location.filename()).map(String::from).collect())
    }

    pub(crate) fn size(&self) -> Result<u64> {
        let (objects, path) = self.store.objects();
        Ok(self.wait(objects.head(path))?.size)
    }

    pub(crate) fn read(&self) -> Result<Bytes> {
        let (objects, path) = self.store.objects();
        let reply = self.wait(objects.get(path))?;
        if reply.meta.size > MOST_BYTES {
            return Err(self.too_large());
        }
        self.wait(reply.bytes())
    }

    pub(crate) fn too_large(&self) -> Error {
        Error::input(format_args!("`{}` is larger than the limit of 1 GiB", self.location()))
    }

    /// `size` is that of the file, which the `ranges` must lie in.
    pub(crate) fn read_ranges(&self, ranges: &[Range<u64>], size: u64) -> Result<Vec<Bytes>> {
        if ranges.iter().any(|range| range.start > range.end || range.end > size) {
            return Err(Error::input("it refers to bytes past its end"));
        }
        let (objects, path) = self.store.objects();
        self.wait(objects.get_ranges(path, ranges))
    }
}

//! Files and folders of a table that others write.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::prefix::PrefixStore;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use skipstone_files::{Error, ErrorKind, Result};
use skipstone_table::Store;
use tokio::runtime::Handle;

/// For a file that is read whole, and again once it is decompressed.
pub(crate) const MOST_BYTES: u64 = 1 << 30;

/// Differs once another file has that name.
pub(crate) fn stamp(file: &ObjectMeta) -> String {
    let name = file.location.filename().unwrap_or_default();
    format!("{name} {} {}", file.size, file.last_modified.timestamp_micros())
}

/// One spelling for the several that Hadoop has.
pub(crate) fn plain_location(named: &str) -> String {
    let local = named.strip_prefix("file://").or(named.strip_prefix("file:")).unwrap_or(named);
    match local.split_once("://") {
        Some(("s3a" | "s3n", key)) => format!("s3://{key}"),
        _ => local.trim_start_matches("./").into(),
    }
}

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

    /// The last part of that.
    pub(crate) fn name(&self) -> &str {
        self.store.objects().1.filename().unwrap_or_default()
    }

    pub(crate) fn at(&self, location: &str) -> Result<Self> {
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
        self.named(named, !self.store.is_remote())
    }

    /// As [`Self::absolute`]. What others write in a bucket must not name a local file.
    pub(crate) fn named(&self, named: &str, may_be_local: bool) -> Result<Self> {
        let plain = &*plain_location(named);
        match plain.split_once("://") {
            Some((scheme, _)) if ["s3", "gs", "az"].contains(&scheme) => self.at(plain),
            Some((scheme, _)) => {
                Err(crate::unsupported(format_args!("it has a file at {scheme}://")))
            }
            None if plain.starts_with('/') && may_be_local => self.at(plain),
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

    /// Whether this may be a folder, as far as shows without a request.
    pub(crate) fn may_be_folder(&self) -> bool {
        self.store.is_remote() || std::path::Path::new(&self.location()).is_dir()
    }

    /// Whether any file is below this folder.
    pub(crate) fn has_files(&self) -> Result<bool> {
        let (objects, path) = self.store.objects();
        Ok(self.wait(objects.list(Some(path)).take(1).try_collect::<Vec<_>>())?.len() == 1)
    }

    /// The files directly in this folder.
    pub(crate) fn files(&self) -> Result<Vec<ObjectMeta>> {
        let (objects, path) = self.store.objects();
        Ok(self.wait(objects.list_with_delimiter(Some(path)))?.objects)
    }

    /// The files directly in this folder whose names come after `name`.
    pub(crate) fn files_after(&self, name: &str) -> Result<Vec<ObjectMeta>> {
        let (objects, path) = self.store.objects();
        let offset = path.clone().join(name);
        let mut files: Vec<_> =
            self.wait(objects.list_with_offset(Some(path), &offset).try_collect())?;
        files.retain(|file| file.location.parts().count() == offset.parts().count());
        Ok(files)
    }

    /// The file that is here, if one is.
    pub(crate) fn head(&self) -> Result<Option<ObjectMeta>> {
        let (objects, path) = self.store.objects();
        match self.wait(objects.head(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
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

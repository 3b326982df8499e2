//! The place of a table, or of files to adopt.

use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};

use super::cache::Cache;
use super::{File, Io, Purpose};
use crate::{Error, ErrorKind, Result};

/// How many of the 32 hexadecimal digits in the name of one of our files are random.
const RANDOM_DIGITS: usize = 24;

/// A folder in an object store.
#[derive(Debug, Clone)]
pub struct Store {
    pub(crate) objects: Arc<dyn ObjectStore>,
    pub(crate) root: Path,
    pub(crate) is_local: bool,
    pub(crate) lists_in_order: bool,
    pub(super) cache: Option<&'static Cache>,
    uri: Arc<str>,
}

impl Store {
    /// The place that a path or a `file://` URL names. It need not exist yet.
    pub fn at(uri: &str) -> Result<Self> {
        let refuse = |reason: &dyn std::fmt::Display| {
            Error::new(ErrorKind::InvalidArgument, format_args!("cannot use `{uri}`: {reason}"))
        };
        let path = match url::Url::parse(uri) {
            Ok(url) if uri.contains("://") => (url.to_file_path().ok())
                .filter(|_| url.scheme() == "file")
                .ok_or_else(|| refuse(&"only local paths and file:// URLs are supported"))?,
            _ => PathBuf::from(uri),
        };
        let path = resolve(&path).map_err(|error| refuse(&error))?;
        Ok(Self {
            // Without fsync, an acknowledged commit could be lost with the power.
            objects: Arc::new(LocalFileSystem::new().with_fsync(true)),
            root: Path::from_absolute_path(path).map_err(|error| refuse(&error))?,
            is_local: true,
            lists_in_order: false,
            cache: Some(Cache::of_this_process()),
            uri: uri.into(),
        })
    }

    /// The folder `root` of any object store, known in messages as `uri`. The store must list
    /// files in the order of their names.
    pub fn new(objects: Arc<dyn ObjectStore>, root: Path, uri: &str) -> Self {
        Self {
            objects,
            root,
            is_local: false,
            lists_in_order: true,
            cache: Some(Cache::of_this_process()),
            uri: uri.into(),
        }
    }

    /// The same place, from which everything is read anew.
    pub(crate) fn uncached(&self) -> Self {
        Self { cache: None, ..self.clone() }
    }

    /// The place as the user gave it.
    pub fn uri(&self) -> &str {
        &self.uri
    }

    /// The path of something in this folder. It cannot leave the folder: `..` is escaped.
    pub(crate) fn path(&self, relative: &str) -> Path {
        relative.split('/').fold(self.root.clone(), |path, part| path.join(part))
    }

    /// `path` with symbolic links followed, so that a file has one name however it is reached.
    pub(crate) fn real_path(&self, path: &Path) -> Path {
        let real = || {
            let local = LocalFileSystem::new().path_to_filesystem(path).ok()?;
            Path::from_filesystem_path(local).ok()
        };
        let real = self.is_local.then(real).flatten();
        real.unwrap_or_else(|| path.clone())
    }

    /// How a manifest names `path` of this store, wherever the table is.
    pub(crate) fn location(&self, path: &Path) -> String {
        format!("/{path}")
    }

    /// The place that [`Self::location`] named.
    pub(crate) fn at_location(&self, location: &str) -> Result<Self> {
        Ok(Self {
            root: Path::parse(location).map_err(Error::input)?,
            uri: location.into(),
            ..self.clone()
        })
    }

    /// Where in the file system something in this folder is, if it is there.
    pub(crate) fn local_path(&self, relative: &str) -> Option<PathBuf> {
        self.is_local.then(|| PathBuf::from(format!("/{}", self.path(relative))))
    }

    /// Whether `name` could have come from [`Self::fresh_name`].
    pub(crate) fn is_fresh_name(name: &str) -> bool {
        let stem = name.split_once('.').map(|(stem, _)| stem);
        stem.is_some_and(|stem| {
            stem.get(..RANDOM_DIGITS).is_some_and(|start| signed(start) == stem)
        })
    }

    /// How messages name something in this folder.
    pub(crate) fn name(&self, relative: &str) -> String {
        format!("{}/{relative}", self.uri.trim_end_matches('/'))
    }

    /// A name that no other file has, for a new file in `folder`.
    pub(crate) fn fresh_name(folder: &str, extension: &str) -> String {
        let random = uuid::Uuid::new_v4().simple().to_string();
        format!("{folder}/{}.{extension}", signed(&random[..RANDOM_DIGITS]))
    }

    /// A file that the table wrote.
    pub(crate) fn file(&self, relative: &str, size: u64) -> File {
        File::new(self, self.path(relative), self.name(relative), size, None)
    }

    pub(crate) async fn get(&self, relative: &str, io: &Io) -> Result<Bytes> {
        let bytes = self.objects.get(&self.path(relative)).await?.bytes().await?;
        io.record(Purpose::Index, bytes.len() as u64);
        Ok(bytes)
    }

    pub(crate) async fn put(&self, relative: &str, bytes: Vec<u8>) -> Result<()> {
        self.objects.put(&self.path(relative), bytes.into()).await?;
        Ok(())
    }

    /// Whether this place is a file, and not a folder.
    pub(crate) async fn is_file(&self) -> bool {
        self.objects.head(&self.root).await.is_ok()
    }

    /// The names of the files and folders directly in this folder.
    pub(crate) async fn entries(&self) -> Result<Vec<String>> {
        let listed = self.objects.list_with_delimiter(Some(&self.root)).await?;
        let files = listed.objects.iter().map(|file| &file.location);
        let paths = files.chain(&listed.common_prefixes);
        Ok(paths.filter_map(Path::filename).map(String::from).collect())
    }

    /// Removes files that no version refers to. One left behind costs only space.
    pub(crate) async fn discard(&self, files: &[String]) {
        for file in files {
            if let Err(error) = self.objects.delete(&self.path(file)).await {
                tracing::debug!(%error, "could not remove an unused file");
            }
        }
    }
}

/// `digits` and their CRC-32. Others name files by a bare UUID, and a vacuum must tell ours apart.
fn signed(digits: &str) -> String {
    format!("{digits}{:08x}", crc32fast::hash(digits.as_bytes()))
}

/// The absolute form of `path`, with links followed as far as it exists.
fn resolve(path: &std::path::Path) -> std::io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Err(_), Some(parent), Some(name)) => Ok(resolve(parent)?.join(name)),
        (canonical, ..) => canonical,
    }
}

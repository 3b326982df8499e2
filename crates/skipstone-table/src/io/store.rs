//! The place of a table, or of files to adopt.

use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use futures::StreamExt;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};

use super::cache::Cache;
use super::cloud::{self, Bucket, Buckets};
use super::overlay::Overlay;
use super::{File, Io, Location, Purpose, Upload, Uploads, refuse_credentials};
use crate::source::FindTable;
use crate::{Error, ErrorKind, Result};

/// How many of the 32 hexadecimal digits in the name of one of our files are random.
const RANDOM_DIGITS: usize = 24;

/// The folders of the files that manifests refer to.
pub(crate) const OWN_FOLDERS: [&str; 4] = ["data", "_deletions", "_fragments", "_indices"];

/// A folder in an object store.
#[derive(Clone)]
pub struct Store {
    pub(crate) objects: Arc<dyn ObjectStore>,
    pub(crate) root: Path,
    pub(crate) is_local: bool,
    pub(crate) lists_in_order: bool,
    /// `None` for local files, and for a store of the caller's own.
    pub(crate) bucket: Option<Arc<Bucket>>,
    /// For adopted files, which may be in other buckets.
    buckets: Arc<Buckets>,
    pub(super) cache: Arc<Cache>,
    pub(crate) uploads: Arc<Uploads>,
    /// Without one, indexes on expressions are neither used nor kept up.
    pub(crate) compiler: Option<Arc<dyn crate::Compiler>>,
    /// Without it, only files and folders can be adopted.
    pub(crate) find_table: Option<FindTable>,
    overlay: Option<Arc<Overlay>>,
    /// The temporary folder that it is in, which lasts as long as any store in it.
    pub(super) temporary: Option<Arc<super::TemporaryFolder>>,
    pub(super) uri: Arc<str>,
}

/// A store's own form would show its credentials.
impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Store").field(&self.uri).finish()
    }
}

impl Store {
    /// The place that a path or a URL names. It need not exist yet.
    pub fn at(location: impl Into<Location>) -> Result<Self> {
        let Location { uri, options } = location.into();
        Self::named(&uri, &Arc::new(Buckets::new(options)?))
    }

    /// Another place, with the storage options of this one.
    pub fn beside(&self, uri: &str) -> Result<Self> {
        Ok(Self::named(uri, &self.buckets)?.sharing(&self.cache, &self.uploads))
    }

    fn named(uri: &str, buckets: &Arc<Buckets>) -> Result<Self> {
        let refuse = |reason: &dyn std::fmt::Display| {
            Error::new(ErrorKind::InvalidArgument, format_args!("cannot use `{uri}`: {reason}"))
        };
        refuse_credentials(uri)?;
        if let Some((bucket, key)) = cloud::split(uri) {
            let bucket = buckets.get(bucket)?;
            let root = Path::parse(key).map_err(|error| refuse(&error))?;
            let store = Self::new(bucket.objects.clone(), root, uri);
            return Ok(Self {
                lists_in_order: bucket.lists_in_order,
                bucket: Some(bucket),
                buckets: buckets.clone(),
                ..store
            });
        }
        let path = match url::Url::parse(uri) {
            Ok(url) if uri.contains("://") => {
                (url.to_file_path().ok()).filter(|_| url.scheme() == "file").ok_or_else(|| {
                    refuse(&"only paths and s3://, gs://, az://, https://, file:// and memory:// URLs are supported")
                })?
            }
            _ => PathBuf::from(uri),
        };
        let path = resolve(&path).map_err(|error| refuse(&error))?;
        Ok(Self::local(
            Path::from_absolute_path(path).map_err(|error| refuse(&error))?,
            uri,
            buckets,
        ))
    }

    fn local(root: Path, uri: &str, buckets: &Arc<Buckets>) -> Self {
        // Without fsync, an acknowledged commit could be lost with the power.
        let store = Self::new(Arc::new(LocalFileSystem::new().with_fsync(true)), root, uri);
        Self { is_local: true, lists_in_order: false, buckets: buckets.clone(), ..store }
    }

    /// The folder `root` of any object store, known in messages as `uri`. The store must list
    /// files in the order of their names.
    pub fn new(objects: Arc<dyn ObjectStore>, root: Path, uri: &str) -> Self {
        Self {
            objects,
            root,
            is_local: false,
            lists_in_order: true,
            bucket: None,
            buckets: Arc::default(),
            cache: Arc::default(),
            uploads: Arc::default(),
            compiler: None,
            find_table: None,
            overlay: None,
            temporary: None,
            uri: uri.into(),
        }
    }

    /// Whether a request takes long, so that few should wait for one another.
    pub fn is_remote(&self) -> bool {
        !self.is_local
    }

    /// The same place, from which everything is read anew.
    #[must_use]
    pub fn with_empty_cache(&self) -> Self {
        Self { cache: Arc::new(Cache::without_disk()), ..self.clone() }
    }

    /// The same place, with a cache and uploads that others share in place of its own.
    #[must_use]
    pub fn sharing(self, cache: &Arc<Cache>, uploads: &Arc<Uploads>) -> Self {
        Self { cache: cache.clone(), uploads: uploads.clone(), ..self }
    }

    /// The same place, whose tables can have indexes on expressions.
    #[must_use]
    pub fn with_compiler(self, compiler: Arc<dyn crate::Compiler>) -> Self {
        Self { compiler: Some(compiler), ..self }
    }

    /// The same place, whose tables can adopt and follow those of other formats.
    #[must_use]
    pub fn with_source_tables(self, find: FindTable) -> Self {
        Self { find_table: Some(find), ..self }
    }

    /// The same place, but what is [put](Self::put) there stays in memory.
    pub(crate) fn with_overlay(&self) -> Self {
        Self { overlay: Some(Arc::new(Overlay::over(self))), ..self.clone() }
    }

    pub(crate) fn has_overlay(&self) -> bool {
        self.overlay.is_some()
    }

    /// The store that has the file at `relative`.
    fn holder_of(&self, relative: &str) -> &Self {
        self.overlay.as_ref().and_then(|overlay| overlay.holder_of(relative)).unwrap_or(self)
    }

    /// The storage option `name`, if it was given.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.buckets.options.get(name).map(String::as_str)
    }

    /// The place as the user gave it.
    pub fn uri(&self) -> &str {
        &self.uri
    }

    /// The object store, and its path in there.
    pub fn objects(&self) -> (&Arc<dyn ObjectStore>, &Path) {
        (&self.objects, &self.root)
    }

    /// The path of something in this folder. It cannot leave the folder: `..` is escaped.
    pub(crate) fn path(&self, relative: &str) -> Path {
        relative.split('/').fold(self.root.clone(), |path, part| path.join(part))
    }

    /// As [`Self::path`], for a file to be written or removed. Every such path comes from here,
    /// because a local folder may be a link that leads out of the table. The file itself may be
    /// one: neither replacing nor removing it follows that.
    pub(crate) fn path_to_change(&self, relative: &str) -> Result<Path> {
        relative.rsplit_once('/').map_or(Ok(()), |(folder, _)| self.refuse_link(folder))?;
        Ok(self.path(relative))
    }

    /// Fails if `folder` is a link, or lies in one.
    pub(crate) fn refuse_link(&self, folder: &str) -> Result<()> {
        folder.rsplit_once('/').map_or(Ok(()), |(parent, _)| self.refuse_link(parent))?;
        if !self.local_path(folder).is_some_and(|path| path.is_symlink()) {
            return Ok(());
        }
        let name = self.name(folder);
        let remedy = "put a folder in its place, or link to the table";
        Err(Error::input(format_args!("cannot change `{name}`, a symbolic link: {remedy}")))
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
        self.bucket.as_ref().map_or_else(|| format!("/{path}"), |bucket| bucket.location(path))
    }

    /// Tells `path` from the same one in any other store.
    pub(super) fn identity(&self, path: &Path) -> String {
        format!("{}\0{path}", self.bucket.as_ref().map_or("", |bucket| &bucket.identity))
    }

    /// How a manifest names this place itself.
    pub fn own_location(&self) -> String {
        self.location(&self.root).trim_end_matches('/').into()
    }

    /// The place that [`Self::location`] named.
    pub(crate) fn at_location(&self, location: &str) -> Result<Self> {
        let root = || Path::parse(location).map_err(Error::input);
        let store = match &self.bucket {
            _ if cloud::split(location).is_some() => self.beside(location)?,
            Some(_) => Self::local(root()?, location, &self.buckets),
            None if self.uri.starts_with("memory://") => {
                Self::local(root()?, location, &self.buckets)
            }
            None => Self { root: root()?, uri: location.into(), ..self.clone() },
        };
        Ok(store.sharing(&self.cache, &self.uploads))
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

    /// Whether `relative` is a whole path that [`Self::fresh_name`] could have given.
    pub(crate) fn is_own_path(relative: &str) -> bool {
        relative.split_once('/').is_some_and(|(folder, name)| {
            let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
            OWN_FOLDERS.contains(&folder) && is_plain && Self::is_fresh_name(name)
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
        let holder = self.holder_of(relative);
        File::own(holder, holder.path(relative), self.name(relative), size)
    }

    pub(crate) async fn get(&self, relative: &str, io: &Io) -> Result<Bytes> {
        let holder = self.holder_of(relative);
        let bytes = async { holder.objects.get(&holder.path(relative)).await?.bytes().await }.await;
        io.record(Purpose::Index, bytes.as_ref().map_or(0, |bytes| bytes.len() as u64));
        Ok(bytes?)
    }

    pub(crate) async fn exists(&self, relative: &str) -> Result<bool> {
        match self.objects.head(&self.path(relative)).await {
            Ok(_) => Ok(true),
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    pub(crate) async fn put(&self, relative: &str, bytes: Vec<u8>) -> Result<()> {
        if let Some(overlay) = &self.overlay {
            return overlay.put(relative, bytes).await;
        }
        let mut upload = Upload::new(self, relative)?;
        upload.put(bytes.into()).await?;
        upload.finish().await
    }

    /// The file at this place, unless it is a folder or nothing.
    pub(crate) async fn as_file(&self) -> Result<Option<ObjectMeta>> {
        if self.root.is_root() {
            return Ok(None);
        }
        match self.objects.head(&self.root).await {
            // Some stores give an empty object for a folder.
            Ok(file) => Ok(Some(file).filter(|file| file.size > 0 || self.bucket.is_none())),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            // A policy for what is in a folder does not cover the folder's own key.
            Err(error) if cloud::is_denied(&error) && self.can_list_files().await => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    async fn can_list_files(&self) -> bool {
        matches!(self.objects.list(Some(&self.root)).next().await, Some(Ok(_)))
    }

    /// Whether this place is a file, and so no folder.
    pub async fn is_file(&self) -> bool {
        matches!(self.as_file().await, Ok(Some(_)))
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
            if let Ok(path) = self.path_to_change(file)
                && let Err(error) = self.objects.delete(&path).await
            {
                tracing::debug!(%error, "could not remove an unused file");
            }
        }
    }
}

/// Whether the local file system failed. It loses no reply, so a file that is there after such an
/// error is one that could not be synced.
pub(crate) fn is_local_failure(error: &object_store::Error) -> bool {
    matches!(error, object_store::Error::Generic { store: "LocalFileSystem", .. })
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

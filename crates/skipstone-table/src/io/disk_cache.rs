//! A bounded cache on local disk of remote tables' metadata and index blocks, shared by processes.
//!
//! An entry is `TABLE/FILE/START-END`, and holds a checksum of its name and bytes, and then those.
//! Files never change under their names, so it is never stale. Any failure here is only a miss.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;

use super::{File, Store, short};
use crate::{Error, ErrorKind, Result, blocking};

const FOLDER: &str = "cache_dir";
const MEBIBYTES: &str = "cache_mib";
pub(super) const OPTIONS: [&str; 2] = [FOLDER, MEBIBYTES];

const DEFAULT_MEBIBYTES: u64 = 1024;

/// Disks count in blocks, and an entry may need two folders.
const ENTRY_OVERHEAD: u64 = 8 << 10;

/// Holds at least as many bytes as the entries take. Writers lock it.
const LEDGER: &str = "used";

/// For that lock, whose holder may have been suspended.
const LONGEST_WAIT: Duration = Duration::from_millis(250);

#[derive(Debug, Clone)]
pub(crate) struct DiskCache {
    folder: PathBuf,
    most_bytes: u64,
}

impl DiskCache {
    /// The one that `options` or the environment ask for, if they do.
    pub(super) fn open(options: &BTreeMap<String, String>) -> Result<Option<Self>> {
        let setting = |name: &str| {
            let variable = || std::env::var(format!("SKIPSTONE_{}", name.to_uppercase())).ok();
            options.get(name).cloned().or_else(variable).filter(|value| !value.is_empty())
        };
        let Some(given) = setting(FOLDER) else { return Ok(None) };
        let refuse = |reason: &dyn std::fmt::Display| {
            let message = format!("cannot keep a cache in `{given}`: {reason}");
            Error::new(ErrorKind::InvalidArgument, message)
        };
        let mebibytes = setting(MEBIBYTES).map_or(Ok(DEFAULT_MEBIBYTES), |text| text.parse());
        let mebibytes = mebibytes.map_err(|_| refuse(&"`cache_mib` is not a whole number"))?;
        if given.starts_with('~') {
            return Err(refuse(&"only a shell reads `~`: give the whole path"));
        }
        let folder = std::path::absolute(&given).and_then(|parent| private_folder(&parent));
        let folder = folder.map_err(|error| refuse(&error))?;
        Ok(Some(Self { folder, most_bytes: mebibytes.saturating_mul(1 << 20) }))
    }

    fn table_folder(&self, table: &Store) -> PathBuf {
        self.folder.join(digest(&table.identity(&table.root)))
    }

    /// Counts so many more `bytes`, and makes room for them. The lock lasts as long as the result.
    fn reserve(&self, bytes: u64) -> io::Result<fs::File> {
        let path = self.folder.join(LEDGER);
        let mut ledger =
            fs::File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let asked_at = Instant::now();
        while let Err(error) = ledger.try_lock() {
            if asked_at.elapsed() > LONGEST_WAIT {
                return Err(error.into());
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        let mut stored = [0; 8];
        let known = ledger.read_exact(&mut stored).map(|()| u64::from_le_bytes(stored));
        let has_room = |used: &u64| used.saturating_add(bytes) <= self.most_bytes;
        let used = known.ok().filter(has_room).unwrap_or_else(|| self.shrink());
        ledger.rewind()?;
        ledger.write_all(&(used + bytes).to_le_bytes())?;
        Ok(ledger)
    }

    /// Removes the entries that were used longest ago, down to half the limit. Gives what is left.
    fn shrink(&self) -> u64 {
        let inside = |folder: PathBuf| {
            fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path())
        };
        let described = |path: PathBuf| {
            let meta = path.metadata().ok()?;
            Some((meta.modified().ok()?, meta.len() + ENTRY_OVERHEAD, path))
        };
        let paths = inside(self.folder.clone()).flat_map(inside).flat_map(inside);
        let mut entries = Vec::from_iter(paths.filter_map(described));
        entries.sort_unstable();
        let mut used = entries.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, path) in entries {
            if used <= self.most_bytes / 2 {
                break;
            }
            fs::remove_file(&path).ok();
            used -= bytes;
            // They stay unless they are empty.
            path.ancestors().skip(1).take(2).for_each(|folder| _ = fs::remove_dir(folder));
        }
        used
    }
}

/// The entries of one file.
#[derive(Debug, Clone)]
pub(crate) struct CachedFile {
    cache: DiskCache,
    folder: PathBuf,
}

impl CachedFile {
    /// For one of a table's own files, if there is a cache.
    pub(crate) fn of(file: &File) -> Option<Self> {
        let cache = file.store.disk_cache().filter(|_| file.store.cache.may_use_disk())?;
        let folder = cache.table_folder(&file.store).join(digest(&file.identity));
        Some(Self { cache: cache.clone(), folder })
    }

    fn entry(&self, range: &Range<u64>) -> PathBuf {
        self.folder.join(format!("{}-{}", range.start, range.end))
    }

    fn checksum(&self, entry: &Path, bytes: &[u8]) -> [u8; 4] {
        let name = entry.strip_prefix(&self.cache.folder).unwrap_or(entry);
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(name.as_os_str().as_encoded_bytes());
        hasher.update(bytes);
        hasher.finalize().to_le_bytes()
    }

    pub(crate) fn get(&self, range: &Range<u64>) -> Option<Bytes> {
        let entry = self.entry(range);
        let mut file = fs::File::open(&entry).ok()?;
        let mut stored = Vec::new();
        file.read_to_end(&mut stored).ok()?;
        let (checksum, bytes) = stored.split_first_chunk()?;
        if *checksum != self.checksum(&entry, bytes) {
            return None;
        }
        file.set_modified(SystemTime::now()).ok();
        Some(Bytes::from(stored).slice(4..))
    }

    pub(crate) async fn insert(&self, mut entries: Vec<(Range<u64>, Bytes)>) {
        let mut total = 0;
        entries.retain(|(_, bytes)| {
            let with_this = total + bytes.len() as u64 + 4 + ENTRY_OVERHEAD;
            let fits = with_this <= self.cache.most_bytes / 2;
            total = if fits { with_this } else { total };
            fits
        });
        if entries.is_empty() {
            return;
        }
        let ours = self.clone();
        let write = move || {
            let _lock = ours.cache.reserve(total)?;
            fs::create_dir_all(&ours.folder)?;
            for (range, bytes) in entries {
                let entry = ours.entry(&range);
                fs::write(&entry, [&ours.checksum(&entry, &bytes), &bytes[..]].concat())?;
            }
            io::Result::Ok(())
        };
        if let Ok(Err(error)) = blocking(move || Ok(write())).await {
            tracing::debug!(%error, "could not write to the cache");
        }
    }

    /// For a file that arrived damaged, which may not be so the next time.
    pub(crate) fn clear(&self) {
        fs::remove_dir_all(&self.folder).ok();
    }
}

impl Store {
    fn disk_cache(&self) -> Option<&DiskCache> {
        self.bucket.as_ref()?.disk_cache.as_ref()
    }

    /// Removes this table's entries, which hold values of its rows.
    pub(crate) fn clear_disk_cache(&self) -> Result<()> {
        let Some(folder) = self.disk_cache().map(|cache| cache.table_folder(self)) else {
            return Ok(());
        };
        match fs::remove_dir_all(&folder) {
            // A reader may be adding what it has just been given.
            Err(error)
                if !matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::DirectoryNotEmpty
                ) =>
            {
                let message = format!("cannot clear the cache in `{}`: {error}", folder.display());
                Err(Error::new(ErrorKind::Io, message))
            }
            _ => Ok(()),
        }
    }
}

fn digest(name: &str) -> String {
    short(blake3::hash(name.as_bytes()))
}

/// A folder in `parent` that only this user can enter.
#[cfg(unix)]
fn private_folder(parent: &Path) -> io::Result<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    let user = rustix::process::geteuid().as_raw();
    let folder = parent.join(format!("skipstone-{user}"));
    fs::create_dir_all(parent)?;
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let meta = folder.symlink_metadata()?;
    if !meta.is_dir() || meta.uid() != user || meta.mode() & 0o077 != 0 {
        let reason = format!("`{}` is not a folder that is yours alone", folder.display());
        return Err(io::Error::other(reason));
    }
    Ok(folder)
}

#[cfg(not(unix))]
fn private_folder(_: &Path) -> io::Result<PathBuf> {
    Err(io::Error::other("this system cannot keep it private"))
}

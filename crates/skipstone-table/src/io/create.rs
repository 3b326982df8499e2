//! Creating a file only if it is absent, on file systems with and without hard links.

use std::io::{self, Write};
use std::path::PathBuf;

use bytes::Bytes;
use object_store::path::Path;
use object_store::{PutMode, PutResult};

use super::Store;
use super::store::is_local_failure;
use crate::blocking;

impl Store {
    /// Stores a small file whole, or not at all.
    pub(crate) async fn put_as(
        &self,
        path: &Path,
        bytes: Vec<u8>,
        mode: PutMode,
    ) -> object_store::Result<PutResult> {
        let bytes = Bytes::from(bytes);
        let is_creation = mode == PutMode::Create;
        match self.objects.put_opts(path, bytes.clone().into(), mode.into()).await {
            Err(error) if is_creation && self.is_local && may_lack_links(&error) => {
                let local = PathBuf::from(format!("/{path}"));
                // The link was made, and only the sync has failed.
                if std::fs::read(&local).is_ok_and(|found| found == bytes) {
                    return Err(error);
                }
                let created = blocking(move || Ok(create_by_renaming(&local, &bytes))).await;
                created.map_err(io::Error::other).flatten().map_err(|error| failed(error, path))?;
                Ok(PutResult { e_tag: None, version: None, extensions: Default::default() })
            }
            put => put,
        }
    }
}

/// The local store creates by a hard link, which exFAT and many mounts refuse.
fn may_lack_links(error: &object_store::Error) -> bool {
    use io::ErrorKind::{PermissionDenied, Unsupported};
    let first: &dyn std::error::Error = error;
    let mut causes = std::iter::successors(Some(first), |error| error.source());
    let kind = causes.find_map(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind);
    is_local_failure(error) && matches!(kind, Some(PermissionDenied | Unsupported))
}

fn failed(error: io::Error, path: &Path) -> object_store::Error {
    let source = match error.kind() {
        io::ErrorKind::AlreadyExists => {
            return object_store::Error::AlreadyExists {
                path: path.to_string(),
                source: error.into(),
            };
        }
        io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput => format!(
            "cannot create `/{path}` safely: its file system has no hard links, and cannot rename \
             without replacing; keep the table on another, or in a bucket"
        ),
        _ => format!("cannot create `/{path}`: {error}"),
    };
    object_store::Error::Generic { store: "LocalFileSystem", source: source.into() }
}

fn create_by_renaming(path: &std::path::Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let staged = folder.join(format!(".{}", uuid::Uuid::new_v4().simple()));
    let stage_and_rename = || {
        let mut file = std::fs::File::create_new(&staged)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        rename_if_absent(&staged, path)
    };
    stage_and_rename().inspect_err(|_| _ = std::fs::remove_file(&staged))?;
    std::fs::File::open(folder)?.sync_all()
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn rename_if_absent(from: &std::path::Path, to: &std::path::Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn rename_if_absent(_: &std::path::Path, _: &std::path::Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

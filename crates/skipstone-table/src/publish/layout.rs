//! Where published files are.

use crate::{ErrorKind, Io, Result, Store};

/// The Iceberg table's folder. Readers of folders of Parquet pass over a name that starts so.
pub(crate) const FOLDER: &str = "_iceberg";
pub(crate) const METADATA: &str = "_iceberg/metadata";
pub(crate) const DATA: &str = "_iceberg/data";

/// Has the number of the latest metadata file, for readers that are given the folder.
pub(crate) const HINT: &str = "_iceberg/metadata/version-hint.text";

pub(super) fn metadata_path(version: u64) -> String {
    format!("{METADATA}/v{version}.metadata.json")
}

pub(super) fn publication_path(version: u64) -> String {
    format!("{METADATA}/v{version}.publication")
}

/// The version of a path from [`metadata_path`] or [`publication_path`].
pub(crate) fn version_of(path: &str) -> Option<u64> {
    let (number, _) = path.strip_prefix(METADATA)?.strip_prefix("/v")?.split_once('.')?;
    let version = number.parse().ok()?;
    (path == metadata_path(version) || path == publication_path(version)).then_some(version)
}

/// How other engines name a file of the table.
pub(super) fn place(store: &Store, relative: &str) -> String {
    store.location(&store.path(relative))
}

/// The version that the hint names.
pub(crate) async fn hinted(store: &Store) -> Result<Option<u64>> {
    match store.get(HINT, &Io::default()).await {
        Ok(bytes) => Ok(str::from_utf8(&bytes).ok().and_then(|text| text.parse().ok())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

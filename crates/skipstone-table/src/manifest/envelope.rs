//! The stored form of manifests and chunks: three lines, which are the CRC-32 of the other two in
//! hexadecimal, a header in JSON, and the body in JSON.

use std::ops::Range;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::check::Body;
use super::{FORMAT_VERSION, WRITER};
use crate::io::{CachedFile, cache};
use crate::{Error, ErrorKind, Io, Result, Store};

/// Read before the body, whose shape a later release may change.
#[derive(Serialize, Deserialize)]
struct Header {
    format_version: u32,
    writer: String,
    /// What a reader must understand to give right answers.
    reader_features: Vec<String>,
}

/// The manifest's chunks are not as the table is: see [`Edits`](super::Edits).
pub(super) const FRAGMENT_EDITS: &str = "fragment-edits";

/// Adopted files are known by their content, and the sources file has its present form.
pub(super) const ADOPTED_CONTENT: &str = "adopted-content";

/// New rows get a column's default where they have no value for it.
pub(super) const COLUMN_DEFAULTS: &str = "column-defaults";

/// Fragments have values for columns that their summaries lack.
pub(super) const COLUMN_FILES: &str = "column-files";

/// Some times count in a finer unit than older summaries do.
pub(super) const FINER_TIMES: &str = "finer-times";

/// It has a config, metadata, an order or a ledger.
pub(super) const TABLE_SETTINGS: &str = "table-settings";

/// An index is on an expression, or on several keys.
pub(super) const INDEX_KEYS: &str = "index-keys";

/// Each commit publishes its version, and a vacuum keeps what that needs.
pub(super) const ICEBERG_METADATA: &str = "iceberg-metadata";

/// Its rows are those of a Delta or an Iceberg table, which may have moved on.
pub(super) const SOURCE_TABLE: &str = "source-table";

/// It is a view, or has been dropped, or may have been renamed.
pub(super) const NAMING: &str = "naming";

/// Older chunks or segments are in trees.
pub(super) const TREES: &str = "trees";

const KNOWN_FEATURES: [&str; 11] = [
    FRAGMENT_EDITS,
    ADOPTED_CONTENT,
    COLUMN_DEFAULTS,
    COLUMN_FILES,
    FINER_TIMES,
    TABLE_SETTINGS,
    INDEX_KEYS,
    ICEBERG_METADATA,
    SOURCE_TABLE,
    NAMING,
    TREES,
];

pub(crate) fn seal(body: &(impl Serialize + Body)) -> Result<Vec<u8>> {
    let header = Header {
        format_version: FORMAT_VERSION,
        writer: WRITER.into(),
        reader_features: body.reader_features().into_iter().map(String::from).collect(),
    };
    let header = serde_json::to_string(&header).map_err(Error::internal)?;
    let body = serde_json::to_string(body).map_err(Error::internal)?;
    let lines = format!("{header}\n{body}\n");
    Ok(format!("{:08x}\n{lines}", crc32fast::hash(lines.as_bytes())).into_bytes())
}

/// The header and the body, if their checksum is right.
fn checked_lines(bytes: &[u8]) -> Option<&[u8]> {
    let (checksum, lines) = bytes.split_at_checked(9)?;
    (checksum == format!("{:08x}\n", crc32fast::hash(lines)).as_bytes()).then_some(lines)
}

pub(crate) fn open<T: DeserializeOwned + Body>(name: &str, bytes: &[u8]) -> Result<T> {
    let lines =
        checked_lines(bytes).ok_or_else(|| Error::damaged(name, "its checksum is wrong"))?;
    let mut json = serde_json::Deserializer::from_slice(lines);
    let header = Header::deserialize(&mut json).map_err(|error| Error::damaged(name, error))?;
    require_format(name, header.format_version, &header.writer)?;
    require_features(name, "read", &header.reader_features)?;
    let body = T::deserialize(&mut json).map_err(|error| Error::damaged(name, error))?;
    body.check().map_err(|reason| Error::damaged(name, reason))?;
    Ok(body)
}

pub(crate) async fn read<T: DeserializeOwned + Body>(
    store: &Store,
    path: &str,
    io: &Io,
) -> Result<T> {
    Ok(read_with_size(store, path, io).await?.0)
}

/// As [`read`], for a file that never changes and that other queries will need too.
pub(crate) async fn read_shared<T: DeserializeOwned + Body + Send + Sync + 'static>(
    store: &Store,
    path: &str,
    io: &Io,
) -> Result<Arc<T>> {
    let file = store.file(path, 0);
    if let Some(body) = cache::get(&file, 0).and_then(|kept| kept.downcast().ok()) {
        return Ok(body);
    }
    let (body, size) = read_with_size::<T>(store, path, io).await?;
    let body = Arc::new(body);
    cache::insert(&file, 0, body.clone(), 2 * size);
    Ok(body)
}

async fn read_with_size<T: DeserializeOwned + Body>(
    store: &Store,
    path: &str,
    io: &Io,
) -> Result<(T, usize)> {
    const WHOLE: Range<u64> = 0..u64::MAX;
    let name = &store.name(path);
    // Only files with random names never change.
    let on_disk = Store::is_own_path(path).then(|| CachedFile::of(&store.file(path, 0))).flatten();
    if let Some(bytes) = on_disk.as_ref().and_then(|file| file.get(&WHOLE)) {
        return Ok((open(name, &bytes)?, bytes.len()));
    }
    let bytes = store.get(path, io).await?;
    if let Some(file) = on_disk.filter(|_| checked_lines(&bytes).is_some()) {
        file.insert(vec![(WHOLE, bytes.clone())]).await;
    }
    Ok((open(name, &bytes)?, bytes.len()))
}

pub(crate) fn require_format(name: &str, version: u32, writer: &str) -> Result<()> {
    if version == FORMAT_VERSION {
        return Ok(());
    }
    let message = format!(
        "cannot read `{name}`: {writer} wrote it in format {version}, and {WRITER} knows format \
         {FORMAT_VERSION}"
    );
    Err(Error::new(ErrorKind::Unsupported, message))
}

/// Refuses the first unknown feature by name.
pub(crate) fn require_features(name: &str, verb: &str, features: &[String]) -> Result<()> {
    let unknown = features.iter().find(|feature| !KNOWN_FEATURES.contains(&feature.as_str()));
    unknown.map_or(Ok(()), |feature| {
        let message = format!("cannot {verb} `{name}`: it needs `{feature}`, which {WRITER} lacks");
        Err(Error::new(ErrorKind::Unsupported, message))
    })
}

//! Finds the Parquet files that some paths stand for.

use std::collections::HashSet;
use std::sync::Arc;

use futures::TryStreamExt;
use object_store::{ObjectMeta, ObjectStoreExt};

use crate::io::File;
use crate::{Error, ErrorKind, Result, Store};

/// What gives away a folder whose files, taken together, are not the rows of any one version.
const TABLE_MARKS: [(&str, &str); 4] = [
    ("_delta_log", "a Delta"),
    (".metadata.json", "an Iceberg"),
    (".hoodie", "a Hudi"),
    (".manifest", "a Skipstone or Lance"),
];

pub(crate) struct Found {
    pub(crate) file: Arc<File>,
    pub(crate) stamp: String,
    /// The ids of the columns of the file that it replaces.
    pub(super) had: Vec<u32>,
}

impl Found {
    pub(crate) fn new(store: &Store, location: &str, size: u64, stamp: String) -> Result<Self> {
        Ok(Self {
            file: Arc::new(File::adopted(store, location, size, &stamp)?),
            stamp,
            had: Vec::new(),
        })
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
    /// Those of the sources that are folders.
    pub(super) folders: Vec<String>,
    /// On what was passed over.
    pub(super) notes: Vec<String>,
}

/// A source with no Parquet file is an error, unless it `may_be_empty`.
pub(super) async fn parquet_files(sources: &[Store], may_be_empty: bool) -> Result<Listing> {
    let (Listing { files: mut found, mut folders, mut notes }, mut seen) =
        (Listing::default(), HashSet::new());
    for source in sources {
        let files = match source.as_file().await? {
            Some(file) => vec![file],
            None => {
                folders.push(source.location(&source.root).trim_end_matches('/').into());
                in_folder(source, &mut notes).await?
            }
        };
        if files.is_empty() && !may_be_empty {
            return Err(Error::new(
                ErrorKind::NotFound,
                format_args!("there is no Parquet file at `{}`", source.uri()),
            ));
        }
        for meta in files {
            let location = source.location(&source.real_path(&meta.location));
            if seen.insert(location.clone()) {
                found.push(Found::new(source, &location, meta.size, File::stamp(source, &meta))?);
            }
        }
    }
    Ok(Listing { files: found, folders, notes })
}

async fn in_folder(folder: &Store, notes: &mut Vec<String>) -> Result<Vec<ObjectMeta>> {
    let uri = folder.uri();
    let mut listed: Vec<_> = folder.objects.list(Some(&folder.root)).try_collect().await?;
    listed.sort_by(|a, b| a.location.cmp(&b.location));
    let (mut files, mut others, mut partitioned) = (Vec::new(), 0, false);
    for file in listed {
        let below = file.location.prefix_match(&folder.root).into_iter().flatten();
        let parts: Vec<String> = below.map(|part| part.as_ref().into()).collect();
        let Some((name, folders)) = parts.split_last() else {
            continue;
        };
        let marks = |&&(mark, _): &&(&str, &str)| parts.iter().any(|part| part.ends_with(mark));
        if let Some((_, kind)) = TABLE_MARKS.iter().find(marks) {
            let reason =
                format_args!("it holds {kind} table, whose files alone would give wrong rows");
            return Err(Error::input(reason).context(format_args!("cannot adopt `{uri}`")));
        }
        if parts.iter().any(|part| part.starts_with(['.', '_'])) {
            continue;
        }
        // Hive and Impala give their files no extension.
        let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase());
        let is_parquet = match extension.as_deref() {
            Some(extension) => matches!(extension, "parquet" | "parq" | "pq"),
            None => starts_as_parquet(folder, &file).await?,
        };
        if is_parquet {
            partitioned |= folders.iter().any(|folder| folder.contains('='));
            files.push(file);
        } else {
            others += 1;
        }
    }
    if others > 0 {
        notes.push(format!("`{uri}`: passed over {others} file(s) not named as Parquet"));
    }
    if partitioned {
        notes.push(format!("`{uri}`: folder names such as `key=value` do not become columns"));
    }
    Ok(files)
}

/// Goes by the start, so that a file that is cut short is refused and not passed over.
async fn starts_as_parquet(folder: &Store, file: &ObjectMeta) -> Result<bool> {
    if file.size < 4 {
        return Ok(false);
    }
    let magic = folder.objects.get_range(&file.location, 0..4).await?;
    Ok(matches!(&magic[..], b"PAR1" | b"PARE"))
}

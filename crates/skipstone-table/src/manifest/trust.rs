//! Whether this user adopted a place.
//!
//! A table from someone else can name any folder of mine, and a refresh would then copy values from
//! there into its indexes. So adopting signs the place with a key that only this user has.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use super::{Manifest, Sources};
use crate::io::short;
use crate::{Error, ErrorKind, Result};

type Key = [u8; 32];

/// A folder beside the key, with an empty file named by each signature that is in no table.
const ALLOWED: &str = "allowed";

fn key_path() -> Option<PathBuf> {
    let given = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from);
    let folder = given.filter(|folder| folder.is_absolute());
    Some(folder.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("skipstone/key"))
}

fn read_key() -> Option<Key> {
    std::fs::read(key_path()?).ok()?.try_into().ok()
}

/// Of several processes that make it at once, the first wins.
fn make_key() -> Option<Key> {
    let path = key_path()?;
    let folder = path.parent()?;
    std::fs::create_dir_all(folder).ok()?;
    let mut file = tempfile::NamedTempFile::new_in(folder).ok()?;
    for _ in 0..2 {
        file.write_all(uuid::Uuid::new_v4().as_bytes()).ok()?;
    }
    file.as_file().sync_all().ok()?;
    file.persist_noclobber(&path).ok();
    read_key()
}

fn signature(key: &Key, table_id: &str, place: &str) -> String {
    short(blake3::keyed_hash(key, format!("{table_id}\n{place}").as_bytes()))
}

/// This user's signatures of `places` for the table of `manifest`. A user who cannot keep a key
/// makes none, and names the places to each refresh.
pub(crate) fn sign(manifest: &Manifest, places: &BTreeSet<String>) -> Vec<String> {
    let Some(table_id) = manifest.table_id.as_ref().filter(|_| !places.is_empty()) else {
        return Vec::new();
    };
    let Some(key) = read_key().or_else(make_key) else { return Vec::new() };
    places.iter().map(|place| signature(&key, table_id, place)).collect()
}

/// Keeps this user's signatures of `places` beside the key, for a table that is not theirs to write.
pub(crate) fn allow(manifest: &Manifest, places: &BTreeSet<String>) -> Result<()> {
    if manifest.table_id.is_none() {
        return Err(Error::input("the table has no id yet: give --trust to `refresh`"));
    }
    let signatures = sign(manifest, places);
    let keep = || {
        let folder = key_path()?.with_file_name(ALLOWED);
        std::fs::create_dir_all(&folder).ok()?;
        signatures.iter().try_for_each(|name| std::fs::write(folder.join(name), "")).ok()
    };
    keep().filter(|()| signatures.len() == places.len()).ok_or_else(|| {
        let message = "cannot keep your key: set XDG_STATE_HOME to a folder that you can write";
        Error::new(ErrorKind::Io, message)
    })
}

/// The places that this user has signed for one table, or vouches for now.
pub(crate) struct Trust<'a> {
    signer: Option<(Key, &'a str)>,
    signatures: &'a BTreeSet<String>,
    given: BTreeSet<String>,
}

impl<'a> Trust<'a> {
    pub(crate) fn new(
        manifest: &'a Manifest,
        sources: &'a Sources,
        given: BTreeSet<String>,
    ) -> Self {
        let signer = read_key().zip(manifest.table_id.as_deref());
        Self { signer, signatures: &sources.signatures, given }
    }

    /// Whether `path` is such a place, or lies below one.
    pub(crate) fn covers(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        folders.chain([path]).any(|place| self.given.contains(place) || self.is_signed(place))
    }

    pub(crate) fn is_signed(&self, place: &str) -> bool {
        let Some((key, table_id)) = &self.signer else { return false };
        let signature = signature(key, table_id, place);
        let is_allowed = |key: PathBuf| key.with_file_name(ALLOWED).join(&signature).exists();
        self.signatures.contains(&signature) || key_path().is_some_and(is_allowed)
    }
}

//! What following adopted files takes, beyond their fragments.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use skipstone_files::paths::{Glob, Reach};

use super::{Manifest, envelope};
use crate::io::Record;
use crate::{Fragment, Io, Result, Store};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Sources {
    /// The folders that were adopted.
    pub(crate) folders: BTreeSet<String>,
    /// The globs that were adopted.
    pub(crate) globs: BTreeSet<String>,
    /// The files and folders that the user does not want followed.
    pub(crate) left_out: BTreeSet<String>,
    /// Whether folders give columns, if the user has ever said.
    pub(crate) hive_partitioning: Option<bool>,
    /// Adopted files that are fragments no more, and whose rows must not simply come back.
    pub(crate) former: BTreeSet<Former>,
    /// Each shows that some user adopted some place into this table.
    pub(crate) signatures: BTreeSet<String>,
    /// How tables without the feature `adopted-content` store `former`.
    #[serde(skip_serializing)]
    retired: BTreeMap<String, Retired>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
struct Retired {
    size: u64,
    stamp: String,
    copied: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Former {
    /// As it was last seen. Once it has gone, digests stand for the values in its Hive folders.
    pub(crate) file: Record,
    pub(crate) fate: Fate,
    /// Whether the user has accepted that it is there no more.
    pub(crate) is_gone: bool,
}

/// What the table did with the rows of a former file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fate {
    /// They are in its own files.
    Copied,
    Deleted,
    /// They left with the file, but for the set that it had `deleted`, which is in base 64.
    Left {
        deleted: Option<String>,
        layout: Layout,
    },
}

/// Where a file has the table's columns, as its fragment records it.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// The id of each of the file's columns.
    pub(crate) ids: Vec<u32>,
    pub(crate) constants: BTreeMap<u32, String>,
    /// The table has had the file with every column below this id, so no DEFAULT fills those.
    pub(crate) next_id: u32,
    /// The columns in which the table has given its rows values, so that no folder fills those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) given: Vec<u32>,
}

impl Layout {
    pub(crate) fn of(fragment: &Fragment) -> Self {
        let ids = fragment.column_ids().collect();
        Self { ids, constants: fragment.constants.clone(), ..Self::default() }
    }
}

/// What a commit does to the sources that it finds, which may not be those that it read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SourcesChange {
    /// Applied first.
    pub(crate) removed: Sources,
    pub(crate) added: Sources,
    /// The places that this user vouches for. They are signed once the table's id is known.
    pub(crate) trusted: BTreeSet<String>,
}

impl Manifest {
    pub(crate) async fn sources(&self, store: &Store) -> Result<Sources> {
        let Some(path) = &self.sources else { return Ok(Sources::default()) };
        let mut sources: Sources = envelope::read(store, path, &Io::default()).await?;
        for (path, Retired { size, stamp, copied }) in std::mem::take(&mut sources.retired) {
            sources.former.insert(Former {
                file: Record { path, size, stamp, ctime: None, content: None },
                fate: if copied { Fate::Copied } else { Fate::Deleted },
                is_gone: false,
            });
        }
        Ok(sources)
    }
}

impl Sources {
    pub(crate) fn leaving_out(left_out: BTreeSet<String>) -> Self {
        Self { left_out, ..Self::default() }
    }

    pub(crate) fn after(&self, SourcesChange { removed, added, .. }: &SourcesChange) -> Self {
        Self {
            folders: &(&self.folders - &removed.folders) | &added.folders,
            globs: &(&self.globs - &removed.globs) | &added.globs,
            left_out: &(&self.left_out - &removed.left_out) | &added.left_out,
            hive_partitioning: added.hive_partitioning.or(self.hive_partitioning),
            former: &(&self.former - &removed.former) | &added.former,
            signatures: &self.signatures | &added.signatures,
            retired: BTreeMap::new(),
        }
    }

    /// Its folders and globs.
    pub(crate) fn followed(&self) -> Vec<Followed<'_>> {
        let folders =
            self.folders.iter().map(|place| Followed { place, folder: place, glob: None });
        let globs = self.globs.iter().map(|place| {
            let names: Vec<_> = place.split('/').collect();
            let (given, glob) = Glob::find(&names).unwrap_or((names.len(), Glob::default()));
            Followed { place, folder: &place[..names[..given].join("/").len()], glob: Some(glob) }
        });
        folders.chain(globs).collect()
    }

    /// Adds `followed` to its folders or its globs.
    pub(crate) fn insert(&mut self, followed: &Followed) {
        let places = if followed.glob.is_some() { &mut self.globs } else { &mut self.folders };
        places.insert(followed.place.into());
    }
}

/// A folder or glob that was adopted.
pub(crate) struct Followed<'a> {
    pub(crate) place: &'a str,
    /// The folder itself, or the one that the glob starts from.
    pub(crate) folder: &'a str,
    pub(crate) glob: Option<Glob>,
}

impl Followed<'_> {
    pub(crate) fn holds(&self, path: &str) -> bool {
        let below = path.strip_prefix(self.folder).and_then(|rest| rest.strip_prefix('/'));
        let Some(below) = below else { return false };
        let matches = |glob: &Glob| glob.reach(&Vec::from_iter(below.split('/'))) > Reach::Above;
        self.glob.as_ref().is_none_or(matches)
    }
}

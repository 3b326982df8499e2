//! What one version of a table is made of.

pub(crate) mod envelope;
mod schema;
pub(crate) mod versions;

use std::num::NonZeroU32;
use std::ops::Range;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use skipstone_index::storage::Block;
use skipstone_mask::FragmentId;

pub(crate) use schema::Columns;

/// The version of everything that this release stores.
pub(crate) const FORMAT_VERSION: u32 = 1;

/// Who wrote a file, so that a later release can distrust what a faulty one stored.
pub(crate) const WRITER: &str = concat!("skipstone ", env!("CARGO_PKG_VERSION"));

pub(crate) const DEFAULT_ZONE_ROWS: NonZeroU32 = NonZeroU32::new(8192).unwrap();

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// What a writer must understand to commit on top of this version.
    pub(crate) writer_features: Vec<String>,
    pub(crate) version: u64,
    /// Lets a writer that lost the store's reply see whether this commit is its own.
    pub(crate) commit_id: String,
    pub(crate) timestamp: DateTime<Utc>,
    pub(crate) operation: String,
    pub(crate) columns: Columns,
    pub(crate) zone_rows: NonZeroU32,
    /// Ids are never reused, so an index entry can be absent but never stale.
    pub(crate) next_fragment_id: u32,
    /// The older fragments, in table order. A segment covers each of them.
    pub(crate) chunks: Vec<Chunk>,
    /// The fragments after those.
    pub(crate) recent: Vec<Fragment>,
    /// Where two cover one fragment, the later one answers.
    pub(crate) segments: Vec<Segment>,
}

impl Manifest {
    pub(crate) fn rows(&self) -> u64 {
        let recent = self.recent.iter().map(|fragment| u64::from(fragment.rows));
        self.chunks.iter().map(|chunk| chunk.rows).chain(recent).sum()
    }

    pub(crate) fn fragment_count(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.fragments).sum::<usize>() + self.recent.len()
    }

    pub(crate) fn is_harvested(&self, fragment: &Fragment) -> bool {
        let mut runs = self.segments.iter().flat_map(|segment| &segment.fragments);
        runs.any(|run| run.contains(&fragment.id))
    }

    /// The fragments that only their seeds describe.
    pub(crate) fn waiting(&self) -> impl Iterator<Item = &Fragment> {
        self.recent.iter().filter(|fragment| !self.is_harvested(fragment))
    }
}

/// An immutable file that lists fragments, so that a commit need not write them all again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Chunk {
    pub(crate) path: String,
    pub(crate) fragments: usize,
    pub(crate) rows: u64,
}

/// One Parquet file of a table. It never changes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fragment {
    pub(crate) id: u32,
    pub(crate) rows: u32,
    /// Relative to the table for a file that we wrote, and absolute for an adopted one.
    pub(crate) path: String,
    pub(crate) size: u64,
    /// About what a decoded row takes, to size reads by.
    pub(crate) row_bytes: u64,
    /// The ids of the file's columns, in its order.
    pub(crate) columns: Vec<Range<u32>>,
    pub(crate) origin: Origin,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    Written { seed: Seed },
    Adopted { stamp: String },
}

/// Where the summary inside one of our Parquet files is. The file's own metadata has this too.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Seed {
    pub(crate) offset: u64,
    pub(crate) size: u64,
    #[serde(with = "StoredBlock")]
    pub(crate) contents: Block,
}

impl Fragment {
    /// The high half of its rows' addresses.
    pub fn id(&self) -> FragmentId {
        FragmentId(self.id)
    }

    /// How many rows the file has.
    pub fn rows(&self) -> u32 {
        self.rows
    }

    /// How many bytes the file has.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// About how many bytes a decoded row takes.
    pub fn row_bytes(&self) -> u64 {
        self.row_bytes
    }

    /// Whether someone else wrote the file.
    pub fn is_adopted(&self) -> bool {
        matches!(self.origin, Origin::Adopted { .. })
    }
}

/// A file that holds the summaries of several fragments.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub(crate) path: String,
    pub(crate) size: u64,
    #[serde(with = "StoredBlock")]
    pub(crate) contents: Block,
    /// The file numbers its fragments from 0. These are their ids, in that order.
    pub(crate) fragments: Vec<Range<u32>>,
}

impl Segment {
    pub(crate) fn ids(&self) -> impl Iterator<Item = u32> + '_ {
        self.fragments.iter().cloned().flatten()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Block")]
struct StoredBlock {
    offset: u64,
    len: u64,
    checksum: u32,
}

/// `ids` in order, with consecutive ones joined.
pub(crate) fn runs(ids: impl IntoIterator<Item = u32>) -> Vec<Range<u32>> {
    let mut runs: Vec<Range<u32>> = Vec::new();
    for id in ids {
        match runs.last_mut() {
            Some(run) if run.end == id => run.end += 1,
            _ => runs.push(id..id + 1),
        }
    }
    runs
}

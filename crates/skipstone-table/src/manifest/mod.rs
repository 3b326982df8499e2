//! What one version of a table is made of.

mod at;
pub(crate) mod check;
mod config;
mod edits;
pub(crate) mod envelope;
mod fragment;
pub(crate) mod hint;
mod index;
mod ledger;
pub(crate) mod line;
mod naming;
mod order;
mod outline;
mod rollups;
mod schema;
mod source_table;
mod sources;
pub(crate) mod tags;
mod tree;
pub(crate) mod trust;
pub(crate) mod versions;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::ops::Range;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use skipstone_index::storage::Block;

pub use at::At;
pub use config::AutoVacuum;
pub(crate) use config::{DEFAULT_FAN_OUT, PUBLISH, check_config};
pub(crate) use edits::{EditFile, EditMap, Edits};
pub use fragment::Fragment;
pub(crate) use fragment::{ColumnFile, Deletion, Origin, Seed};
pub use index::KeyPart;
pub(crate) use index::{FieldId, IndexEntry};
pub(crate) use ledger::{Entries, Ledger, LedgerFile};
pub use naming::View;
pub(crate) use naming::{Naming, RenamedFrom, Renaming};
pub use order::RowOrder;
pub(crate) use order::{Order, Run};
pub(crate) use outline::{IdSet, Outline};
pub(crate) use rollups::{RollupKey, Rollups};
pub use schema::ColumnDefault;
pub(crate) use schema::{Columns, Filled, History};
pub(crate) use source_table::LogEntry;
pub use source_table::{SourceTable, SourceVersion};
pub(crate) use sources::{Fate, Followed, Former, Layout, Sources, SourcesChange};
pub(crate) use tree::{Branch, Entry, Node, Tree, Trees};

/// The version of everything that this release stores.
pub(crate) const FORMAT_VERSION: u32 = 1;

/// Who wrote a file, so that a later release can distrust what a faulty one stored.
pub(crate) const WRITER: &str = concat!("skipstone ", env!("CARGO_PKG_VERSION"));

pub(crate) const DEFAULT_ZONE_ROWS: NonZeroU32 = NonZeroU32::new(8192).unwrap();

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// What a writer must understand to commit on top of this version.
    pub(crate) writer_features: Vec<String>,
    /// Tells this table from others that were in its place. A later table has a greater one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) table_id: Option<String>,
    pub(crate) version: u64,
    /// Lets a writer that lost the store's reply see whether this commit is its own.
    pub(crate) commit_id: String,
    /// The `commit_id` of the version before.
    pub(crate) parent_id: Option<String>,
    /// The `commit_id` that last put other rows in place of all: by creating, overwriting or restoring.
    pub(crate) epoch: String,
    /// Never before that of the version before.
    pub(crate) timestamp: DateTime<Utc>,
    pub(crate) operation: String,
    pub(crate) columns: Columns,
    pub(crate) zone_rows: NonZeroU32,
    /// Ids are never reused, so an index entry can be absent but never stale.
    pub(crate) next_fragment_id: u32,
    /// The chunks before `chunks`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) chunk_tree: Option<Branch>,
    /// The older fragments, in table order. A segment covers each of them.
    pub(crate) chunks: Vec<Chunk>,
    /// What has become of those fragments since their chunks were written.
    #[serde(default, skip_serializing_if = "Edits::is_empty")]
    pub(crate) edits: Edits,
    /// The fragments after those.
    pub(crate) recent: Vec<Fragment>,
    /// The segments before `segments`. None covers a fragment of `recent`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) segment_tree: Option<Branch>,
    /// Where two cover one fragment, the later one answers.
    pub(crate) segments: Vec<Segment>,
    /// The secondary indexes.
    pub(crate) indexes: Vec<IndexEntry>,
    /// The file that holds the table's [`Sources`], if it has adopted anything.
    pub(crate) sources: Option<String>,
    /// The table that owns its rows, if it has adopted one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) source_table: Option<SourceTable>,
    #[serde(default, skip_serializing_if = "Naming::is_plain")]
    pub(crate) naming: Naming,
    /// What its writer said of this version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) message: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) properties: BTreeMap<String, String>,
    /// The table's settings, and what users have noted of it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) config: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) metadata: BTreeMap<String, String>,
    /// The order that a compaction restores.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) order: Option<Order>,
    /// The tokens of recent commits.
    #[serde(default, skip_serializing_if = "Ledger::is_empty")]
    pub(crate) tokens: Ledger,
    /// The files that its rows were loaded from.
    #[serde(default, skip_serializing_if = "Ledger::is_empty")]
    pub(crate) loaded: Ledger,
    /// Where the last commit that moved rows put them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) moves: Option<MovesFile>,
}

/// Says where the commit of `version` moved rows to. Only that version keeps it from a vacuum.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct MovesFile {
    pub(crate) version: u64,
    pub(crate) path: String,
}

impl Manifest {
    pub(crate) fn rows(&self) -> u64 {
        let recent = self.recent.iter().map(Fragment::live_rows);
        let listed: u64 = self.chunks.iter().map(|chunk| chunk.rows).chain(recent).sum();
        let in_tree = self.chunk_tree.as_ref().map_or(0, |root| root.outline.rows);
        in_tree + listed - self.edits.rows_removed
    }

    /// What a writer must understand, going by what this version uses.
    pub(crate) fn used_writer_features(&self) -> Vec<String> {
        let mut features = Vec::new();
        if self.sources.is_some() {
            features.push(envelope::ADOPTED_CONTENT.into());
        }
        if !self.columns.history.defaults.is_empty() {
            features.push(envelope::COLUMN_DEFAULTS.into());
        }
        if !self.columns.history.rescaled.is_empty() {
            features.push(envelope::FINER_TIMES.into());
        }
        if self.is_published() {
            features.push(envelope::ICEBERG_METADATA.into());
        }
        let has_settings =
            !self.config.is_empty() || !self.metadata.is_empty() || self.order.is_some();
        if has_settings || !self.tokens.is_empty() || !self.loaded.is_empty() {
            features.push(envelope::TABLE_SETTINGS.into());
        }
        features
    }

    /// An id for a new table, which starts with the time.
    pub(crate) fn new_table_id() -> String {
        let nanoseconds = Utc::now().timestamp_nanos_opt().unwrap_or_default();
        format!("{nanoseconds:016x}{:016x}", uuid::Uuid::new_v4().as_u64_pair().1)
    }

    pub(crate) fn is_child_of(&self, parent: &Self) -> bool {
        self.parent_id.as_ref() == Some(&parent.commit_id)
    }

    /// The table's own files that it names itself, less those of its fragments.
    pub(crate) fn named_files(&self) -> impl Iterator<Item = &String> {
        let chunks = self.chunks.iter().map(|chunk| &chunk.path);
        let edits = self.edits.files.iter().map(|file| &file.path);
        let of_indexes = self.indexes.iter().flat_map(|index| &index.segments);
        let segments = self.segments.iter().chain(of_indexes).flat_map(Segment::files);
        let ledgers = self.tokens.files.iter().chain(&self.loaded.files).map(|file| &file.path);
        let roots = self.chunk_tree.iter().chain(&self.segment_tree).map(|root| &root.path);
        chunks.chain(edits).chain(segments).chain(&self.sources).chain(ledgers).chain(roots)
    }

    /// The same as [`Self::named_files`].
    pub(crate) fn named_files_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let chunks = self.chunks.iter_mut().map(|chunk| &mut chunk.path);
        let edits = self.edits.files.iter_mut().map(|file| &mut file.path);
        let of_indexes = self.indexes.iter_mut().flat_map(|index| &mut index.segments);
        let segments = self.segments.iter_mut().chain(of_indexes).flat_map(Segment::files_mut);
        let ledgers = self.tokens.files.iter_mut().chain(&mut self.loaded.files);
        let ledgers = ledgers.map(|file| &mut file.path);
        let roots = self.chunk_tree.iter_mut().chain(&mut self.segment_tree);
        let roots = roots.map(|root| &mut root.path);
        chunks.chain(edits).chain(segments).chain(&mut self.sources).chain(ledgers).chain(roots)
    }

    pub(crate) fn fragment_count(&self) -> usize {
        let in_tree = self.chunk_tree.as_ref().map_or(0, |root| root.outline.fragments);
        let in_chunks: usize = self.chunks.iter().map(|chunk| chunk.fragments).sum();
        in_tree + in_chunks - self.edits.fragments_removed + self.recent.len()
    }

    /// How many of its segments come before the first that covers one of the `recent` fragments.
    pub(crate) fn segments_before_recent(&self) -> usize {
        let recent = IdSet::new(runs(self.recent.iter().map(|fragment| fragment.id)));
        self.segments.iter().take_while(|segment| !recent.has_any(&segment.fragments)).count()
    }

    /// For one of its `recent` fragments.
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
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Chunk {
    pub(crate) path: String,
    pub(crate) fragments: usize,
    /// Less the deleted ones.
    pub(crate) rows: u64,
    /// They have every fragment's id, and perhaps others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ids: Option<Vec<Range<u32>>>,
}

impl Chunk {
    pub(crate) fn new(path: String, fragments: &[Fragment]) -> Self {
        Self {
            path,
            fragments: fragments.len(),
            rows: fragments.iter().map(Fragment::live_rows).sum(),
            ids: Some(IdSet::new(runs(fragments.iter().map(|fragment| fragment.id))).coarse()),
        }
    }
}

/// A file that holds the summaries of several fragments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub(crate) path: String,
    pub(crate) size: u64,
    #[serde(with = "StoredBlock")]
    pub(crate) contents: Block,
    /// The CRC-32 of the whole file, for a secondary index.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) checksum: Option<u32>,
    /// For an index on an expression or on several keys, a digest of all that its keys rest on. Under
    /// another, the segment covers nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) meaning: Option<String>,
    /// The file numbers its fragments from 0. These are their ids, in that order.
    pub(crate) fragments: Vec<Range<u32>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) supplements: Vec<Supplement>,
    /// Of all its fragments. In a secondary index, only those of the first key.
    #[serde(default, skip_serializing_if = "Rollups::is_empty")]
    pub(crate) rollups: Rollups,
    /// How many bytes at the end of a segment of summaries hold what every query reads first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) root_bytes: Option<u64>,
}

/// The summaries of columns that the fragments of a segment were given later, in its order. It only
/// spares readers the seed of each column file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Supplement {
    pub(crate) path: String,
    pub(crate) size: u64,
    #[serde(with = "StoredBlock")]
    pub(crate) contents: Block,
}

impl Segment {
    /// Stands in `fragments` for one that the table never had.
    pub(crate) const NO_FRAGMENT: u32 = u32::MAX - 1;

    /// The commit gives it its fragments.
    pub(crate) fn new(path: String, size: u64, contents: Block, checksum: Option<u32>) -> Self {
        let (meaning, fragments, supplements, rollups, root_bytes) = Default::default();
        Self {
            path,
            size,
            contents,
            checksum,
            meaning,
            fragments,
            supplements,
            rollups,
            root_bytes,
        }
    }

    /// How many fragments it has, with those that have left the table.
    pub(crate) fn len(&self) -> usize {
        self.fragments.iter().map(Range::len).sum()
    }

    pub(crate) fn files_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let supplements = self.supplements.iter_mut().map(|file| &mut file.path);
        [&mut self.path].into_iter().chain(supplements)
    }

    fn files(&self) -> impl Iterator<Item = &String> {
        [&self.path].into_iter().chain(self.supplements.iter().map(|file| &file.path))
    }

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

//! What a manifest must be beyond well-formed, since anyone can put a right checksum on it.
//!
//! The rest of the crate so takes its paths for the table's own, and its sums and ids as they are.

use std::collections::HashSet;
use std::ops::Range;

use arrow::datatypes::{DataType, Field};
use skipstone_files::types::item;

use super::envelope::{COLUMN_FILES, FRAGMENT_EDITS, INDEX_KEYS, NAMING, SOURCE_TABLE, TREES};
use super::schema::Rescaled;
use super::{
    Chunk, Columns, EditMap, Entries, Entry, Fragment, IdSet, Manifest, Origin, Outline, Seed,
    Segment, Sources, versions,
};
use crate::io::Record;
use crate::{Error, Store};

/// Says what is wrong, as the end of a sentence on the file.
pub(crate) type Verdict = Result<(), String>;

/// What an envelope holds.
pub(crate) trait Body {
    fn check(&self) -> Verdict;

    /// What a reader must understand to give right answers from it.
    fn reader_features(&self) -> Vec<&'static str> {
        Vec::new()
    }
}

/// Runs cost memory and time by their length. This bounds the columns of a file, and the fragments
/// that an index covers beyond as many as the table has.
const MOST_IDS: u64 = 1 << 20;

/// As many as a table has columns.
const MOST_COLUMN_FILES: usize = 10_000;

/// No store holds a larger file.
const MOST_BYTES: u64 = 1 << 48;

pub(super) fn require(holds: bool, otherwise: &str) -> Verdict {
    holds.then_some(()).ok_or_else(|| otherwise.into())
}

fn count<'a>(runs: impl IntoIterator<Item = &'a Range<u32>>) -> u64 {
    runs.into_iter().map(|run| run.len() as u64).sum()
}

pub(crate) fn own_path(path: &str) -> Verdict {
    if Store::is_own_path(path) {
        Ok(())
    } else {
        Err(format!("it names `{}`, which is no file of a table", path.escape_debug()))
    }
}

fn own_file(path: &str, size: u64) -> Verdict {
    own_path(path).and(require(size <= MOST_BYTES, "a file is too large"))
}

fn seeded_file(path: &str, size: u64, seed: &Seed) -> Verdict {
    own_file(path, size)?;
    require(seed.offset.saturating_add(seed.size) <= size, "a seed lies outside its file")
}

impl Body for Manifest {
    fn check(&self) -> Verdict {
        require((1..u64::MAX).contains(&self.version), "its version is out of range")?;
        self.columns.check()?;
        let source = self.source_table.as_ref();
        let has_all = source.is_none_or(|it| it.columns.len() == self.columns.ids.len());
        require(has_all, "its source has other columns")?;
        self.recent.check()?;
        self.sources.iter().try_for_each(|path| own_path(path))?;
        self.moves.iter().try_for_each(|file| own_path(&file.path))?;
        let mut ledgers = self.tokens.files.iter().chain(&self.loaded.files);
        ledgers.try_for_each(|file| own_path(&file.path))?;
        let mut fragments = self.recent.len() as u64;
        self.chunk_tree
            .iter()
            .chain(&self.segment_tree)
            .try_for_each(|root| own_path(&root.path))?;
        self.chunks.iter().try_for_each(Chunk::check)?;
        for outline in self.chunk_outlines() {
            fragments = fragments.saturating_add(outline.fragments as u64);
            require(fragments <= self.next_fragment_id.into(), "it has more fragments than ids")?;
            let most_rows = outline.fragments as u64 * u64::from(u32::MAX);
            require(outline.rows <= most_rows, "a chunk has too many rows")?;
        }
        self.check_edits()?;
        let in_tree = self.segment_tree.as_ref().map_or(0, |root| root.outline.fragments as u64);
        let of_indexes = self.indexes.iter().map(|index| (&index.segments, 0));
        for (segments, more) in of_indexes.chain([(&self.segments, in_tree)]) {
            segments.iter().try_for_each(Segment::check)?;
            let covered = count(segments.iter().flat_map(|segment| &segment.fragments));
            let fits = covered.saturating_add(more) <= fragments + MOST_IDS;
            require(fits, "an index covers too many fragments")?;
        }
        Ok(())
    }

    fn reader_features(&self) -> Vec<&'static str> {
        let edits = (!self.edits.is_empty()).then_some(FRAGMENT_EDITS);
        let column_files = (!self.columns.history.filled.is_empty()).then_some(COLUMN_FILES);
        let has_keys = self.indexes.iter().any(|index| index.only_field().is_none());
        let source = self.source_table.as_ref().map(|_| SOURCE_TABLE);
        let naming = self.naming.may_be_no_table().then_some(NAMING);
        let trees = self.has_trees().then_some(TREES);
        [edits, column_files, has_keys.then_some(INDEX_KEYS), source, naming, trees]
            .into_iter()
            .flatten()
            .collect()
    }
}

impl Manifest {
    /// The error for a check that it has failed.
    pub(crate) fn damaged(&self, store: &Store, reason: String) -> Error {
        Error::damaged(&store.name(&versions::path(self.version)), reason)
    }

    fn chunk_outlines(&self) -> Vec<Outline> {
        let root = self.chunk_tree.iter().map(|root| root.outline.clone());
        root.chain(self.chunks.iter().map(Chunk::outline)).collect()
    }

    fn check_edits(&self) -> Verdict {
        self.edits.files.iter().try_for_each(|file| own_path(&file.path))?;
        self.edits.recent.check()?;
        let (fragments, rows) = Outline::counts(&self.chunk_outlines());
        let fit = self.edits.fragments_removed <= fragments && self.edits.rows_removed <= rows;
        require(fit, "its edits remove more than its chunks hold")
    }

    /// Checks some of its `fragments`.
    pub(crate) fn check_ids(&self, fragments: &[Fragment]) -> Verdict {
        let mut seen = HashSet::new();
        let is_apart = |one: &Fragment| one.id < self.next_fragment_id && seen.insert(one.id);
        require(fragments.iter().all(is_apart), "a fragment's id is taken, or was never given")
    }

    /// Checks all of its `fragments`, after their edits.
    pub(crate) fn check_fragments(&self, fragments: &[Fragment]) -> Verdict {
        self.check_ids(fragments)?;
        let found = (fragments.len(), fragments.iter().map(Fragment::live_rows).sum());
        require(found == (self.fragment_count(), self.rows()), "it miscounts what its edits remove")
    }
}

impl Body for Chunk {
    fn check(&self) -> Verdict {
        own_path(&self.path)
    }
}

impl Chunk {
    /// Checks the `fragments` that its file has.
    pub(crate) fn check_holds(&self, fragments: &[Fragment]) -> Verdict {
        let found = (fragments.len(), fragments.iter().map(Fragment::live_rows).sum());
        require(found == (self.fragments, self.rows), "it miscounts what a chunk holds")?;
        let ids = IdSet::new(self.outline().ids);
        let is_listed = |one: &Fragment| ids.has(one.id) || self.ids.is_none();
        require(fragments.iter().all(is_listed), "it mistakes the ids in a chunk")
    }
}

impl Body for EditMap {
    fn check(&self) -> Verdict {
        for (&id, fragment) in self {
            let Some(fragment) = fragment else { continue };
            require(fragment.id == id, "an edit gives a fragment another id")?;
            fragment.check()?;
        }
        Ok(())
    }
}

impl Columns {
    fn check(&self) -> Verdict {
        let fields = self.schema.fields();
        require(fields.iter().all(|field| is_sound(field)), "a column's type is malformed")?;
        let is_unit = |one: &Rescaled| (0..=9).contains(&one.digits);
        require(self.history.rescaled.iter().all(is_unit), "a time has no such unit")?;
        let next_id = self.history.next_id;
        let mut seen = HashSet::new();
        let are_apart = self.ids.iter().all(|&id| id < next_id && seen.insert(id));
        require(are_apart && next_id < 1 << 31, "a column's id is taken, or was never given")
    }
}

/// Arrow decodes some types of which it cannot make an array.
fn is_sound(field: &Field) -> bool {
    use DataType::*;
    let is_pair = |entries: &Field| matches!(entries.data_type(), Struct(both) if both.len() == 2);
    let data_type = match field.data_type() {
        Dictionary(_, values) => values,
        other => other,
    };
    match data_type {
        FixedSizeList(_, ..0) | Union(..) => false,
        Map(entries, _) if !is_pair(entries) => false,
        Struct(fields) => fields.iter().all(|field| is_sound(field)),
        other => item(other).is_none_or(|item| is_sound(item)),
    }
}

impl Body for Vec<Fragment> {
    fn check(&self) -> Verdict {
        self.iter().try_for_each(Fragment::check)
    }
}

impl Fragment {
    fn check(&self) -> Verdict {
        require(self.size <= MOST_BYTES, "a file is too large")?;
        require(self.row_bytes <= u32::MAX.into(), "a row is too large")?;
        require(count(&self.columns) <= MOST_IDS, "a fragment has too many columns")?;
        if let Origin::Written { seed, .. } = &self.origin {
            seeded_file(&self.path, self.size, seed)?;
        }
        for file in &self.column_files {
            require(file.row_bytes <= u32::MAX.into(), "a row is too large")?;
            require(count(&file.columns) <= MOST_IDS, "a fragment has too many columns")?;
            seeded_file(&file.path, file.size, &file.seed)?;
        }
        require(self.column_files.len() <= MOST_COLUMN_FILES, "a fragment has too many files")?;
        if let Origin::Adopted { content: Some(content), .. } = &self.origin {
            require(content.fits(self.size), "a digest covers too little of its file")?;
        }
        self.deletion.iter().try_for_each(|deletion| {
            require(deletion.rows <= self.rows, "a fragment has more deleted rows than rows")?;
            own_file(&deletion.path, deletion.size)
        })
    }
}

impl Body for Segment {
    fn check(&self) -> Verdict {
        self.supplements.iter().try_for_each(|file| own_file(&file.path, file.size))?;
        own_file(&self.path, self.size)
    }
}

impl Body for Entries {
    fn check(&self) -> Verdict {
        Ok(())
    }
}

/// Its paths are only ever read.
impl Body for Sources {
    fn check(&self) -> Verdict {
        let fits = |file: &Record| file.content.as_ref().is_none_or(|it| it.fits(file.size));
        let all_fit = self.former.iter().all(|former| fits(&former.file));
        require(all_fit, "a digest covers too little of its file")
    }
}

/// The hint of a local table.
impl Body for (u64, String) {
    fn check(&self) -> Verdict {
        Ok(())
    }
}

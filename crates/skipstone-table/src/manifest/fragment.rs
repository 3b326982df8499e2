//! A fragment: some rows, and the Parquet files that hold their columns.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use skipstone_index::storage::Block;
use skipstone_mask::FragmentId;

use super::{LogEntry, Run, StoredBlock};
use crate::io::{Content, Record};

/// The rows of one Parquet file, with the columns that they were given later. No value of it changes.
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
    /// By id, the text of the columns that the file lacks and that have one value in all rows.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) constants: BTreeMap<u32, String>,
    pub(crate) origin: Origin,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) deletion: Option<Deletion>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) column_files: Vec<ColumnFile>,
    /// Absent unless its rows are known to be in an order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) run: Option<Run>,
    /// Present if it is a source table's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) log_entry: Option<LogEntry>,
}

/// More columns for the rows of a fragment, the deleted ones included.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ColumnFile {
    pub(crate) path: String,
    pub(crate) size: u64,
    pub(crate) row_bytes: u64,
    /// The ids of its columns, in its order.
    pub(crate) columns: Vec<Range<u32>>,
    pub(crate) seed: Seed,
    /// As in [`Origin::Written`].
    pub(crate) checksums: [u32; 2],
}

impl ColumnFile {
    pub(crate) fn column_ids(&self) -> impl Iterator<Item = u32> + '_ {
        self.columns.iter().cloned().flatten()
    }
}

/// Where the set of a fragment's deleted rows is. One file holds the sets of one commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Deletion {
    pub(crate) path: String,
    pub(crate) size: u64,
    #[serde(with = "StoredBlock")]
    pub(crate) block: Block,
    pub(crate) rows: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    /// The checksums are the CRC-32 of the bytes before the seed, and of those after it.
    Written { seed: Seed, checksums: [u32; 2] },
    /// As in a [`Record`].
    Adopted {
        stamp: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ctime: Option<i64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        content: Option<Content>,
    },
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

    /// How many of them are not deleted.
    pub fn live_rows(&self) -> u64 {
        self.rows.saturating_sub(self.deletion.as_ref().map_or(0, |deletion| deletion.rows)).into()
    }

    /// The ids of the file's columns, in its order. Others are in column files, constant or NULL.
    pub(crate) fn column_ids(&self) -> impl Iterator<Item = u32> + '_ {
        self.columns.iter().cloned().flatten()
    }

    pub(crate) fn has_column(&self, id: u32) -> bool {
        self.columns.iter().any(|run| run.contains(&id))
    }

    /// Which of its column files has the column `id`.
    pub(crate) fn column_file_with(&self, id: u32) -> Option<usize> {
        self.column_files.iter().position(|file| file.columns.iter().any(|run| run.contains(&id)))
    }

    /// The ids of the columns in all of its files.
    pub(crate) fn stored_ids(&self) -> impl Iterator<Item = u32> + '_ {
        self.column_ids().chain(self.column_files.iter().flat_map(ColumnFile::column_ids))
    }

    /// Its files in the table's folder.
    pub(crate) fn own_files(&self) -> impl Iterator<Item = &String> {
        let data = (!self.is_adopted()).then_some(&self.path);
        let column_files = self.column_files.iter().map(|file| &file.path);
        let deletion = self.deletion.as_ref().map(|deletion| &deletion.path);
        data.into_iter().chain(column_files).chain(deletion)
    }

    /// The same as [`Self::own_files`].
    pub(crate) fn own_files_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let data = (!self.is_adopted()).then_some(&mut self.path);
        let column_files = self.column_files.iter_mut().map(|file| &mut file.path);
        let deletion = self.deletion.as_mut().map(|deletion| &mut deletion.path);
        data.into_iter().chain(column_files).chain(deletion)
    }

    /// How many bytes its files have.
    pub fn size(&self) -> u64 {
        self.size + self.column_files.iter().map(|file| file.size).sum::<u64>()
    }

    /// About how many bytes a decoded row takes.
    pub fn row_bytes(&self) -> u64 {
        self.row_bytes + self.column_files.iter().map(|file| file.row_bytes).sum::<u64>()
    }

    /// What the table knows of the file, if it is adopted.
    pub(crate) fn record(&self) -> Option<Record> {
        let Origin::Adopted { stamp, ctime, content } = self.origin.clone() else { return None };
        Some(Record { path: self.path.clone(), size: self.size, stamp, ctime, content })
    }

    /// The same rows, in the adopted file of `record`.
    pub(crate) fn with_record(&self, record: Record) -> Self {
        let Record { path, size, stamp, ctime, content } = record;
        Self { path, size, origin: Origin::Adopted { stamp, ctime, content }, ..self.clone() }
    }

    /// Whether someone else wrote the file.
    pub fn is_adopted(&self) -> bool {
        matches!(self.origin, Origin::Adopted { .. })
    }
}

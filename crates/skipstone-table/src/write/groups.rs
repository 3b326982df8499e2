//! Cuts a stream of batches into row groups and files.

use std::num::NonZeroU32;
use std::ops::Range;

use arrow::array::RecordBatch;

use skipstone_index::batches::decoded_bytes;

use super::encoding::page_rows;
use crate::Result;
use skipstone_files::types::to_portable;

/// A row group ends at about this many rows, or this many decoded bytes.
const GROUP_ROWS: u32 = 128 << 10;
const GROUP_BYTES: u64 = 32 << 20;

/// A file ends after the row group that brings it to this many decoded bytes.
const FILE_BYTES: u64 = 1 << 30;

pub(super) struct Group {
    /// Its rows in its file. A new file starts with a group whose first row is 0.
    pub(super) rows: Range<u32>,
    pub(super) batches: Vec<RecordBatch>,
    pub(super) bytes: u64,
    /// Whether its file has the types of [`portable_schema`](crate::portable_schema).
    pub(super) is_portable: bool,
}

pub(super) struct Cutter<I> {
    batches: std::iter::Fuse<I>,
    /// What is left of a batch, and the bytes in each of its rows.
    rest: Option<(RecordBatch, u64)>,
    page_rows: u32,
    file_rows: u32,
    /// If files must have exactly so many rows, those of the files after this one.
    later_sizes: Option<std::vec::IntoIter<u32>>,
    next_row: u32,
    file_bytes: u64,
    is_portable: bool,
}

impl<I: Iterator<Item = Result<RecordBatch>>> Cutter<I> {
    pub(super) fn new(batches: I, zone_rows: NonZeroU32, file_rows: u32) -> Self {
        let page_rows = page_rows(zone_rows);
        Self {
            batches: batches.fuse(),
            rest: None,
            page_rows,
            file_rows,
            later_sizes: None,
            next_row: 0,
            file_bytes: 0,
            is_portable: true,
        }
    }

    /// For files of exactly these `sizes`. They keep the table's types, since none can end early.
    pub(super) fn exactly(batches: I, zone_rows: NonZeroU32, sizes: Vec<u32>) -> Self {
        let later_sizes = Some(sizes.into_iter());
        Self { later_sizes, is_portable: false, ..Self::new(batches, zone_rows, 0) }
    }

    pub(super) fn next_group(&mut self) -> Result<Option<Group>> {
        let is_full = self.next_row == self.file_rows;
        match &mut self.later_sizes {
            Some(sizes) if is_full => {
                self.file_rows = sizes.next().unwrap_or(u32::MAX);
                self.start_file(false);
            }
            None if is_full || self.file_bytes >= FILE_BYTES => self.start_file(true),
            _ => {}
        }
        let start = self.next_row;
        let mut group = Group {
            rows: start..start,
            batches: Vec::new(),
            bytes: 0,
            is_portable: self.is_portable,
        };
        let mut end = self.page_start(start.saturating_add(GROUP_ROWS), start).min(self.file_rows);
        while group.rows.end < end
            && let Some((batch, row_bytes)) = self.next_batch()?
        {
            let row = group.rows.end;
            let affordable = (GROUP_BYTES.saturating_sub(group.bytes) / row_bytes).max(1);
            if affordable < batch.num_rows() as u64 {
                end = end.min(self.page_start(row.saturating_add(affordable as u32), row));
            }
            let taken = batch.num_rows().min((end - row) as usize);
            if taken < batch.num_rows() {
                self.rest = Some((batch.slice(taken, batch.num_rows() - taken), row_bytes));
            }
            group.batches.push(batch.slice(0, taken));
            group.rows.end += taken as u32;
            group.bytes += taken as u64 * row_bytes;
            if group.bytes >= GROUP_BYTES {
                break;
            }
        }
        let mut arrays = group.batches.iter().flat_map(RecordBatch::columns);
        if group.is_portable && arrays.any(|values| to_portable(values).is_none()) {
            self.start_file(false);
            group.rows = 0..group.rows.end - start;
            group.is_portable = false;
        }
        self.next_row = group.rows.end;
        self.file_bytes += group.bytes;
        Ok((!group.rows.is_empty()).then_some(group))
    }

    fn start_file(&mut self, is_portable: bool) {
        self.next_row = 0;
        self.file_bytes = 0;
        self.is_portable = is_portable;
    }

    /// The start of the page that holds `row`, unless that is not past `after`.
    fn page_start(&self, row: u32, after: u32) -> u32 {
        Some(row - row % self.page_rows).filter(|&start| start > after).unwrap_or(row)
    }

    fn next_batch(&mut self) -> Result<Option<(RecordBatch, u64)>> {
        if let Some(rest) = self.rest.take() {
            return Ok(Some(rest));
        }
        let has_rows =
            |batch: &Result<RecordBatch>| !matches!(batch, Ok(batch) if batch.num_rows() == 0);
        let Some(batch) = self.batches.find(has_rows).transpose()? else {
            return Ok(None);
        };
        let bytes: u64 = batch.columns().iter().map(|column| decoded_bytes(column)).sum();
        let row_bytes = bytes.div_ceil(batch.num_rows() as u64).max(1);
        Ok(Some((batch, row_bytes)))
    }
}

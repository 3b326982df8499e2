//! Cuts a stream of batches into row groups and files.

use std::num::NonZeroU32;
use std::ops::Range;

use arrow::array::RecordBatch;

use skipstone_index::batches::decoded_bytes;

use super::encoding::page_rows;
use crate::Result;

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
}

pub(super) struct Cutter<I> {
    batches: std::iter::Fuse<I>,
    /// What is left of a batch, and the bytes in each of its rows.
    rest: Option<(RecordBatch, u64)>,
    page_rows: u32,
    file_rows: u32,
    next_row: u32,
    file_bytes: u64,
}

impl<I: Iterator<Item = Result<RecordBatch>>> Cutter<I> {
    pub(super) fn new(batches: I, zone_rows: NonZeroU32, file_rows: u32) -> Self {
        let page_rows = page_rows(zone_rows);
        Self {
            batches: batches.fuse(),
            rest: None,
            page_rows,
            file_rows,
            next_row: 0,
            file_bytes: 0,
        }
    }

    pub(super) fn next_group(&mut self) -> Result<Option<Group>> {
        if self.next_row == self.file_rows || self.file_bytes >= FILE_BYTES {
            (self.next_row, self.file_bytes) = (0, 0);
        }
        let start = self.next_row;
        let mut group = Group { rows: start..start, batches: Vec::new(), bytes: 0 };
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
        self.next_row = group.rows.end;
        self.file_bytes += group.bytes;
        Ok((!group.rows.is_empty()).then_some(group))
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

//! What the first pass counts in a CSV file.

use std::sync::Arc;

use super::footer::is_remark;
use super::layout::Layout;
use super::nulls::{Marked, MarkerRows};
use super::records::Cell;
use super::rows::Rows;
use super::strays::is_total;
use crate::error::Result;
use crate::progress::Meter;
use crate::text::{self, Chunk, Request};
use crate::value::{Class, Evidence, MarkerSet};

/// What a column's cells were. Pairs count the unquoted and then the quoted.
#[derive(Clone, Default)]
pub(super) struct Cells {
    pub(super) evidence: Evidence,
    pub(super) markers: [MarkerSet; 2],
    /// The first quoted marker, which is text unless the file quotes its numbers.
    pub(super) quoted_marker: Option<(u64, String)>,
    pub(super) numbers: [u64; 2],
    /// The cells that are neither empty nor a marker.
    pub(super) values: [u64; 2],
    pub(super) empty: [u64; 2],
    /// Whether some unquoted cell has spaces round it.
    pub(super) is_padded: bool,
}

#[derive(Clone, Copy)]
pub(super) struct LastRow {
    pub(super) line: u64,
    pub(super) is_total: bool,
    pub(super) is_remark: bool,
}

#[derive(Default)]
pub(super) struct Findings {
    pub(super) columns: Vec<Cells>,
    /// Rows of empty cells: in all, and after the last other row.
    pub(super) empty_rows: u64,
    pub(super) trailing_empty_rows: u64,
    pub(super) first_line: Option<u64>,
    /// The last row with a value.
    pub(super) last_row: Option<LastRow>,
    pub(super) repeated_header: Option<u64>,
    pub(super) total_rows: u64,
    pub(super) marker_rows: MarkerRows,
}

impl Findings {
    pub(super) fn gather(layout: &Layout, request: &Arc<Request>, meter: &Meter) -> Result<Self> {
        let mut found = Self::default();
        let chunks = layout.chunks(Some(meter.clone()))?;
        let layout = layout.clone();
        let request = Arc::clone(request);
        let survey = move |chunk: &Chunk| Self::of(chunk, &layout, &request);
        text::fold(chunks, survey, |later| {
            found.merge(later);
            Ok(())
        })?;
        Ok(found)
    }

    fn of(chunk: &Chunk, layout: &Layout, request: &Request) -> Result<Self> {
        let mut found =
            Self { columns: vec![Cells::default(); layout.names.len()], ..Self::default() };
        let mut rows = Rows::new(layout, chunk)?;
        let mut marked = Vec::new();
        while let Some(line) = rows.next()? {
            let cells = &rows.cells;
            if cells.iter().all(Cell::is_absent) {
                found.empty_rows += 1;
                found.trailing_empty_rows += 1;
                continue;
            }
            found.trailing_empty_rows = 0;
            found.first_line.get_or_insert(line);
            for (nth, (cell, column)) in cells.iter().zip(&mut found.columns).enumerate() {
                let text = &*cell.text;
                let quoted = usize::from(cell.quoted);
                column.is_padded |= cell.is_padded();
                if text.is_empty() {
                    column.empty[quoted] += 1;
                } else if let marker @ 1.. = request.markers.find(text) {
                    column.markers[quoted] |= marker;
                    marked.push(Marked { marker, quoted: cell.quoted, cell: nth });
                    if cell.quoted {
                        column.quoted_marker.get_or_insert_with(|| (line, text.to_owned()));
                    }
                } else {
                    let order = request.options.date_order;
                    let class = column.evidence.cell(layout.dialect.bare(text), line, order);
                    column.numbers[quoted] += u64::from(class == Class::Number);
                    column.values[quoted] += 1;
                }
            }
            found.marker_rows.add_row(&mut marked);
            marked.clear();
            let is_total = is_total(cells);
            found.total_rows += u64::from(is_total);
            let is_remark = is_remark(cells);
            found.last_row = Some(LastRow { line, is_total, is_remark });
        }
        found.repeated_header = rows.repeated_header;
        Ok(found)
    }

    fn merge(&mut self, later: Self) {
        self.columns.resize_with(later.columns.len(), Cells::default);
        for (column, later) in self.columns.iter_mut().zip(later.columns) {
            column.evidence.merge(later.evidence);
            column.quoted_marker = column.quoted_marker.take().or(later.quoted_marker);
            column.is_padded |= later.is_padded;
            for quoted in 0..2 {
                column.values[quoted] += later.values[quoted];
                column.markers[quoted] |= later.markers[quoted];
                column.numbers[quoted] += later.numbers[quoted];
                column.empty[quoted] += later.empty[quoted];
            }
        }
        self.empty_rows += later.empty_rows;
        self.trailing_empty_rows =
            later.trailing_empty_rows + later.last_row.map_or(self.trailing_empty_rows, |_| 0);
        self.first_line = self.first_line.or(later.first_line);
        self.last_row = later.last_row.or(self.last_row);
        self.repeated_header = self.repeated_header.or(later.repeated_header);
        self.total_rows += later.total_rows;
        self.marker_rows.merge(later.marker_rows);
    }
}

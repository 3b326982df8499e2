//! What the first pass counts in each chunk of a CSV file.

use super::layout::Layout;
use super::records::{Cell, Records};
use crate::error::Result;
use crate::text::{Chunk, Request};
use crate::value::{Class, Evidence, MarkerSet};

/// What a column's cells were. Pairs count the unquoted and then the quoted.
#[derive(Clone, Default)]
pub(super) struct Cells {
    pub(super) evidence: Evidence,
    pub(super) markers: [MarkerSet; 2],
    /// The first quoted marker, which is text unless the file quotes its numbers.
    pub(super) quoted_marker: Option<(u64, String)>,
    pub(super) numbers: [u64; 2],
    pub(super) empty: [u64; 2],
}

#[derive(Default)]
pub(super) struct Findings {
    pub(super) columns: Vec<Cells>,
    /// Rows of empty cells: in all, and after the last other row.
    pub(super) empty_rows: u64,
    pub(super) trailing_empty_rows: u64,
    pub(super) first_line: Option<u64>,
    /// The line of the last row with a value, and whether it calls itself a total.
    pub(super) last_row: Option<(u64, bool)>,
    pub(super) total_rows: u64,
    pub(super) trimmed: bool,
}

impl Findings {
    pub(super) fn of(chunk: &Chunk, layout: &Layout, request: &Request) -> Result<Self> {
        let mut found =
            Self { columns: vec![Cells::default(); layout.names.len()], ..Self::default() };
        let mut records = Records::new(chunk.text()?, chunk.line, layout.dialect);
        let mut cells = Vec::new();
        while let Some(line) = layout.next_row(chunk, &mut records, &mut cells)? {
            if cells.iter().all(Cell::is_absent) {
                found.empty_rows += 1;
                found.trailing_empty_rows += 1;
                continue;
            }
            found.trailing_empty_rows = 0;
            found.first_line.get_or_insert(line);
            for (cell, column) in cells.iter().zip(&mut found.columns) {
                let (text, quoted) = (&*cell.text, usize::from(cell.quoted));
                if text.is_empty() {
                    column.empty[quoted] += 1;
                } else if let marker @ 1.. = request.markers.find(text) {
                    column.markers[quoted] |= marker;
                    if cell.quoted {
                        column.quoted_marker.get_or_insert_with(|| (line, text.to_owned()));
                    }
                } else if column.evidence.cell(text, line, request.options.date_order)
                    == Class::Number
                {
                    column.numbers[quoted] += 1;
                }
            }
            let is_total = is_total(&cells);
            found.total_rows += u64::from(is_total);
            found.last_row = Some((line, is_total));
        }

        found.trimmed = records.trimmed;
        Ok(found)
    }

    pub(super) fn merge(&mut self, later: Self) {
        self.columns.resize_with(later.columns.len(), Cells::default);
        for (column, later) in self.columns.iter_mut().zip(later.columns) {
            column.evidence.merge(later.evidence);
            column.quoted_marker = column.quoted_marker.take().or(later.quoted_marker);
            for quoted in 0..2 {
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
        self.total_rows += later.total_rows;
        self.trimmed |= later.trimmed;
    }
}

fn is_total(row: &[Cell]) -> bool {
    let label = row
        .iter()
        .map(|cell| cell.text.strip_suffix(':').unwrap_or(&cell.text))
        .find(|text| !text.is_empty());
    label.is_some_and(|label| {
        ["total", "totals", "grand total"].iter().any(|word| label.eq_ignore_ascii_case(word))
    })
}

//! Finds the header among the first records of a file, as one dialect reads them.

use super::records::{Cell, Dialect, Malformed, Records};
use crate::value::{Class, Evidence, Markers};

const SAMPLE_RECORDS: usize = 200;

pub(super) struct Record<'a> {
    pub(super) line: u64,
    pub(super) next_line: u64,
    pub(super) cells: Vec<Cell<'a>>,
}

impl Record<'_> {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.text.is_empty()).count()
    }

    fn is_comment(&self) -> bool {
        self.cells.first().is_some_and(|cell| !cell.quoted && cell.text.starts_with('#'))
    }
}

/// The first records that are not blank.
pub(super) struct Sample<'a> {
    pub(super) dialect: Dialect,
    pub(super) records: Vec<Record<'a>>,
    /// What ended the sample early. It may be only that the text was cut inside a quote.
    pub(super) malformed: Option<Malformed>,
    /// The commonest number of cells.
    pub(super) width: usize,
}

impl<'a> Sample<'a> {
    pub(super) fn new(text: &'a str, line: u64, dialect: Dialect) -> Self {
        let mut source = Records::new(text, line, dialect);
        let (mut records, mut malformed, mut cells) = (Vec::new(), None, Vec::new());
        while records.len() < SAMPLE_RECORDS {
            let Ok(Some(line)) =
                source.next(&mut cells).inspect_err(|error| malformed = Some(*error))
            else {
                break;
            };
            if !cells.iter().all(Cell::is_absent) {
                records.push(Record { line, next_line: source.line, cells: cells.clone() });
            }
        }
        let mut sample = Self { dialect, records, malformed, width: 0 };
        let widths = sample.records.iter().map(|record| record.cells.len());
        // Of equally common widths the later wins, since titles come first.
        sample.width = widths.max_by_key(|width| sample.count_of(*width)).unwrap_or(0);
        sample
    }

    pub(super) fn count_of(&self, width: usize) -> usize {
        self.records.iter().filter(|record| record.cells.len() == width).count()
    }

    /// The index of the header: the first record, unless that is plainly a title.
    pub(super) fn header(&self, markers: &Markers) -> usize {
        let widest = self
            .records
            .iter()
            .filter(|record| record.cells.len() == self.width)
            .map(Record::filled)
            .max()
            .unwrap_or(0);
        let is_title = |record: &Record| {
            // An unnamed first column is an index, as pandas and R write one.
            let index = usize::from(record.cells[0].text.is_empty());
            let narrow = record.cells.len() < widest;
            narrow
                || (record.filled() + index) * 2 <= widest
                || (record.is_comment() && record.cells.len() != self.width)
        };
        let first = self.records.iter().position(|record| !is_title(record)).unwrap_or(0);
        if first == 0 {
            return 0;
        }
        let (above, header) = (&self.records[first - 1], &self.records[first]);
        let set_apart = above.next_line < header.line || above.is_comment();
        let fits = header.cells.len() == self.width && header.filled() + 1 >= widest;
        let named = header.cells.iter().all(|cell| class(&cell.text) == Class::Text);
        let typed = self.typed_columns(first, markers);
        let heads_values = !typed.is_empty()
            && typed.iter().all(|(cell, below)| {
                class(cell) != *below && markers.find(cell) == 0 && !cell.is_empty()
            });
        if fits && (heads_values || (named && set_apart)) { first } else { 0 }
    }

    /// Whether the record at `header` is of the same sort as those below it.
    pub(super) fn looks_like_data(&self, header: usize, markers: &Markers) -> bool {
        let mut typed = self.typed_columns(header, markers);
        typed.retain(|(cell, _)| !cell.is_empty() && markers.find(cell) == 0);
        // Years, and the 0, 1, 2 of unnamed data frames, are names.
        let numbers: Option<Vec<u32>> = typed.iter().map(|(cell, _)| cell.parse().ok()).collect();
        let are_names = numbers.is_some_and(|numbers| {
            let years = numbers.iter().all(|year| (1800..2200).contains(year))
                && numbers.is_sorted_by(|a, b| a < b);
            numbers.len() > 1 && (years || numbers.iter().copied().eq(0..numbers.len() as u32))
        });
        !typed.is_empty() && !are_names && typed.iter().all(|(cell, below)| class(cell) == *below)
    }

    /// The cells of the record at `header` that have only numbers, dates or the like below them.
    fn typed_columns(&self, header: usize, markers: &Markers) -> Vec<(&str, Class)> {
        let typed = |column: usize| {
            let mut evidence = Evidence::default();
            let below = self.records[header + 1..]
                .iter()
                .take(20)
                .filter_map(|record| record.cells.get(column));
            for cell in below.filter(|cell| !cell.text.is_empty() && markers.find(&cell.text) == 0)
            {
                evidence.cell(&cell.text, 0, None);
            }
            evidence.class().filter(|class| *class != Class::Text)
        };
        let cells = self.records[header].cells.iter().enumerate();
        cells.filter_map(|(column, cell)| Some((&*cell.text, typed(column)?))).collect()
    }
}

fn class(text: &str) -> Class {
    Evidence::default().cell(text, 0, None)
}

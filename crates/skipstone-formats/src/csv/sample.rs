//! The first records of a file, as one dialect reads them.

use super::dialect::Dialect;
use super::records::{Cell, Malformed, Records};
use crate::value::{Class, Evidence, Markers};

const SAMPLE_RECORDS: usize = 200;
const SAMPLE_CELLS: usize = 400_000;

pub(super) struct Record<'a> {
    pub(super) line: u64,
    pub(super) next_line: u64,
    pub(super) cells: Vec<Cell<'a>>,
}

impl Record<'_> {
    pub(super) fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.text.is_empty()).count()
    }

    pub(super) fn is_comment(&self) -> bool {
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
        let mut records = Vec::new();
        let mut malformed = None;
        let mut cells = Vec::new();
        while records.len() < SAMPLE_RECORDS && records.len() * cells.len() < SAMPLE_CELLS {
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

    /// The cells of the record at `index` that have only numbers, dates or the like below them.
    pub(super) fn typed_columns(&self, index: usize, markers: &Markers) -> Vec<(&str, Class)> {
        let typed = |column: usize| {
            let mut evidence = Evidence::default();
            let below = self.records[index + 1..]
                .iter()
                .take(20)
                .filter_map(|record| record.cells.get(column));
            for cell in below.filter(|cell| !cell.text.is_empty() && markers.find(&cell.text) == 0)
            {
                evidence.cell(self.dialect.bare(&cell.text), 0, None);
            }
            evidence.class().filter(|class| *class != Class::Text)
        };
        let cells = self.records[index].cells.iter().enumerate();
        cells.filter_map(|(column, cell)| Some((&*cell.text, typed(column)?))).collect()
    }
}

pub(super) fn class(text: &str) -> Class {
    Evidence::default().cell(text.trim(), 0, None)
}

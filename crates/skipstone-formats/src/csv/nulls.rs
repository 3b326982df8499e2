//! Whether a marker such as `NA` is NULL in a column of text, where it may also be Namibia.

use std::collections::HashSet;

use crate::value::MarkerSet;

/// The rows of a file may put markers in so many cells in different ways. Beyond that, nothing is
/// proved of any.
const MOST_CELLS: usize = 1 << 20;

/// One marker, and the cells of some row that have it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Pattern {
    marker: MarkerSet,
    quoted: bool,
    cells: Vec<usize>,
}

/// A cell of a row that holds a marker.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Marked {
    pub(super) marker: MarkerSet,
    pub(super) quoted: bool,
    pub(super) cell: usize,
}

/// Which cells have a marker together in the rows of a file.
#[derive(Default)]
pub(super) struct MarkerRows {
    patterns: HashSet<Pattern>,
    cells: usize,
}

impl MarkerRows {
    pub(super) fn add_row(&mut self, marked: &mut [Marked]) {
        marked.sort_unstable();
        for alike in marked.chunk_by(|a, b| (a.marker, a.quoted) == (b.marker, b.quoted)) {
            let Marked { marker, quoted, .. } = alike[0];
            let cells = alike.iter().map(|marked| marked.cell).collect();
            self.add(Pattern { marker, quoted, cells });
        }
    }

    fn add(&mut self, pattern: Pattern) {
        if self.cells <= MOST_CELLS && !self.patterns.contains(&pattern) {
            self.cells += pattern.cells.len();
            self.patterns.insert(pattern);
        }
    }

    pub(super) fn merge(&mut self, later: Self) {
        later.patterns.into_iter().for_each(|pattern| self.add(pattern));
    }

    /// For each cell of a row, the markers that some row has there and in no cell that `is_number`.
    /// Quoted ones count only if the file `quotes_numbers`.
    pub(super) fn without_numbers(
        &self,
        is_number: &[bool],
        quotes_numbers: bool,
    ) -> Vec<MarkerSet> {
        if self.cells > MOST_CELLS {
            return vec![MarkerSet::MAX; is_number.len()];
        }
        let mut alone = vec![0; is_number.len()];
        for Pattern { marker, quoted, cells } in &self.patterns {
            if (quotes_numbers || !quoted) && !cells.iter().any(|&cell| is_number[cell]) {
                cells.iter().for_each(|&cell| alone[cell] |= marker);
            }
        }
        alone
    }
}

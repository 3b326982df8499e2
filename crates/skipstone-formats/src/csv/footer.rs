//! Finds what follows a CSV file's table.
//!
//! Each step reads the file again, so it is taken only on request, or after a line that is no row.

use std::collections::VecDeque;

use super::layout::Layout;
use super::records::{Cell, Records};
use crate::error::{Result, shown};

/// Whether the row is one cell that reads as a sentence, such as `Source: census`.
pub(super) fn is_remark(row: &[Cell]) -> bool {
    // Separators after it make it look like a row, so then it takes more words.
    let least_words = if row.len() == 1 { 2 } else { 3 };
    let text = &row[0].text;
    row[1..].iter().all(|cell| cell.text.is_empty())
        && (text.contains(": ") || text.split(' ').count() >= least_words)
}

/// A comment, the `(3 rows)` of a database's shell, or the end mark of DOS.
fn is_sign_off(cell: &Cell) -> bool {
    let text = &cell.text;
    let counts_rows = text.starts_with('(') && text.contains(" row");
    !cell.quoted && (text.starts_with("# ") || counts_rows || text == "\x1a")
}

/// The lines that end a file, and that cannot be rows of its table.
pub(super) struct Remarks {
    /// Where the blank lines above them start, or else their first line.
    pub(super) from: u64,
    pub(super) count: u64,
    pub(super) note: String,
}

impl Layout {
    /// The line on which the last `count` rows start.
    pub(super) fn last_rows(&self, count: u64) -> Result<u64> {
        let mut lines = VecDeque::new();
        self.each_record(|line, _, _| {
            lines.push_back(line);
            if lines.len() as u64 > count {
                lines.pop_front();
            }
        })?;
        Ok(lines.front().copied().unwrap_or(u64::MAX))
    }

    /// The last lines, if each is a sentence without separators and the first is set apart.
    pub(super) fn remarks(&self) -> Result<Option<Remarks>> {
        let mut found = None::<Remarks>;
        let file = &self.text.file.name;
        // A gap means nothing in a file that has one above every row.
        let mut do_gaps_count = true;
        self.each_record(|line, from, cells| match (cells, &mut found) {
            ([cell], Some(remarks)) if is_sign_off(cell) || is_remark(cells) => remarks.count += 1,
            ([cell], None) if is_sign_off(cell) || is_remark(cells) && do_gaps_count && from < line => {
                let note = format!("{file}: passed over the remarks from line {line} on, {} (--footer-rows sets how many rows)", shown(&cell.text));
                found = Some(Remarks { from, count: 1, note });
            }
            _ => {
                found = None;
                do_gaps_count = from == line;
            }
        })?;
        Ok(found)
    }

    /// Gives `take` each record that is not blank, after its line and that of the gap above it.
    fn each_record(&self, mut take: impl FnMut(u64, u64, &[Cell])) -> Result<()> {
        let mut from = self.first_line;
        for chunk in self.chunks(None)? {
            let chunk = chunk?;
            let mut records = Records::new(chunk.text()?, chunk.line, self.dialect);
            let mut cells = Vec::new();
            let malformed = |(line, problem)| chunk.error(line, problem);
            while let Some(line) = records.next(&mut cells).map_err(malformed)? {
                if cells.iter().any(|cell| !cell.text.is_empty()) {
                    take(line, std::mem::replace(&mut from, records.line), &cells);
                }
            }
        }
        Ok(())
    }
}

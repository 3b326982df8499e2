//! Finds what follows a CSV file's table.
//!
//! Each step reads the file again, so it is taken only on request, or after a line that is no row.

use std::collections::VecDeque;

use super::layout::Layout;
use super::records::{Cell, Records};
use crate::error::{Result, shown};

/// Whether only the row's first cell is filled, with a sentence such as `Source: census`.
pub(super) fn is_remark(row: &[Cell]) -> bool {
    let [first, rest @ ..] = row else { return false };
    let is_sentence = first.text.contains(": ") || first.text.split(' ').count() >= 3;
    is_sentence && !rest.is_empty() && rest.iter().all(|cell| cell.text.is_empty())
}

/// A comment, the `(3 rows)` of a database's shell, or the end mark of DOS.
fn is_sign_off(cell: &Cell) -> bool {
    let text = &cell.text;
    let counts_rows = text.starts_with('(') && text.contains(" row");
    !cell.quoted && (text.starts_with("# ") || counts_rows || text == "\x1a")
}

/// The sign-offs that end a file.
pub(super) struct SignOffs {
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

    pub(super) fn sign_offs(&self) -> Result<Option<SignOffs>> {
        let mut found = None::<SignOffs>;
        let file = &self.text.file.name;
        self.each_record(|line, from, cells| match (cells, &mut found) {
            ([cell], Some(sign_offs)) if is_sign_off(cell) => sign_offs.count += 1,
            ([cell], None) if is_sign_off(cell) => {
                let text = shown(&cell.text);
                let note = format!(
                    "{file}: passed over the end from line {line} on, {text} (--footer-rows sets \
                     how many rows)"
                );
                found = Some(SignOffs { from, count: 1, note });
            }
            _ => found = None,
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

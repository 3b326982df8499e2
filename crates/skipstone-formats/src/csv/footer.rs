//! Finds what follows a CSV file's table: a row of totals, and lines of remarks.
//!
//! Each step reads the file again, so they are taken only if the survey met something of the sort.

use std::collections::VecDeque;

use super::layout::Layout;
use super::records::{Cell, Records};
use crate::error::{Result, shown};
use crate::options::DecimalMark;
use crate::value::quantity;

const MAX_FOOTER_ROWS: usize = 12;

/// Whether the row calls itself a total.
pub(super) fn is_total(row: &[Cell]) -> bool {
    const LABELS: [&str; 8] =
        ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"];
    let label = row.iter().find(|cell| !cell.text.is_empty());
    let label = label.map(|cell| cell.text.strip_suffix(':').unwrap_or(&cell.text));
    label.is_some_and(|label| LABELS.iter().any(|word| label.eq_ignore_ascii_case(word)))
}

/// Whether the row is one cell that reads as a sentence, such as `Source: census`.
pub(super) fn is_remark(row: &[Cell]) -> bool {
    // Separators after it make it look like a row, so then it takes more words.
    let (text, words) = (&row[0].text, if row.len() == 1 { 2 } else { 3 });
    row[1..].iter().all(|cell| cell.text.is_empty())
        && (is_sign_off(row) || text.contains(": ") || text.split(' ').count() >= words)
}

/// A comment, the `(3 rows)` of a database's shell, or the end mark of DOS.
fn is_sign_off(row: &[Cell]) -> bool {
    let [Cell { text, quoted: false }] = row else {
        return false;
    };
    text.starts_with("# ") || (text.starts_with('(') && text.contains(" row")) || text == "\x1a"
}

/// One of the last records that are not blank.
struct Last {
    line: u64,
    /// Where the blank lines above it start, or else its own line.
    from: u64,
    fits: bool,
    total: Option<Vec<String>>,
    remark: Option<String>,
    sign_off: bool,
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
            true
        })?;
        Ok(lines.front().copied().unwrap_or(u64::MAX))
    }

    /// The line on which a footer starts, if there plainly is one.
    pub(super) fn footer(&self, notes: &mut Vec<String>) -> Result<Option<u64>> {
        let (mut last, mut totals) = (VecDeque::new(), 0);
        let whole = self.each_record(|line, from, cells| {
            let total =
                is_total(cells).then(|| cells.iter().map(|cell| cell.text.to_string()).collect());
            let remark = is_remark(cells).then(|| shown(&cells[0].text));
            totals += u64::from(total.is_some());
            last.push_back(Last {
                line,
                from,
                fits: self.fits(cells),
                total,
                remark,
                sign_off: is_sign_off(cells),
            });
            last.len() <= MAX_FOOTER_ROWS || last.pop_front().is_some_and(|row| row.fits)
        })?;
        let last = last.make_contiguous();
        let Some(lowest) = last.iter().rposition(|row| row.remark.is_none()).filter(|_| whole)
        else {
            return Ok(None);
        };
        // A gap means nothing in a file that has one above every row.
        let gaps_count = last[lowest].from == last[lowest].line || last[lowest].total.is_some();
        let set_apart = |row: &Last| row.sign_off || (gaps_count && row.from < row.line);
        let rows = (lowest + 1..last.len()).find(|at| set_apart(&last[*at])).unwrap_or(last.len());

        let (file, mut end) = (&self.text.file.name, None);
        if let Some(Last { line, from, remark: Some(remark), .. }) = last.get(rows) {
            notes.push(format!("{file}: passed over the remarks from line {line} on, {remark} (--footer-rows sets how many rows)"));
            end = Some(*from);
        }
        if let Last { line, from, total: Some(total), .. } = &last[rows - 1]
            && totals == 1
            && self.adds_up(*line, total)?
        {
            notes.push(format!("{file}: passed over line {line}, which has the totals of the rows above it (--footer-rows 0 loads it)"));
            end = Some(*from);
        }
        Ok(end)
    }

    /// Whether some cell of `total` is the sum of those above line `end`. `Total` is a name too.
    fn adds_up(&self, end: u64, total: &[String]) -> Result<bool> {
        const MARKS: [DecimalMark; 2] = [DecimalMark::Point, DecimalMark::Comma];
        let mut sums = vec![[0.0; 2]; total.len()];
        let mut rows = 0;
        self.each_record(|line, _, cells| {
            if line < end {
                rows += 1;
                for (sums, cell) in sums.iter_mut().zip(cells) {
                    *sums = MARKS.map(|mark| {
                        sums[mark as usize] + quantity(&cell.text, mark).unwrap_or(0.0)
                    });
                }
            }
            line < end
        })?;
        // The cells may have been rounded after they were added.
        let agrees = |(sums, total): (&[f64; 2], &String)| {
            let near = |sum: f64, total: f64| (sum - total).abs() < total.abs() * 1e-3;
            MARKS.iter().any(|mark| {
                quantity(total, *mark).is_some_and(|total| near(sums[*mark as usize], total))
            })
        };
        Ok(rows > 1 && sums.iter().zip(total).any(agrees))
    }

    /// Gives `take` each record that is not blank, after its line and that of the gap above it.
    /// Returns whether it wanted them all.
    fn each_record(&self, mut take: impl FnMut(u64, u64, &[Cell]) -> bool) -> Result<bool> {
        let mut from = self.first_line;
        for chunk in self.chunks(None)? {
            let chunk = chunk?;
            let (mut records, mut cells) =
                (Records::new(chunk.text()?, chunk.line, self.dialect), Vec::new());
            let malformed = |(line, problem)| chunk.error(line, problem);
            while let Some(line) = records.next(&mut cells).map_err(malformed)? {
                if cells.iter().any(|cell| !cell.text.is_empty())
                    && !take(line, std::mem::replace(&mut from, records.line), &cells)
                {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

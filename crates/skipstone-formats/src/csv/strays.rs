//! Rows that may or may not be data. The load stops at each, and names the option that settles it.

use super::findings::{Findings, LastRow};
use super::layout::Layout;
use super::records::Cell;
use super::sample::class;
use crate::error::{Error, Result, counted};
use crate::options::ReadOptions;
use crate::value::{Class, Evidence};

const TYPED: [Class; 3] = [Class::Number, Class::Moment, Class::Boolean];

/// Whether the row calls itself a total.
pub(super) fn is_total(row: &[Cell]) -> bool {
    const LABELS: [&str; 8] =
        ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"];
    let label = row.iter().find(|cell| !cell.text.is_empty());
    let label = label.map(|cell| cell.text.strip_suffix(':').unwrap_or(&cell.text));
    label.is_some_and(|label| LABELS.iter().any(|word| label.eq_ignore_ascii_case(word)))
}

/// Whether the one word among three or more values of a column is on `line`.
fn has_lone_word(evidence: &Evidence, line: u64) -> bool {
    let word = evidence.of(Class::Text).filter(|(count, first)| *count == 1 && first.line == line);
    word.is_some() && evidence.total() > 2
}

impl Findings {
    fn evidence(&self) -> impl Iterator<Item = &Evidence> {
        self.columns.iter().map(|column| &column.evidence)
    }

    /// A first row that has words above numbers or dates, and no such value itself.
    pub(super) fn refuse_units(&self, file: &str, options: &ReadOptions) -> Result<()> {
        let Some(line) = self.first_line.filter(|_| options.header_rows.is_none()) else {
            return Ok(());
        };
        let starting = |class| {
            let firsts = self.evidence().filter_map(|evidence| evidence.of(class));
            firsts.filter(|(_, first)| first.line == line).count()
        };
        let labels = self.evidence().filter(|evidence| has_lone_word(evidence, line)).count();
        let is_alone = labels == 1 && starting(Class::Text) == 1 && self.columns.len() > 1;
        if (labels > 1 || is_alone) && TYPED.into_iter().all(|class| starting(class) == 0) {
            let problem = "it looks like a row of units or a second header; give --header-rows 2 to pass over it, --skip-rows 1 if it holds the names, or --header-rows 1 to load it";
            return Err(Error::at(file, line, problem));
        }
        Ok(())
    }

    /// A last row that calls itself a total, or is a remark. So many `sign_offs` lie below it.
    pub(super) fn refuse_footer(
        &self,
        file: &str,
        sign_offs: u64,
        options: &ReadOptions,
    ) -> Result<()> {
        let Some(LastRow { line, is_total, is_remark }) =
            self.last_row.filter(|_| options.footer_rows.is_none())
        else {
            return Ok(());
        };
        let has_amounts = |evidence: &Evidence| {
            let mut amounts =
                [Class::Number, Class::Amount].into_iter().flat_map(|it| evidence.of(it));
            amounts.any(|(count, _)| count > 2)
        };
        let has_gap = self.empty_rows > self.trailing_empty_rows;
        let what = if is_total && self.total_rows == 1 && self.evidence().any(has_amounts) {
            "a row of totals"
        } else if is_remark && (has_gap || has_lone_word(&self.columns[0].evidence, line)) {
            "a remark"
        } else {
            return Ok(());
        };
        let problem = format!(
            "it looks like {what}; give --footer-rows {} to pass over it, or --footer-rows {sign_offs} to load it",
            sign_offs + 1
        );
        Err(Error::at(file, line, problem))
    }

    /// Rows that repeat the header go only if a name would stand among numbers or the like.
    pub(super) fn settle_repeated_headers(
        &self,
        layout: &Layout,
        options: &ReadOptions,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let Some(line) = self.repeated_header.filter(|_| options.skip_repeated_headers.is_none())
        else {
            return Ok(());
        };
        let file = &layout.text.file.name;
        let is_misplaced = |(name, evidence): (&String, &Evidence)| {
            class(name) == Class::Text && evidence.class().is_some_and(|it| TYPED.contains(&it))
        };
        if !layout.names.iter().zip(self.evidence()).any(is_misplaced) {
            let problem = "it repeats the header, but could be a row; give --repeated-headers skip or --repeated-headers keep";
            return Err(Error::at(file, line, problem));
        }
        notes.push(format!("{file}: passed over rows that repeat the header, as on line {line} (--repeated-headers keep loads them)"));
        Ok(())
    }

    /// Spreadsheets leave rows of empty cells at the end, and a row of NULLs is written the same
    /// way. They may be such debris only if some column has a value in every other row.
    pub(super) fn settle_empty_rows(
        &self,
        file: &str,
        options: &ReadOptions,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        if self.empty_rows == 0 || options.keep_empty_rows.is_some() {
            return Ok(());
        }
        let rows = counted(self.empty_rows, "empty row");
        if self.empty_rows == self.trailing_empty_rows
            && self.columns.iter().any(|column| column.empty[0] == 0)
        {
            let problem = format!(
                "it ends in {rows}; give --empty-rows keep to load NULLs there, or --empty-rows skip"
            );
            return Err(Error::input(file, problem));
        }
        notes.push(format!("{file}: loaded {rows} as NULLs (--empty-rows skip passes over them)"));
        Ok(())
    }
}

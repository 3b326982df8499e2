//! Rows that may or may not be data.

use super::findings::{Findings, LastRow};
use crate::error::{Error, Result, counted};
use crate::text::Request;
use crate::value::{Class, Evidence};

impl Findings {
    /// Refuses a row that may be data, or else a second header or totals that do not add up.
    pub(super) fn refuse_strays(&self, file: &str, request: &Request) -> Result<()> {
        let evidence = || self.columns.iter().map(|column| &column.evidence);
        if let Some(line) = self.first_line.filter(|_| request.options.header_rows.is_none()) {
            let starts_here = |evidence: &Evidence, class| {
                evidence.of(class).filter(|(_, first)| first.line == line).map(|(count, _)| count)
            };
            let is_label = |evidence: &&Evidence| {
                starts_here(evidence, Class::Text) == Some(1) && evidence.total() > 2
            };
            let is_value = |evidence: &Evidence| {
                [Class::Number, Class::Moment, Class::Boolean]
                    .iter()
                    .any(|class| starts_here(evidence, *class).is_some())
            };
            if evidence().filter(is_label).count() > 1 && !evidence().any(is_value) {
                let problem = "it looks like a row of units or a second header; give --header-rows 2 to pass over it, --skip-rows 1 if it holds the names, or --header-rows 1 to load it";
                return Err(Error::at(file, line, problem));
            }
        }
        if let Some(LastRow { line, is_total: true, .. }) =
            self.last_row.filter(|_| request.options.footer_rows.is_none())
            && self.total_rows == 1
            && evidence().any(|evidence| {
                [Class::Number, Class::Amount]
                    .iter()
                    .any(|class| evidence.of(*class).is_some_and(|(count, _)| count > 2))
            })
        {
            return Err(Error::at(
                file,
                line,
                "it looks like a row of totals, but not of the rows above it; give --footer-rows 1 to pass over it, or --footer-rows 0 to load it",
            ));
        }
        Ok(())
    }

    /// Whether rows of empty cells are passed over.
    ///
    /// Spreadsheets leave such rows at the end, but a row of NULLs is written the same way. They
    /// are debris only if some column has a value in every other row.
    pub(super) fn skip_empty_rows(
        &self,
        file: &str,
        request: &Request,
        notes: &mut Vec<String>,
    ) -> bool {
        let rows = counted(self.empty_rows, "empty row");
        let debris = self.empty_rows == self.trailing_empty_rows
            && self.columns.iter().any(|column| column.empty[0] == 0);
        if self.empty_rows > 0 && request.options.keep_empty_rows.is_none() {
            notes.push(match debris {
                true => format!(
                    "{file}: passed over {rows} at the end (--empty-rows keep loads them as NULLs)"
                ),
                false => {
                    format!("{file}: loaded {rows} as NULLs (--empty-rows skip passes over them)")
                }
            });
        }
        request.options.keep_empty_rows.map_or(debris, |keep| !keep)
    }
}

//! Settles a CSV file's habits and columns from a pass over all its cells.

use std::sync::Arc;

use super::findings::{Cells, Findings};
use super::layout::Layout;
use super::read::{Csv, Source};
use crate::error::{Error, Result, counted, shown};
use crate::options::DecimalMark;
use crate::progress::Meter;
use crate::schema::Column;
use crate::text::{self, Chunk, Request, Text};
use crate::value::{Class, Evidence};

impl Findings {
    /// Refuses a row of units or of totals, which would load as if it were data.
    fn refuse_strays(&self, file: &str, request: &Request) -> Result<()> {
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
        if let Some((line, true)) = self.last_row.filter(|_| request.options.footer_rows.is_none())
            && self.total_rows == 1
            && evidence()
                .any(|evidence| evidence.of(Class::Number).is_some_and(|(count, _)| count > 2))
        {
            return Err(Error::at(
                file,
                line,
                "it looks like a row of totals; give --footer-rows 1 to pass over it, or --footer-rows 0 to load it",
            ));
        }
        Ok(())
    }

    /// Whether rows of empty cells are passed over.
    ///
    /// Spreadsheets leave such rows at the end, but a row of NULLs is written the same way. They
    /// are debris only if some column has a value in every other row.
    fn skip_empty_rows(&self, file: &str, request: &Request, notes: &mut Vec<String>) -> bool {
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

/// The file's decimal mark, from the columns of numbers that only one mark reads.
fn decimal_mark(
    layout: &Layout,
    numeric: &[(&str, &Evidence)],
    notes: &mut Vec<String>,
) -> Result<DecimalMark> {
    let (file, semicolons) = (&layout.text.file.name, layout.dialect.delimiter == b';');
    let showing = |mark| numeric.iter().find(|(_, evidence)| evidence.shown_mark() == Some(mark));
    let ambiguous =
        numeric.iter().filter(|(_, evidence)| evidence.marks.possible() == [true, true]);
    let mut ambiguous =
        ambiguous.filter_map(|(name, evidence)| Some((name, evidence.marks.ambiguous.as_ref()?)));
    match (showing(DecimalMark::Point), showing(DecimalMark::Comma)) {
        (point, Some((name, _))) if point.is_none() || semicolons => {
            notes.push(format!("{file}: read its numbers with a decimal comma, as column {} shows (--decimal sets it)", shown(name)));
            Ok(DecimalMark::Comma)
        }
        (Some(_), _) => Ok(DecimalMark::Point),
        // `1.234` is in doubt only where semicolons suggest a country of decimal commas.
        (None, _) => match ambiguous.find(|(_, example)| semicolons || example.shown.contains(','))
        {
            Some((name, example)) => Err(Error::at(
                file,
                example.line,
                format_args!(
                    "column {} has {}, which may be a fraction or thousands; give --decimal point or --decimal comma",
                    shown(name),
                    example.shown
                ),
            )),
            None => Ok(DecimalMark::Point),
        },
    }
}

pub(crate) fn survey(
    text: Text,
    request: &Arc<Request>,
    meter: &Meter,
    notes: &mut Vec<String>,
) -> Result<(Vec<Column>, Csv)> {
    let layout = Arc::new(Layout::detect(text, request, notes)?);
    let file = &layout.text.file.name;
    let mut found = Findings::default();
    let (shared_layout, shared_request) = (Arc::clone(&layout), Arc::clone(request));
    let survey = move |chunk: &Chunk| Findings::of(chunk, &shared_layout, &shared_request);
    text::fold(layout.chunks(Some(meter.clone()))?, survey, |later| {
        found.merge(later);
        Ok(())
    })?;
    found.refuse_strays(file, request)?;
    let skip_empty_rows = found.skip_empty_rows(file, request, notes);
    if found.trimmed && request.options.trim.is_none() {
        notes.push(format!(
            "{file}: dropped the spaces round unquoted cells (--trim false keeps them)"
        ));
    }

    let may_be_numbers = |(name, cells): &(&String, &Cells)| {
        cells.evidence.class() == Some(Class::Number)
            && request.told.data_type(name).is_none_or(|told| told.is_numeric())
    };
    let numeric: Vec<_> = layout.names.iter().zip(&found.columns).filter(may_be_numbers).collect();
    let quotes_numbers =
        !numeric.is_empty() && numeric.iter().all(|(_, cells)| cells.numbers[0] == 0);
    let numeric: Vec<_> =
        numeric.iter().map(|(name, cells)| (name.as_str(), &cells.evidence)).collect();
    let mark =
        request.options.decimal.map_or_else(|| decimal_mark(&layout, &numeric, notes), Ok)?;
    if let Some((name, _)) = numeric
        .iter()
        .find(|(_, evidence)| evidence.is_grouped(mark))
        .filter(|_| request.options.decimal.is_none())
    {
        let (name, group) = (shown(name), mark.characters().1);
        notes.push(format!("{file}: took `{group}` to group thousands, as in column {name} (--decimal or --column-type overrides this)"));
    }
    // PostgreSQL can quote every value, and still leaves NULL bare.
    let quoted_empty_is_null =
        quotes_numbers && found.columns.iter().all(|cells| cells.empty[0] == 0);

    let (mut columns, mut sources) = (Vec::new(), Vec::new());
    for (index, (name, mut cells)) in layout.names.iter().zip(found.columns).enumerate() {
        let markers = cells.markers[0] | if quotes_numbers { cells.markers[1] } else { 0 };
        if let Some((line, marker)) = cells.quoted_marker.filter(|_| !quotes_numbers) {
            cells.evidence.count(Class::Text, &marker, line);
        }
        if name.is_empty() && cells.evidence.total() == 0 && markers == 0 {
            continue;
        }
        let name = match name.as_str() {
            "" => {
                notes.push(format!(
                    "{file}: column {0} has no name, so it is `column_{0}`",
                    index + 1
                ));
                format!("column_{}", index + 1)
            }
            name => name.to_owned(),
        };
        columns.push(text::column(
            file,
            name,
            &cells.evidence,
            cells.evidence.kind(mark),
            request,
            notes,
        ));
        sources.push(Source { index, markers });
    }
    Ok((
        columns,
        Csv { layout, sources, mark, quotes_numbers, quoted_empty_is_null, skip_empty_rows },
    ))
}

//! Settles a CSV file's habits and columns from a pass over all its cells.

use std::sync::Arc;

use super::decimal;
use super::findings::{Cells, Findings};
use super::layout::Layout;
use super::read::{Csv, Source};
use super::records::TOO_WIDE;
use crate::error::{Error, Result, Retry};
use crate::progress::Meter;
use crate::schema::Column;
use crate::text::{self, MAX_COLUMNS, Request, Text};
use crate::value::Class;

/// The findings in the rows above the footer, whose start is put in `layout`.
fn above_footer(
    layout: &mut Layout,
    request: &Arc<Request>,
    meter: &Meter,
    notes: &mut Vec<String>,
) -> Result<Findings> {
    let told = request.options.footer_rows;
    if let Some(rows @ 1..) = told {
        layout.end_line = layout.last_rows(rows)?;
    }
    let found = Findings::gather(layout, request, meter);
    let suspect = match &found {
        Ok(found) => found.last_row.is_some_and(|row| row.is_total || row.is_remark),
        Err(error) => error.invites(Retry::WithoutFooter),
    };
    if told.is_none()
        && suspect
        && let Ok(Some(line)) = layout.footer(notes)
    {
        layout.end_line = line;
        return Findings::gather(layout, request, meter);
    }
    found
}

pub(crate) fn survey(
    text: Text,
    request: &Arc<Request>,
    meter: &Meter,
    notes: &mut Vec<String>,
) -> Result<(Vec<Column>, Csv)> {
    let mut layout = Layout::detect(text, request, notes)?;
    let found = above_footer(&mut layout, request, meter, notes)?;
    let file = &layout.text.file.name;
    found.refuse_strays(file, request)?;
    let skip_empty_rows = found.skip_empty_rows(file, request, notes);
    if let Some(line) = found.repeated_header {
        notes.push(format!("{file}: passed over rows that repeat the header, as on line {line} (--header-rows 1 loads them)"));
    }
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
        request.options.decimal.map_or_else(|| decimal::detect(&layout, &numeric, notes), Ok)?;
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
    if columns.len() > MAX_COLUMNS {
        return Err(Error::input(file, TOO_WIDE));
    }
    Ok((
        columns,
        Csv { layout, sources, mark, quotes_numbers, quoted_empty_is_null, skip_empty_rows },
    ))
}

//! Settles a CSV file's habits and columns from a pass over all its cells.

use std::sync::Arc;

use super::decimal;
use super::findings::{Cells, Findings};
use super::layout::Layout;
use super::read::{Csv, Source};
use super::records::TOO_WIDE;
use crate::error::{Error, Result};
use crate::progress::Meter;
use crate::schema::Column;
use crate::text::{self, MAX_COLUMNS, Request, Text};
use crate::value::{Class, Kind};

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
    let mut found = Findings::gather(layout, request, meter);
    let mut sign_off_count = 0;
    if told.is_none()
        && found.as_ref().is_err_and(|error| error.may_be_footer)
        && let Ok(Some(sign_offs)) = layout.sign_offs()
    {
        layout.end_line = sign_offs.from;
        sign_off_count = sign_offs.count;
        notes.push(sign_offs.note);
        found = Findings::gather(layout, request, meter);
    }
    let found = found?;
    found.refuse_footer(&layout.text.file.name, sign_off_count, &request.options)?;
    Ok(found)
}

/// Whether the spaces round text are dropped. They are part of it, unless names or numbers have
/// them too.
fn trims_text(
    layout: &Layout,
    found: &Findings,
    request: &Request,
    notes: &mut Vec<String>,
) -> bool {
    if let Some(told) = request.options.trim {
        return told;
    }
    let file = &layout.text.file.name;
    let is_typed = |cells: &Cells| cells.evidence.class().is_some_and(|class| class != Class::Text);
    let mut padded = found.columns.iter().filter(|cells| cells.is_padded).peekable();
    if padded.peek().is_none() {
        return false;
    }
    let is_layout = layout.is_header_padded || padded.any(is_typed);
    notes.push(if is_layout {
        format!("{file}: dropped the spaces round unquoted cells (--trim false keeps them)")
    } else {
        format!("{file}: kept the spaces round its text (--trim true drops them)")
    });
    is_layout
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
    found.refuse_units(file, &request.options)?;
    found.settle_repeated_headers(&layout, &request.options, notes)?;
    found.settle_empty_rows(file, &request.options, notes)?;
    let trims_text = trims_text(&layout, &found, request, notes);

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

    let mut columns = Vec::new();
    let mut sources = Vec::new();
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
        let mut kind = cells.evidence.kind_for(request.told.data_type(&name), mark);
        let has_blanks =
            markers != 0 && !request.markers.told || cells.empty[1] > 0 && !quoted_empty_is_null;
        if matches!(kind, Ok(Kind::Null)) && has_blanks {
            kind = Ok(Kind::Blank);
        }
        columns.push(text::column(file, name, &cells.evidence, kind, request, notes));
        let quotes_text = !quotes_numbers && cells.values[0] == 0 && cells.values[1] > 0;
        sources.push(Source { index, markers, quotes_text });
    }
    if columns.len() > MAX_COLUMNS {
        return Err(Error::input(file, TOO_WIDE));
    }
    let marker_rows = found.marker_rows;
    let csv = Csv {
        layout,
        sources,
        marker_rows,
        mark,
        quotes_numbers,
        quoted_empty_is_null,
        trims_text,
    };
    Ok((columns, csv))
}

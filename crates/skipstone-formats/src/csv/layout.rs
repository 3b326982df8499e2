//! Where a CSV file's table lies and how its cells are separated.

use super::delimiter::{self, describe};
use super::dialect::Dialect;
use super::records::{Cell, TOO_WIDE};
use super::sample::{Record, Sample};
use crate::error::{Error, Result};
use crate::format::Format;
use crate::progress::Meter;
use crate::text::{Chunks, MAX_COLUMNS, Request, Text};

#[derive(Clone)]
pub(super) struct Layout {
    pub(super) text: Text,
    pub(super) dialect: Dialect,
    /// The header's cells. Some may be empty.
    pub(super) names: Vec<String>,
    /// A row needs at least this many cells: it may lack the unnamed ones at the end.
    pub(super) required: usize,
    /// Whether a row may lack any cells at its end, or have more empty ones.
    pub(super) pads_rows: bool,
    /// Whether a row that repeats the header is passed over, as in files that were joined.
    pub(super) skips_headers: bool,
    /// Whether a row that does not fit is set aside.
    pub(super) passes_bad_rows: bool,
    pub(super) is_header_padded: bool,
    pub(super) first_line: u64,
    /// Rows from this line on are a footer.
    pub(super) end_line: u64,
}

impl Layout {
    pub(super) fn detect(text: Text, request: &Request, notes: &mut Vec<String>) -> Result<Self> {
        let options = &request.options;
        let file = text.file.name.clone();
        let mut head = text.head(options.skip_rows.unwrap_or(0).saturating_add(1))?;
        let declared = delimiter::declared(head.text()?);
        if declared.is_some() {
            head = text.head(head.line + 1)?;
        }
        let find_header = |sample: &Sample| match (options.skip_rows, options.header_rows) {
            (None, None | Some(1)) => sample.header(&request.markers),
            _ => 0,
        };
        let usual = if text.file.format == Format::Tsv { b'\t' } else { b',' };
        let sample =
            delimiter::choose(&head, options.delimiter.or(declared), usual, request, find_header)?;
        let dialect = sample.dialect;
        let index = find_header(&sample);
        let Some(header) = sample.records.get(index) else {
            return Err(sample.malformed.map_or_else(
                || Error::input(&file, "it has no header and no row"),
                |(line, problem)| head.error(line, problem),
            ));
        };
        if options.delimiter.is_none() && dialect.delimiter != usual {
            notes.push(format!(
                "{file}: its cells are separated by {} (--delimiter sets it)",
                describe(dialect.delimiter)
            ));
        }
        if index > 0 && !sample.has_sure_title(index, &request.markers) {
            let problem = format!(
                "it may be the header, below a title, or else a row; give --skip-rows {} if it is the header, or --skip-rows 0 if not",
                header.line - 1
            );
            return Err(head.error(header.line, problem));
        } else if index > 0 {
            notes.push(format!("{file}: took line {} as the header and passed over the lines above it (--skip-rows sets how many)", header.line));
        } else if options.skip_rows.is_none()
            && options.header_rows.is_none()
            && sample.may_start_with_title()
        {
            notes.push(format!("{file}: took line {} as the header, though a gap follows it (--skip-rows passes over a title)", header.line));
        } else if options.header_rows.is_none() && sample.heads_only_text(index, &request.markers) {
            notes.push(format!("{file}: took line {} as the header, though every column is text (--header-rows 0 loads it)", header.line));
        }
        if options.header_rows.is_none() && sample.looks_like_data(index, &request.markers) {
            let problem = "it looks like a row of values, not a header; give --header-rows 0 if the file has none, or --header-rows 1 if this is it";
            return Err(head.error(header.line, problem));
        }
        let header_rows = usize::try_from(options.header_rows.unwrap_or(1)).unwrap_or(usize::MAX);
        let (top, rows) = sample.records[index..]
            .split_at_checked(header_rows)
            .ok_or_else(|| Error::input(&file, "it has fewer rows than --header-rows"))?;
        let name = |(cell, column): (&Cell, usize)| match top {
            [] => format!("column_{column}"),
            _ => dialect.bare(&cell.text).to_owned(),
        };
        let mut names: Vec<_> = header.cells.iter().zip(1..).map(name).collect();
        let required = names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1);
        if required > MAX_COLUMNS {
            return Err(head.error(header.line, TOO_WIDE));
        }
        names.resize(padded_width(names.len(), rows), String::new());
        Ok(Self {
            text,
            dialect,
            names,
            required,
            pads_rows: options.pad_rows,
            passes_bad_rows: request.bad_lines.is_some(),
            skips_headers: options
                .skip_repeated_headers
                .unwrap_or(options.header_rows.is_none() && required > 1),
            is_header_padded: top.first().is_some_and(|top| top.cells.iter().any(Cell::is_padded)),
            first_line: top.last().map_or(head.line, |last| last.next_line),
            end_line: u64::MAX,
        })
    }

    /// Whether a record of these cells is a row of the table.
    pub(super) fn fits(&self, cells: &[Cell]) -> bool {
        (self.required..=self.names.len()).contains(&cells.len())
            || (self.pads_rows && cells.iter().skip(self.names.len()).all(Cell::is_absent))
    }

    pub(super) fn chunks(&self, meter: Option<Meter>) -> Result<Chunks> {
        let dialect = self.dialect;
        self.text.chunks(self.first_line, meter, move |bytes| dialect.last_record_end(bytes))
    }
}

/// The width of the rows, if all end in the same separators that the header lacks. Where only some
/// do, a comma within a value may have pushed their cells along.
fn padded_width(header: usize, rows: &[Record]) -> usize {
    let width = rows.first().map_or(header, |row| row.cells.len().max(header));
    let is_padded =
        |row: &Record| row.cells.len() == width && row.cells[header..].iter().all(Cell::is_absent);
    if rows.iter().all(is_padded) { width } else { header }
}

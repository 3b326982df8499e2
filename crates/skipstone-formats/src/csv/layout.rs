//! Where a CSV file's table lies and how its cells are separated.

use std::collections::VecDeque;

use super::header::Sample;
use super::records::{Cell, Dialect, Records};
use crate::error::{Error, Result, counted, shown};
use crate::format::Format;
use crate::progress::Meter;
use crate::text::{Chunk, Chunks, Request, Text};

pub(super) struct Layout {
    pub(super) text: Text,
    pub(super) dialect: Dialect,
    /// The header's cells. Some may be empty.
    pub(super) names: Vec<String>,
    /// A row needs at least this many cells: it may lack the unnamed ones at the end.
    required: usize,
    first_line: u64,
    /// Rows from this line on are a footer.
    pub(super) end_line: u64,
}

impl Layout {
    pub(super) fn detect(text: Text, request: &Request, notes: &mut Vec<String>) -> Result<Self> {
        let (options, file) = (&request.options, text.file.name.clone());
        let mut head = text.head(options.skip_rows.unwrap_or(0).saturating_add(1))?;
        let declared = declared_delimiter(head.text()?);
        if declared.is_some() {
            head = text.head(head.line + 1)?;
        }
        let find_header = |sample: &Sample| match (options.skip_rows, options.header_rows) {
            (None, None | Some(1)) => sample.header(&request.markers),
            _ => 0,
        };
        let usual = if text.file.format == Format::Tsv { b'\t' } else { b',' };
        let sample =
            choose_delimiter(&head, options.delimiter.or(declared), usual, request, find_header)?;
        let (dialect, index) = (sample.dialect, find_header(&sample));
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
        if index > 0 {
            notes.push(format!("{file}: took line {} as the header and passed over the lines above it (--skip-rows sets how many)", header.line));
        }
        if options.header_rows.is_none() && sample.looks_like_data(index, &request.markers) {
            let problem = "it looks like a row of values, not a header; give --header-rows 0 if the file has none, or --header-rows 1 if this is it";
            return Err(head.error(header.line, problem));
        }
        let mut names: Vec<_> = header.cells.iter().map(|cell| cell.text.to_string()).collect();
        let header_rows = usize::try_from(options.header_rows.unwrap_or(1)).unwrap_or(usize::MAX);
        let (top, rows) = sample.records[index..]
            .split_at_checked(header_rows)
            .ok_or_else(|| Error::input(&file, "it has fewer rows than --header-rows"))?;
        if top.is_empty() {
            names = (1..=names.len()).map(|column| format!("column_{column}")).collect();
        }
        let required = names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1);
        let trailing =
            |cells: &[Cell]| cells.len() == names.len() + 1 && cells[names.len()].is_absent();
        if !rows.is_empty() && rows.iter().all(|row| trailing(&row.cells)) {
            names.push(String::new());
        }
        let first_line = top.last().map_or(head.line, |last| last.next_line);
        let mut layout = Self { text, dialect, names, required, first_line, end_line: u64::MAX };
        if let Some(rows @ 1..) = options.footer_rows {
            layout.end_line = layout.footer_line(rows)?;
        }
        Ok(layout)
    }

    /// The line on which the last `count` rows start.
    fn footer_line(&self, count: u64) -> Result<u64> {
        let mut lines = VecDeque::new();
        for chunk in self.chunks(None)? {
            let chunk = chunk?;
            let (mut records, mut cells) =
                (Records::new(chunk.text()?, chunk.line, self.dialect), Vec::new());
            while let Some(line) =
                records.next(&mut cells).map_err(|(line, problem)| chunk.error(line, problem))?
            {
                if !cells.iter().all(Cell::is_absent) {
                    lines.push_back(line);
                }
                if lines.len() as u64 > count {
                    lines.pop_front();
                }
            }
        }
        Ok(lines.front().copied().unwrap_or(u64::MAX))
    }

    pub(super) fn chunks(&self, meter: Option<Meter>) -> Result<Chunks> {
        let dialect = self.dialect;
        self.text.chunks(self.first_line, meter, move |bytes| dialect.last_record_end(bytes))
    }

    /// Fills `cells` with the next row, one for each of `names`, and returns its line.
    pub(super) fn next_row<'a>(
        &self,
        chunk: &Chunk,
        records: &mut Records<'a>,
        cells: &mut Vec<Cell<'a>>,
    ) -> Result<Option<u64>> {
        let width = self.names.len();
        while records.line < self.end_line
            && let Some(line) =
                records.next(cells).map_err(|(line, problem)| chunk.error(line, problem))?
        {
            if cells.len() == width {
                return Ok(Some(line));
            }
            if cells.iter().all(Cell::is_absent) {
                continue;
            }
            if !(self.required..width).contains(&cells.len()) {
                let (found, start) = (counted(cells.len() as u64, "cell"), shown(&cells[0].text));
                let (delimiter, width) = (describe(self.dialect.delimiter), self.required);
                let hint = if line == self.first_line {
                    format!(
                        "; if {delimiter} does not separate the cells or a title comes first, give --delimiter or --skip-rows"
                    )
                } else if chunk.last
                    && records.line >= chunk.line + chunk.line_ends
                    && cells.len() < width
                {
                    "; if it is a footer, give --footer-rows 1".to_owned()
                } else {
                    String::new()
                };
                return Err(chunk.error(line, format_args!("the row that starts with {start} has {found}, but the header has {width}{hint}")));
            }
            cells.resize(width, Cell::default());
            return Ok(Some(line));
        }
        Ok(None)
    }
}

fn describe(delimiter: u8) -> String {
    match delimiter {
        b'\t' => "a tab".to_owned(),
        _ => shown(&char::from(delimiter).to_string()),
    }
}

/// Excel's `sep=;` on a first line of its own.
fn declared_delimiter(text: &str) -> Option<u8> {
    match text.as_bytes().strip_prefix(b"sep=")? {
        [delimiter, b'\r' | b'\n', ..] if delimiter.is_ascii() => Some(*delimiter),
        _ => None,
    }
}

/// The sample under the delimiter that splits the header, and most rows into as many cells.
fn choose_delimiter<'a>(
    head: &'a Chunk,
    told: Option<u8>,
    usual: u8,
    request: &Request,
    find_header: impl Fn(&Sample) -> usize,
) -> Result<Sample<'a>> {
    let (options, text) = (&request.options, head.text()?);
    let quote = options.quote.unwrap_or(Some(b'"'));
    if told.is_some() && (told == quote || told == options.escape) {
        return Err(Error::option("--delimiter must differ from --quote and --escape"));
    }
    let sample = |delimiter| {
        Sample::new(
            text,
            head.line,
            Dialect {
                delimiter,
                quote,
                escape: options.escape,
                trim: options.trim.unwrap_or(true),
            },
        )
    };
    if let Some(delimiter) = told {
        return Ok(sample(delimiter));
    }
    let mut scored: Vec<_> = (b",;\t|"
        .iter()
        .filter(|delimiter| Some(**delimiter) != quote && text.as_bytes().contains(delimiter)))
    .filter_map(|delimiter| {
        let sample = sample(*delimiter);
        let width = sample.records.get(find_header(&sample))?.cells.len();
        // A tab is seldom part of a value, so it wins a tie.
        let score = (sample.count_of(width), *delimiter == b'\t', width);
        (width > 1).then_some((score, sample))
    })
    .collect();
    scored.sort_by_key(|(score, _)| *score);
    match (scored.pop(), scored.pop()) {
        (Some((best, a)), Some((second, b))) if best == second => {
            let (a, b) = (describe(a.dialect.delimiter), describe(b.dialect.delimiter));
            Err(head.error(
                head.line,
                format_args!("either {b} or {a} could separate the cells; give --delimiter"),
            ))
        }
        (Some((_, best)), _) => Ok(best),
        (None, _) => Ok(sample(usual)),
    }
}

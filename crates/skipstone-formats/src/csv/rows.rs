//! The rows of the table in one chunk, each with a cell for every name of the header.

use super::delimiter::describe;
use super::layout::Layout;
use super::records::{Cell, Records};
use crate::error::{Error, Result, counted, shown};
use crate::text::{BadLine, Chunk};

pub(super) struct Rows<'a> {
    layout: &'a Layout,
    chunk: &'a Chunk,
    pub(super) records: Records<'a>,
    /// The current row.
    pub(super) cells: Vec<Cell<'a>>,
    /// The line of the first row that repeated the header.
    pub(super) repeated_header: Option<u64>,
    /// The rows that were passed over, if the layout allows that.
    pub(super) bad: Vec<BadLine<'a>>,
}

impl<'a> Rows<'a> {
    pub(super) fn new(layout: &'a Layout, chunk: &'a Chunk) -> Result<Self> {
        let records = Records::new(chunk.text()?, chunk.line, layout.dialect);
        Ok(Self {
            layout,
            chunk,
            records,
            cells: Vec::new(),
            repeated_header: None,
            bad: Vec::new(),
        })
    }

    /// Moves to the next row, and returns its line.
    pub(super) fn next(&mut self) -> Result<Option<u64>> {
        let layout = self.layout;
        let width = self.layout.names.len();
        let malformed = |(line, problem)| self.chunk.error(line, problem);
        while self.records.line < layout.end_line
            && let Some(line) = self.records.next(&mut self.cells).map_err(malformed)?
        {
            if layout.skips_headers && self.is_header() {
                self.repeated_header.get_or_insert(line);
                continue;
            }
            if self.cells.len() != width {
                if self.cells.iter().all(Cell::is_absent) {
                    continue;
                }
                if !layout.fits(&self.cells) {
                    self.reject(line, self.ragged(line)).map_err(Error::perhaps_a_footer)?;
                    continue;
                }
                self.cells.resize(width, Cell::default());
            }
            return Ok(Some(line));
        }
        Ok(None)
    }

    /// Sets the current row aside, or else fails.
    pub(super) fn reject(&mut self, line: u64, problem: String) -> Result<()> {
        if !self.layout.passes_bad_rows {
            return Err(self.chunk.error(line, problem));
        }
        self.bad.push(BadLine { line, problem, text: self.records.source() });
        Ok(())
    }

    #[inline]
    fn is_header(&self) -> bool {
        let Layout { names, required, dialect, .. } = self.layout;
        // Each of the joined files may have brought its byte-order mark.
        let same = |(cell, name): (&Cell, &String)| {
            let marked = cell.text.strip_prefix('\u{feff}');
            marked.map_or(dialect.bare(&cell.text), |text| text.trim_matches('"')) == name
        };
        self.cells.len() >= *required && self.cells.iter().zip(names).all(same)
    }

    fn ragged(&self, line: u64) -> String {
        let layout = self.layout;
        let chunk = self.chunk;
        let cells = &self.cells;
        let width = layout.required;
        let mut hints = String::new();
        if line == layout.first_line {
            let delimiter = describe(layout.dialect.delimiter);
            hints = format!(
                "; if {delimiter} does not separate the cells or a title comes first, give --delimiter or --skip-rows"
            );
        } else if chunk.last
            && self.records.line >= chunk.line + chunk.line_ends
            && cells.len() < width
        {
            hints.push_str("; if it is a footer, give --footer-rows 1");
        }
        if cells.iter().skip(width).all(Cell::is_absent) {
            hints
                .push_str("; if it differs only by empty cells at its end, give --ragged-rows pad");
        }
        let found = counted(cells.len() as u64, "cell");
        let start = shown(&cells[0].text);
        format!("the row that starts with {start} has {found}, but the header has {width}{hints}")
    }
}

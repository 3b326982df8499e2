//! CSV. Arrow's writer cannot tell NULL from the empty string.

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use skipstone_formats::is_null_marker;

use super::{Encode, Reader, cells};
use crate::Result;
use crate::wording::escape;

pub(super) struct Csv {
    out: String,
    reader: Reader,
    delimiter: char,
    columns: usize,
    /// The length of the latest row from its last comma on, or of its line end.
    tail: usize,
}

impl Csv {
    pub(super) fn new(schema: &Schema, reader: Reader, delimiter: char, has_header: bool) -> Self {
        let out = String::new();
        let mut csv = Self { out, reader, delimiter, columns: schema.fields().len(), tail: 0 };
        if has_header {
            csv.push_row(schema.fields().iter().map(|field| Some(field.name().as_str())));
        }
        csv
    }

    fn push_row<'a>(&mut self, cells: impl Iterator<Item = Option<&'a str>>) {
        let mut last_comma = None;
        for (number, cell) in cells.enumerate() {
            if number > 0 {
                last_comma = Some(self.out.len());
                self.out.push(self.delimiter);
            }
            match cell {
                Some(text) if self.reader.is_terminal => self.push_text(&escape(text)),
                Some(text) => self.push_text(text),
                None => {}
            }
        }
        self.out.push('\n');
        self.tail = last_comma.map_or(1, |at| self.out.len() - at);
    }

    fn push_text(&mut self, text: &str) {
        if self.reader.is_spreadsheet && could_be_formula(text) {
            return self.push_text(&format!("'{text}"));
        }
        // Readers take an empty cell or `NA` for NULL, and many trim one that is not quoted.
        let needs_quotes = text.is_empty()
            || is_null_marker(text)
            || text.trim().len() != text.len()
            || text.contains([self.delimiter, '"', '\r', '\n'])
            // Some spreadsheets also start a cell after these.
            || self.reader.is_spreadsheet && text.contains([';', '\t']);
        if !needs_quotes {
            self.out.push_str(text);
        } else {
            self.out.extend(["\"", &text.replace('"', "\"\""), "\""]);
        }
    }
}

/// A plain negative number is none, and stays a number.
fn could_be_formula(text: &str) -> bool {
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
    let signs = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(signs) && !is_number
}

impl Encode for Csv {
    fn encode(&mut self, batch: &RecordBatch) -> Result<Vec<u8>> {
        cells::for_each_row(batch, |cells| self.push_row(cells))?;
        Ok(std::mem::take(&mut self.out).into_bytes())
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        Ok(self.out.into_bytes())
    }

    /// The last row then lacks a cell.
    fn bytes_to_hold(&self) -> usize {
        self.tail
    }

    /// Some readers pad a short row, and some take an open quote. This row has too many cells as well.
    fn abandon(&self, held: Vec<u8>) -> Vec<u8> {
        let last =
            "error,".repeat(self.columns) + "\"the query failed, so these rows are not all\n";
        [held, last.into_bytes()].concat()
    }
}

//! CSV with a header. Arrow's writer cannot tell NULL from the empty string.

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;

use super::{Encode, cells};
use crate::escape;
use crate::failure::Result;

pub(super) struct Csv {
    out: String,
    terminal: bool,
}

impl Csv {
    pub(super) fn new(schema: &Schema, terminal: bool) -> Self {
        let out = String::new();
        let mut csv = Self { out, terminal };
        let names = schema.fields().iter().map(|field| field.name().as_str());
        csv.push_row(names.map(Some));
        csv
    }

    fn push_row<'a>(&mut self, cells: impl Iterator<Item = Option<&'a str>>) {
        for (number, cell) in cells.enumerate() {
            if number > 0 {
                self.out.push(',');
            }
            match cell {
                Some(text) if self.terminal => self.push_text(&escape::text(text)),
                Some(text) => self.push_text(text),
                None => {}
            }
        }
        self.out.push('\n');
    }

    fn push_text(&mut self, text: &str) {
        // Readers take an empty cell for NULL, and many trim one that is not quoted.
        let bare = !text.is_empty()
            && text.trim().len() == text.len()
            && !text.contains([',', '"', '\r', '\n']);
        if bare {
            self.out.push_str(text);
        } else {
            self.out.extend(["\"", &text.replace('"', "\"\""), "\""]);
        }
    }
}

impl Encode for Csv {
    fn encode(&mut self, batch: &RecordBatch) -> Result<Vec<u8>> {
        cells::for_each_row(batch, |cells| self.push_row(cells))?;
        Ok(std::mem::take(&mut self.out).into_bytes())
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        Ok(self.out.into_bytes())
    }
}

//! Splits CSV text into records and cells.
//!
//! The `csv` crates hide whether a cell was quoted, which NULL markers depend on, and accept an
//! unclosed quote.

use std::borrow::Cow;

use memchr::memchr2;

use super::dialect::Dialect;
use crate::text::line_ends;

/// Bounds the memory of one record. It is above the limit on columns, since a spreadsheet may pad
/// its rows to its own full width.
const MAX_CELLS: usize = 16_385;

pub(super) const TOO_WIDE: &str = "it has more cells than the limit of 10,000 columns";

#[derive(Debug, Clone, Default)]
pub(super) struct Cell<'a> {
    pub(super) text: Cow<'a, str>,
    /// An unquoted cell with the spaces round it, if it has any.
    pub(super) padded: Option<&'a str>,
    pub(super) quoted: bool,
}

impl Cell<'_> {
    pub(super) fn is_absent(&self) -> bool {
        self.text.is_empty() && !self.quoted
    }

    pub(super) fn is_padded(&self) -> bool {
        self.padded.is_some()
    }
}

/// The line of a record that cannot be split, and what is wrong with it.
pub(super) type Malformed = (u64, &'static str);

pub(super) struct Records<'a> {
    text: &'a str,
    /// Where the last record started, and where the next does.
    start: usize,
    at: usize,
    dialect: Dialect,
    /// The line that the next record starts on.
    pub(super) line: u64,
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, line: u64, dialect: Dialect) -> Self {
        Self { text, start: 0, at: 0, dialect, line }
    }

    /// Fills `cells` with the next record, and returns the line that it starts on.
    pub(super) fn next(&mut self, cells: &mut Vec<Cell<'a>>) -> Result<Option<u64>, Malformed> {
        let bytes = self.text.as_bytes();
        let dialect = self.dialect;
        let line = self.line;
        cells.clear();
        if self.at >= bytes.len() {
            return Ok(None);
        }
        self.start = self.at;
        let mut at = self.at;
        loop {
            let unpadded = at;
            while bytes.get(at).is_some_and(|byte| dialect.is_padding(*byte)) {
                at += 1;
            }
            match bytes.get(at) {
                Some(&quote) if Some(quote) == dialect.quote => {
                    at = self.quoted(quote, at + 1, cells)?
                }
                _ => {
                    let start = at;
                    while bytes.get(at).is_some_and(|byte| !dialect.ends_cell(*byte)) {
                        at += 1;
                    }
                    let mut end = at;
                    while end > start && dialect.is_padding(bytes[end - 1]) {
                        end -= 1;
                    }
                    let padded = (end - start != at - unpadded).then(|| &self.text[unpadded..at]);
                    let text = Cow::Borrowed(&self.text[start..end]);
                    cells.push(Cell { text, padded, quoted: false });
                }
            }
            if bytes.get(at) != Some(&dialect.delimiter) {
                break;
            }
            if cells.len() == MAX_CELLS {
                return Err((line, TOO_WIDE));
            }
            at += 1;
        }
        self.at = at + if bytes[at..].starts_with(b"\r\n") { 2 } else { 1 };
        self.line += 1;
        Ok(Some(line))
    }

    /// The last record as it is written, without its line end.
    pub(super) fn source(&self) -> &'a str {
        self.text[self.start..self.at.min(self.text.len())].trim_end_matches(['\r', '\n'])
    }

    /// Takes the cell whose content starts at `start`, and returns the offset after it.
    fn quoted(
        &mut self,
        quote: u8,
        start: usize,
        cells: &mut Vec<Cell<'a>>,
    ) -> Result<usize, Malformed> {
        let bytes = self.text.as_bytes();
        let dialect = self.dialect;
        let line = self.line;
        let unclosed = "a quote opens a cell and is never closed; if quotes are plain text here, give --quote none";
        let (close, escaped) = dialect.closing(bytes, quote, start).ok_or((line, unclosed))?;
        let content = &self.text[start..close];
        if memchr2(b'\r', b'\n', content.as_bytes()).is_some() {
            self.line += line_ends(content.as_bytes());
        }
        let after = close
            + 1
            + bytes[close + 1..].iter().take_while(|byte| dialect.is_padding(**byte)).count();
        if bytes.get(after).is_some_and(|byte| !dialect.ends_cell(*byte)) {
            let problem = if content.ends_with('\\') {
                "text follows a cell's closing quote; if a backslash escapes quotes here, give --escape '\\'"
            } else {
                "a quote opens a cell and is not closed at its end; if quotes are plain text here, give --quote none"
            };
            return Err((line, problem));
        }
        let text = if escaped {
            Cow::Owned(dialect.unescaped(content, quote))
        } else {
            Cow::Borrowed(content)
        };
        cells.push(Cell { text, padded: None, quoted: true });
        Ok(after)
    }
}

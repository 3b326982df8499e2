//! Rows of text in aligned columns.

use std::iter;

use rustyline::GraphemeClusterMode;
use skipstone::internal::escape;

/// A longer cell is printed whole, but does not make the other rows as long.
const MAX_WIDTH: usize = 100;

#[derive(Clone, Copy)]
pub(crate) enum Align {
    Left,
    Right,
}

struct Column {
    name: String,
    align: Align,
    width: usize,
}

/// Holds rows until [`Grid::drain`], so a long result is aligned a block at a time.
pub(crate) struct Grid {
    columns: Vec<Column>,
    rows: Vec<Vec<String>>,
    needs_header: bool,
}

impl Grid {
    pub(crate) fn new<'a>(columns: impl IntoIterator<Item = (&'a str, Align)>) -> Self {
        let columns = columns.into_iter().map(|(name, align)| {
            let name = escape(name).into_owned();
            let width = width(&name);
            Column { name, align, width }
        });
        Self { columns: columns.collect(), rows: Vec::new(), needs_header: true }
    }

    pub(crate) fn push(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut row = Vec::with_capacity(self.columns.len());
        for (cell, column) in cells.into_iter().zip(&mut self.columns) {
            let cell = escape(cell.as_ref()).into_owned();
            let width = width(&cell);
            self.needs_header |= width > column.width;
            column.width = column.width.max(width);
            row.push(cell);
        }
        self.rows.push(row);
    }

    /// The rows pushed since the last call, under a header if it is the first or a column has grown.
    pub(crate) fn drain(&mut self) -> String {
        let mut out = String::new();
        if std::mem::take(&mut self.needs_header) {
            self.line(self.columns.iter().map(|column| &column.name), &mut out);
            let rules = self.columns.iter().map(|column| "-".repeat(column.width));
            out += &rules.collect::<Vec<_>>().join("-+-");
            out.push('\n');
        }
        for row in std::mem::take(&mut self.rows) {
            self.line(row.iter(), &mut out);
        }
        out
    }

    fn line<'a>(&self, cells: impl Iterator<Item = &'a String>, out: &mut String) {
        for (number, (cell, column)) in cells.zip(&self.columns).enumerate() {
            if number > 0 {
                out.push_str(" | ");
            }
            let padding = column.width - width(cell);
            let (before, after) = match column.align {
                Align::Right => (padding, 0),
                Align::Left if number + 1 == self.columns.len() => (0, 0),
                Align::Left => (0, padding),
            };
            out.extend(iter::repeat_n(' ', before));
            out.push_str(cell);
            out.extend(iter::repeat_n(' ', after));
        }
        out.push('\n');
    }
}

/// The terminal columns that `text` takes, up to [`MAX_WIDTH`].
fn width(text: &str) -> usize {
    // The measure below has only 16 bits.
    let start = &text[..text.floor_char_boundary(16 * MAX_WIDTH)];
    let width = if start.is_ascii() {
        start.len()
    } else {
        GraphemeClusterMode::Unicode.width(start).into()
    };
    width.min(MAX_WIDTH)
}

//! The first and last rows of a result, for a terminal.

use std::collections::VecDeque;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use skipstone::internal::counted;
use skipstone::internal::encode::{Encode, Output, Reader, for_each_row};

use super::table::{grid_for, shown};
use crate::console;
use crate::failure::Result;
use crate::grid::Grid;

const ROWS_AT_EACH_END: usize = 20;
/// A value gets more if the terminal has room.
const LEAST_CHARACTERS: usize = 40;
const CUT: &str = "…";

struct Preview {
    grid: Grid,
    columns: usize,
    most_characters: usize,
    /// The first ones, and then the latest.
    kept: VecDeque<Vec<String>>,
    rows: u64,
    is_cut: bool,
}

pub(crate) fn preview(schema: &Schema) -> Result<Output> {
    let columns = schema.fields().len();
    let most_characters = (console::width() / columns.max(1)).max(LEAST_CHARACTERS);
    let reader = Reader { is_terminal: true, is_spreadsheet: false };
    Ok(Output::with(schema, reader, |schema| {
        let grid = grid_for(schema);
        Ok(Box::new(Preview {
            grid,
            columns,
            most_characters,
            kept: VecDeque::new(),
            rows: 0,
            is_cut: false,
        }))
    })?)
}

impl Preview {
    fn keep(&mut self, batch: &RecordBatch) -> skipstone::Result<()> {
        Ok(for_each_row(batch, |cells| {
            let row =
                cells.map(shown).map(|text| match text.char_indices().nth(self.most_characters) {
                    Some((end, _)) => {
                        self.is_cut = true;
                        [&text[..text.floor_char_boundary(end - 1)], CUT].concat()
                    }
                    None => text.into(),
                });
            let row = row.collect();
            self.kept.push_back(row);
            if self.kept.len() > 2 * ROWS_AT_EACH_END {
                self.kept.remove(ROWS_AT_EACH_END);
            }
        })?)
    }
}

impl Encode for Preview {
    fn encode(&mut self, batch: &RecordBatch) -> skipstone::Result<Vec<u8>> {
        let rows = batch.num_rows();
        let first = ROWS_AT_EACH_END.saturating_sub(self.kept.len()).min(rows);
        let last = ROWS_AT_EACH_END.min(rows - first);
        self.keep(&batch.slice(0, first))?;
        self.keep(&batch.slice(rows - last, last))?;
        self.rows += rows as u64;
        Ok(Vec::new())
    }

    fn finish(mut self: Box<Self>) -> skipstone::Result<Vec<u8>> {
        let mut count = counted(self.rows, "row");
        let kept = self.kept.len();
        if self.rows > kept as u64 {
            self.kept.insert(ROWS_AT_EACH_END, vec![CUT.into(); self.columns]);
            count += &format!(", {kept} shown");
        }
        if self.kept.len() > kept || self.is_cut {
            count += "; -o FILE or --format table has all";
        }
        self.kept.iter().for_each(|row| self.grid.push(row));
        Ok(format!("{}({count})\n", self.grid.drain()).into_bytes())
    }
}

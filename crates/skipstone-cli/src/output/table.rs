//! Aligned columns for people to read.

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use skipstone::Result;
use skipstone::internal::counted;
use skipstone::internal::encode::{Encode, for_each_row};

use crate::grid::{Align, Grid};

/// About how much is held back to align it. A result that is smaller has one header.
const BLOCK_BYTES: usize = 1 << 20;

pub(super) struct Table {
    grid: Grid,
    rows: u64,
    held_bytes: usize,
}

pub(super) fn grid_for(schema: &Schema) -> Grid {
    Grid::new(schema.fields().iter().map(|field| {
        let align = if field.data_type().is_numeric() { Align::Right } else { Align::Left };
        (field.name().as_str(), align)
    }))
}

pub(super) fn shown(cell: Option<&str>) -> &str {
    match cell {
        None => "NULL",
        Some("NULL") => "\"NULL\"",
        Some(text) => text,
    }
}

impl Table {
    pub(super) fn new(schema: &Schema) -> Self {
        Self { grid: grid_for(schema), rows: 0, held_bytes: 0 }
    }
}

impl Encode for Table {
    fn encode(&mut self, batch: &RecordBatch) -> Result<Vec<u8>> {
        let mut out = String::new();
        for_each_row(batch, |cells| {
            self.held_bytes += size_of::<Vec<String>>();
            self.grid.push(cells.map(|cell| {
                self.held_bytes += size_of::<String>() + cell.map_or(0, str::len);
                shown(cell)
            }));
            if self.held_bytes >= BLOCK_BYTES {
                out += &self.grid.drain();
                self.held_bytes = 0;
            }
        })?;
        self.rows += batch.num_rows() as u64;
        Ok(out.into_bytes())
    }

    fn finish(mut self: Box<Self>) -> Result<Vec<u8>> {
        let count = counted(self.rows, "row");
        Ok(format!("{}({count})\n", self.grid.drain()).into_bytes())
    }
}

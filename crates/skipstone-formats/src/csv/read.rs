//! The second pass over a CSV file: cells become arrays.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field};

use super::layout::Layout;
use super::records::Cell;
use super::rows::Rows;
use crate::error::{Result, shown};
use crate::input::Start;
use crate::options::{DateOrder, DecimalMark};
use crate::pipeline::Emit;
use crate::schema::{Column, Content, Mapping};
use crate::text::{self, Chunk, Request};
use crate::value::{Builder, Kind, MarkerSet, Style};

/// A surveyed file.
pub(crate) struct Csv {
    pub(super) layout: Layout,
    pub(super) sources: Vec<Source>,
    pub(super) mark: DecimalMark,
    pub(super) quotes_numbers: bool,
    pub(super) quoted_empty_is_null: bool,
    pub(super) skip_empty_rows: bool,
}

/// Where a column is in each row, and the markers found in it.
pub(super) struct Source {
    pub(super) index: usize,
    pub(super) markers: MarkerSet,
}

impl Csv {
    /// Settles the NULL markers, which needs the types that all the files gave the columns.
    pub(crate) fn plan(
        self,
        columns: &[Column],
        mapping: Mapping,
        request: &Arc<Request>,
        notes: &mut Vec<String>,
    ) -> Result<Start> {
        let (file, markers) = (&self.layout.text.file.name, &request.markers);
        let orders = text::date_orders(file, columns, &mapping, &request.options, notes)?;
        let each = || self.sources.iter().zip(columns).zip(mapping.fields());
        let mut taken = if markers.told { MarkerSet::MAX } else { 0 };
        for ((source, column), field) in each() {
            let numbers = field.data_type().is_numeric()
                || matches!(column.content, Content::Inferred(Kind::Number(_)));
            if numbers && source.markers & !taken != 0 {
                let (new, name) = (markers.describe(source.markers & !taken), shown(&column.name));
                notes.push(format!("{file}: took {new} as NULL in every column, since column {name} has it among numbers (--null overrides this)"));
                taken |= source.markers;
            }
        }
        for ((source, column), field) in each() {
            if source.markers & !taken != 0 && !is_text(field.data_type()) {
                let (new, name) = (markers.describe(source.markers & !taken), shown(&column.name));
                notes.push(format!(
                    "{file}: took {new} as NULL in column {name} (--null overrides this)"
                ));
            }
        }
        let reader = Reader { csv: self, mapping, orders, taken, request: Arc::clone(request) };
        Ok(Box::new(move |meter| {
            let chunks = reader.csv.layout.chunks(Some(meter))?;
            Ok(text::jobs(chunks, move |chunk, emit| reader.read(chunk, emit)))
        }))
    }
}

fn is_text(data_type: &DataType) -> bool {
    Builder::new(data_type, Style::default(), 0).is_text()
}

struct Reader {
    csv: Csv,
    mapping: Mapping,
    orders: Vec<Option<DateOrder>>,
    /// The markers that are NULL in text columns. In other columns, all are.
    taken: MarkerSet,
    request: Arc<Request>,
}

impl Reader {
    fn read(&self, chunk: &Chunk, emit: Emit<RecordBatch>) -> Result<()> {
        let Csv { layout, sources, mark, .. } = &self.csv;
        let mut table = Rows::new(layout, chunk)?;
        let limit = text::batch_rows(&self.mapping);
        loop {
            let lines_left = (chunk.line + chunk.line_ends + 1).saturating_sub(table.records.line);
            let builder = |(field, order): (&Field, &Option<DateOrder>)| {
                Builder::new(
                    field.data_type(),
                    Style { mark: *mark, order: *order },
                    limit.min(lines_left as usize),
                )
            };
            let mut builders: Vec<_> =
                self.mapping.fields().zip(&self.orders).map(builder).collect();
            let mut rows = 0;
            while rows < limit
                && let Some(line) = table.next()?
            {
                let cells = &table.cells;
                if self.csv.skip_empty_rows && cells.iter().all(Cell::is_absent) {
                    continue;
                }
                for (column, (source, builder)) in sources.iter().zip(&mut builders).enumerate() {
                    let cell = &cells[source.index];
                    let text = if builder.is_text() {
                        &cell.text
                    } else {
                        layout.dialect.bare(&cell.text)
                    };
                    if self.is_null(cell, source, builder) {
                        builder.push_null();
                    } else if builder.push(text).is_none() {
                        let field = self.mapping.field(column);
                        return Err(chunk.error(
                            line,
                            text::misfit(field.name(), &cell.text, field.data_type()),
                        ));
                    }
                }
                rows += 1;
            }
            if rows == 0
                || !emit(self.mapping.finish(builders.into_iter().map(Builder::finish), rows)?)
                || rows < limit
            {
                return Ok(());
            }
        }
    }

    #[inline]
    fn is_null(&self, cell: &Cell, source: &Source, builder: &Builder) -> bool {
        if cell.text.is_empty() {
            return !cell.quoted || self.csv.quoted_empty_is_null || !builder.is_text();
        }
        if source.markers == 0 || (cell.quoted && !self.csv.quotes_numbers) {
            return false;
        }
        let nulls = if builder.is_text() { self.taken } else { MarkerSet::MAX };
        self.request.markers.find(&cell.text) & nulls != 0
    }
}

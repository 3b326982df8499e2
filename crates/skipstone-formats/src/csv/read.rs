//! The second pass over a CSV file: cells become arrays.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field};

use super::layout::Layout;
use super::nulls::MarkerRows;
use super::records::Cell;
use super::rows::Rows;
use crate::error::{Result, shown};
use crate::input::Start;
use crate::options::{DateOrder, DecimalMark};
use crate::pipeline::Emit;
use crate::schema::{Column, Content, Mapping};
use crate::text::{self, Chunk, Request};
use crate::value::{Builder, Kind, MarkerSet, Markers, Style};

/// A surveyed file.
pub(crate) struct Csv {
    pub(super) layout: Layout,
    pub(super) sources: Vec<Source>,
    pub(super) marker_rows: MarkerRows,
    pub(super) mark: DecimalMark,
    pub(super) quotes_numbers: bool,
    pub(super) quoted_empty_is_null: bool,
    pub(super) trims_text: bool,
}

/// Where a column is in each row, and the markers found in it.
pub(super) struct Source {
    pub(super) index: usize,
    pub(super) markers: MarkerSet,
    /// Whether all its other values are quoted, as R writes text, though numbers are not.
    pub(super) quotes_text: bool,
}

impl Csv {
    pub(crate) fn plan(
        self,
        columns: &[Column],
        mapping: Mapping,
        request: &Arc<Request>,
        notes: &mut Vec<String>,
    ) -> Result<Start> {
        let file = &self.layout.text.file.name;
        let orders = text::date_orders(file, columns, &mapping, &request.options, notes)?;
        let nulls = if request.markers.told {
            vec![MarkerSet::MAX; columns.len()]
        } else {
            self.nulls(columns, &mapping, &request.markers, notes)
        };
        let is_json = mapping.fields().map(skipstone_json::is_json).collect();
        let reader =
            Reader { csv: self, mapping, orders, nulls, is_json, request: Arc::clone(request) };
        Ok(Box::new(move |meter| {
            let chunks = reader.csv.layout.chunks(Some(meter))?;
            Ok(text::jobs(chunks, move |chunk, emit| reader.read(chunk, emit)))
        }))
    }

    /// The markers that are NULL in each column, which needs the types that all the files gave them.
    fn nulls(
        &self,
        columns: &[Column],
        mapping: &Mapping,
        markers: &Markers,
        notes: &mut Vec<String>,
    ) -> Vec<MarkerSet> {
        let each = || self.sources.iter().zip(columns).zip(mapping.fields());
        let mut is_number = vec![false; self.layout.names.len()];
        let mut among_numbers = 0;
        for ((source, column), field) in each() {
            if field.data_type().is_numeric()
                || matches!(column.content, Content::Inferred(Kind::Number(_)))
            {
                is_number[source.index] = true;
                among_numbers |= source.markers;
            }
        }
        let without_numbers = self.marker_rows.without_numbers(&is_number, self.quotes_numbers);

        let file = &self.layout.text.file.name;
        let mut nulls = Vec::new();
        let mut taken = BTreeMap::<MarkerSet, Vec<String>>::new();
        for ((source, column), field) in each() {
            let mut own = source.markers;
            if is_text(field.data_type()) && !is_number[source.index] {
                own &= among_numbers;
                let doubted =
                    if source.quotes_text { 0 } else { own & without_numbers[source.index] };
                if doubted != 0 {
                    notes.push(format!("{file}: kept {} as text in column {}, since some row has it there and in no number (--null makes it NULL)", markers.describe(doubted), shown(&column.name)));
                }
                own &= !doubted;
            }
            if own != 0 {
                taken.entry(own).or_default().push(shown(&column.name));
            }
            nulls.push(own);
        }
        for (set, names) in taken {
            notes.push(format!(
                "{file}: took {} as NULL in {} (--null overrides this)",
                markers.describe(set),
                names.join(", ")
            ));
        }
        nulls
    }
}

fn is_text(data_type: &DataType) -> bool {
    Builder::new(data_type, Style::default(), 0).is_text()
}

struct Reader {
    csv: Csv,
    mapping: Mapping,
    orders: Vec<Option<DateOrder>>,
    /// For each column, the markers that are NULL in it.
    nulls: Vec<MarkerSet>,
    /// And whether it is JSON.
    is_json: Vec<bool>,
    request: Arc<Request>,
}

impl Reader {
    fn read(&self, chunk: &Chunk, emit: Emit<RecordBatch>) -> Result<()> {
        let Csv { layout, mark, .. } = &self.csv;
        let mut table = Rows::new(layout, chunk)?;
        let limit = text::batch_rows(&self.mapping);
        let skips_empty_rows = self.request.options.keep_empty_rows == Some(false);
        loop {
            let lines_left = (chunk.line + chunk.line_ends + 1).saturating_sub(table.records.line);
            let builder = |(field, order): (&Field, &Option<DateOrder>)| {
                Builder::new(
                    field.data_type(),
                    Style { mark: *mark, order: *order },
                    limit.min(lines_left as usize),
                )
            };
            let new = || Vec::from_iter(self.mapping.fields().zip(&self.orders).map(builder));
            let mut builders = new();
            // A builder cannot take a value back, so a row that may be bad is tried on others first.
            let mut trial = layout.passes_bad_rows.then(new);
            let mut rows = 0;
            while rows < limit
                && let Some(line) = table.next()?
            {
                let cells = &table.cells;
                if skips_empty_rows && cells.iter().all(Cell::is_absent) {
                    continue;
                }
                match trial
                    .iter_mut()
                    .chain([&mut builders])
                    .try_for_each(|it| self.push(cells, it))
                {
                    Ok(()) => rows += 1,
                    Err(problem) => table.reject(line, problem)?,
                }
            }
            self.request.set_aside(chunk, &mut table.bad)?;
            if rows == 0
                || !emit(self.mapping.finish(builders.into_iter().map(Builder::finish), rows)?)
                || rows < limit
            {
                return Ok(());
            }
        }
    }

    #[inline]
    fn push(&self, cells: &[Cell], builders: &mut [Builder]) -> Result<(), String> {
        let Csv { layout, sources, trims_text, .. } = &self.csv;
        for (column, (source, builder)) in sources.iter().zip(builders).enumerate() {
            let cell = &cells[source.index];
            let text = match cell.padded {
                _ if !builder.is_text() => layout.dialect.bare(&cell.text),
                Some(padded) if !trims_text => padded,
                _ => &cell.text,
            };
            let is_json = self.is_json[column];
            if self.is_null(text, cell.quoted, column, builder) || is_json && text.is_empty() {
                builder.push_null();
            } else if is_json
                && let Some(problem) = text::malformed(self.mapping.field(column).name(), text)
            {
                return Err(problem);
            } else if builder.push(text).is_none() {
                let field = self.mapping.field(column);
                return Err(text::misfit(
                    field.name(),
                    &cell.text,
                    field.data_type(),
                    &self.request,
                ));
            }
        }
        Ok(())
    }

    #[inline]
    fn is_null(&self, text: &str, quoted: bool, column: usize, builder: &Builder) -> bool {
        if text.is_empty() {
            return !quoted || self.csv.quoted_empty_is_null || !builder.is_text();
        }
        let nulls = self.nulls[column] & self.csv.sources[column].markers;
        nulls != 0
            && (!quoted || self.csv.quotes_numbers)
            && self.request.markers.find(text) & nulls != 0
    }
}

//! Aggregates that use a column only in ways that an index has kept, as a JSON index keeps paths.
//! The index gives short values to stand in for the column's own, which are then not read.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StructArray, new_null_array};
use arrow::datatypes::{DataType, Schema, UInt64Type};
use skipstone_index::KINDS;
use skipstone_index::secondary::{Kind, Options, Rows, StandInPlan, Term};
use skipstone_table::{FieldPath, Secondary};

use super::ScanAggregation;
use crate::Result;
use crate::expr::Operand;
use crate::filter::Server;
use crate::keys::KeyFilter;
use crate::pipeline::{Chunk, Vector};
use crate::scan::ReadPlan;
use crate::sink::aggregate::AggregateSink;

/// Loading the stand-ins of a part pays if one of its rows in so many is wanted, or it has few.
const PART_SHARE: u64 = 1024;
const FEW_ROWS: usize = 1 << 16;

/// An index that has stand-ins for all that is read of the column of its `field`.
struct Supplier<'a> {
    index: &'a Secondary,
    field: &'a FieldPath,
    plan: Box<dyn StandInPlan>,
}

/// The column that has `values` at `field`, and NULL in its other fields.
fn within_column(values: ArrayRef, field: &FieldPath, table: &Schema) -> Result<ArrayRef> {
    let parents: Vec<_> = field.fields(table).zip(&field.children).collect();
    parents.into_iter().try_rfold(values, |values, (parent, &child)| {
        let DataType::Struct(fields) = parent.data_type() else { return Ok(values) };
        let mut columns: Vec<_> =
            fields.iter().map(|it| new_null_array(it.data_type(), values.len())).collect();
        columns[child] = values;
        Ok(Arc::new(StructArray::try_new(fields.clone(), columns, None)?) as ArrayRef)
    })
}

impl<'a> ScanAggregation<'a> {
    /// All that is computed of `field`, unless other parts of its column are read too.
    fn terms_of(&self, field: &FieldPath) -> Option<Vec<Term>> {
        let table = self.scan.table.schema();
        let calls = self.aggregation.calls.iter();
        let exprs = calls
            .flat_map(|call| call.arguments.iter().chain(&call.filter))
            .chain(&self.aggregation.keys);
        let key = Operand::of_field(field, table);
        let mut terms = Vec::new();
        for expr in exprs {
            let expr = self.output.on_table(expr)?;
            let operand = Operand::new(&expr.expr, &expr, table);
            let is_other_part = |other: &FieldPath| other.column == field.column && other != field;
            (!operand.fields().iter().any(is_other_part)).then_some(())?;
            terms.push(key.term(&operand)?);
        }
        // The other fields of a struct may not take NULL.
        within_column(new_null_array(field.data_type(table), 1), field, table).ok()?;
        Some(terms)
    }

    fn supplier(&self) -> Option<Supplier<'a>> {
        self.scan.snapshot.secondaries().iter().find_map(|index| {
            let [key] = &index.definition.keys[..] else { return None };
            let field = key.field().filter(|field| self.output.columns.contains(&field.column))?;
            let plan = index.definition.index.stand_ins(&self.terms_of(field)?)?;
            Some(Supplier { index, field, plan })
        })
    }

    /// An index that would have stand-ins, if the table has none that does.
    pub(super) fn lacking_supplier(&self) -> Option<Server> {
        if self.supplier().is_some() {
            return None;
        }
        let table = self.scan.table.schema();
        let mut fields = FieldPath::all(table);
        fields.retain(|field| self.output.columns.contains(&field.column));
        fields.iter().find_map(|field| {
            let terms = self.terms_of(field)?;
            terms.iter().find(|term| term.has_key())?;
            let supplies = |kind: &&dyn Kind| {
                let index = kind.index(&[field.data_type(table).clone()], &Options::default());
                index.is_ok_and(|index| index.stand_ins(&terms).is_some())
            };
            Some(Server { keys: vec![field.name(table)], kind: KINDS.into_iter().find(supplies)? })
        })
    }

    pub(super) fn describe_stand_ins(&self) -> Option<String> {
        let definition = &self.supplier()?.index.definition;
        let kind = definition.kind.name();
        Some(format!(
            "the values of `{}` come from the {kind} index `{}`",
            definition.text(),
            definition.name
        ))
    }

    /// Gives `sink` those of `rows` that have stand-ins, and gives back the others.
    pub(super) async fn feed_stand_ins(
        &self,
        sink: &Arc<AggregateSink>,
        mut rows: ReadPlan,
        filters: &[KeyFilter],
    ) -> Result<ReadPlan> {
        let Some(Supplier { index, field, plan }) = self.supplier() else { return Ok(rows) };
        let scan = self.scan;
        let table = scan.table.schema();
        let calls = &self.aggregation.calls;
        let of_keys = self.aggregation.keys.iter().flat_map(|key| key.columns.clone());
        let mut columns = self
            .output
            .table_columns(calls.iter().flat_map(|call| call.columns()).chain(of_keys).collect());
        let Some(place) = columns.iter().position(|&it| it == Some(field.column)) else {
            return Ok(rows);
        };
        // The addresses are read in its place.
        columns[place] = Some(table.fields().len());

        for part in index.parts(&scan.metrics.io).await? {
            let among = |rows: &ReadPlan, others: &Rows| {
                let own = part.rows_without(others);
                rows.only(|plan| own.get(plan.shape.id).cloned().unwrap_or_default())
            };
            let size = part.segment.span().len();
            let wanted = among(&rows, &Rows::default()).candidates();
            let memory = scan.context.reserve("the values of an index", false);
            let pays = wanted > 0 && (size <= FEW_ROWS || wanted * PART_SHARE >= size as u64);
            let bytes = size * plan.row_bytes();
            if !pays || bytes as u64 > scan.memory_share(2) || memory.try_grow(bytes).is_err() {
                continue;
            }
            let stand_ins = plan.load(&part.segment).await?;
            let served = among(&rows, stand_ins.lacking());
            rows = rows.only(|plan| {
                let done = served
                    .0
                    .get(served.nth_of(plan.shape.place))
                    .filter(|it| it.shape == plan.shape);
                done.map_or(plan.candidates.clone(), |done| &plan.candidates - &done.candidates)
            });
            let field = field.clone();
            let table = table.clone();
            let substitute = move |mut chunk: Chunk| {
                let addresses = chunk.columns[place].flat()?;
                let (values, codes) = part
                    .stand_ins_at(&*stand_ins, addresses.as_primitive::<UInt64Type>().values())?;
                chunk.columns[place] = Vector::Coded {
                    entries: within_column(values, &field, &table)?,
                    codes: codes.into(),
                };
                Ok(chunk)
            };
            let chunks = scan.untrusted_chunks(served, columns.clone(), filters).map(substitute);
            sink.consume(self.output.project(chunks), vec![true; calls.len()]).await?;
        }
        Ok(rows)
    }
}

//! The first half of an aggregation over a scan: partial states, which DataFusion merges.
//!
//! Each call takes what it can from the statistics of certain rows, and reads only its own columns
//! of the rest.

mod accumulate;
mod extremes;
mod groups;
mod shortcut;
mod statistics;
mod totals;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::SortOptions;
use arrow::datatypes::SchemaRef;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use skipstone_index::key::KeyType;
use skipstone_mask::RowSet;
use skipstone_table::FieldPath;

use crate::Result;
use crate::bounds::ExprBounds;
use crate::expr::describe;
use crate::expr::{ExprRef, TableExpr};
use crate::scan::{ReadPlan, ReadRequest, Scan};
use accumulate::Needs;
use shortcut::Shortcut;
pub(crate) use shortcut::sum_that_fits;
pub(crate) use totals::Totals;

#[derive(Debug)]
pub(crate) struct Aggregation {
    pub(crate) scan: Arc<Scan>,
    keys: Vec<TableExpr>,
    /// For each key, unless zones can tell nothing of one.
    key_bounds: Option<Vec<ExprBounds>>,
    calls: Vec<Call>,
    /// The keys, then the state of each call.
    pub(crate) schema: SchemaRef,
}

#[derive(Debug)]
struct Call {
    function: Arc<AggregateFunctionExpr>,
    arguments: Vec<TableExpr>,
    filter: Option<TableExpr>,
    shortcut: Option<Shortcut>,
    /// Where in the schema its state is.
    state: Range<usize>,
}

impl Aggregation {
    /// Each call comes with its FILTER. `on_table` puts an expression in terms of the table.
    /// Gives `None` if that fails, or if a call needs its rows in some order.
    pub(crate) fn new<'a>(
        scan: &Arc<Scan>,
        keys: &[ExprRef],
        calls: impl IntoIterator<Item = (&'a Arc<AggregateFunctionExpr>, &'a Option<ExprRef>)>,
        schema: SchemaRef,
        on_table: impl Fn(&ExprRef) -> Option<TableExpr>,
    ) -> Option<Self> {
        let (table, mut end) = (scan.table.schema(), keys.len());
        let call = |(function, filter): (&Arc<AggregateFunctionExpr>, &Option<ExprRef>)| {
            let arguments: Vec<_> =
                function.expressions().iter().map(&on_table).collect::<Option<_>>()?;
            let is_plain = filter.is_none() && !function.is_distinct();
            let shortcut =
                Shortcut::new(function.fun().name(), &arguments, table).filter(|_| is_plain);
            let filter = filter.as_ref().map_or(Some(None), |filter| on_table(filter).map(Some))?;
            let state = end..end + function.state_fields().ok()?.len();
            end = state.end;
            let call = Call { function: function.clone(), arguments, filter, shortcut, state };
            (function.order_bys().is_empty() && !call.arguments.is_empty()).then_some(call)
        };
        let calls: Vec<_> = calls.into_iter().map(call).collect::<Option<_>>()?;
        let keys: Vec<_> = keys.iter().map(&on_table).collect::<Option<_>>()?;
        let bounds = |(key, field): (&TableExpr, &arrow::datatypes::FieldRef)| {
            ExprBounds::new(&key.expr, key, table)
                .filter(|_| KeyType::of(field.data_type()) != KeyType::Unordered)
        };
        let key_bounds = keys.iter().zip(schema.fields()).map(bounds).collect();
        (end == schema.fields().len()).then(|| Self {
            scan: scan.clone(),
            keys,
            key_bounds,
            calls,
            schema,
        })
    }

    /// Tells `explain` how each call is answered.
    pub(crate) fn describe(&self) {
        let list = |chosen: &dyn Fn(&Call) -> bool| {
            let names = self.calls.iter().filter(|call| chosen(call));
            let names =
                names.map(|call| call.function.human_display().unwrap_or(call.function.name()));
            Some(names.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
        };
        let is_served = |call: &Call| call.shortcut.is_some() && self.key_bounds.is_some();
        let keys: Vec<_> = self.keys.iter().map(|key| describe(&key.expr)).collect();
        let notes = [
            list(&is_served).map(|names| {
                format!("{names}: from the statistics of certain zones, and a scan of the rest")
            }),
            list(&|call| self.seeks(call).is_some()).map(|names| {
                format!("{names}: zones that cannot improve on the best so far are skipped")
            }),
            list(&|call| !is_served(call))
                .map(|names| format!("{names}: read from every matching row")),
            (self.key_bounds.is_some() && !keys.is_empty()).then(|| {
                format!("a zone is grouped by its statistics where {} is constant", keys.join(", "))
            }),
        ];
        notes.into_iter().flatten().for_each(|note| self.scan.metrics.note(note));
    }

    /// The field and order of a call that seeks one best value in the whole scan.
    fn seeks<'a>(&self, call: &'a Call) -> Option<(&'a FieldPath, SortOptions)> {
        let shortcut = call.shortcut.as_ref().filter(|_| self.keys.is_empty())?;
        shortcut.field.as_ref().zip(shortcut.order())
    }

    /// The partial states. Dropping the stream stops the work.
    pub(crate) fn run(self: Arc<Self>) -> BoxStream<'static, Result<RecordBatch>> {
        let start = async move {
            let (scan, seekers) =
                (&self.scan, self.calls.iter().filter(|call| self.seeks(call).is_some()).count());
            scan.metrics.start();
            if self.calls.is_empty() || seekers < self.calls.len() {
                scan.metrics.trust(scan.plan.certain());
            }
            let (groups, by_call) = self.consult_statistics().await?;
            let by_call: Vec<_> = by_call.into_iter().map(Arc::new).collect();
            let needs: Needs = by_call.iter().cloned().map(Some).collect();
            let mut states = self.group_states(&groups)?;
            let mut unread: Vec<_> =
                scan.plan.0.iter().map(|plan| plan.candidates.clone()).collect();
            if seekers > 0 {
                states.extend(self.seek_extremes(&needs, &mut unread).await?);
            }
            let left = scan.plan.0.iter().zip(unread).enumerate().map(|(nth, (plan, unread))| {
                plan.only(
                    &(&unread
                        & &by_call.iter().fold(RowSet::new(), |rows, needs| &rows | &needs[nth])),
                )
            });
            Result::<_>::Ok(
                stream::iter(states).map(Ok).chain(self.read_plan(left.collect(), needs)),
            )
        };
        stream::once(start).try_flatten().boxed()
    }

    fn read_plan(
        self: &Arc<Self>,
        plan: ReadPlan,
        needs: Needs,
    ) -> BoxStream<'static, Result<RecordBatch>> {
        let of_calls = self.calls.iter().flat_map(|call| call.arguments.iter().chain(&call.filter));
        let columns =
            self.keys.iter().chain(of_calls).flat_map(|expr| expr.columns.clone()).collect();
        let (aggregation, needs) = (self.clone(), Arc::new(needs));
        let request = ReadRequest { plan, columns, reads_all: true, dynamic_filter: None };
        self.scan.read(request, move |morsel| aggregation.clone().read(morsel, needs.clone()))
    }
}

//! Plans the commonest queries without DataFusion's optimisers, which cost more than such a query.
//!
//! They are columns, a top-k by columns, or plain aggregates, of the rows of one table that match a
//! filter. The filter goes through DataFusion's own rules, so it means what it means elsewhere.

use std::sync::Arc;

use arrow::compute::SortOptions;
use datafusion::common::{DFSchema, Result};
use datafusion::datasource::source_as_provider;
use datafusion::execution::SessionState;
use datafusion::logical_expr::expr_rewriter::unnormalize_cols;
use datafusion::logical_expr::{Expr, FetchType, LogicalPlan, SkipType};
use datafusion::optimizer::OptimizerRule;
use datafusion::optimizer::eliminate_filter::EliminateFilter;
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::optimizer::simplify_expressions::SimplifyExpressions;
use datafusion::physical_expr::aggregate::LoweredAggregateBuilder;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::ExecutionPlan;

use super::provider::Provider;
use crate::expr::{ExprRef, TableExpr};
use crate::operator::{Operator, ScanExec};
use crate::scan::RowLimit;
use crate::sink::aggregate::{Aggregation, Totals};
use crate::sink::top::TopK;

/// Columns are numbered as in `source`.
struct Shape<'a> {
    /// A table scan, with or without a filter on it, or an aggregation of that.
    source: &'a LogicalPlan,
    columns: Vec<usize>,
    order: Vec<(usize, SortOptions)>,
    row_limit: Option<RowLimit>,
}

fn place(mut expr: &Expr, schema: &DFSchema) -> Option<usize> {
    while let Expr::Alias(alias) = expr {
        expr = &alias.expr;
    }
    schema.maybe_index_of_column(expr.try_as_col()?)
}

fn is_filtered_scan(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Filter(filter) => {
            matches!(*filter.input, LogicalPlan::TableScan(_))
                && !filter.predicate.contains_scalar_subquery()
        }
        _ => matches!(plan, LogicalPlan::TableScan(_)),
    }
}

fn is_plain_call(expr: &Expr) -> bool {
    let Expr::Alias(named) = expr else { return false };
    let Expr::AggregateFunction(call) = &*named.expr else { return false };
    let (name, call) = (call.func.name(), &call.params);
    let is_plain = |argument: &Expr| match argument {
        Expr::Cast(cast) => matches!(*cast.expr, Expr::Column(_)),
        _ => matches!(argument, Expr::Column(_) | Expr::Literal(..)),
    };
    ["count", "min", "max", "sum", "avg"].contains(&name)
        && matches!(&call.args[..], [argument] if is_plain(argument))
        && !call.distinct
        && call.filter.is_none()
        && call.order_by.is_empty()
}

impl<'a> Shape<'a> {
    fn of(plan: &'a LogicalPlan) -> Option<Self> {
        let is_source = match plan {
            LogicalPlan::Aggregate(node) => {
                node.group_expr.is_empty()
                    && node.aggr_expr.iter().all(is_plain_call)
                    && is_filtered_scan(&node.input)
            }
            _ => is_filtered_scan(plan),
        };
        if is_source {
            let columns = (0..plan.schema().fields().len()).collect();
            return Some(Self { source: plan, columns, order: Vec::new(), row_limit: None });
        }
        let [input] = plan.inputs()[..] else { return None };
        let mut shape = Self::of(input)?;
        let column = |expr| Some(shape.columns[place(expr, input.schema())?]);
        let is_open =
            shape.row_limit.is_none() && !matches!(shape.source, LogicalPlan::Aggregate(_));
        match plan {
            LogicalPlan::Projection(node) => {
                shape.columns = node.expr.iter().map(column).collect::<Option<_>>()?
            }
            LogicalPlan::Sort(node)
                if is_open && shape.order.is_empty() && node.fetch.is_none() =>
            {
                let keys = node.expr.iter().map(|key| {
                    Some((column(&key.expr)?, SortOptions::new(!key.asc, key.nulls_first)))
                });
                shape.order = keys.collect::<Option<_>>()?;
            }
            LogicalPlan::Limit(node) if is_open => {
                let (SkipType::Literal(offset), FetchType::Literal(limit)) =
                    (node.get_skip_type().ok()?, node.get_fetch_type().ok()?)
                else {
                    return None;
                };
                shape.row_limit =
                    Some(RowLimit { offset: offset as u64, limit: limit.map(|rows| rows as u64) });
            }
            _ => return None,
        }
        Some(shape)
    }

    /// A sort needs a limit, and a limit of 0 needs no scan.
    fn is_direct(&self) -> bool {
        match self.row_limit.and_then(|row_limit| row_limit.limit) {
            Some(limit) => limit > 0,
            None => self.order.is_empty(),
        }
    }
}

/// Moves the filter of `plan` into its scan, as the optimiser's passes would.
fn push_filter(mut plan: LogicalPlan, state: &SessionState) -> Result<LogicalPlan> {
    if matches!(plan, LogicalPlan::Filter(_)) {
        plan = SimplifyExpressions::new().rewrite(plan, state)?.data;
        plan = EliminateFilter::new().rewrite(plan, state)?.data;
        plan = PushDownFilter::new().rewrite(plan, state)?.data;
        plan = SimplifyExpressions::new().rewrite(plan, state)?.data;
    }
    Ok(plan)
}

/// The plan for a query of a common shape. Whatever fails in planning is left to the optimisers,
/// which say why.
pub(super) async fn plan(
    plan: &LogicalPlan,
    state: &SessionState,
) -> Option<Result<Arc<dyn ExecutionPlan>>> {
    let Shape { source, columns, order, row_limit } = Shape::of(plan).filter(Shape::is_direct)?;
    let (calls, rows) = match source {
        LogicalPlan::Aggregate(node) => (Some(&node.aggr_expr), &*node.input),
        _ => (None, source),
    };
    let LogicalPlan::TableScan(node) = push_filter(rows.clone(), state).ok()? else { return None };
    let provider = source_as_provider(&node.source).ok()?;
    let provider = provider.downcast_ref::<Provider>().filter(|one| one.uses_indexes())?;
    let filters = unnormalize_cols(node.filters);
    if node.projection.is_some() || filters.iter().any(|filter| matches!(filter, Expr::Literal(..)))
    {
        return None;
    }

    let (table, row_limit) = (rows.schema(), row_limit.unwrap_or_default());
    let all = Vec::from_iter(0..table.fields().len());
    let on_table = |expr: &ExprRef| TableExpr::new(expr, table.inner(), &all);
    let mut read = match calls {
        Some(calls) => {
            let used = calls.iter().flat_map(Expr::column_refs);
            used.map(|column| table.maybe_index_of_column(column)).collect::<Option<_>>()?
        }
        None => columns.clone(),
    };
    if calls.is_some() {
        read.sort_unstable();
        read.dedup();
    }
    let scan_limit = if order.is_empty() { row_limit } else { RowLimit::default() };
    let scan = match provider.plan(state, read, &filters, scan_limit).await {
        Ok(scan) => scan,
        Err(error) => return Some(Err(error)),
    };
    let operator = if let Some(calls) = calls {
        let lower = |call| {
            let context = Default::default();
            let call = LoweredAggregateBuilder::new(
                call,
                table,
                table.inner(),
                state.execution_props(),
                &context,
            );
            Some(call.build().ok()?.aggregate)
        };
        let calls: Vec<_> = calls.iter().map(lower).collect::<Option<_>>()?;
        let states =
            calls.iter().map(|call| call.state_fields()).collect::<Result<Vec<_>>>().ok()?;
        let states = Arc::new(arrow::datatypes::Schema::new(states.concat()));
        let partial =
            Aggregation::new(&scan, &[], calls.iter().map(|call| (call, &None)), states, on_table)?;
        partial.describe();
        Operator::Totals(Arc::new(Totals { partial: Arc::new(partial), calls: columns }))
    } else if order.is_empty() {
        Operator::Rows(scan.clone(), Vec::new())
    } else {
        let key = |&(nth, order): &(usize, _)| {
            Some((on_table(&(Arc::new(Column::new(table.field(nth).name(), nth)) as _))?, order))
        };
        let (keys, k) = (
            order.iter().map(key).collect::<Option<_>>()?,
            row_limit.offset.checked_add(row_limit.limit?)?,
        );
        Operator::Top(Arc::new(TopK::new(&scan, keys, k as usize, row_limit.offset as usize)?))
    };
    provider.record(&scan);
    Some(Ok(ScanExec::named(operator, plan.schema().inner().clone())))
}

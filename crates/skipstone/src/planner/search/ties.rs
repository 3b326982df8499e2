//! Puts rows of equal score in the order of their addresses, as an index ranks them.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, Result};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableScan};
use skipstone_functions::SearchKind;

use super::search_call;
use crate::planner::source::TableSlot;

/// `plan`, where the address is the last key of each sort of one table's scored rows.
pub(in crate::planner) fn break_ties(plan: LogicalPlan) -> Result<LogicalPlan> {
    let add_key = |node: LogicalPlan| {
        let LogicalPlan::Sort(sort) = &node else { return Ok(Transformed::no(node)) };
        let Some(input) = is_scored(&node).then(|| addressed(&sort.input)).flatten() else {
            return Ok(Transformed::no(node));
        };
        let keys = sort.expr.iter().cloned().chain([last_column(&input).sort(true, false)]);
        let sorted = LogicalPlanBuilder::new(input).sort_with_limit(keys, sort.fetch)?;
        let columns = node.schema().columns().into_iter().map(Expr::Column);
        Ok(Transformed::yes(sorted.project(columns)?.build()?))
    };
    Ok(plan.transform_up_with_subqueries(add_key)?.data)
}

fn is_scored(plan: &LogicalPlan) -> bool {
    let is_score =
        |part: &Expr| Ok(search_call(part).is_some_and(|(it, _)| it.kind == SearchKind::Score));
    let has_score = |node: &LogicalPlan| {
        Ok(node.expressions().iter().any(|expr| expr.exists(is_score).unwrap_or(false)))
    };
    plan.exists(has_score).unwrap_or(false)
}

fn last_column(plan: &LogicalPlan) -> Expr {
    let schema = plan.schema();
    Column::from(schema.qualified_field(schema.fields().len() - 1)).into()
}

/// `plan` with one more column for the address, if each of its rows is one of a table's.
fn addressed(plan: &LogicalPlan) -> Option<LogicalPlan> {
    let builder = match plan {
        LogicalPlan::TableScan(scan) => return addressed_scan(scan),
        LogicalPlan::Filter(node) => {
            LogicalPlanBuilder::new(addressed(&node.input)?).filter(node.predicate.clone())
        }
        LogicalPlan::SubqueryAlias(node) => {
            LogicalPlanBuilder::new(addressed(&node.input)?).alias(node.alias.clone())
        }
        LogicalPlan::Projection(node) => {
            let input = addressed(&node.input)?;
            let outputs = node.expr.iter().cloned().chain([last_column(&input)]);
            LogicalPlanBuilder::new(input).project(outputs)
        }
        _ => return None,
    };
    builder.and_then(LogicalPlanBuilder::build).ok()
}

/// `None` for the scan of a scanner, which has the address already and sorts by it.
fn addressed_scan(scan: &TableScan) -> Option<LogicalPlan> {
    let source = scan.source.downcast_ref::<TableSlot>().filter(|it| !it.has_address)?;
    let source = Arc::new(source.addressed());
    LogicalPlanBuilder::scan(scan.table_name.clone(), source, None).ok()?.build().ok()
}

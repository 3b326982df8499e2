//! What may be done with an expression or a plan without changing the answer.

use datafusion::catalog::cte_worktable::CteWorkTable;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan};

/// Whether any part of `expr` passes `test`. The plans of subqueries are not looked into.
pub(crate) fn contains(expr: &Expr, test: impl Fn(&Expr) -> bool) -> bool {
    expr.exists(|part| Ok(test(part))).unwrap_or(true)
}

/// Whether `plan` gives the same rows each time. Ties, and sums of floats, depend on the order in
/// which threads deliver rows.
pub(crate) fn is_repeatable(plan: &LogicalPlan) -> bool {
    !has_node(plan, |node| match node {
        LogicalPlan::Limit(_) | LogicalPlan::Window(_) => true,
        LogicalPlan::Aggregate(node)
            if !node.aggr_expr.iter().all(|call| ignores_order(call, &node.input)) =>
        {
            true
        }
        _ => has_expression(node, Expr::is_volatile_node),
    })
}

fn ignores_order(call: &Expr, input: &LogicalPlan) -> bool {
    let is_exact =
        |argument: &Expr| argument.get_type(input.schema()).is_ok_and(|of| !of.is_floating());
    !contains(call, |part| match part {
        Expr::AggregateFunction(call) => match call.func.name() {
            "count" | "min" | "max" | "grouping" => false,
            "sum" | "avg" => !call.params.args.iter().all(is_exact),
            _ => true,
        },
        _ => false,
    })
}

/// Whether `plan` reads the last round of a recursive query that it is a part of.
pub(crate) fn reads_work_table(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::TableScan(scan) => {
            source_as_provider(&scan.source).is_ok_and(|table| table.is::<CteWorkTable>())
        }
        LogicalPlan::RecursiveQuery(query) => reads_work_table(&query.static_term),
        _ => plan.inputs().into_iter().any(reads_work_table),
    }
}

pub(super) fn has_node(plan: &LogicalPlan, test: impl Fn(&LogicalPlan) -> bool) -> bool {
    let visit = |node: &LogicalPlan| Ok(stop_if(test(node)));
    !matches!(plan.apply_with_subqueries(visit), Ok(TreeNodeRecursion::Continue))
}

/// Whether a part of one of the node's own expressions passes `test`.
pub(super) fn has_expression(node: &LogicalPlan, test: impl Fn(&Expr) -> bool) -> bool {
    let visit = |expr: &Expr| Ok(stop_if(contains(expr, &test)));
    !matches!(node.apply_expressions(visit), Ok(TreeNodeRecursion::Continue))
}

fn stop_if(is_found: bool) -> TreeNodeRecursion {
    if is_found { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue }
}

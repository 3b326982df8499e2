//! References to the columns of an enclosing query.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, Result};
use datafusion::logical_expr::{Expr, LogicalPlan};

use super::properties::has_expression;
use super::{contains, replace};

/// Whether `plan` refers to any enclosing query.
pub(crate) fn is_correlated(plan: &LogicalPlan) -> bool {
    has_expression(plan, |part| matches!(part, Expr::OuterReferenceColumn(..)))
        || plan.inputs().into_iter().any(is_correlated)
}

fn is_reference_to(expr: &Expr, outer: &DFSchema) -> bool {
    matches!(expr, Expr::OuterReferenceColumn(_, column) if outer.has_column(column))
}

pub(crate) fn refers_to(expr: &Expr, outer: &DFSchema) -> bool {
    contains(expr, |part| is_reference_to(part, outer))
}

pub(super) fn depends_on(plan: &LogicalPlan, outer: &DFSchema) -> bool {
    has_expression(plan, |part| is_reference_to(part, outer))
        || plan.inputs().into_iter().any(|input| depends_on(input, outer))
}

/// The columns of `outer` that `plan` refers to, each once.
pub(crate) fn references(plan: &LogicalPlan, outer: &DFSchema) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    let mut note = |part: &Expr| {
        if let Expr::OuterReferenceColumn(_, column) = part
            && outer.has_column(column)
            && !columns.contains(column)
        {
            columns.push(column.clone());
        }
        Ok(TreeNodeRecursion::Continue)
    };
    plan.apply(|node| node.apply_expressions(|expr| expr.apply(&mut note)))?;
    Ok(columns)
}

/// `expr`, for a place where the columns of `outer` are at hand.
pub(crate) fn localize(expr: Expr, outer: &DFSchema) -> Result<Expr> {
    replace(expr, |part| match part {
        Expr::OuterReferenceColumn(_, column) if outer.has_column(column) => {
            Ok(Some(column.clone().into()))
        }
        _ => Ok(None),
    })
}

/// `expr`, for a place inside a subquery of `outer`.
pub(crate) fn as_outer(expr: Expr, outer: &DFSchema) -> Result<Expr> {
    let visit = |part: Expr| {
        Ok(match part {
            Expr::Column(column) if let Some(place) = outer.maybe_index_of_column(&column) => {
                Transformed::yes(Expr::OuterReferenceColumn(Arc::clone(outer.field(place)), column))
            }
            other => Transformed::no(other),
        })
    };
    Ok(expr.transform_up(visit)?.data)
}

//! The quick way to decorrelate a subquery: its correlated conditions become those of a join.

use std::sync::Arc;

use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{BinaryExpr, Expr, JoinType, LogicalPlan, Operator};

use super::correlation::{depends_on, refers_to};
use super::{PlanBuilder, aggregate, can_fail, filter, join, project};

/// A subquery that no longer depends on the outer query.
pub(super) struct Decorrelated {
    /// It has the subquery's columns, and maybe more.
    pub(super) plan: LogicalPlan,
    /// What tells which of its rows belong to an outer row.
    pub(super) conditions: Vec<Expr>,
}

impl PlanBuilder<'_> {
    /// Gives `None` if a node of `plan` stands in the way.
    pub(super) fn pull_up(
        &mut self,
        plan: &LogicalPlan,
        outer: &DFSchema,
    ) -> Result<Option<Decorrelated>> {
        if !depends_on(plan, outer) {
            return Ok(Some(Decorrelated { plan: plan.clone(), conditions: Vec::new() }));
        }
        let Some(&first) = plan.inputs().first() else { return Ok(None) };
        let Some(Decorrelated { plan: input, mut conditions }) = self.pull_up(first, outer)? else {
            return Ok(None);
        };
        let plan = match plan {
            LogicalPlan::Filter(node) => {
                let mut own = split_conjunction_owned(node.predicate.clone());
                // What can fail stays behind the conditions that came before it.
                let mut is_behind = !conditions.is_empty();
                conditions.extend(own.extract_if(.., |conjunct| {
                    let moves = refers_to(conjunct, outer) || is_behind && can_fail(conjunct);
                    is_behind |= moves;
                    moves
                }));
                filter(input, own)?
            }
            LogicalPlan::Projection(node) if runs_on_any_row(&node.expr, outer) => {
                let mut outputs = node.expr.clone();
                for column in conditions.iter().flat_map(Expr::column_refs) {
                    let column = Expr::Column(column.clone());
                    if !outputs.contains(&column) {
                        outputs.push(column);
                    }
                }
                project(input, outputs)?
            }
            LogicalPlan::Aggregate(node)
                if matches!(node.group_expr.first(), Some(Expr::Column(_))) =>
            {
                let rows = Decorrelated { plan: input, conditions };
                return self.group_by_keys(rows, &node.group_expr, &node.aggr_expr, outer);
            }
            LogicalPlan::Join(node)
                if !matches!(node.join_type, JoinType::Right | JoinType::Full)
                    && !depends_on(&node.right, outer)
                    && !node.filter.iter().any(|on| refers_to(on, outer)) =>
            {
                let right = Arc::unwrap_or_clone(node.right.clone());
                join(input, right, node.join_type, Vec::from_iter(node.filter.clone()))?
            }
            _ => return Ok(None),
        };
        Ok(Some(Decorrelated { plan, conditions }))
    }

    /// Aggregates the rows of all outer rows at once, if equalities tell them apart.
    pub(super) fn group_by_keys(
        &mut self,
        rows: Decorrelated,
        keys: &[Expr],
        calls: &[Expr],
        outer: &DFSchema,
    ) -> Result<Option<Decorrelated>> {
        let sides = rows.conditions.iter().map(|condition| key_sides(condition, outer));
        let Some(sides) = sides.collect::<Option<Vec<_>>>() else { return Ok(None) };
        if !runs_on_any_row(calls, outer) {
            return Ok(None);
        }
        let inner_sides = sides.iter().map(|(inner, _)| Expr::clone(inner)).collect();
        let (input, new_keys) = self.extend(rows.plan, inner_sides, "key")?;
        let new_keys: Vec<_> = new_keys.into_iter().map(Expr::Column).collect();
        let conditions =
            new_keys.iter().zip(sides).map(|(key, (_, outer))| outer.clone().eq(key.clone()));
        let conditions = conditions.collect();
        let plan = aggregate(input, [keys, &new_keys].concat(), calls.to_vec())?;
        Ok(Some(Decorrelated { plan, conditions }))
    }
}

/// Whether `exprs` may also run on rows that belong to no outer row.
fn runs_on_any_row(exprs: &[Expr], outer: &DFSchema) -> bool {
    !exprs.iter().any(|expr| refers_to(expr, outer) || can_fail(expr))
}

/// The inner and the outer side of `condition`, if it is an equality of the two.
fn key_sides<'a>(condition: &'a Expr, outer: &DFSchema) -> Option<(&'a Expr, &'a Expr)> {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = condition else {
        return None;
    };
    let are_sides =
        |&(inner, other): &(&Expr, &Expr)| !refers_to(inner, outer) && !other.any_column_refs();
    [(&**left, &**right), (&**right, &**left)].into_iter().find(are_sides)
}

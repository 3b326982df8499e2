//! Gives one plan to the spellings of a query on one table.
//!
//! A subquery in FROM or a WITH query leaves a projection that only chooses and renames columns.
//! Each such projection moves up, until it merges with a node that names its own columns.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, Result};
use datafusion::logical_expr::{Aggregate, Expr, Filter, Limit, LogicalPlan, Projection, Sort};

pub(super) fn normalise(plan: LogicalPlan) -> Result<LogicalPlan> {
    if !has_inner_projection(&plan) {
        return Ok(plan);
    }
    let lift =
        |node: LogicalPlan| Ok(lifted(&node)?.map_or(Transformed::no(node), Transformed::yes));
    Ok(plan.transform_up(lift)?.data)
}

/// Whether `plan` is one line of simple nodes above a scan, with a projection below the top.
fn has_inner_projection(plan: &LogicalPlan) -> bool {
    use LogicalPlan::{Aggregate, Filter, Limit, Projection, Sort, TableScan};
    let mut node = plan;
    let mut is_found = false;
    while matches!(node, Projection(_) | Filter(_) | Sort(_) | Limit(_) | Aggregate(_)) {
        node = node.inputs()[0];
        is_found |= matches!(node, Projection(_));
    }
    is_found && matches!(node, TableScan(_))
}

/// For each column of a projection, the column of its input that it is.
struct Renames<'a>(HashMap<Column, &'a Column>);

impl<'a> Renames<'a> {
    /// `None` if `projection` computes anything.
    fn of(projection: &'a Projection) -> Option<Self> {
        let source = |expr: &'a Expr| match expr {
            Expr::Alias(alias) if alias.metadata.is_none() => alias.expr.try_as_col(),
            other => other.try_as_col(),
        };
        let sources = projection.expr.iter().map(source).collect::<Option<Vec<_>>>()?;
        Some(Self(projection.schema.columns().into_iter().zip(sources).collect()))
    }

    fn undo(&self, expr: &Expr) -> Result<Expr> {
        let replace = |part: Expr| {
            let source = part.try_as_col().and_then(|column| self.0.get(column));
            let source = source.map(|&column| Expr::Column(column.clone()));
            Ok(source.map_or(Transformed::no(part), Transformed::yes))
        };
        Ok(expr.clone().transform_up(replace)?.data)
    }

    /// As [`Self::undo`], for expressions whose columns must keep their names.
    fn undo_outputs(&self, exprs: &[Expr]) -> Result<Vec<Expr>> {
        let undo = |expr: &Expr| {
            let new = self.undo(expr)?;
            if new == *expr || matches!(new, Expr::Alias(_)) {
                return Ok(new);
            }
            let (table, name) = expr.qualified_name();
            Ok(new.alias_qualified(table, name))
        };
        exprs.iter().map(undo).collect()
    }
}

/// `node` without the projection below it, if that only renames.
fn lifted(node: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    let [LogicalPlan::Projection(below)] = node.inputs()[..] else { return Ok(None) };
    let Some(renames) = Renames::of(below) else { return Ok(None) };
    let input = below.input.clone();
    let moved = match node {
        LogicalPlan::Projection(above) => {
            let exprs = renames.undo_outputs(&above.expr)?;
            let merged = Projection::try_new_with_schema(exprs, input, above.schema.clone())?;
            return Ok(Some(LogicalPlan::Projection(merged)));
        }
        LogicalPlan::Aggregate(above) => return over_sources(above, &renames, input),
        LogicalPlan::Filter(filter) => {
            LogicalPlan::Filter(Filter::try_new(renames.undo(&filter.predicate)?, input)?)
        }
        LogicalPlan::Sort(sort) => {
            let keys = sort.expr.iter().map(|key| Ok(key.with_expr(renames.undo(&key.expr)?)));
            LogicalPlan::Sort(Sort { expr: keys.collect::<Result<_>>()?, input, fetch: sort.fetch })
        }
        LogicalPlan::Limit(limit) => LogicalPlan::Limit(Limit { input, ..limit.clone() }),
        _ => return Ok(None),
    };
    let above =
        Projection::try_new_with_schema(below.expr.clone(), Arc::new(moved), below.schema.clone());
    Ok(Some(LogicalPlan::Projection(above?)))
}

/// Only totals: the keys of groups are known by their names to the nodes above.
fn over_sources(
    aggregate: &Aggregate,
    renames: &Renames,
    input: Arc<LogicalPlan>,
) -> Result<Option<LogicalPlan>> {
    if !aggregate.group_expr.is_empty() {
        return Ok(None);
    }
    let calls = renames.undo_outputs(&aggregate.aggr_expr)?;
    let totals =
        Aggregate::try_new_with_schema(input, Vec::new(), calls, aggregate.schema.clone())?;
    Ok(Some(LogicalPlan::Aggregate(totals)))
}

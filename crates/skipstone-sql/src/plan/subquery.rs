//! Replaces the subqueries in expressions by joins.
//!
//! The binder gives three kinds: a value, EXISTS, and a comparison with ANY row, which is also how
//! IN and ALL arrive. Its operand is a `struct` call if the subquery has several columns.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::expr::SetComparison;
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{
    Aggregate, Expr, ExprSchemable, JoinType, LogicalPlan, Operator, lit, scalar_subquery,
};

use super::single_row::single_row;
use super::totals::Outer;
use super::{
    PlanBuilder, aggregate, all, any, as_outer, case, columns_of, contains, filter, is_correlated,
    limit, localize, needs_guard, project, reads_work_table, replace,
};
use crate::types::{compare_alike, unknown};

/// An uncorrelated value needs no join: DataFusion runs it first, and a scan can skip by it.
pub(super) fn needs_join(expr: &Expr) -> bool {
    contains(expr, |part| match part {
        Expr::ScalarSubquery(value) => !stands_alone(&value.subquery),
        _ => matches!(part, Expr::Exists(_) | Expr::SetComparison(_)),
    })
}

fn stands_alone(subquery: &LogicalPlan) -> bool {
    !is_correlated(subquery) && !reads_work_table(subquery)
}

/// The plan of `expr`, if that is a subquery.
pub(crate) fn subquery_of(expr: &Expr) -> Option<&LogicalPlan> {
    match expr {
        Expr::ScalarSubquery(value) => Some(&value.subquery),
        Expr::Exists(test) => Some(&test.subquery.subquery),
        Expr::SetComparison(test) => Some(&test.subquery.subquery),
        _ => None,
    }
}

fn may_need_domain(expr: &Expr) -> bool {
    let is_dependent = |rows: &LogicalPlan| is_correlated(rows) || rows.schema().fields().len() > 1;
    contains(expr, |part| subquery_of(part).is_some_and(is_dependent))
}

impl PlanBuilder<'_> {
    /// The rows of `plan` for which `predicate` is TRUE.
    pub(crate) fn filter(&mut self, plan: LogicalPlan, predicate: Expr) -> Result<LogicalPlan> {
        if !needs_join(&predicate) {
            return filter(plan, vec![predicate]);
        }
        let mut plain = Vec::new();
        let mut joined: Vec<Expr> = Vec::new();
        let mut guarded = Vec::new();
        for conjunct in split_conjunction_owned(predicate) {
            if needs_join(&conjunct) {
                joined.push(conjunct);
            } else if !joined.is_empty() && needs_guard(&conjunct) && !is_equijoin(&conjunct) {
                guarded.push(conjunct);
            } else {
                plain.push(conjunct);
            }
        }
        if !guarded.is_empty() {
            // As conjuncts of their own, the optimiser would move these below the joins.
            joined = vec![case(vec![(all(joined), all(guarded))], lit(false))];
        }

        let columns = columns_of(&plan);
        let mut outer = self.outer(filter(plan, plain)?, &joined);
        let mut known = Vec::new();
        for conjunct in joined {
            if !self.semi_join(&mut outer, &conjunct)? {
                let conjunct = self.replace_subqueries(&mut outer, conjunct, &mut known)?;
                outer.plan = filter(outer.plan, vec![conjunct])?;
            }
        }
        project(outer.plan, columns)
    }

    /// Joins to `plan` what the subqueries in `exprs` need, and has `exprs` read that instead.
    pub(crate) fn join_subqueries(
        &mut self,
        plan: LogicalPlan,
        exprs: &mut [Expr],
    ) -> Result<LogicalPlan> {
        if !exprs.iter().any(needs_join) {
            return Ok(plan);
        }
        let mut outer = self.outer(plan, exprs);
        let mut known = Vec::new();
        for expr in exprs {
            *expr = self.replace_subqueries(&mut outer, std::mem::take(expr), &mut known)?;
        }
        Ok(outer.plan)
    }

    fn outer(&mut self, plan: LogicalPlan, exprs: &[Expr]) -> Outer {
        Outer::new(if exprs.iter().any(may_need_domain) { self.repeatable(plan) } else { plan })
    }

    /// Keeps the outer rows that pass `conjunct`, if a semi or anti join can tell. Says if it did.
    fn semi_join(&mut self, outer: &mut Outer, conjunct: &Expr) -> Result<bool> {
        let (test, kind) = match conjunct {
            Expr::Not(test) => (&**test, JoinType::LeftAnti),
            test => (test, JoinType::LeftSemi),
        };
        match test {
            Expr::Exists(exists) if is_correlated(&exists.subquery.subquery) => {
                self.dependent_join(
                    outer,
                    without_outputs(&exists.subquery.subquery),
                    kind,
                    Vec::new(),
                )?;
            }
            Expr::SetComparison(test)
                if kind == JoinType::LeftSemi
                    && test.op == Operator::Eq
                    && !needs_join(&test.expr) =>
            {
                let equal = pairs(test).map(|(operand, value)| operand.eq(value)).collect();
                self.dependent_join(outer, &test.subquery.subquery, kind, equal)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// `known` has the subqueries that are joined already, each with what stands for it.
    fn replace_subqueries(
        &mut self,
        outer: &mut Outer,
        expr: Expr,
        known: &mut Vec<(Expr, Expr)>,
    ) -> Result<Expr> {
        let visit = |part: Expr| {
            if let Some((_, value)) = known.iter().find(|(subquery, _)| *subquery == part) {
                return Ok(Transformed::yes(value.clone()));
            }
            let value = match &part {
                Expr::ScalarSubquery(value) if !stands_alone(&value.subquery) => {
                    self.value(outer, &value.subquery)?
                }
                Expr::Exists(exists) => {
                    self.exists(outer, without_outputs(&exists.subquery.subquery).clone())?
                }
                Expr::SetComparison(test) => self.any_row(outer, test)?,
                _ => return Ok(Transformed::no(part)),
            };
            known.push((part, value.clone()));
            Ok(Transformed::yes(value))
        };
        Ok(expr.transform_up(visit)?.data)
    }

    pub(super) fn value(&mut self, outer: &mut Outer, subquery: &LogicalPlan) -> Result<Expr> {
        let Some(value) = columns_of(subquery).pop() else {
            return internal_err!("a subquery has no column");
        };
        if let Some((value, totals)) = over_totals(value.clone(), subquery)? {
            self.join_totals(outer, totals)?;
            return localize(value, outer.plan.schema());
        }
        let calls = [self.aggregate_call("first_value", value)?, self.count_rows()?];
        let [value, rows] = self.join_calls(outer, subquery.clone(), calls)?;
        Ok(single_row(value, rows))
    }

    fn exists(&mut self, outer: &mut Outer, rows: LogicalPlan) -> Result<Expr> {
        let count = self.count_rows()?;
        let [count] = if stands_alone(&rows) {
            let (count, _) = self.named(count, "count");
            [scalar_subquery(aggregate(limit(rows, 0, Some(1))?, Vec::new(), vec![count])?.into())]
        } else {
            self.join_calls(outer, rows, [count])?
        };
        Ok(count.gt(lit(0_i64)))
    }

    /// TRUE if the comparison is for some row, else NULL if it is for some row, else FALSE.
    fn any_row(&mut self, outer: &mut Outer, test: &SetComparison) -> Result<Expr> {
        let rows = self.repeatable(LogicalPlan::clone(&test.subquery.subquery));
        let pairs: Vec<_> = pairs(test).collect();
        let [(operand, value)] = &pairs[..] else { return self.any_equal_row(outer, rows, &pairs) };
        let counts = [self.count_rows()?, self.aggregate_call("count", value.clone())?];
        let (is_true, [all_rows, values]) = if test.op == Operator::Eq {
            let is_equal = as_outer(operand.clone(), outer.plan.schema())?.eq(value.clone());
            let is_true = self.exists(outer, filter(rows.clone(), vec![is_equal])?)?;
            (is_true, self.join_calls(outer, rows, counts)?)
        } else {
            // If any value passes, the least or the greatest does.
            let data_type = value.get_type(rows.schema())?;
            let [min, max] = ["min", "max"].map(|name| self.aggregate_call(name, value.clone()));
            let [all_rows, values] = counts;
            let [min, max, all_rows, values] =
                self.join_calls(outer, rows, [min?, max?, all_rows, values])?;
            let passes = |extreme| compare_alike(operand.clone(), test.op, extreme, &data_type);
            (passes(min).or(passes(max)).is_true(), [all_rows, values])
        };
        let meets_null = operand.clone().is_null().and(all_rows.clone().gt(lit(0_i64)));
        let meets_null = meets_null.or(all_rows.gt(values));
        Ok(is_true.or(meets_null.and(unknown())))
    }

    fn any_equal_row(
        &mut self,
        outer: &mut Outer,
        rows: LogicalPlan,
        pairs: &[(Expr, Expr)],
    ) -> Result<Expr> {
        let mut equal = Vec::new();
        let mut null_operands = Vec::new();
        let mut null_values = Vec::new();
        for (operand, value) in pairs {
            let operand = as_outer(operand.clone(), outer.plan.schema())?;
            null_operands.push(operand.clone().is_null());
            null_values.push(value.clone().is_null());
            equal.push(operand.eq(value.clone()));
        }
        // No hash finds the rows that may be equal, so only those with a NULL are tried.
        let may_be_equal = all(equal.clone()).is_not_false();
        let mut meets_null = Vec::new();
        for nulls in [null_operands, null_values] {
            let candidates = filter(rows.clone(), vec![any(nulls), may_be_equal.clone()])?;
            meets_null.push(self.exists(outer, candidates)?);
        }
        Ok(self.exists(outer, filter(rows, equal)?)?.or(any(meets_null).and(unknown())))
    }
}

/// Each operand, with the column of the subquery that it is compared with.
fn pairs(test: &SetComparison) -> impl Iterator<Item = (Expr, Expr)> {
    let values = columns_of(&test.subquery.subquery);
    let operands = match &*test.expr {
        Expr::ScalarFunction(row) if values.len() > 1 => row.args.clone(),
        operand => vec![operand.clone()],
    };
    operands.into_iter().zip(values)
}

/// Whether it may be what keeps two tables from being a cross product.
fn is_equijoin(conjunct: &Expr) -> bool {
    matches!(conjunct, Expr::BinaryExpr(equal)
        if equal.op == Operator::Eq && equal.left.any_column_refs() && equal.right.any_column_refs())
}

/// EXISTS computes no output.
fn without_outputs(mut plan: &LogicalPlan) -> &LogicalPlan {
    while let LogicalPlan::Projection(node) = plan {
        plan = &node.input;
    }
    plan
}

/// `value` in terms of the aggregates below it, if `plan` only computes on their one row.
fn over_totals(value: Expr, plan: &LogicalPlan) -> Result<Option<(Expr, &Aggregate)>> {
    match plan {
        LogicalPlan::Aggregate(node) if node.group_expr.is_empty() => Ok(Some((value, node))),
        LogicalPlan::Projection(node) => {
            let inlined = replace(value, |part| {
                let place =
                    part.try_as_col().and_then(|column| node.schema.maybe_index_of_column(column));
                Ok(place.map(|place| node.expr[place].clone().unalias()))
            });
            over_totals(inlined?, &node.input)
        }
        _ => Ok(None),
    }
}

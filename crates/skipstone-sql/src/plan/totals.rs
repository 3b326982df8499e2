//! Joins each outer row to the aggregates of its own rows of a subquery.
//!
//! Every subquery that stands for a value comes down to this.

use datafusion::common::{Column, Result, internal_err};
use datafusion::logical_expr::{Aggregate, Expr, ExprSchemable, JoinType, LogicalPlan, lit};

use super::correlation::{depends_on, references};
use super::pull_up::Decorrelated;
use super::{PlanBuilder, columns_of, join, localize, or_else, project};

/// The rows of a query, while its subqueries are joined to them.
pub(super) struct Outer {
    pub(super) plan: LogicalPlan,
    /// The plan before the first of those joins. Reading `plan` again for each domain would double
    /// the work with every subquery.
    base: LogicalPlan,
}

impl Outer {
    pub(super) fn new(plan: LogicalPlan) -> Self {
        Self { base: plan.clone(), plan }
    }

    /// A plan with every value of the columns that `subquery` refers to.
    fn values_for(&self, subquery: &LogicalPlan) -> Result<&LogicalPlan> {
        let columns = references(subquery, self.plan.schema())?;
        let base_has_all = columns.iter().all(|column| self.base.schema().has_column(column));
        Ok(if base_has_all { &self.base } else { &self.plan })
    }

    fn localize(&self, conditions: Vec<Expr>) -> Result<Vec<Expr>> {
        conditions.into_iter().map(|condition| localize(condition, self.plan.schema())).collect()
    }
}

impl PlanBuilder<'_> {
    /// Joins each outer row to its own rows of `subquery`, where they also meet `on`.
    pub(super) fn dependent_join(
        &mut self,
        outer: &mut Outer,
        subquery: &LogicalPlan,
        kind: JoinType,
        on: Vec<Expr>,
    ) -> Result<()> {
        let Decorrelated { plan, conditions } = match self.pull_up(subquery, outer.plan.schema())? {
            Some(pulled_up) => pulled_up,
            None => self.join_domain(subquery, outer.values_for(subquery)?)?,
        };
        let conditions = outer.localize([conditions, on].concat())?;
        outer.plan = join(outer.plan.clone(), plan, kind, conditions)?;
        Ok(())
    }

    /// Gives the outer rows a column for each of `calls` over `rows`.
    pub(super) fn join_calls<const N: usize>(
        &mut self,
        outer: &mut Outer,
        rows: LogicalPlan,
        calls: [Expr; N],
    ) -> Result<[Expr; N]> {
        let named = calls.map(|call| self.named(call, "total"));
        let calls = named.iter().map(|(call, _)| call.clone()).collect();
        self.join_totals(outer, &Aggregate::try_new(rows.into(), Vec::new(), calls)?)?;
        Ok(named.map(|(_, column)| column.into()))
    }

    /// Gives the outer rows the columns of `node`, which has no keys.
    pub(super) fn join_totals(&mut self, outer: &mut Outer, node: &Aggregate) -> Result<()> {
        let subquery = LogicalPlan::Aggregate(node.clone());
        let schema = outer.plan.schema().clone();
        if !depends_on(&subquery, &schema) {
            outer.plan = join(outer.plan.clone(), subquery, JoinType::Inner, Vec::new())?;
            return Ok(());
        }
        let by_keys = match self.pull_up(&node.input, &schema)? {
            Some(rows) => self.group_by_keys(rows, &[], &node.aggr_expr, &schema)?,
            None => None,
        };
        let groups = match by_keys {
            Some(groups) => groups,
            None => self.group_by_domain(node, outer.values_for(&subquery)?)?,
        };
        let conditions = outer.localize(groups.conditions)?;
        outer.plan = join_groups(outer.plan.clone(), groups.plan, conditions, &node.aggr_expr)?;
        Ok(())
    }
}

/// A left join, in which a row without a group gets what each of `calls` gives for no rows.
pub(super) fn join_groups(
    rows: LogicalPlan,
    groups: LogicalPlan,
    conditions: Vec<Expr>,
    calls: &[Expr],
) -> Result<LogicalPlan> {
    let mut outputs = columns_of(&rows);
    for call in calls {
        let Expr::Alias(alias) = call else { return internal_err!("an aggregate has no name") };
        let Expr::AggregateFunction(call) = &*alias.expr else {
            return internal_err!("an aggregate is not a call");
        };
        let total = Expr::Column(Column::new_unqualified(&alias.name));
        let of_no_rows = call.func.default_value(&total.get_type(groups.schema())?)?;
        if of_no_rows.is_null() {
            outputs.push(total);
        } else {
            outputs.push(or_else(total, lit(of_no_rows)).alias(&alias.name));
        }
    }
    project(join(rows, groups, JoinType::Left, conditions)?, outputs)
}

//! Joins whose right side refers to their left, or whose condition has subqueries.

use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, lit};

use super::correlation::depends_on;
use super::subquery::needs_join;
use super::totals::Outer;
use super::{PlanBuilder, all, as_outer, columns_of, contains, join, project, union};
use crate::error::refuse;

impl PlanBuilder<'_> {
    /// The result has the columns of both sides, or of one for a semi or anti join, and maybe more.
    pub(crate) fn join(
        &mut self,
        left: LogicalPlan,
        right: LogicalPlan,
        kind: JoinType,
        on: Option<Expr>,
    ) -> Result<LogicalPlan> {
        use JoinType::*;
        let is_lateral = depends_on(&right, left.schema());
        if is_lateral && matches!(kind, Right | Full | RightSemi | RightAnti) {
            return refuse("a RIGHT or FULL join whose right side refers to its left");
        }
        let conjuncts = on.map(split_conjunction_owned).unwrap_or_default();
        // DataFusion does not run even an uncorrelated subquery among the keys of a join.
        let has_subquery = |conjunct: &Expr| {
            needs_join(conjunct)
                || contains(conjunct, |part| matches!(part, Expr::ScalarSubquery(_)))
        };
        let has_subquery = conjuncts.iter().any(has_subquery);
        match kind {
            RightSemi | RightAnti => self.join(right, left, kind.swap(), Some(all(conjuncts))),
            _ if !has_subquery && !is_lateral => join(left, right, kind, conjuncts),
            _ if !has_subquery => self.lateral_join(left, right, kind, conjuncts),
            Inner => {
                let pairs = self.join(left, right, kind, None)?;
                self.filter(pairs, all(conjuncts))
            }
            Right => self.join(right, left, Left, Some(all(conjuncts))),
            Full => self.full_join_in_halves(left, right, all(conjuncts)),
            _ => {
                let matching = self.filter(right, as_outer(all(conjuncts), left.schema())?)?;
                self.lateral_join(left, matching, kind, Vec::new())
            }
        }
    }

    fn lateral_join(
        &mut self,
        left: LogicalPlan,
        right: LogicalPlan,
        kind: JoinType,
        on: Vec<Expr>,
    ) -> Result<LogicalPlan> {
        let mut outer = Outer::new(self.repeatable(left));
        self.dependent_join(&mut outer, &right, kind, on)?;
        Ok(outer.plan)
    }

    /// A left join, and then the right rows that match none.
    fn full_join_in_halves(
        &mut self,
        left: LogicalPlan,
        right: LogicalPlan,
        on: Expr,
    ) -> Result<LogicalPlan> {
        let left = self.repeatable(left);
        let right = self.repeatable(right);
        let columns = [left.schema().columns(), right.schema().columns()].concat();
        let names: Vec<_> = columns.iter().map(|column| self.new_name(&column.name)).collect();
        let renamed = |plan, values: Vec<Expr>| {
            project(
                plan,
                values.into_iter().zip(&names).map(|(value, name)| value.alias(name)).collect(),
            )
        };

        let mut padded = Vec::new();
        for field in left.schema().fields() {
            padded.push(lit(ScalarValue::try_from(field.data_type())?));
        }
        padded.extend(columns_of(&right));
        let both_sides = [columns_of(&left), columns_of(&right)].concat();
        let matched = self.join(left.clone(), right.clone(), JoinType::Left, Some(on.clone()))?;
        let unmatched = self.join(right, left, JoinType::LeftAnti, Some(on))?;
        let rows = union(vec![renamed(matched, both_sides)?, renamed(unmatched, padded)?])?;

        let restored = columns_of(&rows).into_iter().zip(columns);
        project(
            rows,
            restored.map(|(value, own)| value.alias_qualified(own.relation, own.name)).collect(),
        )
    }
}

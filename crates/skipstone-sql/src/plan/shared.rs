//! Plans that run once, however often they are read.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{
    Expr, LogicalPlan, MaterializedCte, MaterializedCteId, MaterializedCtePlan, MaterializedCteScan,
};

use super::properties::{has_expression, has_node};
use super::totals::Outer;
use super::{
    PlanBuilder, columns_of, is_correlated, is_repeatable, project, reads_work_table, subquery_of,
};

impl PlanBuilder<'_> {
    /// A plan that gives the same rows of `plan` each time that it is read.
    pub(crate) fn share(&mut self, plan: LogicalPlan) -> LogicalPlan {
        // These have other rows for each outer row, or in each round of a recursion.
        if is_correlated(&plan) || reads_work_table(&plan) {
            return plan;
        }
        let id = MaterializedCteId::next();
        let scan = MaterializedCteScan::new(id, "shared", plan.schema().clone());
        self.shared.push((id, plan));
        LogicalPlan::MaterializedCte(MaterializedCtePlan::Scan(scan))
    }

    /// `plan`, made safe to read twice.
    pub(crate) fn repeatable(&mut self, plan: LogicalPlan) -> LogicalPlan {
        if is_repeatable(&plan) { plan } else { self.share(plan) }
    }

    /// As [`Self::repeatable`]. Groups are few for what they cost, so they are made once in any case.
    pub(crate) fn for_many_readers(&mut self, plan: LogicalPlan) -> LogicalPlan {
        let has_groups = has_node(&plan, |node| matches!(node, LogicalPlan::Aggregate(_)));
        if has_groups { self.share(plan) } else { self.repeatable(plan) }
    }

    /// The whole statement: `plan`, and the shared plans that it reads.
    pub(crate) fn finish(&mut self, mut plan: LogicalPlan) -> Result<LogicalPlan> {
        for (id, mut shared) in self.shared.clone().into_iter().rev() {
            if MaterializedCteScan::find_in(&plan, id)?.is_empty() {
                continue;
            }
            // DataFusion runs a statement's subqueries side by side, so one that reads this plan
            // could start it before the plan's own have their values.
            if has_subquery_that_reads_shared(&plan) {
                shared = shared.transform_down(|node| self.join_values(node))?.data;
            }
            let both = MaterializedCte::try_new(id, "shared", Arc::new(shared), Arc::new(plan))?;
            plan = LogicalPlan::MaterializedCte(MaterializedCtePlan::Cte(both));
        }
        Ok(plan)
    }

    /// `node`, with the values of its subqueries joined to its first input.
    fn join_values(&mut self, node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
        let mut inputs: Vec<_> = node.inputs().into_iter().cloned().collect();
        if inputs.is_empty() || !has_expression(&node, |part| subquery_of(part).is_some()) {
            return Ok(Transformed::no(node));
        }
        let mut outer = Outer::new(inputs[0].clone());
        let mut exprs = node.expressions();
        super::replace_in(&mut exprs, |part| match part {
            Expr::ScalarSubquery(value) => self.value(&mut outer, &value.subquery).map(Some),
            _ => Ok(None),
        })?;
        inputs[0] = outer.plan;
        project(node.with_new_exprs(exprs, inputs)?, columns_of(&node)).map(Transformed::yes)
    }
}

fn has_subquery_that_reads_shared(plan: &LogicalPlan) -> bool {
    let is_scan = |node: &LogicalPlan| {
        matches!(node, LogicalPlan::MaterializedCte(MaterializedCtePlan::Scan(_)))
    };
    let reads = |part: &Expr| subquery_of(part).is_some_and(|rows| has_node(rows, is_scan));
    has_node(plan, |node| has_expression(node, reads))
}

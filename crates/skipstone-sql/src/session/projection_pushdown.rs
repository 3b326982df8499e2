//! DataFusion's pushdown of projections, less the move that runs a branch of a CASE on every row.
//!
//! It computes each part of a nested loop's condition that needs one side alone before the join.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::TreeNode;
use datafusion::physical_expr::expressions::CaseExpr;
use datafusion::physical_optimizer::{PhysicalOptimizerRule, projection_pushdown};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::NestedLoopJoinExec;
use datafusion::physical_plan::projection::remove_unnecessary_projections;

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Debug, Default)]
pub(super) struct ProjectionPushdown(projection_pushdown::ProjectionPushdown);

impl PhysicalOptimizerRule for ProjectionPushdown {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        if plan.exists(loops_over_a_case)? {
            return Ok(plan.transform_down(remove_unnecessary_projections)?.data);
        }
        self.0.optimize(plan, config)
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn schema_check(&self) -> bool {
        self.0.schema_check()
    }
}

fn loops_over_a_case(plan: &Plan) -> Result<bool> {
    match plan.downcast_ref::<NestedLoopJoinExec>().and_then(NestedLoopJoinExec::filter) {
        Some(filter) => filter.expression().exists(|part| Ok(part.is::<CaseExpr>())),
        None => Ok(false),
    }
}

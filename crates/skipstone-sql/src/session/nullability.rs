//! Lets a physical rule change whether a column may be NULL.
//!
//! DataFusion proves that some CASE is never NULL, loses the proof when a rule rewrites the CASE,
//! and then rejects its own plan.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::physical_optimizer::{PhysicalOptimizerContext, PhysicalOptimizerRule};
use datafusion::physical_plan::ExecutionPlan;

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Debug)]
pub(super) struct WithoutSchemaCheck(pub(super) Arc<dyn PhysicalOptimizerRule + Send + Sync>);

impl PhysicalOptimizerRule for WithoutSchemaCheck {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        self.0.optimize(plan, config)
    }

    fn optimize_with_context(
        &self,
        plan: Plan,
        context: &dyn PhysicalOptimizerContext,
    ) -> Result<Plan> {
        self.0.optimize_with_context(plan, context)
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn schema_check(&self) -> bool {
        false
    }
}

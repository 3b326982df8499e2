//! Makes `IS NOT DISTINCT FROM` a join's key only after every logical rule has run.
//!
//! A join has one flag for whether its NULL keys match. DataFusion's rules move keys from one join
//! to another without it.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::tree_node::Transformed;
use datafusion::common::{NullEquality, Result};
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerContext, OptimizerRule};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};

/// Finds the keys that `=` compares, and no others.
#[derive(Debug, Default)]
pub(super) struct ExtractEqualKeys(ExtractEquijoinPredicate);

impl OptimizerRule for ExtractEqualKeys {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.0.apply_order()
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        if !matches!(plan, LogicalPlan::Join(_)) {
            return Ok(Transformed::no(plan));
        }
        let rewritten = self.0.rewrite(plan.clone(), config)?;
        match &rewritten.data {
            LogicalPlan::Join(join) if join.null_equality == NullEquality::NullEqualsNull => {
                Ok(Transformed::no(plan))
            }
            _ => Ok(rewritten),
        }
    }
}

/// Finds the other keys, and then plans as DataFusion does.
#[derive(Debug)]
pub(super) struct NullKeysPlanner;

#[async_trait]
impl QueryPlanner for NullKeysPlanner {
    async fn create_physical_plan(
        &self,
        plan: &LogicalPlan,
        session: &dyn Session,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let config = OptimizerContext::new_with_config_options(session.config().options().clone());
        let extract = |node| ExtractEquijoinPredicate.rewrite(node, &config);
        let plan = plan.clone().transform_up_with_subqueries(extract)?.data;
        DefaultPhysicalPlanner::default().create_physical_plan(&plan, session).await
    }
}

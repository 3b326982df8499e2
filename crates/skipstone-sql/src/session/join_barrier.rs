//! Keeps a hash join from waiting for a partition that is never run.
//!
//! A join with one table for all partitions and a dynamic filter starts only when each partition has
//! been polled. A partitioned join above it does not poll a partition for which it has no rows.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::joins::{HashJoinExec, HashJoinExecBuilder, PartitionMode};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

type Plan = Arc<dyn ExecutionPlan>;

/// It must run after filters are pushed down.
#[derive(Debug)]
pub(super) struct RemoveJoinBarriers;

impl PhysicalOptimizerRule for RemoveJoinBarriers {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let rewrite = |plan: Plan| {
            let Some(join) = hash_join(&plan, PartitionMode::Partitioned) else {
                return Ok(Transformed::no(plan));
            };
            let probe = join.right().clone().transform_down(remove_barrier)?.data;
            let children = vec![join.left().clone(), probe];
            replace_children_if_necessary(plan.clone(), children).map(Transformed::yes)
        };
        Ok(plan.transform_up(rewrite)?.data)
    }

    fn name(&self) -> &str {
        "skipstone_remove_join_barriers"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn hash_join(plan: &Plan, mode: PartitionMode) -> Option<&HashJoinExec> {
    plan.downcast_ref::<HashJoinExec>().filter(|join| join.mode == mode)
}

fn remove_barrier(plan: Plan) -> Result<Transformed<Plan>> {
    // These poll all the partitions below them, or none.
    if plan.is::<RepartitionExec>() || plan.output_partitioning().partition_count() == 1 {
        return Ok(Transformed::new(plan, false, TreeNodeRecursion::Jump));
    }
    let has_filter = !plan.dynamic_expressions_produced().is_empty();
    let Some(join) = hash_join(&plan, PartitionMode::CollectLeft).filter(|_| has_filter) else {
        return Ok(Transformed::no(plan));
    };
    let left = join.left().clone();
    let right = join.right().clone();
    let without_filter = HashJoinExecBuilder::new(left, right, join.on.clone(), join.join_type)
        .with_filter(join.filter.clone())
        .with_projection_ref(join.projection.clone())
        .with_partition_mode(join.mode)
        .with_null_equality(join.null_equality)
        .with_null_aware(join.null_aware)
        .with_null_aware_value_keys(join.null_aware_value_keys)
        .with_fetch(join.fetch());
    without_filter.build_exec().map(Transformed::yes)
}

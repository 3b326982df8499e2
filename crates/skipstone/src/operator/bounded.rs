//! Keeps within the memory limit those of DataFusion's operators that do not spill.

use std::fmt;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};

use super::Plan;
use super::join::SpillingJoin;
use super::top_sort::SpillingTopSort;
use super::window::ChunkedWindow;
use crate::expr::ExprRef;

/// Another way to run one of DataFusion's nodes. It holds what that node's partitions share.
pub(super) trait Strategy: Default + Send + Sync + 'static {
    type Node: ExecutionPlan;

    fn suits(node: &Self::Node) -> bool;

    fn execute(
        &self,
        node: Arc<Self::Node>,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream>;
}

/// It must run last, since no other rule can see through its nodes.
#[derive(Debug)]
pub(crate) struct BoundMemory;

impl PhysicalOptimizerRule for BoundMemory {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let rewrite = |plan: Plan| {
            let bounded = BoundedExec::<SpillingJoin>::around(&plan)
                .or_else(|| BoundedExec::<ChunkedWindow>::around(&plan))
                .or_else(|| BoundedExec::<SpillingTopSort>::around(&plan));
            Ok(bounded.map_or(Transformed::no(plan), Transformed::yes))
        };
        Ok(plan.transform_up(rewrite)?.data)
    }

    fn name(&self) -> &str {
        "skipstone_bound_memory"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Looks like its node in every way, and runs by its strategy.
struct BoundedExec<S: Strategy> {
    node: Arc<S::Node>,
    strategy: S,
}

impl<S: Strategy> BoundedExec<S> {
    fn around(plan: &Plan) -> Option<Plan> {
        let any: Arc<dyn std::any::Any + Send + Sync> = plan.clone();
        let node = any.downcast::<S::Node>().ok().filter(|node| S::suits(node))?;
        Some(Arc::new(Self { node, strategy: S::default() }))
    }
}

impl<S: Strategy> fmt::Debug for BoundedExec<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.node.fmt(f)
    }
}

impl<S: Strategy> DisplayAs for BoundedExec<S> {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.node.fmt_as(format, f)
    }
}

impl<S: Strategy> ExecutionPlan for BoundedExec<S> {
    fn name(&self) -> &str {
        self.node.name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.node.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        self.node.children()
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let node = replace_children_if_necessary(self.node.clone(), children)?;
        Ok(Self::around(&node).unwrap_or(node))
    }

    fn reset_state(self: Arc<Self>) -> Result<Plan> {
        let node = self.node.clone().reset_state()?;
        Ok(Self::around(&node).unwrap_or(node))
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&ExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.node.apply_expressions(visit)
    }

    fn dynamic_expressions_produced(&self) -> Vec<ExprRef> {
        self.node.dynamic_expressions_produced()
    }

    fn execute(&self, part: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        self.strategy.execute(self.node.clone(), part, context)
    }
}

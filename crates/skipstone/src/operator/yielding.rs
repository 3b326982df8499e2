//! Lets a join be stopped.
//!
//! A join can work for minutes without ever waiting, and so without a moment at which it can be
//! dropped, or its thread can notice a timer or a signal.

use std::fmt;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::StreamExt;

use super::Plan;
use crate::expr::ExprRef;

/// It must run last, since no other rule can see through its nodes.
#[derive(Debug)]
pub(crate) struct YieldInJoins;

impl PhysicalOptimizerRule for YieldInJoins {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let rewrite = |plan: Plan| {
            let is_join = plan.is::<HashJoinExec>()
                || plan.is::<NestedLoopJoinExec>()
                || plan.is::<CrossJoinExec>();
            let (true, [built, probe]) = (is_join, &plan.children()[..]) else {
                return Ok(Transformed::no(plan));
            };
            // One batch in may give many out, and many in may give none.
            let children = vec![Arc::clone(built), Arc::new(YieldExec(Arc::clone(probe))) as Plan];
            let join = replace_children_if_necessary(plan.clone(), children)?;
            Ok(Transformed::yes(Arc::new(YieldExec(join)) as Plan))
        };
        Ok(plan.transform_up(rewrite)?.data)
    }

    fn name(&self) -> &str {
        "skipstone_yield_in_joins"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Gives way to other tasks at each batch.
#[derive(Debug)]
struct YieldExec(Plan);

impl DisplayAs for YieldExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for YieldExec {
    fn name(&self) -> &str {
        "SkipstoneYield"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.0.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.0]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Self(children[0].clone())))
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&ExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(&self, part: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let batches = self.0.execute(part, context)?.then(|batch| async {
            tokio::task::yield_now().await;
            batch
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}

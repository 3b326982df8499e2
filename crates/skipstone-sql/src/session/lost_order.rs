//! Sorts again where DataFusion has lost its proof of an order, and would reject its own plan.
//!
//! It drops a key from a sort below a union if that key equals an earlier one. The union then
//! forgets that they are equal.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::physical_expr::OrderingRequirements;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Debug)]
pub(super) struct RestoreOrder;

impl PhysicalOptimizerRule for RestoreOrder {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let rewrite = |plan: Plan| {
            let inputs = plan.children().into_iter().zip(plan.required_input_ordering());
            let inputs = inputs.map(|(input, order)| in_order(input.clone(), order));
            let new = replace_children_if_necessary(plan.clone(), inputs.collect::<Result<_>>()?)?;
            let is_new = !Arc::ptr_eq(&new, &plan);
            Ok(Transformed::new_transformed(new, is_new))
        };
        Ok(plan.transform_up(rewrite)?.data)
    }

    fn name(&self) -> &str {
        "skipstone_restore_order"
    }

    fn schema_check(&self) -> bool {
        false
    }
}

fn in_order(input: Plan, order: Option<OrderingRequirements>) -> Result<Plan> {
    let Some(order) = order.map(OrderingRequirements::into_single) else { return Ok(input) };
    if input.equivalence_properties().ordering_satisfy_requirement(order.clone())? {
        return Ok(input);
    }
    Ok(Arc::new(SortExec::new(order.into(), input).with_preserve_partitioning(true)))
}

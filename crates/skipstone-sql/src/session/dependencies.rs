//! Keeps DataFusion's false functional dependencies from the rules that act on them.
//!
//! If one key of a GROUP BY comes from an earlier GROUP BY, it takes that key to determine all the
//! others. Later groups and sorts would then drop those, and joins would take the rows for unique.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::common::{FunctionalDependencies, Result};
use datafusion::logical_expr::{LogicalPlan, MaterializedCtePlan};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

const PRUNES_COLUMNS: &str = "optimize_projections";

pub(super) const RULES_THAT_TRUST_THEM: [&str; 3] =
    [PRUNES_COLUMNS, "eliminate_duplicated_expr", "eliminate_join"];

#[derive(Debug)]
pub(super) struct WithoutFalseDependencies(pub(super) Arc<dyn OptimizerRule + Send + Sync>);

impl OptimizerRule for WithoutFalseDependencies {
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
        let reads_them = self.apply_order().is_none()
            || matches!(plan, LogicalPlan::Sort(_) | LogicalPlan::Join(_));
        if !reads_them || !may_have_false_ones(&plan)? {
            return self.0.rewrite(plan, config);
        }
        // The others gain too little to be worth the risk that they derive them again.
        if self.name() != PRUNES_COLUMNS {
            return Ok(Transformed::no(plan));
        }
        self.0.rewrite(plan.transform_up_with_subqueries(forget_dependencies)?.data, config)
    }
}

fn may_have_false_ones(plan: &LogicalPlan) -> Result<bool> {
    let visit = |node: &LogicalPlan| {
        Ok(match node {
            LogicalPlan::Aggregate(node)
                if node.group_expr_len()? > 1
                    && !node.input.schema().functional_dependencies().is_empty() =>
            {
                TreeNodeRecursion::Stop
            }
            // The plan that it reads is out of sight.
            LogicalPlan::MaterializedCte(MaterializedCtePlan::Scan(_))
                if !node.schema().functional_dependencies().is_empty() =>
            {
                TreeNodeRecursion::Stop
            }
            _ => TreeNodeRecursion::Continue,
        })
    };
    Ok(plan.apply_with_subqueries(visit)? == TreeNodeRecursion::Stop)
}

fn forget_dependencies(mut plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let schema = match &mut plan {
        LogicalPlan::Aggregate(node) => &mut node.schema,
        LogicalPlan::Join(node) => &mut node.schema,
        LogicalPlan::MaterializedCte(MaterializedCtePlan::Scan(node)) => &mut node.schema,
        LogicalPlan::Projection(node) => &mut node.schema,
        LogicalPlan::SubqueryAlias(node) => &mut node.schema,
        LogicalPlan::Unnest(node) => &mut node.schema,
        LogicalPlan::Window(node) => &mut node.schema,
        _ => return Ok(Transformed::no(plan)),
    };
    let none = FunctionalDependencies::empty();
    *schema = Arc::new(schema.as_ref().clone().with_functional_dependencies(none)?);
    Ok(Transformed::yes(plan))
}

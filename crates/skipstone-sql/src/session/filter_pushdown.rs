//! DataFusion's pushdown of filters, less the moves that change an answer.

use datafusion::common::Result;
use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use crate::plan::{filter, needs_guard};

#[derive(Debug, Default)]
pub(super) struct FilterPushdown(PushDownFilter);

impl OptimizerRule for FilterPushdown {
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
        let mut conjuncts = Vec::new();
        let mut input = &plan;
        while let LogicalPlan::Filter(node) = input {
            conjuncts.splice(..0, split_conjunction(&node.predicate));
            input = &node.input;
        }
        if !conjuncts.iter().any(|conjunct| must_stay_above(conjunct, input)) {
            return self.0.rewrite(plan, config);
        }
        let mut staying = Vec::new();
        let mut moving = Vec::new();
        for conjunct in conjuncts {
            // What stays may be the guard of what follows it.
            let is_guarded = !staying.is_empty() && needs_guard(conjunct);
            if is_guarded || must_stay_above(conjunct, input) {
                staying.push(conjunct.clone());
            } else {
                moving.push(conjunct.clone());
            }
        }
        let below = self.0.rewrite(filter(input.clone(), moving)?, config)?;
        filter(below.data, staying).map(Transformed::yes)
    }
}

fn must_stay_above(conjunct: &Expr, input: &LogicalPlan) -> bool {
    match input {
        // A grand total has its row even if no row reaches it.
        LogicalPlan::Aggregate(_) => conjunct.is_volatile() || !conjunct.any_column_refs(),
        // Below these, `random()` would be drawn for other rows.
        LogicalPlan::Join(_) | LogicalPlan::Unnest(_) => conjunct.is_volatile(),
        // DataFusion never hands these to a scan.
        LogicalPlan::TableScan(_) => conjunct.is_volatile() || conjunct.contains_scalar_subquery(),
        _ => false,
    }
}

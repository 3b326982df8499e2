//! The filters that DataFusion runs itself, of which no index is asked.

use datafusion::physical_expr::split_conjunction;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::filter::FilterExec;
use serde::Serialize;

use crate::expr::describe;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Unindexed {
    pub(super) predicate: String,
    pub(super) reason: &'static str,
}

pub(crate) fn unindexed(plan: &dyn ExecutionPlan) -> Vec<Unindexed> {
    let own = plan.downcast_ref::<FilterExec>().map(|filter| split_conjunction(filter.predicate()));
    let own = own.into_iter().flatten().map(|part| Unindexed {
        predicate: describe(part),
        reason: match is_volatile(part) {
            true => "it can differ from one run to the next",
            false => "it must wait for a subquery, a join, an aggregate or another such step",
        },
    });
    own.chain(plan.children().into_iter().flat_map(|child| unindexed(&**child))).collect()
}

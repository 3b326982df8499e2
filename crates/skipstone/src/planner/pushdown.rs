//! Hands the aggregates and top-k sorts that stand directly on a scan to the scan's own operators.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;

use crate::expr::{ExprRef, TableExpr};
use crate::operator::{Operator, Plan, ScanExec};
use crate::scan::Scan;
use crate::sink::aggregate::Aggregation;
use crate::sink::top::TopK;

/// It must run first, before other rules put nodes in between.
#[derive(Debug)]
pub(super) struct Pushdown;

impl PhysicalOptimizerRule for Pushdown {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let rewrite = |plan: Plan| {
            let new = aggregate(&plan).or_else(|| page(&plan)).or_else(|| top(&plan, 0));
            Ok(new.map_or(Transformed::no(plan), Transformed::yes))
        };
        Ok(plan.transform_down(rewrite)?.data)
    }

    fn name(&self) -> &str {
        "skipstone_pushdown"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// The projections at the top of `plan`, from the top down, and what is under them.
fn peel(mut plan: &Plan) -> (Vec<&ProjectionExec>, &Plan) {
    let mut projections = Vec::new();
    while let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
        projections.push(projection);
        plan = projection.input();
    }
    (projections, plan)
}

/// Puts `projections` back, on a new `input`.
fn stack(projections: &[&ProjectionExec], input: Plan) -> Option<Plan> {
    let project = |input, projection: &&ProjectionExec| {
        replace_children_if_necessary(Arc::new((*projection).clone()), vec![input]).ok()
    };
    projections.iter().rev().try_fold(input, project)
}

/// A whole scan, under any number of projections.
struct Input<'a> {
    projections: Vec<&'a ProjectionExec>,
    scan: &'a Arc<Scan>,
}

impl<'a> Input<'a> {
    fn of(plan: &'a Plan) -> Option<Self> {
        let (projections, bottom) = peel(plan);
        let Operator::Rows(scan, _) = &bottom.downcast_ref::<ScanExec>()?.operator else {
            return None;
        };
        (scan.row_limit.is_all() && !scan.options.ignore_indexes)
            .then_some(Self { projections, scan })
    }

    /// A volatile expression has no such form, since it would be run twice.
    fn on_table(&self, expr: &ExprRef) -> Option<TableExpr> {
        let inline = |expr, projection: &&ProjectionExec| {
            projection.projection_expr().unproject_expr(&expr).ok()
        };
        let expr = self
            .projections
            .iter()
            .try_fold(expr.clone(), inline)
            .filter(|expr| !is_volatile(expr))?;
        TableExpr::new(&expr, &self.scan.schema, &self.scan.columns)
    }
}

fn aggregate(plan: &Plan) -> Option<Plan> {
    let partial = plan
        .downcast_ref::<AggregateExec>()
        .filter(|node| *node.mode() == AggregateMode::Partial)?;
    let (input, groups) = (
        Input::of(partial.input())?,
        Some(partial.group_expr()).filter(|by| !by.has_grouping_set())?,
    );
    let calls = partial.aggr_expr().iter().zip(partial.filter_expr());
    let aggregation =
        Aggregation::new(input.scan, &groups.input_exprs(), calls, plan.schema(), |expr| {
            input.on_table(expr)
        })?;
    aggregation.describe();
    Some(ScanExec::of(Operator::States(Arc::new(aggregation))))
}

/// An OFFSET over a top-k sort. The sort that stays may order ties in any way, so it must be
/// given only the rows of the page.
fn page(plan: &Plan) -> Option<Plan> {
    let limit = plan.downcast_ref::<GlobalLimitExec>()?;
    let (projections, sort) = peel(limit.input());
    let is_its_limit = sort.fetch() == limit.fetch()?.checked_add(limit.skip());
    stack(&projections, is_its_limit.then(|| top(sort, limit.skip()))??)
}

/// The sort stays, on the few rows that are left, since the nodes above rely on its properties.
fn top(plan: &Plan, offset: usize) -> Option<Plan> {
    let sort = plan.downcast_ref::<SortExec>()?;
    let (k, input) = (sort.fetch()?, Input::of(sort.input())?);
    let keys = sort.expr().iter().map(|key| Some((input.on_table(&key.expr)?, key.options)));
    let top = TopK::new(input.scan, keys.collect::<Option<_>>()?, k, offset)?;
    replace_children_if_necessary(
        plan.clone(),
        vec![stack(&input.projections, ScanExec::of(Operator::Top(Arc::new(top))))?],
    )
    .ok()
}

//! Lets the left side of an AND or OR guard its right side, in the nodes above a scan.
//!
//! DataFusion runs both sides of `x <> 0 AND 10 / x > 1` on most batches. That is the quick way,
//! so it is tried first.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{FieldRef, Schema};
use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_expr::expressions::BinaryExpr;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::filter::{FilterExec, FilterExecBuilder};
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{
    HashJoinExec, NestedLoopJoinExec, NestedLoopJoinExecBuilder,
};
use datafusion::physical_plan::projection::{ProjectionExec, ProjectionExpr};

use super::Plan;
use crate::expr::ExprRef;
use crate::expr::with_guarded_logic;

/// It hides conditions from later rules. So it must run after filters are pushed down, and before
/// a sort is shortened by what a filter makes constant.
#[derive(Debug)]
pub(crate) struct ShortCircuit;

impl PhysicalOptimizerRule for ShortCircuit {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let rewrite = |plan: Plan| {
            let new = if has_logic(&plan)? { guard_node(&plan)? } else { None };
            Ok(new.map_or(Transformed::no(plan), Transformed::yes))
        };
        Ok(plan.transform_up(rewrite)?.data)
    }

    fn name(&self) -> &str {
        "skipstone_short_circuit"
    }

    /// A CASE over a guarded condition loses its proof that it is never NULL.
    fn schema_check(&self) -> bool {
        false
    }
}

fn is_logic(expr: &ExprRef) -> bool {
    expr.downcast_ref::<BinaryExpr>().is_some_and(|binary| binary.op().is_logic_operator())
}

fn has_logic(plan: &Plan) -> Result<bool> {
    let mut is_found = false;
    plan.apply_expressions(&mut |expr| {
        is_found |= expr.exists(|part| Ok(is_logic(part)))?;
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(is_found)
}

fn guard_node(plan: &Plan) -> Result<Option<Plan>> {
    if let Some(node) = plan.downcast_ref::<FilterExec>() {
        let node = FilterExecBuilder::from(node).with_predicate(guard(node.predicate())?);
        return Ok(Some(Arc::new(node.build()?)));
    }
    if let Some(node) = plan.downcast_ref::<ProjectionExec>() {
        let output = |old: &ProjectionExpr| Ok(ProjectionExpr::new(guard(&old.expr)?, &old.alias));
        let outputs: Vec<_> = node.expr().iter().map(output).collect::<Result<_>>()?;
        return Ok(Some(Arc::new(ProjectionExec::try_new(outputs, node.input().clone())?)));
    }
    if let Some(node) = plan.downcast_ref::<AggregateExec>() {
        let calls: Vec<_> = node.aggr_expr().iter().map(guard_call).collect::<Result<_>>()?;
        return Ok(Some(Arc::new(node.with_new_aggr_exprs(calls))));
    }
    if let Some(node) = plan.downcast_ref::<HashJoinExec>() {
        let filter = node.filter().map(guard_join_filter).transpose()?;
        return Ok(Some(Arc::new(node.builder().with_filter(filter).build()?)));
    }
    if let Some(node) = plan.downcast_ref::<NestedLoopJoinExec>() {
        let filter = node.filter().map(guard_join_filter).transpose()?;
        let node = NestedLoopJoinExecBuilder::from(node).with_filter(filter);
        return Ok(Some(Arc::new(node.build()?)));
    }
    Ok(None)
}

fn guard_call(call: &Arc<AggregateFunctionExpr>) -> Result<Arc<AggregateFunctionExpr>> {
    let exprs = call.all_expressions();
    let arguments = exprs.args.iter().map(guard).collect::<Result<_>>()?;
    let guarded = call.with_new_expressions(arguments, exprs.order_by_exprs);
    Ok(guarded.map_or_else(|| call.clone(), Arc::new))
}

fn guard_join_filter(filter: &JoinFilter) -> Result<JoinFilter> {
    let condition = guard(filter.expression())?;
    Ok(JoinFilter::new(condition, filter.column_indices().to_vec(), filter.schema().clone()))
}

fn guard(expr: &ExprRef) -> Result<ExprRef> {
    let wrap = |part: ExprRef| {
        if !is_logic(&part) {
            return Ok(Transformed::no(part));
        }
        Ok(Transformed::new(Arc::new(Retried(part)) as ExprRef, true, TreeNodeRecursion::Jump))
    };
    Ok(expr.clone().transform_down(wrap)?.data)
}

/// A condition that, if it fails, is run again with each term on only the rows that are still open.
#[derive(Debug, Eq)]
struct Retried(ExprRef);

impl PartialEq for Retried {
    fn eq(&self, other: &Self) -> bool {
        *self.0 == *other.0
    }
}

impl Hash for Retried {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl PhysicalExpr for Retried {
    fn return_field(&self, schema: &Schema) -> Result<FieldRef> {
        self.0.return_field(schema)
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        self.0.evaluate(batch).or_else(|_| with_guarded_logic(&self.0)?.evaluate(batch))
    }

    fn children(&self) -> Vec<&ExprRef> {
        vec![&self.0]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<ExprRef>) -> Result<ExprRef> {
        Ok(Arc::new(Self(children[0].clone())))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt_sql(f)
    }
}

impl fmt::Display for Retried {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

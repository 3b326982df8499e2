//! Rewrites an expression so that whether it fails on a row does not depend on the other rows.

use std::fmt;
use std::sync::Arc;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::{and_kleene, or_kleene};
use arrow::datatypes::{FieldRef, Schema};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{ColumnarValue, Operator};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::BinaryExpr;

use super::ExprRef;
use super::recheck::truths;

pub(crate) fn with_guarded_logic(expr: &ExprRef) -> Result<ExprRef> {
    let guard = |expr: ExprRef| {
        Ok(match expr.downcast_ref::<BinaryExpr>() {
            Some(logic) if logic.op().is_logic_operator() => {
                Transformed::yes(Arc::new(Guarded(logic.clone())) as ExprRef)
            }
            _ => Transformed::no(expr),
        })
    };
    Ok(expr.clone().transform_up(guard)?.data)
}

/// An AND or OR that runs its right side only on the rows that its left side leaves open.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Guarded(BinaryExpr);

impl PhysicalExpr for Guarded {
    fn return_field(&self, schema: &Schema) -> Result<FieldRef> {
        self.0.return_field(schema)
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        let is_or = *self.0.op() == Operator::Or;
        let rows = batch.num_rows();
        let left = truths(self.0.left().evaluate(batch)?, rows)?;
        let open: BooleanArray = left.iter().map(|truth| Some(truth != Some(is_or))).collect();
        if open.true_count() == 0 {
            return Ok(ColumnarValue::Array(Arc::new(left)));
        }
        let right = truths(self.0.right().evaluate_selection(batch, &open)?, rows)?;
        let combine = if is_or { or_kleene } else { and_kleene };
        Ok(ColumnarValue::Array(Arc::new(combine(&left, &right)?)))
    }

    fn children(&self) -> Vec<&ExprRef> {
        self.0.children()
    }

    fn with_new_children(self: Arc<Self>, children: Vec<ExprRef>) -> Result<ExprRef> {
        Ok(Arc::new(Self(BinaryExpr::new(children[0].clone(), *self.0.op(), children[1].clone()))))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt_sql(f)
    }
}

impl fmt::Display for Guarded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

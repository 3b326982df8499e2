//! Runs a conjunct on rows that no index settled.

use std::fmt;
use std::sync::Arc;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::{and_kleene, cast, or_kleene};
use arrow::datatypes::{DataType, FieldRef, Schema};
use datafusion::common::cast::as_boolean_array;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::{ColumnarValue, Operator};
use datafusion::physical_expr::expressions::{BinaryExpr, Column, lit};
use datafusion::physical_expr::{PhysicalExpr, split_conjunction};

use super::{ExprRef, SetTest, TableExpr};

impl TableExpr {
    /// As [`Self::check`], if it compares a column with a value in a way that keys can tell.
    pub(crate) fn compare(&self, batch: &RecordBatch) -> Option<BooleanArray> {
        let test =
            self.expr.is::<BinaryExpr>().then(|| SetTest::new(&self.expr, &self.schema))??;
        let is_plain = test.is_sufficient && !test.has_null && !test.negated;
        test.keys.contains(
            batch.column(test.operand.downcast_ref::<Column>().filter(|_| is_plain)?.index()),
        )
    }

    /// The rows of `batch` on which it is TRUE. The others may be FALSE or NULL.
    pub(crate) fn check(&self, batch: &RecordBatch) -> crate::Result<BooleanArray> {
        // Whether DataFusion spares the right side of AND and OR depends on the rest of the batch,
        // and skipping changes that. An error counts only if no row-by-row order would avoid it.
        (self.expr.evaluate(batch))
            .or_else(|_| {
                left_to_right(&without_contradictions(&self.expr, &self.schema)?)?.evaluate(batch)
            })
            .and_then(|values| truths(values, batch.num_rows()))
            .map_err(crate::sql::error)
    }
}

fn truths(values: ColumnarValue, rows: usize) -> Result<BooleanArray> {
    Ok(as_boolean_array(&cast(&values.into_array(rows)?, &DataType::Boolean)?)?.clone())
}

/// DataFusion drops a branch such as `f(x) BETWEEN 3 AND 2` from a filter that it keeps.
fn without_contradictions(expr: &ExprRef, schema: &Schema) -> Result<ExprRef> {
    let drop_branch = |expr: ExprRef| {
        if !expr.downcast_ref::<BinaryExpr>().is_some_and(|binary| binary.op().is_logic_operator())
        {
            return Ok(Transformed::new(expr, false, TreeNodeRecursion::Jump));
        }
        let tests =
            split_conjunction(&expr).into_iter().filter_map(|part| SetTest::new(part, schema));
        Ok(if SetTest::exclude_each_other(tests) {
            Transformed::yes(lit(false))
        } else {
            Transformed::no(expr)
        })
    };
    Ok(expr.clone().transform_down(drop_branch)?.data)
}

fn left_to_right(expr: &ExprRef) -> Result<ExprRef> {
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
        let (is_or, rows) = (*self.0.op() == Operator::Or, batch.num_rows());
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
        left_to_right(&Arc::new(self.0.clone()).with_new_children(children)?)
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

//! Runs a conjunct on rows that no index settled.

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::compute::{and_kleene, cast, concat, not, or_kleene};
use arrow::datatypes::{DataType, Schema};
use datafusion::common::cast::as_boolean_array;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::{ColumnarValue, Operator};
use datafusion::physical_expr::expressions::{BinaryExpr, Column, NotExpr, lit};
use datafusion::physical_expr::split_conjunction;

use super::guarded::with_guarded_logic;
use super::text_search::TextSearch;
use super::{ExprRef, SetTest, TableExpr};
use crate::error::from_datafusion;

/// On fewer rows, turning a comparison into keys costs more than it saves.
const ROWS_WORTH_KEYS: usize = 4096;

impl TableExpr {
    /// As [`Self::check`] on the `values` of its one column, if it compares that with a value in a
    /// way that keys can tell.
    pub(crate) fn compare(&self, values: &ArrayRef) -> Option<BooleanArray> {
        let test =
            self.expr.is::<BinaryExpr>().then(|| SetTest::new(&self.expr, &self.schema))??;
        let is_plain = test.is_sufficient && !test.has_null && !test.negated;
        (is_plain && test.operand.is::<Column>()).then(|| test.keys.contains(values))?
    }

    /// The rows of `batch` on which it is TRUE. The others may be FALSE or NULL.
    pub(crate) fn check(&self, batch: &RecordBatch) -> crate::Result<BooleanArray> {
        if batch.num_rows() == 0 {
            return Ok(BooleanArray::new_null(0));
        }
        if let Some(found) = TextSearch::of(&self.expr).and_then(|search| search.run(batch)) {
            return Ok(found);
        }
        if let [values] = batch.columns()
            && values.len() >= ROWS_WORTH_KEYS
            && let Some(passed) = self.compare(values)
        {
            return Ok(passed);
        }
        // What DataFusion runs depends on the rest of the batch and on its rewrites of a filter,
        // and skipping changes both. So an error counts only if a row's fate hangs on it.
        let again = || {
            let expr = without_contradictions(&self.expr, &self.schema)?;
            run(&with_guarded_logic(&expr)?, batch).or_else(|error| {
                let [lower, upper] = interval(&expr, batch)?;
                if lower.true_count() == upper.true_count() { Ok(lower) } else { Err(error) }
            })
        };
        run(&self.expr, batch).or_else(|_| again()).map_err(from_datafusion)
    }
}

fn run(expr: &ExprRef, batch: &RecordBatch) -> Result<BooleanArray> {
    truths(expr.evaluate(batch)?, batch.num_rows())
}

/// The least and the greatest truth of each row, if a part that fails there could be anything.
fn interval(expr: &ExprRef, batch: &RecordBatch) -> Result<[BooleanArray; 2]> {
    if let Some(negation) = expr.downcast_ref::<NotExpr>() {
        let [lower, upper] = interval(negation.arg(), batch)?;
        return Ok([not(&upper)?, not(&lower)?]);
    }
    let Some(logic) = expr.downcast_ref::<BinaryExpr>().filter(|one| one.op().is_logic_operator())
    else {
        return narrow_down(&with_guarded_logic(expr)?, batch);
    };
    let is_or = *logic.op() == Operator::Or;
    let combine = if is_or { or_kleene } else { and_kleene };
    let mut all = [(); 2].map(|()| BooleanArray::from(vec![!is_or; batch.num_rows()]));
    for operand in super::chain_operands(expr, *logic.op()) {
        let [lower, upper] = interval(operand, batch)?;
        all = [combine(&all[0], &lower)?, combine(&all[1], &upper)?];
    }
    Ok(all)
}

/// Halves `batch` until each row on which `expr` fails stands alone.
fn narrow_down(expr: &ExprRef, batch: &RecordBatch) -> Result<[BooleanArray; 2]> {
    let rows = batch.num_rows();
    let half = batch.num_rows() / 2;
    match run(expr, batch) {
        Ok(truths) => Ok([truths.clone(), truths]),
        Err(_) if rows == 1 => Ok([vec![false].into(), vec![true].into()]),
        Err(_) => {
            let head = narrow_down(expr, &batch.slice(0, half))?;
            let tail = narrow_down(expr, &batch.slice(half, rows - half))?;
            let join = |end: usize| -> Result<_> {
                Ok(as_boolean_array(&concat(&[&head[end], &tail[end]])?)?.clone())
            };
            Ok([join(0)?, join(1)?])
        }
    }
}

/// The values of a condition, which may be in a dictionary or have the type of NULL.
pub(crate) fn as_truths(values: &ArrayRef) -> crate::Result<BooleanArray> {
    Ok(cast(values, &DataType::Boolean)?.as_boolean().clone())
}

pub(super) fn truths(values: ColumnarValue, rows: usize) -> Result<BooleanArray> {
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

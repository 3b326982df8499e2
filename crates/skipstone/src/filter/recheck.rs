//! Runs a conjunct on rows that no index settled.

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions};
use arrow::compute::{and_kleene, cast, filter_record_batch, not, or_kleene};
use arrow::datatypes::DataType;
use datafusion::common::cast::as_boolean_array;
use datafusion::error::Result;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, NotExpr};
use datafusion::physical_expr_common::utils::scatter;

use super::{Conjunct, ExprRef};

impl Conjunct {
    /// The conjunct's truth on `rows` rows, whose values of its columns are `columns`.
    pub(crate) fn check(&self, columns: Vec<ArrayRef>, rows: usize) -> crate::Result<BooleanArray> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?;
        // Whether DataFusion spares the right side of AND and OR depends on the rest of the batch,
        // and skipping changes that. An error counts only if no row-by-row order would avoid it.
        evaluate(&self.expr, &batch)
            .or_else(|_| left_to_right(&self.expr, &batch))
            .map_err(crate::sql::error)
    }
}

fn evaluate(expr: &ExprRef, batch: &RecordBatch) -> Result<BooleanArray> {
    let values = expr.evaluate(batch)?.into_array(batch.num_rows())?;
    Ok(as_boolean_array(&cast(&values, &DataType::Boolean)?)?.clone())
}

/// Runs the right side of each AND and OR only on the rows that its left side leaves open.
fn left_to_right(expr: &ExprRef, batch: &RecordBatch) -> Result<BooleanArray> {
    if let Some(negation) = expr.downcast_ref::<NotExpr>() {
        return Ok(not(&left_to_right(negation.arg(), batch)?)?);
    }
    let Some(binary) = expr
        .downcast_ref::<BinaryExpr>()
        .filter(|binary| binary.op().is_logic_operator())
    else {
        return evaluate(expr, batch);
    };
    let is_or = *binary.op() == Operator::Or;
    let left = left_to_right(binary.left(), batch)?;
    let open: BooleanArray = left
        .iter()
        .map(|truth| Some(truth != Some(is_or)))
        .collect();
    if open.true_count() == 0 {
        return Ok(left);
    }
    let right = scatter(
        &open,
        &left_to_right(binary.right(), &filter_record_batch(batch, &open)?)?,
    )?;
    let combine = if is_or { or_kleene } else { and_kleene };
    Ok(combine(&left, as_boolean_array(&right)?)?)
}

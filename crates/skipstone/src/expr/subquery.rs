//! Puts the values of subqueries in their place, so that an index sees a literal.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::Schema;
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::physical_expr::expressions::{LambdaExpr, Literal, lit};
use datafusion::physical_expr::scalar_subquery::ScalarSubqueryExpr;

use super::{ExprRef, TableExpr};

impl TableExpr {
    /// A subquery that has not run stays, and so does a constant part that fails.
    pub(crate) fn fill_in_subqueries(&mut self) -> Result<()> {
        if !self.expr.exists(|part| Ok(part.is::<ScalarSubqueryExpr>()))? {
            return Ok(());
        }
        let options = RecordBatchOptions::new().with_row_count(Some(1));
        let one_row =
            RecordBatch::try_new_with_options(Arc::new(Schema::empty()), vec![], &options)?;
        let fold = |part: ExprRef| {
            let operands = part.children();
            let is_constant = !operands.is_empty()
                && operands.iter().all(|operand| operand.is::<Literal>())
                && !part.is_volatile_node()
                && !part.is::<LambdaExpr>();
            let value = || ScalarValue::try_from_array(&part.evaluate(&one_row)?.into_array(1)?, 0);
            let value = (is_constant || part.is::<ScalarSubqueryExpr>()).then(value);
            Ok(match value {
                Some(Ok(value)) => Transformed::yes(lit(value)),
                _ => Transformed::no(part),
            })
        };
        self.expr = self.expr.clone().transform_up(fold)?.data;
        Ok(())
    }
}

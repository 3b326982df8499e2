//! The check that a subquery which stands for a value has at most one row.

use arrow::array::AsArray;
use arrow::compute::max;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::{Result, exec_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

/// `value`, unless `rows` is above 1.
pub(super) fn single_row(value: Expr, rows: Expr) -> Expr {
    ScalarUDF::from(SingleRow(Signature::any(2, Volatility::Immutable))).call(vec![value, rows])
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct SingleRow(Signature);

impl ScalarUDFImpl for SingleRow {
    fn name(&self) -> &str {
        "single_row"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(arguments[0].clone())
    }

    fn invoke_with_args(&self, mut call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let rows = call.args[1].to_array(call.number_rows)?;
        if max(rows.as_primitive::<Int64Type>()) > Some(1) {
            return exec_err!("a subquery that stands for one value gave more than one row");
        }
        Ok(call.args.swap_remove(0))
    }
}

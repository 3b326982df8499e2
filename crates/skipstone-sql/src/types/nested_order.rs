//! The order of lists and structs, in which a NULL inside is greater than any value.
//!
//! DataFusion's operators take it for the least.

use std::sync::Arc;

use arrow::array::{Int8Array, make_comparator};
use arrow::buffer::NullBuffer;
use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility, binary_expr, lit,
};

/// `left op right`, for two values of `data_type`.
pub(crate) fn compare_alike(left: Expr, op: Operator, right: Expr, data_type: &DataType) -> Expr {
    let is_order = matches!(op, Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq);
    if !is_order || !data_type.is_nested() {
        return binary_expr(left, op, right);
    }
    let order = ScalarUDF::from(Order(Signature::any(2, Volatility::Immutable)));
    binary_expr(order.call(vec![left, right]), op, lit(0_i8))
}

/// -1, 0 or 1.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Order(Signature);

impl ScalarUDFImpl for Order {
    fn name(&self) -> &str {
        "compare"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Int8)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let left = call.args[0].to_array(call.number_rows)?;
        let right = call.args[1].to_array(call.number_rows)?;
        let order = make_comparator(&left, &right, SortOptions::default().nulls_last())?;
        let signs = (0..call.number_rows).map(|row| order(row, row) as i8).collect();
        let nulls =
            NullBuffer::union(left.logical_nulls().as_ref(), right.logical_nulls().as_ref());
        Ok(ColumnarValue::Array(Arc::new(Int8Array::new(signs, nulls))))
    }
}

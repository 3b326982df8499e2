//! The function that stands in a plan for an operator that may fail.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, new_null_array};
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::utils::take_function_args;
use datafusion::common::{DataFusionError, Result, ScalarValue, exec_datafusion_err};
use datafusion::logical_expr::sort_properties::{ExprProperties, SortProperties};
use datafusion::logical_expr::{
    ColumnarValue, Expr, Operator, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, Volatility,
};

use super::operands::{Failure, Operands};
use super::{calendar, checked};
use crate::print::quote;
use crate::types::type_name;

/// An arithmetic operator that fails where Arrow's would wrap, as a function of two arguments.
///
/// In a sum of a time and something else, the time is the first argument.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct CheckedArithmetic {
    name: String,
    op: Operator,
    result: DataType,
    signature: Signature,
}

impl CheckedArithmetic {
    pub(super) fn new(op: Operator, result: DataType) -> Self {
        let signature = Signature::any(2, Volatility::Immutable);
        Self { name: op.to_string(), op, result, signature }
    }

    /// The arithmetic that `function` is, if it is any.
    pub fn of(function: &ScalarUDF) -> Option<&Self> {
        function.inner().downcast_ref()
    }

    /// One of `+`, `-`, `*`, `/` and `%`.
    pub fn operator(&self) -> Operator {
        self.op
    }

    /// The type of the result.
    pub fn result_type(&self) -> &DataType {
        &self.result
    }

    /// Computes on two arrays of one length, or of which one has a single value for every row.
    pub fn apply(&self, left: &ArrayRef, right: &ArrayRef) -> Result<ArrayRef> {
        let rows = if left.len() == 1 { right.len() } else { left.len() };
        if [left, right].iter().any(|side| side.logical_null_count() == side.len()) {
            return Ok(new_null_array(&self.result, rows));
        }
        let operands = Operands { left: left.clone(), right: right.clone() };
        let is_temporal = left.data_type().is_temporal();
        let compute = if is_temporal { calendar::compute } else { checked::compute };
        compute(&operands, self.op, &self.result).map_err(|failure| match failure {
            Failure::Row(row) => self.error(&operands, row),
            Failure::Other(error) => error,
        })
    }

    fn error(&self, operands: &Operands, row: usize) -> DataFusionError {
        let value = |side: &ArrayRef| quote(side, row.min(side.len() - 1));
        let left = value(&operands.left);
        let op = self.op;
        let right = value(&operands.right);
        if matches!(op, Operator::Divide | Operator::Modulo) && right.parse() == Ok(0.0) {
            return exec_datafusion_err!("division by zero in {left} {op} {right}");
        }
        let result = type_name(&self.result);
        exec_datafusion_err!("overflow: {left} {op} {right} is out of range for {result}")
    }
}

impl ScalarUDFImpl for CheckedArithmetic {
    fn name(&self) -> &str {
        &self.name
    }

    fn schema_name(&self, args: &[Expr]) -> Result<String> {
        let [left, right] = take_function_args(self.name(), args)?;
        Ok(format!("({} {} {})", left.schema_name(), self.op, right.schema_name()))
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.result.clone())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let is_nullable = args.arg_fields.iter().any(|field| field.is_nullable());
        Ok(Arc::new(Field::new(self.name(), self.result.clone(), is_nullable)))
    }

    fn is_strict(&self) -> bool {
        true
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let [left, right] = take_function_args(self.name(), call.args)?;
        if call.number_rows == 0 {
            return Ok(new_null_array(&self.result, 0).into());
        }
        let is_scalar = |side: &ColumnarValue| matches!(side, ColumnarValue::Scalar(_));
        let is_constant = is_scalar(&left) && is_scalar(&right);
        let values = self.apply(&left.into_array(1)?, &right.into_array(1)?)?;
        Ok(if is_constant {
            ScalarValue::try_from_array(&values, 0)?.into()
        } else {
            values.into()
        })
    }

    /// Adding a constant to a number keeps its order, since nothing wraps.
    fn output_ordering(&self, inputs: &[ExprProperties]) -> Result<SortProperties> {
        use SortProperties::{Singleton, Unordered};
        let [left, right] = inputs else { return Ok(Unordered) };
        Ok(match (left.sort_properties, self.op, right.sort_properties) {
            _ if !self.result.is_numeric() => Unordered,
            (order, Operator::Plus | Operator::Minus, Singleton)
            | (Singleton, Operator::Plus, order) => order,
            _ => Unordered,
        })
    }
}

//! The function that stands in a plan for a cast that is not left to Arrow.

use std::sync::Arc;

use arrow::array::new_empty_array;
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::utils::take_function_args;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::sort_properties::{ExprProperties, SortProperties};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility,
};

use super::array::{OnFailure, convert};
use crate::types::{plain, type_name};
use crate::zone::Zone;

/// CAST or TRY_CAST, as a function of one argument.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ExactCast {
    name: String,
    from: DataType,
    to: DataType,
    on_failure: OnFailure,
    signature: Signature,
}

impl ExactCast {
    pub(super) fn new(from: DataType, to: DataType, on_failure: OnFailure) -> Self {
        let prefix = if on_failure == OnFailure::Null { "TRY_" } else { "" };
        let name = format!("{prefix}CAST<{}>", type_name(&to));
        Self { name, from, to, on_failure, signature: Signature::any(1, Volatility::Immutable) }
    }

    /// The cast that `function` is, if it is one.
    pub fn of(function: &ScalarUDF) -> Option<&Self> {
        function.inner().downcast_ref()
    }

    /// The type of the argument.
    pub fn source(&self) -> &DataType {
        &self.from
    }

    /// The type of the result.
    pub fn target(&self) -> &DataType {
        &self.to
    }

    /// Whether a value that cannot be cast gives NULL, not an error.
    pub fn is_try(&self) -> bool {
        self.on_failure == OnFailure::Null
    }

    /// Whether, among the values that can be cast, a greater one never has a lesser result.
    pub fn keeps_order(&self) -> bool {
        use DataType::*;
        let is_utc = |data_type| Zone::of(data_type).is_ok_and(|zone| zone.is_utc());
        match (plain(&self.from), plain(&self.to)) {
            (Timestamp(_, Some(_)), Timestamp(_, Some(_)))
            | (Time32(_) | Time64(_), Time32(_) | Time64(_))
            | (Time32(_) | Time64(_) | Duration(_), Duration(_)) => true,
            (from @ (Date32 | Date64 | Timestamp(..)), to @ (Date32 | Date64 | Timestamp(..))) => {
                is_utc(from) && is_utc(to)
            }
            (from, to) => from.is_numeric() && to.is_numeric(),
        }
    }
}

impl ScalarUDFImpl for ExactCast {
    fn name(&self) -> &str {
        &self.name
    }

    /// DataFusion tells columns apart by this name, so it has the unit and the zone too.
    fn schema_name(&self, args: &[Expr]) -> Result<String> {
        let [value] = take_function_args(self.name(), args)?;
        let prefix = if self.is_try() { "TRY_" } else { "" };
        Ok(format!("{prefix}CAST({} AS {})", value.schema_name(), self.to))
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.to.clone())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let is_nullable = self.is_try() || args.arg_fields.iter().any(|field| field.is_nullable());
        Ok(Arc::new(Field::new(self.name(), self.to.clone(), is_nullable)))
    }

    fn is_strict(&self) -> bool {
        true
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let [value] = take_function_args(self.name(), call.args)?;
        Ok(match value {
            ColumnarValue::Array(array) => convert(&array, &self.to, self.on_failure)?.into(),
            ColumnarValue::Scalar(_) if call.number_rows == 0 => new_empty_array(&self.to).into(),
            ColumnarValue::Scalar(value) => {
                let converted = convert(&value.to_array()?, &self.to, self.on_failure)?;
                ScalarValue::try_from_array(&converted, 0)?.into()
            }
        })
    }

    fn output_ordering(&self, inputs: &[ExprProperties]) -> Result<SortProperties> {
        Ok(match inputs {
            [input] if self.keeps_order() && !self.is_try() => input.sort_properties,
            _ => SortProperties::Unordered,
        })
    }
}

//! `now()`, in microseconds and UTC.

use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, exec_err};
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, lit,
};

use crate::function::parameter::utc_micros;
use crate::function::{Udf, with_aliases};

#[derive(Debug, PartialEq, Eq, Hash)]
struct Now(Signature);

pub(super) fn function() -> Udf {
    let now = ScalarUDF::from(Now(Signature::nullary(Volatility::Stable)));
    with_aliases(
        now.into(),
        &["current_timestamp", "get_current_timestamp", "transaction_timestamp"],
    )
}

impl ScalarUDFImpl for Now {
    fn name(&self) -> &str {
        "now"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(utc_micros())
    }

    fn should_evaluate_const(&self, _: &[&ScalarValue]) -> bool {
        false
    }

    /// Reading the clock here would give each batch another time.
    fn invoke_with_args(&self, _: ScalarFunctionArgs) -> Result<ColumnarValue> {
        exec_err!("now() cannot be used here, since no statement has started")
    }

    fn simplify(&self, args: Vec<Expr>, context: &SimplifyContext) -> Result<ExprSimplifyResult> {
        let Some(start) = context.query_execution_start_time() else {
            return Ok(ExprSimplifyResult::Original(args));
        };
        let start =
            ScalarValue::TimestampMicrosecond(Some(start.timestamp_micros()), Some("UTC".into()));
        Ok(ExprSimplifyResult::Simplified(lit(start)))
    }
}

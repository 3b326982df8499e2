//! SQL's casts.

mod array;
mod function;
mod nested;
mod number;
mod rules;
mod text;
mod time;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{Cast, Expr, ScalarUDF};

use crate::Typed;
use array::{OnFailure, convert};
pub use function::ExactCast;

/// SQL's CAST. A literal that cannot be cast fails only if a row needs it.
pub fn cast(value: Typed, to: &DataType) -> Result<Typed> {
    plan(value, to, OnFailure::Error)
}

/// SQL's TRY_CAST, which gives NULL for each value that CAST would fail on.
pub fn try_cast(value: Typed, to: &DataType) -> Result<Typed> {
    plan(value, to, OnFailure::Null)
}

/// As [`cast`], for one value.
pub fn cast_value(value: &ScalarValue, to: &DataType) -> Result<ScalarValue> {
    ScalarValue::try_from_array(&cast_array(&value.to_array()?, to)?, 0)
}

/// As [`cast`], for an array.
pub fn cast_array(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    rules::check(array.data_type(), to)?;
    convert(array, to, OnFailure::Error)
}

/// As [`try_cast`], for an array.
pub fn try_cast_array(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    rules::check(array.data_type(), to)?;
    convert(array, to, OnFailure::Null)
}

fn plan(value: Typed, to: &DataType, on_failure: OnFailure) -> Result<Typed> {
    if value.data_type == *to {
        return Ok(value);
    }
    if value.expr.as_literal().is_some_and(|literal| *literal == ScalarValue::Null) {
        return Ok(Typed::literal(ScalarValue::try_from(to)?));
    }
    rules::check(&value.data_type, to)?;
    if let Some(literal) = value.expr.as_literal()
        && let Ok(folded) = convert(&literal.to_array()?, to, on_failure)
    {
        let expr = Expr::Literal(ScalarValue::try_from_array(&folded, 0)?, None);
        return Ok(Typed { expr, data_type: to.clone() });
    }
    let expr = if rules::is_left_to_arrow(&value.data_type, to) {
        Expr::Cast(Cast::new(Box::new(value.expr), to.clone()))
    } else {
        let function = ExactCast::new(value.data_type, to.clone(), on_failure);
        ScalarUDF::new_from_impl(function).call(vec![value.expr])
    };
    Ok(Typed { expr, data_type: to.clone() })
}

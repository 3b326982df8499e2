//! `+`, `-`, `*`, `/` and `%`.
//!
//! `number` and `time` choose the types when a plan is made. `checked` and `calendar` compute.

mod calendar;
mod checked;
mod function;
mod number;
mod operands;
mod time;

use arrow::datatypes::DataType::{self, *};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::{Expr, Operator, ScalarUDF, binary_expr};

use crate::types::{INTERVAL, plain, type_name};
use crate::{Typed, cast};
pub use function::CheckedArithmetic;
pub use number::integers_cannot_fail;

/// `left op right`, exact or an error unless the result is a float.
pub fn arithmetic(left: Typed, op: Operator, right: Typed) -> Result<Typed> {
    use Operator::*;
    let left_type = plain(&left.data_type).clone();
    let right_type = plain(&right.data_type).clone();
    let is_number = |data_type: &DataType| data_type.is_numeric() || data_type.is_null();
    let result = if !matches!(op, Plus | Minus | Multiply | Divide | Modulo) {
        None
    } else if is_number(&left_type) && is_number(&right_type) {
        Some(number::plan(cast(left, &left_type)?, op, cast(right, &right_type)?)?)
    } else {
        time::plan(cast(left, &left_type)?, op, cast(right, &right_type)?)?
    };
    match result {
        Some(result) => Ok(result),
        None => {
            let left = type_name(&left_type);
            let right = type_name(&right_type);
            plan_err!("cannot compute {left} {op} {right}; add a CAST")
        }
    }
}

/// Unary minus. An unsigned integer becomes a wider signed one.
pub fn negate(value: Typed) -> Result<Typed> {
    let data_type = match plain(&value.data_type) {
        Null | UInt32 => Int64,
        UInt8 => Int16,
        UInt16 => Int32,
        UInt64 => Decimal128(20, 0),
        Float16 => Float32,
        Interval(_) => INTERVAL,
        other if other.is_numeric() || matches!(other, Duration(_)) => other.clone(),
        other => return plan_err!("a sign needs a number, not {}", type_name(other)),
    };
    let is_symmetric = data_type.is_floating() || data_type.is_decimal();
    let cannot_overflow = is_symmetric || plain(&value.data_type).is_unsigned_integer();
    let value = cast(value, &data_type)?;
    if cannot_overflow {
        return Ok(Typed { expr: Expr::Negative(Box::new(value.expr)), data_type });
    }
    let zero = Typed::literal(ScalarValue::new_zero(&data_type)?);
    Ok(checked_call(zero, Operator::Minus, value, data_type))
}

fn checked_call(left: Typed, op: Operator, right: Typed, data_type: DataType) -> Typed {
    let function = ScalarUDF::new_from_impl(CheckedArithmetic::new(op, data_type.clone()));
    Typed { expr: function.call(vec![left.expr, right.expr]), data_type }
}

fn plain_operator(left: Typed, op: Operator, right: Typed, data_type: DataType) -> Typed {
    Typed { expr: binary_expr(left.expr, op, right.expr), data_type }
}

//! The types of arithmetic on numbers, and whether it needs a check.

use std::ops::RangeInclusive;

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION};
use datafusion::common::{Result, ScalarValue, internal_err, plan_err};
use datafusion::logical_expr::Operator::{self, *};

use super::{checked_call, plain_operator};
use crate::types::{Digits, holds, integer_range};
use crate::{Typed, cast, cast_value};

/// Each operand is a number or has the type of NULL.
pub(super) fn plan(left: Typed, op: Operator, right: Typed) -> Result<Typed> {
    let types = [&left.data_type, &right.data_type];
    if types == [&Null, &Null] {
        plan(cast(left, &Int64)?, op, right)
    } else if left.data_type.is_null() {
        plan(cast(left, &right.data_type)?, op, right)
    } else if right.data_type.is_null() {
        let right = cast(right, &left.data_type)?;
        plan(left, op, right)
    } else if types.contains(&&Float64) {
        floats(left, op, right, Float64)
    } else if types.iter().any(|data_type| data_type.is_floating()) {
        floats(left, op, right, Float32)
    } else if types.iter().all(|data_type| data_type.is_integer()) {
        integers(left, op, right)
    } else if op == Divide {
        divide_decimals(left, right)
    } else {
        decimals(left, op, right)
    }
}

/// Floats overflow to infinity, and divide by zero to it.
fn floats(left: Typed, op: Operator, right: Typed, data_type: DataType) -> Result<Typed> {
    Ok(plain_operator(cast(left, &data_type)?, op, cast(right, &data_type)?, data_type))
}

/// The quotient is a double, but a divisor of zero is still an error.
fn divide_decimals(left: Typed, right: Typed) -> Result<Typed> {
    let left = cast(left, &Float64)?;
    let right = cast(right, &Float64)?;
    let is_nonzero = right.expr.as_literal().is_some_and(|divisor| *divisor != 0_f64.into());
    let build = if is_nonzero { plain_operator } else { checked_call };
    Ok(build(left, Divide, right, Float64))
}

fn integers(left: Typed, op: Operator, right: Typed) -> Result<Typed> {
    let (Some(left_values), Some(right_values)) = (values(&left), values(&right)) else {
        return internal_err!("expected two integers");
    };
    let types = [&left.data_type, &right.data_type];
    let is_unsigned = *left_values.start() >= 0 && *right_values.start() >= 0;
    let common = if types.contains(&&UInt64) && is_unsigned {
        Some(UInt64)
    } else {
        let candidates = [Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64];
        candidates.into_iter().find(|candidate| {
            types.iter().all(|own| integer_range(own).is_some_and(|own| fits(&own, candidate)))
        })
    };
    let Some(common) = common else {
        if op != Divide {
            return decimals(left, op, right);
        }
        let wide = Decimal128(20, 0);
        return Ok(checked_call(cast(left, &wide)?, op, cast(right, &wide)?, wide));
    };
    let is_safe = integers_cannot_fail(&left_values, op, &right_values, &common);
    let build = if is_safe { plain_operator } else { checked_call };
    Ok(build(cast(left, &common)?, op, cast(right, &common)?, common))
}

fn fits(values: &RangeInclusive<i128>, data_type: &DataType) -> bool {
    integer_range(data_type).is_some_and(|range| holds(&range, values))
}

fn integer_literal(value: &Typed) -> Option<i128> {
    let literal = value.expr.as_literal().filter(|_| value.data_type.is_integer())?;
    match cast_value(literal, &Decimal128(20, 0)) {
        Ok(ScalarValue::Decimal128(integer, ..)) => integer,
        _ => None,
    }
}

/// The values that an integer expression may have.
fn values(value: &Typed) -> Option<RangeInclusive<i128>> {
    match integer_literal(value) {
        Some(integer) => Some(integer..=integer),
        None => integer_range(&value.data_type),
    }
}

/// Whether `op` has a result of the integer type `result` for all operands in the two ranges.
pub fn integers_cannot_fail(
    left: &RangeInclusive<i128>,
    op: Operator,
    right: &RangeInclusive<i128>,
    result: &DataType,
) -> bool {
    let apply = match op {
        Plus => i128::checked_add,
        Minus => i128::checked_sub,
        Multiply => i128::checked_mul,
        _ => return !right.contains(&0) && !right.contains(&-1),
    };
    let corner_fits = |a: &i128, b: &i128| apply(*a, *b).is_some_and(|c| fits(&(c..=c), result));
    [left.start(), left.end()]
        .into_iter()
        .all(|a| corner_fits(a, right.start()) && corner_fits(a, right.end()))
}

fn decimals(left: Typed, op: Operator, right: Typed) -> Result<Typed> {
    let digits = |value: &Typed| {
        integer_literal(value).map(Digits::of_integer).or_else(|| Digits::of(&value.data_type))
    };
    let (Some(a), Some(b)) = (digits(&left), digits(&right)) else {
        return internal_err!("expected two exact numbers");
    };
    // These are Arrow's types, so that a plain operator has them too.
    let result = match op {
        Multiply => Digits { whole: a.whole + b.whole + 1, scale: a.scale + b.scale },
        Modulo => Digits { whole: a.whole.min(b.whole), scale: a.scale.max(b.scale) },
        _ => Digits { whole: a.whole.max(b.whole) + 1, scale: a.scale.max(b.scale) },
    };
    if result.scale > DECIMAL256_MAX_PRECISION.into() {
        return plan_err!("the product would have over 76 digits after the point; round a factor");
    }
    let is_wide = result.scale > DECIMAL128_MAX_PRECISION.into()
        || [&left, &right].iter().any(|side| matches!(side.data_type, Decimal256(..)));
    let limit =
        i16::from(if is_wide { DECIMAL256_MAX_PRECISION } else { DECIMAL128_MAX_PRECISION });
    let decimal = |digits: Digits| {
        let precision = digits.precision().clamp(1, limit) as u8;
        let scale = digits.scale as i8;
        if is_wide { Decimal256(precision, scale) } else { Decimal128(precision, scale) }
    };
    let operand = |value: Typed, own: Digits| {
        let scale = if op == Multiply { own.scale } else { result.scale };
        cast(value, &decimal(Digits { scale, ..own }))
    };
    // DataFusion simplifies `x * 0` and `x % 1` as though decimals were integers.
    let is_safe = matches!(op, Plus | Minus) && result.precision() <= limit;
    let build = if is_safe { plain_operator } else { checked_call };
    Ok(build(operand(left, a)?, op, operand(right, b)?, decimal(result)))
}

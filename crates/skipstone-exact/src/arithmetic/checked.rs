//! Arithmetic on two numbers of one type.

use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowNativeTypeOp, PrimitiveArray};
use arrow::datatypes::*;
use datafusion::common::internal_datafusion_err;
use datafusion::logical_expr::Operator::{self, *};

use super::operands::{Failure, Operands};

/// Decimals have one scale, unless they are multiplied.
pub(super) fn compute(
    operands: &Operands,
    op: Operator,
    result: &DataType,
) -> Result<ArrayRef, Failure> {
    Ok(match *result {
        DataType::Int8 => Arc::new(integers::<Int8Type>(operands, op)?),
        DataType::Int16 => Arc::new(integers::<Int16Type>(operands, op)?),
        DataType::Int32 => Arc::new(integers::<Int32Type>(operands, op)?),
        DataType::Int64 => Arc::new(integers::<Int64Type>(operands, op)?),
        DataType::UInt8 => Arc::new(integers::<UInt8Type>(operands, op)?),
        DataType::UInt16 => Arc::new(integers::<UInt16Type>(operands, op)?),
        DataType::UInt32 => Arc::new(integers::<UInt32Type>(operands, op)?),
        DataType::UInt64 => Arc::new(integers::<UInt64Type>(operands, op)?),
        DataType::Float64 => Arc::new(divide_doubles(operands)?),
        DataType::Decimal128(precision, _) => {
            Arc::new(decimals(operands, op, precision)?.with_data_type(result.clone()))
        }
        DataType::Decimal256(precision, _) => {
            let fits = |value: &i256| Decimal256Type::is_valid_decimal_precision(*value, precision);
            let values =
                operands.try_each::<Decimal256Type, Decimal256Type, Decimal256Type>(|a, b| {
                    exact(a, op, b).filter(fits)
                })?;
            Arc::new(values.with_data_type(result.clone()))
        }
        _ => return Err(internal_datafusion_err!("no arithmetic gives {result}").into()),
    })
}

#[inline]
fn exact<N: ArrowNativeTypeOp>(a: N, op: Operator, b: N) -> Option<N> {
    match op {
        Plus => a.add_checked(b).ok(),
        Minus => a.sub_checked(b).ok(),
        Multiply => a.mul_checked(b).ok(),
        Divide => a.div_checked(b).ok(),
        _ => (!b.is_zero()).then(|| a.mod_wrapping(b)),
    }
}

/// Wrapping arithmetic that says whether it wrapped, in forms that vectorise.
pub(super) trait Wrapping: Sized {
    fn plus(self, other: Self) -> (Self, bool);
    fn minus(self, other: Self) -> (Self, bool);
    fn times(self, other: Self) -> (Self, bool);
}

macro_rules! wrapping {
    ($($integer:ty),*) => {$(
        impl Wrapping for $integer {
            #[inline]
            fn plus(self, other: Self) -> (Self, bool) {
                let sum = self.wrapping_add(other);
                (sum, (sum < self) != (other < Self::default()))
            }

            #[inline]
            fn minus(self, other: Self) -> (Self, bool) {
                let difference = self.wrapping_sub(other);
                (difference, (difference > self) != (other < Self::default()))
            }

            #[inline]
            fn times(self, other: Self) -> (Self, bool) {
                self.overflowing_mul(other)
            }
        }
    )*};
}

wrapping!(i8, i16, i32, i64, u8, u16, u32, u64);

pub(super) fn integers<T: ArrowPrimitiveType<Native: Wrapping>>(
    operands: &Operands,
    op: Operator,
) -> Result<PrimitiveArray<T>, Failure> {
    let exact = |a, b| exact(a, op, b);
    match op {
        Plus => operands.quick_or_exact(Wrapping::plus, exact),
        Minus => operands.quick_or_exact(Wrapping::minus, exact),
        Multiply => operands.quick_or_exact(Wrapping::times, exact),
        _ => operands.try_each::<T, T, T>(exact),
    }
}

fn divide_doubles(operands: &Operands) -> Result<PrimitiveArray<Float64Type>, Failure> {
    operands.quick_or_exact(|a: f64, b| (a / b, b == 0.0), |a, b| (b != 0.0).then(|| a / b))
}

fn decimals(
    operands: &Operands,
    op: Operator,
    precision: u8,
) -> Result<PrimitiveArray<Decimal128Type>, Failure> {
    let limit = 10_u128.pow(precision.into());
    let exact = |a: i128, b: i128| exact(a, op, b).filter(|value| value.unsigned_abs() < limit);
    // Two operands of 38 digits that wrap land beyond 38 digits.
    let flagged = |value: i128| (value, value.unsigned_abs() >= limit);
    match op {
        Plus => operands.quick_or_exact(|a: i128, b| flagged(a.wrapping_add(b)), exact),
        Minus => operands.quick_or_exact(|a: i128, b| flagged(a.wrapping_sub(b)), exact),
        // Most factors fit 64 bits, and their product takes one instruction.
        Multiply => operands.quick_or_exact(
            |a: i128, b: i128| {
                let short_a = i128::from(a as i64);
                let short_b = i128::from(b as i64);
                let (product, is_too_long) = flagged(short_a * short_b);
                (product, is_too_long | (short_a != a) | (short_b != b))
            },
            exact,
        ),
        _ => operands.try_each::<Decimal128Type, Decimal128Type, _>(exact),
    }
}

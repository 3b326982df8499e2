//! Casts among numbers and booleans. A value that does not fit becomes NULL.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::compute::kernels::cmp::neq;
use arrow::compute::{cast, nullif};
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{
    ArrowPrimitiveType, Decimal128Type, Decimal256Type, DecimalType, Float32Type, Float64Type,
};
use datafusion::common::{Result, ScalarValue};

use crate::types::Digits;

pub(super) fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let from = array.data_type();
    match (from, to) {
        (Boolean, _) => Ok(cast(&cast(array, &Int8)?, to)?),
        (Float16 | Float32 | Float64, _) => from_float(&cast(array, &Float64)?, to),
        (_, Boolean) => Ok(Arc::new(neq(array, &ScalarValue::new_zero(from)?.to_scalar()?)?)),
        (_, Float16) => from_float(&convert(array, &Float64)?, to),
        _ if from.is_integer() => Ok(cast(array, to)?),
        (_, Float32) => decimal_to_float::<Float32Type>(array, quotient_32),
        (_, Float64) => decimal_to_float::<Float64Type>(array, quotient_64),
        // Arrow rounds from one decimal to another, but truncates to an integer.
        (Decimal256(..), _) if to.is_integer() => Ok(cast(&cast(array, &Decimal256(76, 0))?, to)?),
        _ if to.is_integer() => Ok(cast(&cast(array, &Decimal128(38, 0))?, to)?),
        _ => Ok(cast(array, to)?),
    }
}

fn from_float(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let doubles = array.as_primitive::<Float64Type>();
    Ok(match to {
        Boolean => Arc::new(BooleanArray::from_unary(doubles, |double| double != 0.0)),
        Float16 | Float32 | Float64 => {
            let narrowed = cast(array, to)?;
            let widened = cast(&narrowed, &Float64)?;
            let overflowed = BooleanArray::from_binary(
                doubles,
                widened.as_primitive::<Float64Type>(),
                |before, after| before.is_finite() && after.is_infinite(),
            );
            nullif(&narrowed, &overflowed)?
        }
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale) => {
            let factor = format!("1e{scale}").parse().unwrap_or(f64::NAN);
            let decimals = doubles.unary_opt::<_, Decimal128Type>(|double| {
                let scaled = (double * factor).round();
                let fits = Decimal128Type::is_valid_decimal_precision(scaled as i128, *precision);
                (fits && !scaled.is_nan()).then_some(scaled as i128)
            });
            cast(&decimals.with_precision_and_scale(*precision, *scale)?, to)?
        }
        Decimal256(..) => cast(array, to)?,
        _ => cast(&doubles.unary::<_, Float64Type>(f64::round_ties_even), to)?,
    })
}

/// `quotient` is the fast way, where it has an answer.
fn decimal_to_float<F>(
    array: &ArrayRef,
    quotient: impl Fn(i128, i16) -> Option<F::Native>,
) -> Result<ArrayRef>
where
    F: ArrowPrimitiveType<Native: FromStr>,
{
    let digits = Digits::of(array.data_type()).unwrap_or(Digits { whole: 38, scale: 0 });
    let scale = digits.scale;
    let by_text = |stored: &dyn Display| {
        let text = format!("{stored}e{}", -scale);
        text.parse::<F::Native>().ok()
    };
    if let Some(decimals) = array.as_primitive_opt::<Decimal256Type>() {
        let floats = decimals.unary_opt::<_, F>(|stored| by_text(&stored));
        let floats: ArrayRef = Arc::new(floats);
        let doubles = cast(&floats, &Float64)?;
        let overflowed =
            BooleanArray::from_unary(doubles.as_primitive::<Float64Type>(), f64::is_infinite);
        return Ok(nullif(&floats, &overflowed)?);
    }
    let decimals = cast(array, &Decimal128(digits.precision() as u8, scale as i8))?;
    Ok(Arc::new(decimals.as_primitive::<Decimal128Type>().unary::<_, F>(|stored| {
        quotient(stored, scale).or_else(|| by_text(&stored)).unwrap_or_default()
    })))
}

/// The powers of ten that a double holds exactly.
const POWERS_OF_TEN: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

/// A division of two exact floats rounds once, and so gives the nearest float.
fn quotient_64(stored: i128, scale: i16) -> Option<f64> {
    let divisor = POWERS_OF_TEN.get(usize::try_from(scale).ok()?)?;
    (stored.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS).then(|| stored as i64 as f64 / divisor)
}

/// Rounding twice goes wrong only if the double lies halfway between two singles.
fn quotient_32(stored: i128, scale: i16) -> Option<f32> {
    const HALF: u64 = 1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS - 1);
    let double = quotient_64(stored, scale)?;
    (double.to_bits() % (2 * HALF) != HALF).then_some(double as f32)
}

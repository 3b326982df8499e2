//! Functions of numbers.

mod rounding;

use std::f64::consts::LN_2;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::DataType::{Boolean, Float64, Int8, Int64};
use arrow::datatypes::{Float64Type, Int8Type, Int64Type};
use datafusion::common::Result;
use datafusion::functions::math;

use crate::function::parameter::{DOUBLE, INTEGER};
use crate::function::{Call, Form, Udf, define, replace};

pub(crate) fn functions() -> Vec<Udf> {
    let mut functions = vec![
        replace(math::atan2(), [Form::delegating(&[DOUBLE, DOUBLE], math::atan2())]),
        replace(math::acosh(), [Form::new(&[DOUBLE], Float64, |call| map(call, acosh))]),
        replace(
            math::log(),
            [
                Form::new(&[DOUBLE], Float64, |call| map(call, f64::log10)),
                Form::new(&[DOUBLE, DOUBLE], Float64, log_to_base),
            ],
        ),
        define(&["sign"], [Form::new(&[DOUBLE], Int8, sign)]),
        define(&["even"], [Form::new(&[DOUBLE], Float64, |call| map(call, even))]),
        define(
            &["width_bucket"],
            [Form::new(&[DOUBLE, DOUBLE, DOUBLE, INTEGER], Int64, width_bucket)],
        ),
        predicate("isinf", f64::is_infinite),
        predicate("isfinite", f64::is_finite),
    ];
    functions.extend(in_double_precision());
    functions.extend(rounding::functions());
    functions
}

/// DataFusion computes these in single precision for a `Float32`.
fn in_double_precision() -> impl Iterator<Item = Udf> {
    use math::*;
    let roots = [sqrt(), cbrt(), exp(), ln(), log2(), log10(), degrees(), radians()];
    let circular = [sin(), cos(), tan(), cot(), asin(), acos(), atan()];
    let hyperbolic = [sinh(), cosh(), tanh(), asinh(), atanh()];
    let originals = roots.into_iter().chain(circular).chain(hyperbolic);
    originals.map(|original| replace(original.clone(), [Form::delegating(&[DOUBLE], original)]))
}

fn map(call: &Call, compute: impl Fn(f64) -> f64) -> Result<ArrayRef> {
    Ok(Arc::new(call.array(0)?.as_primitive::<Float64Type>().unary::<_, Float64Type>(compute)))
}

fn predicate(name: &str, holds: fn(f64) -> bool) -> Udf {
    let kernel = move |call: &Call| {
        let number = call.double(0)?;
        call.booleans(|row| Ok(holds(number.at(row))))
    };
    define(&[name], [Form::new(&[DOUBLE], Boolean, kernel)])
}

/// The standard library's overflows near the largest double.
fn acosh(number: f64) -> f64 {
    if number > 1e150 { number.ln() + LN_2 } else { number.acosh() }
}

/// The next even number, away from zero.
fn even(number: f64) -> f64 {
    ((number.abs() / 2.0).ceil() * 2.0).copysign(number)
}

/// By way of base ten, so that powers of ten give whole numbers.
fn log_to_base(call: &Call) -> Result<ArrayRef> {
    let base = call.double(0)?;
    let number = call.double(1)?;
    call.primitives::<Float64Type>(|row| Ok(number.at(row).log10() / base.at(row).log10()))
}

fn sign(call: &Call) -> Result<ArrayRef> {
    let number = call.double(0)?;
    call.primitives::<Int8Type>(|row| {
        Ok(i8::from(number.at(row) > 0.0) - i8::from(number.at(row) < 0.0))
    })
}

/// Which of some equal buckets between two bounds holds a number: 0 before the first, and one
/// more than their count from the second bound on.
fn width_bucket(call: &Call) -> Result<ArrayRef> {
    let number = call.double(0)?;
    let from = call.double(1)?;
    let to = call.double(2)?;
    let count = call.integer(3)?;
    call.primitives::<Int64Type>(|row| {
        let width = to.at(row) - from.at(row);
        let count = count.at(row);
        if !width.is_finite() || width == 0.0 || number.at(row).is_nan() {
            return Err(call.error("the bounds must be finite and differ, and the number not NaN"));
        }
        if !(1..i64::from(i32::MAX)).contains(&count) {
            return Err(call.error(format!("{count} cannot be the count of buckets")));
        }
        let place = count as f64 * (number.at(row) - from.at(row)) / width;
        Ok(place.floor().clamp(-1.0, count as f64) as i64 + 1)
    })
}

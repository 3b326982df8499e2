//! From totals to results: the one place where a sum can be out of range.

use std::sync::Arc;

use arrow::array::{ArrayRef, PrimitiveArray};
use arrow::compute::cast;
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Decimal128Type, Decimal256Type, DecimalType, Float64Type,
    Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType, TimeUnit, UInt64Type, i256,
};
use datafusion::common::{Result, exec_datafusion_err};

use super::SumCall;
use super::state::nulls_of;
use super::total::{Pieces, Tally};

const DAYS_IN_MONTH: i128 = 30;
const NANOS_IN_DAY: i128 = 86_400_000_000_000;
const TWO_TO_THE_128: f64 = u128::MAX as f64;

pub(super) trait Finish: Sized {
    /// The result of `call` for each of `tallies`.
    fn finish(tallies: &[Tally<Self>], call: &SumCall) -> Result<ArrayRef>;
}

impl Finish for f64 {
    fn finish(tallies: &[Tally<Self>], call: &SumCall) -> Result<ArrayRef> {
        let divisor = |count| if call.is_average { count as f64 } else { 1.0 };
        results::<Float64Type, _>(tallies, &call.result, |it| Some(it.total / divisor(it.count)))
    }
}

impl Finish for i128 {
    fn finish(tallies: &[Tally<Self>], call: &SumCall) -> Result<ArrayRef> {
        match &call.result {
            DataType::Float64 => results::<Float64Type, _>(tallies, &call.result, |it| {
                Some(mean(i256::from_i128(it.total), it.count, scale_of(call)))
            }),
            DataType::Decimal128(..) => {
                results::<Decimal128Type, _>(tallies, &call.result, |it| Some(it.total))
            }
            DataType::UInt64 => {
                results::<UInt64Type, _>(tallies, &call.result, |it| it.total.try_into().ok())
            }
            DataType::Duration(_) if call.is_average => {
                let factor = match call.argument {
                    DataType::Duration(TimeUnit::Second) => 1_000_000,
                    DataType::Duration(TimeUnit::Millisecond) => 1_000,
                    _ => 1,
                };
                let means = results::<Int64Type, _>(tallies, &DataType::Int64, |it| {
                    (it.total.checked_mul(factor)? / i128::from(it.count)).try_into().ok()
                })?;
                Ok(cast(&means, &call.result)?)
            }
            _ => {
                let sums = results::<Int64Type, _>(tallies, &DataType::Int64, |it| {
                    it.total.try_into().ok()
                })?;
                if call.result == DataType::Int64 {
                    Ok(sums)
                } else {
                    Ok(cast(&sums, &call.result)?)
                }
            }
        }
    }
}

impl Finish for i256 {
    fn finish(tallies: &[Tally<Self>], call: &SumCall) -> Result<ArrayRef> {
        if call.is_average {
            return results::<Float64Type, _>(tallies, &call.result, |it| {
                Some(mean(it.total, it.count, scale_of(call)))
            });
        }
        results::<Decimal128Type, _>(tallies, &call.result, |it| {
            it.total.to_i128().filter(|sum| Decimal128Type::is_valid_decimal_precision(*sum, 38))
        })
    }
}

impl Finish for Pieces {
    fn finish(tallies: &[Tally<Self>], call: &SumCall) -> Result<ArrayRef> {
        match &call.result {
            DataType::Interval(_) => {
                results::<IntervalMonthDayNanoType, _>(tallies, &call.result, |it| {
                    interval(it.total, if call.is_average { it.count } else { 1 })
                })
            }
            DataType::Float64 => results::<Float64Type, _>(tallies, &call.result, |it| {
                let scale = scale_of(call);
                Some(match joined(it.total) {
                    Some(sum) => mean(sum, it.count, scale),
                    // Of so large a sum, the low half is beyond a double's digits.
                    None => mean(it.total[0], it.count, scale) * TWO_TO_THE_128,
                })
            }),
            _ => results::<Decimal256Type, _>(tallies, &call.result, |it| {
                joined(it.total).filter(|sum| Decimal256Type::is_valid_decimal_precision(*sum, 76))
            }),
        }
    }
}

/// `result` of each tally that has values, where `None` means out of range.
fn results<R: ArrowPrimitiveType, T>(
    tallies: &[Tally<T>],
    data_type: &DataType,
    result: impl Fn(&Tally<T>) -> Option<R::Native>,
) -> Result<ArrayRef> {
    let mut values = Vec::with_capacity(tallies.len());
    for tally in tallies {
        let value = if tally.count == 0 { Some(R::Native::default()) } else { result(tally) };
        values.push(value.ok_or_else(|| {
            exec_datafusion_err!("overflow: a sum is out of range for {}", described(data_type))
        })?);
    }
    let array = PrimitiveArray::<R>::new(values.into(), nulls_of(tallies));
    Ok(Arc::new(array.with_data_type(data_type.clone())))
}

fn described(data_type: &DataType) -> String {
    match data_type {
        DataType::Decimal128(precision, scale) | DataType::Decimal256(precision, scale) => {
            format!("decimal({precision},{scale})")
        }
        DataType::Interval(_) => "an interval".to_owned(),
        DataType::UInt64 => "an unsigned 64-bit integer".to_owned(),
        _ => "a 64-bit integer".to_owned(),
    }
}

fn scale_of(call: &SumCall) -> i8 {
    match call.summand {
        DataType::Decimal64(_, scale)
        | DataType::Decimal128(_, scale)
        | DataType::Decimal256(_, scale) => scale,
        _ => 0,
    }
}

/// The 256-bit number with these totals of high and of low halves, if it fits.
fn joined([high, low, _]: Pieces) -> Option<i256> {
    let (low, carry) = low.to_parts();
    Some(i256::from_parts(low, high.checked_add(i256::from_i128(carry))?.to_i128()?))
}

/// `sum / 10^scale / count`, correctly rounded where both sides of the division fit a double.
fn mean(sum: i256, count: u64, scale: i8) -> f64 {
    let unit = u32::try_from(scale).ok().and_then(|scale| 10_i128.checked_pow(scale));
    let Some(divisor) = unit.and_then(|unit| unit.checked_mul(count.into())) else {
        return to_float(sum) / count as f64 / 10_f64.powi(scale.into());
    };
    if let Some(sum) = sum.to_i128().filter(|sum| sum.unsigned_abs() < 1 << f64::MANTISSA_DIGITS) {
        return sum as i64 as f64 / divisor as f64;
    }
    let divisor = i256::from_i128(divisor);
    to_float(sum.wrapping_div(divisor)) + to_float(sum.wrapping_rem(divisor)) / to_float(divisor)
}

fn to_float(value: i256) -> f64 {
    let (low, high) = value.to_parts();
    value.to_i128().map_or_else(|| high as f64 * TWO_TO_THE_128 + low as f64, |value| value as f64)
}

/// The sum of some intervals over `divisor`. What is left of a unit goes to the next smaller.
fn interval(total: Pieces, divisor: u64) -> Option<IntervalMonthDayNano> {
    let divisor = i128::from(divisor);
    let months = total[0].to_i128()?;
    let days = total[1].to_i128()? + months % divisor * DAYS_IN_MONTH;
    let nanos = total[2].to_i128()? + days % divisor * NANOS_IN_DAY;
    // Whole microseconds give whole microseconds, as in the databases that have nothing finer.
    let step = if nanos % 1_000 == 0 { 1_000 } else { 1 };
    Some(IntervalMonthDayNano::new(
        (months / divisor).try_into().ok()?,
        (days / divisor).try_into().ok()?,
        (nanos / divisor / step * step).try_into().ok()?,
    ))
}

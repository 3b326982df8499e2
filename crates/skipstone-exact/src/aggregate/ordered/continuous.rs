//! Quantiles that are interpolated between the two nearest values.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, LargeListArray, PrimitiveArray};
use arrow::compute::cast;
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Decimal128Type, Decimal256Type, Float32Type, Float64Type,
    Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType, i256,
};
use datafusion::common::{Result, exec_datafusion_err};

use super::fractions::Fractions;

/// Between whole numbers, a weight is taken to twelve places.
const WHOLE_WEIGHT: i64 = 1_000_000_000_000;
const NANOS_IN_DAY: i128 = 86_400_000_000_000;

/// A value for each fraction of each of `groups`.
pub(super) fn quantiles(groups: &LargeListArray, fractions: &Fractions) -> Result<ArrayRef> {
    let values = groups.values();
    let places = Places { offsets: groups.offsets(), fractions };
    match values.data_type() {
        DataType::Float64 => {
            places.of::<Float64Type>(values, f64::total_cmp, |low, high, weight| {
                Some(between_floats(low, high, weight))
            })
        }
        DataType::Float32 => {
            places.of::<Float32Type>(values, f32::total_cmp, |low, high, weight| {
                Some(between_floats(low.into(), high.into(), weight) as f32)
            })
        }
        DataType::Decimal128(..) => {
            places.of::<Decimal128Type>(values, Ord::cmp, |low, high, weight| {
                between_decimals(i256::from_i128(low), i256::from_i128(high), weight)?.to_i128()
            })
        }
        DataType::Decimal256(..) => places.of::<Decimal256Type>(values, Ord::cmp, between_decimals),
        DataType::Interval(_) => places.of::<IntervalMonthDayNanoType>(
            values,
            |a, b| length(a).cmp(&length(b)),
            between_intervals,
        ),
        time_type => {
            let ticks = cast(values, &DataType::Int64)?;
            let ticks = places.of::<Int64Type>(&ticks, Ord::cmp, |low, high, weight| {
                between_times(low.into(), high.into(), weight).try_into().ok()
            })?;
            Ok(cast(&ticks, time_type)?)
        }
    }
}

struct Places<'a> {
    /// Where each group starts, and the last ends.
    offsets: &'a [i64],
    fractions: &'a Fractions,
}

impl Places<'_> {
    /// `between` takes two values and the weight of the higher, and fails on an overflow.
    fn of<T: ArrowPrimitiveType>(
        &self,
        array: &ArrayRef,
        compare: impl Fn(&T::Native, &T::Native) -> Ordering,
        between: impl Fn(T::Native, T::Native, f64) -> Option<T::Native>,
    ) -> Result<ArrayRef> {
        let mut values = array.as_primitive::<T>().values().to_vec();
        let mut results = Vec::new();
        for bounds in self.offsets.windows(2) {
            let group = &mut values[bounds[0] as usize..bounds[1] as usize];
            for &fraction in self.fractions.values() {
                let Some(last) = group.len().checked_sub(1) else {
                    results.push(None);
                    continue;
                };
                let distance = last as f64 * fraction;
                let place = if fraction < 0.0 { last as f64 + distance } else { distance };
                let (_, low, above) = group.select_nth_unstable_by(place as usize, &compare);
                let result = match above.iter().min_by(|a, b| compare(a, b)) {
                    Some(high) if place.fract() > 0.0 => between(*low, *high, place.fract()),
                    _ => Some(*low),
                };
                results.push(Some(result.ok_or_else(|| {
                    exec_datafusion_err!(
                        "overflow: a quantile cannot be computed from values so large"
                    )
                })?));
            }
        }
        let results: PrimitiveArray<T> = results.into_iter().collect();
        Ok(Arc::new(results.with_data_type(array.data_type().clone())))
    }
}

fn between_floats(low: f64, high: f64, weight: f64) -> f64 {
    let gap = high - low;
    if gap.is_finite() { low + gap * weight } else { low * (1.0 - weight) + high * weight }
}

/// Digits beyond the scale are cut, as DuckDB cuts them.
fn between_decimals(low: i256, high: i256, weight: f64) -> Option<i256> {
    let weight = (weight * WHOLE_WEIGHT as f64).round() as i64;
    let from_low = low.checked_mul((WHOLE_WEIGHT - weight).into())?;
    from_low.checked_add(high.checked_mul(weight.into())?)?.checked_div(WHOLE_WEIGHT.into())
}

fn between_times(low: i128, high: i128, weight: f64) -> i128 {
    high.min(low + ((high - low) as f64 * weight).round() as i128)
}

fn between_intervals(
    low: IntervalMonthDayNano,
    high: IntervalMonthDayNano,
    weight: f64,
) -> Option<IntervalMonthDayNano> {
    let low = length(&low);
    let high = length(&high);
    let step = if low % 1_000 == 0 && high % 1_000 == 0 { 1_000 } else { 1 };
    let nanos = between_times(low / step, high / step, weight) * step;
    let days = (nanos / NANOS_IN_DAY).try_into().ok()?;
    Some(IntervalMonthDayNano::new(0, days, (nanos % NANOS_IN_DAY) as i64))
}

/// In nanoseconds, with 30 days to a month.
fn length(interval: &IntervalMonthDayNano) -> i128 {
    let days = i128::from(interval.months) * 30 + i128::from(interval.days);
    days * NANOS_IN_DAY + i128::from(interval.nanoseconds)
}

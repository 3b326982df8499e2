//! Dates, times, timestamps and durations as counts of their own unit, the tick.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, make_array};
use arrow::compute::cast;
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::TimeUnit;
use datafusion::common::Result;

pub(crate) const MICROSECOND: i64 = 1_000;
pub(crate) const MILLISECOND: i64 = 1_000_000;
pub(crate) const SECOND: i64 = 1_000_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;

/// The nanoseconds in one tick of `data_type`.
pub(crate) fn tick(data_type: &DataType) -> i64 {
    match data_type {
        Date32 => DAY,
        Date64 => MILLISECOND,
        Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) => match unit {
            TimeUnit::Second => SECOND,
            TimeUnit::Millisecond => MILLISECOND,
            TimeUnit::Microsecond => MICROSECOND,
            TimeUnit::Nanosecond => 1,
        },
        _ => 1,
    }
}

fn storage(data_type: &DataType) -> DataType {
    if data_type.primitive_width() == Some(4) { Int32 } else { Int64 }
}

fn relabel(array: &dyn Array, data_type: DataType) -> Result<ArrayRef> {
    Ok(make_array(array.to_data().into_builder().data_type(data_type).build()?))
}

pub(crate) fn to_ticks(array: &dyn Array) -> Result<Int64Array> {
    let stored = relabel(array, storage(array.data_type()))?;
    Ok(cast(&stored, &Int64)?.as_primitive().clone())
}

/// A count that `data_type` cannot hold becomes NULL.
pub(crate) fn from_ticks(ticks: Int64Array, data_type: &DataType) -> Result<ArrayRef> {
    let ticks: ArrayRef = Arc::new(ticks);
    relabel(&cast(&ticks, &storage(data_type))?, data_type.clone())
}

/// Converts between two lengths of tick. Halves round away from zero.
pub(crate) fn rescale(count: i64, from: i64, to: i64) -> Option<i64> {
    if from >= to {
        return count.checked_mul(from / to);
    }
    let divisor = to / from;
    let rounds_away = (count % divisor).abs() * 2 >= divisor;
    Some(count / divisor + if rounds_away { count.signum() } else { 0 })
}

/// As [`rescale`], from more nanoseconds than 64 bits hold.
pub(crate) fn from_nanos(nanos: i128, tick: i64) -> Option<i64> {
    let tick = i128::from(tick);
    ((nanos + nanos.signum() * (tick / 2)) / tick).try_into().ok()
}

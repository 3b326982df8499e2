//! Casts from text. Text that is no value of the type becomes NULL.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Decimal256Array, Float32Array, Float64Array,
    IntervalMonthDayNanoArray, LargeBinaryArray,
};
use arrow::compute::cast;
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{DECIMAL256_MAX_PRECISION, Decimal256Type, DecimalType};
use datafusion::common::Result;

use crate::parse::{bytes, interval, number, time};
use crate::ticks::{DAY, from_ticks, tick};
use crate::types::Digits;
use crate::zone::Zone;

pub(super) fn parse(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    if to.is_integer() {
        // Arrow reads plain digits faster.
        let integers = cast(array, to)?;
        if integers.null_count() == array.null_count() {
            return Ok(integers);
        }
    }
    let views = cast(array, &Utf8View)?;
    let texts = views.as_string_view().iter();
    let tick = tick(to);
    Ok(match to {
        Boolean => cast(array, to)?,
        Float64 => {
            Arc::new(texts.map(|text| number::float::<f64>(text?)).collect::<Float64Array>())
        }
        Float16 | Float32 => {
            cast(&texts.map(|text| number::float::<f32>(text?)).collect::<Float32Array>(), to)?
        }
        Date32 | Date64 => {
            from_ticks(texts.map(|text| Some(time::date(text?)? * (DAY / tick))).collect(), to)?
        }
        Time32(_) | Time64(_) => {
            from_ticks(texts.map(|text| Some(time::time(text?)? / tick)).collect(), to)?
        }
        Timestamp(_, name) => {
            let zone = name.as_ref().map(|_| Zone::of(to)).transpose()?;
            from_ticks(texts.map(|text| time::timestamp(text?, tick, zone)).collect(), to)?
        }
        Interval(_) | Duration(_) => {
            let intervals: IntervalMonthDayNanoArray =
                texts.map(|text| interval::interval(text?)).collect();
            super::time::from_intervals(&intervals, to)?
        }
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
            let uuid = |text| if *to == FixedSizeBinary(16) { bytes::uuid(text) } else { None };
            let blobs =
                texts.map(|text| text.and_then(|text| uuid(text).or_else(|| bytes::blob(text))));
            cast(&blobs.collect::<LargeBinaryArray>(), to)?
        }
        _ => {
            let scale = Digits::of(to).map_or(0, |digits| digits.scale);
            let read = |text| {
                let value = if to.is_integer() {
                    number::integer(text)
                } else {
                    number::decimal(text, scale)
                }?;
                Decimal256Type::is_valid_decimal_precision(value, DECIMAL256_MAX_PRECISION)
                    .then_some(value)
            };
            let decimals: Decimal256Array = texts.map(|text| read(text?)).collect();
            cast(&decimals.with_precision_and_scale(DECIMAL256_MAX_PRECISION, scale as i8)?, to)?
        }
    })
}

//! Writes values as DuckDB's casts to text do.

mod nested;
mod time;

use std::fmt::{Debug, Write};

use arrow::array::{Array, ArrayRef, AsArray, LargeStringArray};
use arrow::compute::cast;
use arrow::datatypes::DataType::*;
use arrow::datatypes::{Float32Type, Float64Type, IntervalMonthDayNanoType};
use datafusion::common::Result;

use crate::interval::WideInterval;
use crate::ticks::{DAY, tick, to_ticks};
use crate::types::{INTERVAL, list_item, plain};
use crate::zone::Zone;

/// A date outside the calendar's 262,000 years either way becomes NULL.
pub(crate) fn print(array: &dyn Array) -> Result<LargeStringArray> {
    let data_type = array.data_type();
    let tick = tick(data_type);
    let each_tick = |print: &dyn Fn(i64) -> Option<String>| -> Result<LargeStringArray> {
        Ok(to_ticks(array)?.iter().map(|ticks| print(ticks?)).collect())
    };
    Ok(match data_type {
        Dictionary(..) | RunEndEncoded(..) => print(&cast(array, plain(data_type))?)?,
        Float16 => print(&cast(array, &Float32)?)?,
        Float32 => {
            let floats = array.as_primitive::<Float32Type>().iter();
            floats.map(|x| x.map(|x| float(x, x.is_sign_negative()))).collect()
        }
        Float64 => {
            let floats = array.as_primitive::<Float64Type>().iter();
            floats.map(|x| x.map(|x| float(x, x.is_sign_negative()))).collect()
        }
        Date32 | Date64 => each_tick(&|ticks| time::date(ticks.div_euclid(DAY / tick)))?,
        Time32(_) | Time64(_) => each_tick(&|ticks| Some(time::time(ticks.checked_mul(tick)?)))?,
        Timestamp(_, None) => each_tick(&|ticks| time::timestamp(ticks, tick))?,
        Timestamp(_, Some(_)) => {
            let zone = Zone::of(data_type)?;
            each_tick(&|ticks| {
                let local = time::timestamp(zone.local(ticks)?, tick)?;
                Some(local + &time::offset(zone.offset(ticks)?))
            })?
        }
        Duration(_) => each_tick(&|ticks| {
            let nanos = i128::from(ticks) * i128::from(tick);
            Some(time::interval(WideInterval::from_nanos(nanos)))
        })?,
        Interval(_) => {
            let intervals = cast(array, &INTERVAL)?;
            let intervals = intervals.as_primitive::<IntervalMonthDayNanoType>().iter();
            intervals.map(|interval| Some(time::interval(interval?.into()))).collect()
        }
        FixedSizeBinary(16) => {
            array.as_fixed_size_binary().iter().map(|bytes| bytes.map(uuid)).collect()
        }
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
            let blobs = cast(array, &LargeBinary)?;
            blobs.as_binary::<i64>().iter().map(|bytes| bytes.map(blob)).collect()
        }
        Struct(_) => nested::structs(array.as_struct())?,
        Map(..) => nested::maps(array.as_map())?,
        _ => match list_item(data_type) {
            Some(item) => nested::lists(cast(array, &LargeList(item.clone()))?.as_list())?,
            None => cast(array, &LargeUtf8)?.as_string().clone(),
        },
    })
}

/// One value, for a message.
pub(crate) fn quote(array: &ArrayRef, row: usize) -> String {
    const LONGEST: usize = 60;
    let Some(printed) = print(&array.slice(row, 1)).ok().filter(|text| text.is_valid(0)) else {
        return "a value".into();
    };
    let mut text: String = printed.value(0).chars().take(LONGEST).collect();
    if text.len() < printed.value(0).len() {
        text.push_str("...");
    }
    if array.data_type().is_numeric() { text } else { format!("'{text}'") }
}

/// The shortest digits that read back as `value`, with an exponent below 1e-4 and from 1e16.
fn float(value: impl Debug, is_negative: bool) -> String {
    let text = format!("{value:?}");
    if text == "NaN" {
        return if is_negative { "-nan" } else { "nan" }.into();
    }
    let Some((digits, exponent)) = text.split_once('e') else { return text };
    match exponent.strip_prefix('-') {
        Some(exponent) => format!("{digits}e-{exponent:0>2}"),
        None => format!("{digits}e+{exponent:0>2}"),
    }
}

fn blob(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for &byte in bytes {
        if matches!(byte, b' '..=b'~') && !matches!(byte, b'\\' | b'\'' | b'"') {
            text.push(byte.into());
        } else {
            let _ = write!(text, "\\x{byte:02X}");
        }
    }
    text
}

fn uuid(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(36);
    for (nth, byte) in bytes.iter().enumerate() {
        let hyphen = if matches!(nth, 4 | 6 | 8 | 10) { "-" } else { "" };
        let _ = write!(text, "{hyphen}{byte:02x}");
    }
    text
}

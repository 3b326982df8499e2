//! Times and timestamps from their fields.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType::{Float64, Time64};
use arrow::datatypes::{Time64MicrosecondType, TimeUnit, TimestampMicrosecondType};
use chrono::NaiveDate;
use datafusion::common::Result;
use datafusion::functions::datetime;
use skipstone_exact::cast;

use super::span::to_micros;
use crate::function::parameter::{DECIMAL, DOUBLE, INTEGER, MICROS};
use crate::function::{Call, Form, Udf, apply, define, replace};

const MICROS_PER_DAY: i64 = 86_400_000_000;

pub(super) fn functions() -> [Udf; 3] {
    let fields = [INTEGER, INTEGER, INTEGER, INTEGER, INTEGER, DOUBLE];
    [
        replace(
            datetime::make_time(),
            [Form::new(&fields[3..], Time64(TimeUnit::Microsecond), make_time)],
        ),
        define(
            &["make_timestamp"],
            [
                Form::new(&fields, MICROS, make_timestamp),
                Form::new(&[INTEGER], MICROS, |call| call.array(0)),
            ],
        ),
        // A literal with a point is a decimal, which DataFusion's does not take.
        replace(
            datetime::to_unixtime(),
            [
                Form::expanding(&[DECIMAL], |args| {
                    let double = cast(args[0].clone(), &Float64)?;
                    apply(&datetime::to_unixtime(), &[double])
                }),
                Form::unchanged(datetime::to_unixtime()),
            ],
        ),
    ]
}

/// Reads the hour at `position`, and the minute and second after it, as microseconds.
fn times(call: &Call, position: usize) -> Result<impl Fn(usize) -> Result<i64>> {
    let hours = call.integer(position)?;
    let minutes = call.integer(position + 1)?;
    let seconds = call.double(position + 2)?;
    Ok(move |row| {
        let hour = hours.at(row);
        let minute = minutes.at(row);
        let second = seconds.at(row);
        let fits =
            (0..=24).contains(&hour) && (0..60).contains(&minute) && (0.0..=60.0).contains(&second);
        if fits && let Some(micros) = to_micros(second, 1_000_000) {
            let micros = (hour * 60 + minute) * 60_000_000 + micros;
            if micros <= MICROS_PER_DAY {
                return Ok(micros);
            }
        }
        Err(call.error(format!("{hour}:{minute}:{second} is not a time of day")))
    })
}

fn make_time(call: &Call) -> Result<ArrayRef> {
    let time = times(call, 0)?;
    call.primitives::<Time64MicrosecondType>(|row| match time(row)? {
        MICROS_PER_DAY => Err(call.error("a time must be before 24:00")),
        micros => Ok(micros),
    })
}

fn make_timestamp(call: &Call) -> Result<ArrayRef> {
    let years = call.integer(0)?;
    let months = call.integer(1)?;
    let days = call.integer(2)?;
    let time = times(call, 3)?;
    call.primitives::<TimestampMicrosecondType>(|row| {
        let year = years.at(row);
        let month = months.at(row);
        let day = days.at(row);
        let date = || {
            NaiveDate::from_ymd_opt(
                year.try_into().ok()?,
                month.try_into().ok()?,
                day.try_into().ok()?,
            )
        };
        let date =
            date().ok_or_else(|| call.error(format!("{year}-{month}-{day} is not a date")))?;
        Ok(i64::from(date.to_epoch_days()) * MICROS_PER_DAY + time(row)?)
    })
}

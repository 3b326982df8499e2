//! `date_part`, and the functions that are named after a part.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType::{self, Date32, Float64, Int32, Int64, Time32, Time64};
use arrow::datatypes::{Date32Type, Float64Type, Int32Type, Int64Type, TimeUnit};
use chrono::{Datelike, NaiveDateTime};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::functions::datetime;
use datafusion::logical_expr::ReturnFieldArgs;
use skipstone_exact::Typed;

use super::clock::{Clock, SECOND};
use super::part::{JULIAN_1970, Part};
use super::span::{is_span, spans};
use crate::function::parameter::{MICROS, SIZED_INTEGER, TEMPORAL, TIMESTAMP, UTF8};
use crate::function::{Call, Form, Returns, Udf, apply, convert, define, replace};

const NAMED_PARTS: [&str; 24] = [
    "era",
    "millennium",
    "century",
    "decade",
    "year",
    "isoyear",
    "quarter",
    "month",
    "week",
    "weekofyear",
    "yearweek",
    "day",
    "dayofmonth",
    "dayofweek",
    "weekday",
    "isodow",
    "dayofyear",
    "julian",
    "hour",
    "minute",
    "second",
    "millisecond",
    "microsecond",
    "epoch",
];

pub(super) fn functions() -> Vec<Udf> {
    let form = Form::new(&[UTF8, TEMPORAL], Returns::Computed(part_type), date_part);
    let date_part = replace(datetime::date_part(), [form.rewritten_like(datetime::date_part())]);
    let mut functions = vec![
        date_part.clone(),
        define(&["last_day"], [Form::new(&[TIMESTAMP], Date32, last_day)]),
        define(
            &["epoch_ms"],
            [Form::new(&[SIZED_INTEGER], MICROS, from_millis), epoch_in(SECOND / 1000)],
        ),
        define(&["epoch_us"], [epoch_in(1000)]),
        define(&["epoch_ns"], [epoch_in(1)]),
    ];
    for name in NAMED_PARTS {
        let date_part = date_part.clone();
        let expand =
            move |args: &[Typed]| apply(&date_part, &[Typed::literal(name), args[0].clone()]);
        functions.push(define(&[name], [Form::expanding(&[TEMPORAL], expand)]));
    }
    functions
}

fn part_type(args: ReturnFieldArgs) -> Result<DataType> {
    let Some(Some(name)) = args.scalar_arguments.first() else {
        return plan_err!("the part to take from a date must be a constant, such as 'year'");
    };
    Ok(match name.try_as_str().flatten().and_then(Part::parse) {
        Some(Part::Epoch | Part::Julian) => Float64,
        Some(Part::Nanosecond) => Int64,
        _ => Int32,
    })
}

fn date_part(call: &Call) -> Result<ArrayRef> {
    let Some(part) = call.constant_text(0).and_then(Part::parse) else {
        return call.delegate(&datetime::date_part());
    };
    let data_type = call.data_type(1);
    if is_span(&data_type) {
        return part_of_span(call, part);
    }
    let is_of_date = part.nanos().is_none_or(|nanos| nanos > 3600 * SECOND);
    if is_of_date && matches!(data_type, Time32(_) | Time64(_)) {
        return Err(call.error(format!("a time has no {}", part.name())));
    }
    if let Some(of_date) = part.of_date() {
        let local = local_times(call, 1)?;
        return call.primitives::<Int32Type>(|row| Ok(of_date(local(row)?.date())));
    }
    if part == Part::Julian {
        let local = local_times(call, 1)?;
        let days = |time: NaiveDateTime| time.and_utc().timestamp_micros() as f64 / 86_400e6;
        return call.primitives::<Float64Type>(|row| Ok(days(local(row)?) + JULIAN_1970 as f64));
    }
    let values = call.array(1)?;
    let args = vec![ScalarValue::from(part.name()).into(), values.clone().into()];
    let parts = call.delegate_with(&datetime::date_part(), args)?;
    // Arrow gives NULL for a value beyond its calendar.
    if parts.null_count() > values.null_count() {
        return Err(call.out_of_range());
    }
    Ok(parts)
}

fn part_of_span(call: &Call, part: Part) -> Result<ArrayRef> {
    let span = spans(call, 1)?;
    if part == Part::Epoch {
        return call.primitives::<Float64Type>(|row| Ok(span(row).seconds()));
    }
    call.primitives::<Int64Type>(|row| {
        part.of_span(span(row))
            .ok_or_else(|| call.error(format!("an interval has no {}", part.name())))
    })
}

/// Reads the argument at `position` by row, in its own zone.
pub(super) fn local_times(
    call: &Call,
    position: usize,
) -> Result<impl Fn(usize) -> Result<NaiveDateTime>> {
    let clock = Clock::of(&call.data_type(position))?;
    let values = call.integer(position)?;
    Ok(move |row| clock.local(values.at(row)).ok_or_else(|| call.out_of_range()))
}

fn last_day(call: &Call) -> Result<ArrayRef> {
    let local = local_times(call, 0)?;
    call.primitives::<Date32Type>(|row| {
        let date = local(row)?.date();
        Ok(date.to_epoch_days() - date.day() as i32 + i32::from(date.num_days_in_month()))
    })
}

fn from_millis(call: &Call) -> Result<ArrayRef> {
    let millis = convert(&call.array(0)?, &Int64)?;
    convert(&convert(&millis, &DataType::Timestamp(TimeUnit::Millisecond, None))?, &MICROS)
}

/// The nearest number of units of so many nanoseconds.
fn epoch_in(unit: i64) -> Form {
    let kernel = move |call: &Call| {
        let count = |nanos: i128| {
            let rounded = (nanos + nanos.signum() * i128::from(unit / 2)) / i128::from(unit);
            i64::try_from(rounded).map_err(|_| call.out_of_range())
        };
        if is_span(&call.data_type(0)) {
            let span = spans(call, 0)?;
            return call.primitives::<Int64Type>(|row| count(span(row).total_nanos()));
        }
        let clock = Clock::of(&call.data_type(0))?;
        let values = call.integer(0)?;
        call.primitives::<Int64Type>(|row| count(clock.nanos(values.at(row))))
    };
    Form::new(&[TEMPORAL], Int64, kernel)
}

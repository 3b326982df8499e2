//! `date_trunc`, `date_bin` and `time_bucket`.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::datatypes::DataType::{Date32, Int64, Timestamp};
use arrow::datatypes::{Int64Type, IntervalMonthDayNanoType, TimeUnit};
use chrono::{Datelike, Days, NaiveDate, NaiveTime, TimeDelta, Timelike, Weekday};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::functions::datetime;
use skipstone_exact::{Divisor, Typed, cast};
use skipstone_machine::cpu::range;

use super::clock::{Clock, DAY, SECOND, is_utc};
use super::part::Part;
use super::span::{INTERVAL_TYPE, Span, spans};
use crate::function::parameter::{
    DATE, INTERVAL, Parameter, SPAN, TIME, TIMESTAMP, UTF8, is_untyped, kept_if,
};
use crate::function::{Call, Form, Returns, Udf, apply, convert, define, replace};

const STEADY_TIMESTAMP: Parameter = Parameter::new("timestamp", |given| {
    kept_if(matches!(given, Timestamp(_, zone) if zone.as_deref().is_none_or(is_utc)), given)
});

const ORIGIN: Parameter = Parameter::new("timestamp", |given| match given {
    Timestamp(_, zone) => Some(Timestamp(TimeUnit::Nanosecond, zone.clone())),
    _ => {
        (given.is_temporal() || is_untyped(given)).then_some(Timestamp(TimeUnit::Nanosecond, None))
    }
})
.sharing_zone();

pub(super) fn functions() -> [Udf; 3] {
    let truncating = |parameter| Form::new(&[UTF8, parameter], Returns::Argument(1), timestamps);
    let date_trunc = replace(
        datetime::date_trunc(),
        [
            truncating(STEADY_TIMESTAMP).rewritten_like(datetime::date_trunc()),
            truncating(TIMESTAMP),
            Form::delegating(&[UTF8, TIME], datetime::date_trunc()),
            Form::new(&[UTF8, SPAN], INTERVAL_TYPE, intervals),
        ],
    );
    // DataFusion's own signature casts every timestamp with an origin to nanoseconds.
    let date_bin = replace(
        datetime::date_bin(),
        [
            Form::delegating(&[INTERVAL, TIMESTAMP, ORIGIN], datetime::date_bin()).optional(1),
            Form::delegating(&[INTERVAL, TIME, TIME], datetime::date_bin()).optional(1),
        ],
    );
    let bucketing = |parameter| {
        let date_bin = date_bin.clone();
        let date_trunc = date_trunc.clone();
        let expand = move |args: &[Typed]| time_bucket(&date_bin, &date_trunc, args);
        Form::expanding(&[INTERVAL, parameter, TIMESTAMP], expand).optional(1)
    };
    let time_bucket = define(&["time_bucket"], [bucketing(DATE), bucketing(TIMESTAMP)]);
    [date_trunc, date_bin, time_bucket]
}

pub(super) fn unit(call: &Call) -> Result<Part> {
    let name = call
        .constant_text(0)
        .ok_or_else(|| call.error("the unit must be a constant, such as 'day'"))?;
    let part = Part::parse(name).filter(|part| *part != Part::Era);
    part.ok_or_else(|| call.error(format!("'{name}' is not a unit of time, such as 'day'")))
}

fn timestamps(call: &Call) -> Result<ArrayRef> {
    let part = unit(call)?;
    let clock = Clock::of(&call.data_type(1))?;
    let values = convert(&call.array(1)?, &Int64)?;
    let values = values.as_primitive::<Int64Type>();
    // No zone is off UTC by a fraction of a second.
    let truncated = match part.nanos().filter(|nanos| clock.zone.is_none() || *nanos <= SECOND) {
        Some(nanos) => round_down(values, (nanos / clock.tick).max(1)).ok_or(()),
        None => values.try_unary(|value| truncate_locally(&clock, part, value).ok_or(())),
    };
    let truncated: ArrayRef = Arc::new(truncated.map_err(|()| call.out_of_range())?);
    clock.timestamps(&truncated)
}

/// Each of `values` as a multiple of `step`, unless one has none below it.
fn round_down(values: &Int64Array, step: i64) -> Option<Int64Array> {
    let divisor = Divisor::new(step)?;
    let multiples = divisor.each(values.values(), |steps, _| steps.wrapping_mul(step));
    let wraps = |value| divisor.floor(value).checked_mul(step).is_none();
    let (least, _) = range(values.values()).unwrap_or_default();
    // What lies under a NULL does not count.
    let fails = wraps(least) && values.iter().flatten().any(wraps);
    (!fails).then(|| Int64Array::new(multiples.into(), values.nulls().cloned()))
}

fn truncate_locally(clock: &Clock, part: Part, value: i64) -> Option<i64> {
    let offset = clock.offset(value)?;
    let local = clock.utc(value)?.checked_add_signed(TimeDelta::seconds(offset))?;
    let seconds = local.num_seconds_from_midnight();
    let start = match part.nanos() {
        Some(nanos) => {
            let seconds = seconds - seconds % (nanos / SECOND) as u32;
            local.date().and_time(NaiveTime::from_num_seconds_from_midnight_opt(seconds, 0)?)
        }
        None => first_day(part, local.date())?.into(),
    };
    clock.value(start, Some(offset))
}

fn first_day(part: Part, date: NaiveDate) -> Option<NaiveDate> {
    match (part, part.months()) {
        (Part::Month, _) => date.with_day(1),
        (Part::Quarter, _) => NaiveDate::from_ymd_opt(date.year(), date.month0() / 3 * 3 + 1, 1),
        (Part::IsoYear, _) => NaiveDate::from_isoywd_opt(date.iso_week().year(), 1, Weekday::Mon),
        (_, Some(months)) => {
            NaiveDate::from_yo_opt(date.year() - date.year() % (months / 12) as i32, 1)
        }
        (_, None) => date.checked_sub_days(Days::new(date.weekday().num_days_from_monday().into())),
    }
}

fn intervals(call: &Call) -> Result<ArrayRef> {
    let part = unit(call)?;
    let span = spans(call, 1)?;
    call.primitives::<IntervalMonthDayNanoType>(|row| {
        let Span { months, days, nanos } = span(row);
        let truncated = match (part.months(), part.nanos()) {
            (Some(step), _) => Span { months: months - months % step, days: 0, nanos: 0 },
            (_, Some(DAY)) => Span { months, days, nanos: 0 },
            (_, Some(step)) => Span { months, days, nanos: nanos - nanos % step },
            _ if part == Part::IsoYear => Span { months: months - months % 12, days: 0, nanos: 0 },
            _ => Span { months, days: days - days % 7, nanos: 0 },
        };
        truncated.interval().ok_or_else(|| call.out_of_range())
    })
}

/// Buckets of months start in January 2000, and others on the first Monday of that year.
fn time_bucket(date_bin: &Udf, date_trunc: &Udf, args: &[Typed]) -> Result<Typed> {
    let Some(ScalarValue::IntervalMonthDayNano(width)) = args[0].expr.as_literal() else {
        return plan_err!("the width of time_bucket must be a constant interval");
    };
    let months = width.map_or(0, |width| width.months);
    let day_of_2000 = |day: i64| {
        Typed::literal(ScalarValue::TimestampNanosecond(
            Some((10_956 + day) * DAY),
            Some("UTC".into()),
        ))
    };
    let origin = match (args.get(2), months) {
        (Some(origin), 0) => Some(origin.clone()),
        (Some(origin), _) => Some(apply(date_trunc, &[Typed::literal("month"), origin.clone()])?),
        (None, 0) => Some(day_of_2000(3)),
        // They also start in 1970, and zones are skipped only if there is no origin.
        (None, _) if 360 % months == 0 => None,
        (None, _) => Some(day_of_2000(1)),
    };
    let bin_args: Vec<_> = args[..2].iter().cloned().chain(origin).collect();
    let bucket = apply(date_bin, &bin_args)?;
    if matches!(args[1].data_type, Timestamp(..)) { Ok(bucket) } else { cast(bucket, &Date32) }
}

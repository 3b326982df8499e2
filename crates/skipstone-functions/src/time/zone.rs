//! `timezone`, which AT TIME ZONE calls.

use arrow::array::ArrayRef;
use arrow::array::timezone::Tz;
use arrow::datatypes::DataType::{self, Timestamp};
use arrow::datatypes::Int64Type;
use chrono::{Datelike, NaiveDate, NaiveDateTime};
use datafusion::common::Result;
use datafusion::functions::datetime;
use datafusion::logical_expr::ReturnFieldArgs;

use super::clock::{Clock, SECOND, offset_at, offset_of_local};
use crate::function::parameter::{Parameter, TEXT, TIMESTAMP, is_untyped, utc_micros};
use crate::function::{Call, Form, Returns, Udf, replace};
use crate::text::initcap;

/// Text is an instant, as in PostgreSQL.
const INSTANT: Parameter = Parameter::new("timestamp", |given| is_untyped(given).then(utc_micros));

/// The last year for which the zone tables list the changes of the clocks.
const LAST_LISTED_YEAR: i32 = 2099;

pub(super) fn function() -> Udf {
    let form = |parameter| Form::new(&[TEXT, parameter], Returns::Computed(result_type), timezone);
    replace(datetime::timezone(), [form(INSTANT), form(TIMESTAMP)])
}

/// An instant becomes a local time, and a local time an instant, which is shown in UTC.
fn result_type(args: ReturnFieldArgs) -> Result<DataType> {
    Ok(match args.arg_fields[1].data_type() {
        Timestamp(unit, Some(_)) => Timestamp(*unit, None),
        Timestamp(unit, None) => Timestamp(*unit, Some("UTC".into())),
        other => other.clone(),
    })
}

fn timezone(call: &Call) -> Result<ArrayRef> {
    let names = call.text(0)?;
    let values = call.integer(1)?;
    let is_instant = matches!(call.data_type(1), Timestamp(_, Some(_)));
    let clock = Clock::of(call.return_type())?;
    let mut last = None;
    let moved = call.primitives::<Int64Type>(|row| {
        let zone = match last {
            Some((name, zone)) if name == names.at(row) => zone,
            _ => parse_zone(call, names.at(row))?,
        };
        last = Some((names.at(row), zone));
        let shifted = || {
            let time = in_listed_year(clock.utc(values.at(row))?)?;
            let seconds = if is_instant {
                offset_at(&zone, &time)
            } else {
                -offset_of_local(&zone, &time, None)?
            };
            values.at(row).checked_add(seconds * (SECOND / clock.tick))
        };
        shifted().ok_or_else(|| call.out_of_range())
    })?;
    clock.timestamps(&moved)
}

fn parse_zone(call: &Call, name: &str) -> Result<Tz> {
    // PostgreSQL reads '+02:00' as west of Greenwich, and most else as east.
    if name.starts_with(['+', '-']) && name.contains(|digit| matches!(digit, '1'..='9')) {
        return Err(call.error(format!(
            "the sign of '{name}' is ambiguous: name a zone, such as 'Europe/Paris'"
        )));
    }
    let zone = name.parse().or_else(|_| name.to_uppercase().parse());
    let zone = zone.or_else(|_| initcap(name).parse());
    zone.map_err(|_| call.error(format!("'{name}' is not a time zone, such as 'Europe/Paris'")))
}

/// The same day of a year with the same weekdays, in which the clocks change alike.
fn in_listed_year(time: NaiveDateTime) -> Option<NaiveDateTime> {
    if time.year() <= LAST_LISTED_YEAR {
        return Some(time);
    }
    let calendar =
        |year| NaiveDate::from_yo_opt(year, 1).map(|first| (first.weekday(), first.leap_year()));
    let wanted = calendar(time.year());
    time.with_year(
        (LAST_LISTED_YEAR - 27..=LAST_LISTED_YEAR).rfind(|year| calendar(*year) == wanted)?,
    )
}

//! `date_diff` and `date_add`.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType::{Int64, Timestamp};
use arrow::datatypes::Int64Type;
use chrono::Datelike;
use datafusion::common::Result;
use datafusion::logical_expr::Operator;
use skipstone_exact::{Typed, arithmetic};

use super::clock::{Clock, DAY, SECOND};
use super::part::Part;
use super::truncate::unit;
use crate::function::parameter::{DATE, INTERVAL, SIZED_INTEGER, TIME, TIMESTAMP, UTF8};
use crate::function::{Call, Form, Udf, define};

pub(super) fn functions() -> [Udf; 2] {
    let add = |args: &[Typed]| arithmetic(args[0].clone(), Operator::Plus, args[1].clone());
    [
        define(
            &["date_diff", "datediff"],
            [
                Form::new(&[UTF8, TIMESTAMP, TIMESTAMP.sharing_zone()], Int64, date_diff),
                Form::new(&[UTF8, TIME, TIME], Int64, date_diff),
            ],
        ),
        define(
            &["date_add"],
            [[DATE, SIZED_INTEGER], [TIMESTAMP, INTERVAL], [TIME, INTERVAL]]
                .map(|types| Form::expanding(&types, add)),
        ),
    ]
}

/// The boundaries of the unit that lie between two times. Weeks alone are counted whole.
fn date_diff(call: &Call) -> Result<ArrayRef> {
    let part = unit(call)?;
    let has_date = matches!(call.data_type(1), Timestamp(..));
    if !has_date && part.nanos().is_none_or(|nanos| nanos == DAY) {
        return Err(call.error(format!("a time has no {}", part.name())));
    }
    let start_clock = Clock::of(&call.data_type(1))?;
    let end_clock = Clock::of(&call.data_type(2))?;
    let start = call.integer(1)?;
    let end = call.integer(2)?;
    let per_unit = if matches!(part, Part::Week | Part::YearWeek) { 7 } else { 1 };
    let difference = |row| {
        let units =
            count(&end_clock, part, end.at(row))? - count(&start_clock, part, start.at(row))?;
        Some(i64::try_from(units).ok()? / per_unit)
    };
    call.primitives::<Int64Type>(|row| difference(row).ok_or_else(|| call.out_of_range()))
}

/// The number of the unit that holds a time, or for weeks that of its day.
fn count(clock: &Clock, part: Part, value: i64) -> Option<i128> {
    if let Some(length) = part.nanos().filter(|nanos| *nanos < DAY) {
        // Hours start by the local clock, but one that is repeated or skipped counts as it passes.
        let shift = clock.offset(value)? * SECOND % length;
        return Some((clock.nanos(value) + i128::from(shift)).div_euclid(length.into()));
    }
    let date = clock.local(value)?.date();
    let year = i64::from(date.year());
    let count = match part.months() {
        Some(months @ ..12) => (year * 12 + i64::from(date.month0())).div_euclid(months),
        Some(months) => year / (months / 12),
        None if part == Part::IsoYear => date.iso_week().year().into(),
        None => date.to_epoch_days().into(),
    };
    Some(count.into())
}

//! `range` and `generate_series`, which also includes its end.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use arrow::datatypes::{DataType, Int64Type, IntervalMonthDayNanoType};
use datafusion::common::Result;
use datafusion::functions_nested::range::{gen_series_udf, range_udf};
use datafusion::logical_expr::ReturnFieldArgs;

use super::items::lists_of;
use crate::function::parameter::{INTEGER, INTERVAL, Parameter, TIMESTAMP};
use crate::function::{Call, Form, Returns, Udf, replace};
use crate::time::Clock;

/// Text is not taken for an integer, since it may be a timestamp.
const BOUND: Parameter = Parameter::new("integer", |given| {
    (given.is_integer() || given.is_null()).then_some(DataType::Int64)
});

pub(super) fn functions() -> [Udf; 2] {
    [series(range_udf(), false), series(gen_series_udf(), true)]
}

fn series(original: Udf, includes_end: bool) -> Udf {
    let integer_list = DataType::new_list(DataType::Int64, true);
    let forms = [
        Form::new(&[BOUND, BOUND, INTEGER], integer_list, move |call| integers(call, includes_end))
            .optional(2),
        Form::new(
            &[TIMESTAMP, TIMESTAMP.sharing_zone(), INTERVAL],
            Returns::Computed(list_of_first),
            move |call| timestamps(call, includes_end),
        ),
    ];
    replace(original, forms)
}

fn list_of_first(args: ReturnFieldArgs) -> Result<DataType> {
    Ok(DataType::new_list(args.arg_fields[0].data_type().clone(), true))
}

fn integers(call: &Call, includes_end: bool) -> Result<ArrayRef> {
    let first = call.integer(0)?;
    let second = call.integer(1)?;
    let step = call.primitive::<Int64Type>(2, 1)?;
    let mut values = Vec::new();
    let fill_row = |row| {
        let start = i128::from(if call.len() == 1 { 0 } else { first.at(row) });
        let end = i128::from(if call.len() == 1 { first.at(row) } else { second.at(row) });
        let step = i128::from(step.at(row));
        if step == 0 {
            return Err(call.error("the step must not be zero"));
        }
        let distance = (end - start) * step.signum() + i128::from(includes_end);
        let count = (distance.max(0) + step.abs() - 1) / step.abs();
        let bytes = (values.len() as i128 + count) * 8;
        call.check_size(bytes.try_into().unwrap_or(usize::MAX))?;
        values.extend((0..count).map(|nth| (start + nth * step) as i64));
        Ok(Some(count as usize))
    };
    let lengths = call.each_row(fill_row).collect::<Result<Vec<_>>>()?;
    lists_of(Arc::new(Int64Array::from(values)), &lengths)
}

/// Each is a step after the one before, so that a series by months stays on the 29th after February.
fn timestamps(call: &Call, includes_end: bool) -> Result<ArrayRef> {
    let clock = Clock::of(&call.data_type(0))?;
    let end_clock = Clock::of(&call.data_type(1))?;
    let start = call.integer(0)?;
    let end = call.integer(1)?;
    let step = call.primitive::<IntervalMonthDayNanoType>(2, 0)?;
    let mut values = Vec::new();
    let fill_row = |row| {
        let step = step.at(row);
        let parts = [step.months.into(), step.days.into(), step.nanoseconds];
        let rises = parts.iter().any(|part| *part > 0);
        if rises == parts.iter().any(|part| *part < 0) {
            return Err(call.error("the step must be all positive or all negative"));
        }
        if step.nanoseconds % clock.tick != 0 {
            return Err(call.error("the step is finer than the timestamps"));
        }
        let direction = if rises { 1 } else { -1 };
        let remaining = |value| (end_clock.nanos(end.at(row)) - clock.nanos(value)) * direction;
        // No step is longer than this, so the series is at least so long.
        let longest =
            (i128::from(step.months) * 32 + i128::from(step.days) * 2) * 86_400_000_000_000;
        let fewest =
            remaining(start.at(row)).max(0) / (longest + i128::from(step.nanoseconds)).abs();
        call.check_size((fewest * 8).try_into().unwrap_or(usize::MAX))?;

        let before = values.len();
        let mut value = start.at(row);
        while remaining(value) + i128::from(includes_end) > 0 {
            call.check_size(values.len() * 8)?;
            values.push(value);
            value = clock.add(value, step).ok_or_else(|| call.out_of_range())?;
        }
        Ok(Some(values.len() - before))
    };
    let lengths = call.each_row(fill_row).collect::<Result<Vec<_>>>()?;
    let values: ArrayRef = Arc::new(Int64Array::from(values));
    lists_of(clock.timestamps(&values)?, &lengths)
}

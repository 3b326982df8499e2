//! Times as text, by the patterns of PostgreSQL (`YYYY-MM`) and of DuckDB (`%Y-%m`).
//!
//! Both kinds of pattern become a list of items, which one printer and one reader follow.

mod duckdb;
mod item;
mod postgres;
mod print;
mod read;

use std::sync::Arc;

use arrow::array::{ArrayRef, TimestampMicrosecondArray};
use arrow::datatypes::DataType::{self, Date32, Time32, Time64, Timestamp, Utf8};
use arrow::datatypes::{Date32Type, Int64Type, TimeUnit};
use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::functions::datetime;
use datafusion::logical_expr::ReturnFieldArgs;
use skipstone_exact::Typed;

use self::item::Item;
use self::print::Printed;
use self::read::Reading;
use super::clock::Clock;
use super::span::{Span, is_span, spans, to_micros};
use crate::function::parameter::{MICROS, Parameter, TEMPORAL, TEXT, TIMESTAMP, UTF8, utc_micros};
use crate::function::{Call, Form, Returns, Udf, apply, define, replace};

const NUMBER: Parameter =
    Parameter::new("number", |given| given.is_numeric().then_some(DataType::Float64));

/// A date or a timestamp that is not given as text.
const TYPED_TIMESTAMP: Parameter = Parameter::new("timestamp", |given| match given {
    Timestamp(..) => Some(given.clone()),
    _ => matches!(given, Date32 | DataType::Date64).then_some(MICROS),
});

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    DuckDb,
    Postgres,
}

pub(super) fn functions() -> Vec<Udf> {
    let strftime = define(
        &["strftime"],
        [
            Form::new(&[TEXT, TYPED_TIMESTAMP], Utf8, |call| {
                print_all(call, Dialect::DuckDb, 1, 0)
            }),
            Form::new(&[TIMESTAMP, TEXT], Utf8, |call| print_all(call, Dialect::DuckDb, 0, 1)),
        ],
    );
    let name_of = |name: &str, pattern: &'static str| {
        let strftime = strftime.clone();
        let expand =
            move |args: &[Typed]| apply(&strftime, &[args[0].clone(), Typed::literal(pattern)]);
        define(&[name], [Form::expanding(&[TIMESTAMP], expand)])
    };
    let strptime = |name: &str, fails: bool| {
        let kernel = move |call: &Call| read_timestamps(call, Dialect::DuckDb, fails);
        define(&[name], [Form::new(&[TEXT, TEXT], Returns::Computed(strptime_type), kernel)])
    };
    vec![
        name_of("dayname", "%A"),
        name_of("monthname", "%B"),
        strftime,
        strptime("strptime", true),
        strptime("try_strptime", false),
        define(&["to_char"], [Form::new(&[TEMPORAL, UTF8], Utf8, to_char)]),
        define(&["date_format"], [Form::delegating(&[TEMPORAL, UTF8], datetime::to_char())]),
        replace(
            datetime::to_date(),
            [Form::new(&[TEXT, TEXT], Date32, to_date), Form::unchanged(datetime::to_date())],
        ),
        replace(
            original_to_timestamp(),
            [
                Form::new(&[NUMBER], utc_micros(), from_seconds),
                Form::new(&[TEXT, TEXT], Returns::Computed(to_timestamp_type), to_timestamp),
                Form::unchanged(original_to_timestamp()),
            ],
        ),
    ]
}

fn original_to_timestamp() -> Udf {
    datetime::to_timestamp(&ConfigOptions::default())
}

/// In the functions that DataFusion has, a pattern with a `%` keeps the meaning it has there.
fn is_chrono(pattern: &str) -> bool {
    pattern.contains('%')
}

fn constant_pattern<'a>(args: &ReturnFieldArgs<'a>) -> Option<&'a str> {
    (*args.scalar_arguments.get(1)?)?.try_as_str()?
}

/// The items of a pattern, which is parsed again only when it changes.
struct Pattern<'a> {
    dialect: Dialect,
    text: &'a str,
    items: Vec<Item<'a>>,
}

impl<'a> Pattern<'a> {
    fn new(dialect: Dialect) -> Self {
        Self { dialect, text: "", items: Vec::new() }
    }

    fn items(&mut self, call: &Call, text: &'a str) -> Result<&[Item<'a>]> {
        if text != self.text {
            let items = match self.dialect {
                Dialect::DuckDb => duckdb::parse(text),
                Dialect::Postgres => postgres::parse(text),
            };
            self.items =
                items.map_err(|code| call.error(format!("cannot use {code} in a pattern")))?;
            self.text = text;
        }
        Ok(&self.items)
    }
}

/// `value` and `pattern` are the positions of those arguments.
fn print_all(call: &Call, dialect: Dialect, value: usize, pattern: usize) -> Result<ArrayRef> {
    let data_type = call.data_type(value);
    let texts = call.text(pattern)?;
    let mut pattern = Pattern::new(dialect);
    let mut print = |row, printed: Printed| {
        let items = pattern.items(call, texts.at(row))?;
        if items.is_empty() && dialect == Dialect::Postgres {
            return Ok(None);
        }
        let refusal = || call.error(format!("'{}' cannot print this {data_type}", texts.at(row)));
        printed.print(items).ok_or_else(refusal).map(Some)
    };
    if is_span(&data_type) {
        let span = spans(call, value)?;
        return call.texts(|row| print(row, Printed::Span(span(row))));
    }
    let clock = Clock::of(&data_type)?;
    let values = call.integer(value)?;
    let zone = if let Timestamp(_, zone) = &data_type { zone.as_deref() } else { None };
    call.texts(|row| {
        let value = values.at(row);
        if matches!(data_type, Time32(_) | Time64(_)) {
            return print(
                row,
                Printed::Span(Span { months: 0, days: 0, nanos: value.saturating_mul(clock.tick) }),
            );
        }
        let (local, offset) =
            clock.local(value).zip(clock.offset(value)).ok_or_else(|| call.out_of_range())?;
        print(row, Printed::Moment { local, offset, zone })
    })
}

/// Whether the patterns, which are the second argument, are for DataFusion to follow.
fn is_all_chrono(call: &Call) -> Result<bool> {
    let patterns = call.text(1)?;
    let mut kinds = (0..call.rows).filter_map(|row| patterns.get(row)).map(is_chrono);
    let first = kinds.next().unwrap_or(false);
    if call.constant(1).is_none() && kinds.any(|kind| kind != first) {
        return Err(call.error("cannot mix patterns such as '%Y' and 'YYYY' in one column"));
    }
    Ok(first)
}

fn to_char(call: &Call) -> Result<ArrayRef> {
    if is_all_chrono(call)? {
        call.delegate(&datetime::to_char())
    } else {
        print_all(call, Dialect::Postgres, 0, 1)
    }
}

fn read_all(call: &Call, dialect: Dialect, fails: bool) -> Result<Vec<Option<Reading>>> {
    let texts = call.text(0)?;
    let patterns = call.text(1)?;
    let mut pattern = Pattern::new(dialect);
    let read_row = |row| {
        let reading = read::read(texts.at(row), pattern.items(call, patterns.at(row))?, dialect);
        if reading.is_none() && fails {
            return Err(call.error(format!(
                "cannot read '{}' as '{}'",
                texts.at(row),
                patterns.at(row)
            )));
        }
        Ok(reading)
    };
    call.each_row(read_row).collect()
}

fn read_timestamps(call: &Call, dialect: Dialect, fails: bool) -> Result<ArrayRef> {
    let readings = read_all(call, dialect, fails)?;
    let micros: TimestampMicrosecondArray =
        readings.iter().map(|reading| reading.as_ref().map(Reading::micros)).collect();
    Ok(Arc::new(micros.with_timezone("UTC")))
}

fn to_date(call: &Call) -> Result<ArrayRef> {
    if is_all_chrono(call)? {
        return call.delegate(&datetime::to_date());
    }
    let readings = read_all(call, Dialect::Postgres, true)?;
    call.primitives::<Date32Type>(|row| {
        Ok(readings[row].as_ref().map_or(0, |reading| reading.local.date().to_epoch_days()))
    })
}

fn to_timestamp_type(args: ReturnFieldArgs) -> Result<DataType> {
    let is_postgres = constant_pattern(&args).is_some_and(|pattern| !is_chrono(pattern));
    Ok(if is_postgres { utc_micros() } else { Timestamp(TimeUnit::Nanosecond, None) })
}

fn to_timestamp(call: &Call) -> Result<ArrayRef> {
    if is_all_chrono(call)? {
        call.delegate(&original_to_timestamp())
    } else {
        read_timestamps(call, Dialect::Postgres, true)
    }
}

fn strptime_type(args: ReturnFieldArgs) -> Result<DataType> {
    Ok(if constant_pattern(&args).is_some_and(|pattern| pattern.contains("%z")) {
        utc_micros()
    } else {
        MICROS
    })
}

fn from_seconds(call: &Call) -> Result<ArrayRef> {
    let seconds = call.double(0)?;
    let micros = call.primitives::<Int64Type>(|row| {
        to_micros(seconds.at(row), 1_000_000).ok_or_else(|| call.out_of_range())
    })?;
    Clock::of(&utc_micros())?.timestamps(&micros)
}

//! The functions on JSON text. `skipstone-json` has their meaning.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array};
use arrow::datatypes::DataType::{Boolean, Float64, Int64, Utf8};
use datafusion::common::Result;
use skipstone_json::{Function, Reading, Selector, Style, Value};

use crate::function::parameter::{INTEGER, PRINTED, TEXT};
use crate::function::{Call, Form, Udf, define};

pub(super) fn functions() -> Vec<Udf> {
    let is_valid = Form::new(&[TEXT], Boolean, |call| {
        let documents = call.text(0)?;
        call.booleans(|row| Ok(skipstone_json::check(documents.at(row)).is_ok()))
    });
    let accesses = Function::ALL.map(|function| define(function.names, forms(function)));
    [&accesses[..], &[define(&["json_valid"], [is_valid])]].concat()
}

fn forms(function: Function) -> Vec<Form> {
    let returns = match function.reading {
        Reading::Json(_) | Reading::Text | Reading::String => Utf8,
        Reading::Int | Reading::Length => Int64,
        Reading::Float => Float64,
        Reading::Bool | Reading::Exists | Reading::Contains => Boolean,
    };
    let form = |parameters| Form::new(parameters, returns.clone(), move |it| run(function, it));
    match function.reading {
        Reading::Contains => vec![form(&[TEXT, TEXT, PRINTED])],
        Reading::Length => vec![form(&[TEXT, TEXT]).optional(1)],
        _ if function.takes_numbers() => vec![form(&[TEXT, TEXT]), form(&[TEXT, INTEGER])],
        _ => vec![form(&[TEXT, TEXT])],
    }
}

type Read<T> = skipstone_json::Result<Option<T>>;

fn run(function: Function, call: &Call) -> Result<ArrayRef> {
    let text = |style, value: Option<Value>| -> Read<String> {
        let text = value.map(|value| value.to_text(style)).transpose()?;
        Ok(text.flatten().map(String::from))
    };
    match function.reading {
        Reading::Json(style) => call.texts(reader(function, call, |_, value| {
            value.map(|value| value.to_json(style)).transpose()
        })?),
        Reading::Text => call.texts(reader(function, call, |_, it| text(Style::DuckDb, it))?),
        Reading::String => call.texts(reader(function, call, |_, value| {
            text(Style::Lance, value.filter(|value| !value.is_container()))
        })?),
        Reading::Int => {
            column::<Int64Array, _>(function, call, |_, it| Ok(it.and_then(|it| it.to_int())))
        }
        Reading::Float => {
            column::<Float64Array, _>(function, call, |_, it| Ok(it.and_then(|it| it.to_float())))
        }
        Reading::Bool => {
            column::<BooleanArray, _>(function, call, |_, it| Ok(it.and_then(|it| it.to_bool())))
        }
        Reading::Exists => {
            column::<BooleanArray, _>(function, call, |_, it| Ok(Some(it.is_some())))
        }
        Reading::Length => column::<Int64Array, _>(function, call, |_, value| {
            let Some(Value::Array(array)) = value else { return Ok(None) };
            Ok(Some(Value::items(array)?.len() as i64))
        }),
        Reading::Contains => {
            let sought = call.text(2)?;
            column::<BooleanArray, _>(function, call, |row, it| contains(it, sought.at(row)))
        }
    }
}

fn contains(value: Option<Value>, sought: &str) -> Read<bool> {
    if let Some(Value::Array(array)) = value {
        for item in Value::items(array)? {
            if Value::parse(item)?.is_spelled(sought)? {
                return Ok(Some(true));
            }
        }
    }
    Ok(Some(false))
}

fn column<A: FromIterator<Option<T>> + arrow::array::Array + 'static, T>(
    function: Function,
    call: &Call,
    read: impl Fn(usize, Option<Value>) -> Read<T>,
) -> Result<ArrayRef> {
    Ok(Arc::new(call.each_row(reader(function, call, read)?).collect::<Result<A>>()?))
}

/// For each row, what `read` makes of its number and of the value at its path.
fn reader<T>(
    function: Function,
    call: &Call,
    read: impl Fn(usize, Option<Value>) -> Read<T>,
) -> Result<impl FnMut(usize) -> Result<Option<T>>> {
    let documents = call.text(0)?;
    let is_position = call.len() > 1 && call.data_type(1) == Int64;
    let positions = is_position.then(|| call.integer(1)).transpose()?;
    let paths = call.text(1)?;
    let access_at = move |row| {
        let selector = match &positions {
            Some(positions) => Selector::Number(positions.at(row)),
            None => Selector::Text(paths.at(row)),
        };
        function.access(selector).map_err(|error| call.error(error))
    };
    let is_constant = call.len() == 1 || call.constant(1).is_some();
    let constant = is_constant.then(|| access_at(0)).transpose()?;
    Ok(move |row| {
        let access = match &constant {
            Some(access) => access,
            None => &access_at(row)?,
        };
        let document = documents.at(row);
        access.find(document, |value| read(row, value)).map_err(|error| {
            let start: String = document.chars().take(60).flat_map(char::escape_debug).collect();
            call.error(format_args!(
                "cannot read `{start}`: {error}; `json_valid` tells which rows can be"
            ))
        })
    })
}

//! Edge values, a line each. An answer that starts with `!` is part of an error.

use arrow::array::{ArrayRef, new_null_array};
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{IntervalUnit, TimeUnit};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::Operator;
use skipstone_exact::{Typed, arithmetic, cast, negate, try_cast};

use crate::{column, parsed, printed, run};

fn data_type(name: &str) -> DataType {
    match name {
        "text" => Utf8,
        "ts" => Timestamp(TimeUnit::Microsecond, None),
        "utc" => Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        "paris" => Timestamp(TimeUnit::Microsecond, Some("Europe/Paris".into())),
        "interval" => Interval(IntervalUnit::MonthDayNano),
        _ => name.parse().unwrap(),
    }
}

fn value(text: &str, type_name: &str) -> ArrayRef {
    match text {
        "NULL" => new_null_array(&data_type(type_name), 1),
        _ => parsed(&[Some(text.trim_matches('"'))], &data_type(type_name)),
    }
}

/// The value as a column, and as a literal.
fn forms(name: &str, value: &ArrayRef) -> [Typed; 2] {
    [
        column(name, value.data_type()),
        Typed::literal(ScalarValue::try_from_array(value, 0).unwrap()),
    ]
}

/// Runs `answers` on the fields of each line but the last, which is what they must all be.
fn check(lines: &str, answers: impl Fn(&[&str]) -> Vec<Result<String>>) {
    let mut wrong = Vec::new();
    for line in lines.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let fields: Vec<_> = line.split('|').map(str::trim).collect();
        let (expected, question) = fields.split_last().unwrap();
        for answer in answers(question) {
            let is_right = match (&answer, expected.strip_prefix('!')) {
                (Err(error), Some(part)) => error.to_string().contains(part),
                (Ok(answer), None) => answer == expected,
                _ => false,
            };
            if !is_right {
                wrong.push(format!("{line}: {answer:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn casts() {
    check(include_str!("casts.txt"), |fields| {
        let input = value(fields[0], fields[1]);
        let to = data_type(fields[2]);
        let answer = |form: Typed| {
            let tried = printed(&run(try_cast(form.clone(), &to)?, &[&input]).unwrap()).remove(0);
            let answer = run(cast(form, &to)?, &[&input]).map(|values| printed(&values).remove(0));
            assert_eq!(answer.as_deref().unwrap_or("NULL"), tried, "{fields:?}");
            answer
        };
        forms("a", &input).map(answer).into()
    });
}

#[test]
fn operators() {
    check(include_str!("operators.txt"), |fields| {
        let (left, right) = (value(fields[0], fields[1]), value(fields[3], fields[4]));
        let op = match fields[2] {
            "+" => Operator::Plus,
            "-" => Operator::Minus,
            "*" => Operator::Multiply,
            "/" => Operator::Divide,
            _ => Operator::Modulo,
        };
        let answer = |a, b| Ok(printed(&run(arithmetic(a, op, b)?, &[&left, &right])?).remove(0));
        let with_each_right = |a: Typed| forms("b", &right).map(|b| answer(a.clone(), b));
        forms("a", &left).into_iter().flat_map(with_each_right).collect()
    });
}

#[test]
fn signs() {
    let lines = "-128 | Int8 | !overflow
        -127 | Int8 | 127
        255 | UInt8 | -255
        18446744073709551615 | UInt64 | -18446744073709551615
        0 | Float64 | -0.0
        1.5 | Decimal128(2, 1) | -1.5
        1 month -1 day | interval | -1 month 1 day
        1 hour | Duration(s) | -01:00:00
        NULL | Null | NULL
        2020-01-01 | Date32 | !a sign needs a number, not DATE";
    check(lines, |fields| {
        let input = value(fields[0], fields[1]);
        let answer = |form| Ok(printed(&run(negate(form)?, &[&input])?).remove(0));
        forms("a", &input).map(answer).into()
    });
}

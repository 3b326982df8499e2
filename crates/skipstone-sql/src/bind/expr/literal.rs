//! Literals.

use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::Operator;
use datafusion::sql::sqlparser::ast::{self, DateTimeField, Value, ValueWithSpan};
use skipstone_exact::{Typed, arithmetic, cast, cast_value};

use crate::bind::Binder;
use crate::bind::scope::Scope;
use crate::error::{quote, refuse, refuse_any};
use crate::types::{INTERVAL, cast_target, number, untyped_text};

impl Binder<'_> {
    pub(super) fn literal(&mut self, literal: &ValueWithSpan) -> Result<Typed> {
        use Value::*;
        let ValueWithSpan { value, span } = literal;
        Ok(match value {
            Null => Typed::literal(ScalarValue::Null),
            Boolean(truth) => Typed::literal(*truth),
            Number(digits, false) => number_literal(digits)?,
            SingleQuotedString(text)
            | EscapedStringLiteral(text)
            | UnicodeStringLiteral(text)
            | NationalStringLiteral(text)
            | DollarQuotedString(ast::DollarQuotedString { value: text, tag: _ }) => {
                Typed::literal(text.as_str())
            }
            // The parser does not say whether it read `0xFF`, a number, or `X'FF'`, a blob.
            HexStringLiteral(digits)
                if span.end.column == span.start.column + 2 + digits.len() as u64 =>
            {
                match u64::from_str_radix(&digits.replace('_', ""), 16) {
                    Ok(number) => number_literal(&number.to_string())?,
                    Err(_) => {
                        return plan_err!("`0x` needs 1 to 16 digits; a blob is written X'FF'");
                    }
                }
            }
            HexStringLiteral(digits) => Typed::literal(ScalarValue::Binary(Some(bytes(digits)?))),
            Placeholder(name) => self.parameter(name)?,
            Number(_, true)
            | DoubleQuotedString(_)
            | TripleSingleQuotedString(_)
            | TripleDoubleQuotedString(_)
            | SingleQuotedByteStringLiteral(_)
            | DoubleQuotedByteStringLiteral(_)
            | TripleSingleQuotedByteStringLiteral(_)
            | TripleDoubleQuotedByteStringLiteral(_)
            | SingleQuotedRawStringLiteral(_)
            | DoubleQuotedRawStringLiteral(_)
            | TripleSingleQuotedRawStringLiteral(_)
            | TripleDoubleQuotedRawStringLiteral(_)
            | QuoteDelimitedStringLiteral(_)
            | NationalQuoteDelimitedStringLiteral(_) => {
                return refuse(format_args!("the literal {}", quote(value)));
            }
        })
    }

    /// Such as `DATE '2026-01-31'`.
    pub(super) fn typed_literal(&mut self, literal: &ast::TypedString) -> Result<Typed> {
        let ast::TypedString { data_type, value, uses_odbc_syntax: _ } = literal;
        let text = self.literal(value)?;
        let data_type = cast_target(&text, data_type)?;
        cast(text, &data_type)
    }

    pub(super) fn interval(&mut self, interval: &ast::Interval, scope: &Scope) -> Result<Typed> {
        let ast::Interval {
            value,
            leading_field,
            leading_precision,
            last_field,
            fractional_seconds_precision,
        } = interval;
        refuse_any(&[
            ("an interval with TO", last_field.is_some()),
            (
                "an interval with a precision",
                leading_precision.or(*fractional_seconds_precision).is_some(),
            ),
        ])?;
        let value = self.expr(value, scope)?;
        let amount = match untyped_text(&value).and_then(number) {
            Some(amount) => Typed::literal(amount),
            None if leading_field.is_none() && !value.data_type.is_numeric() => {
                return cast(value, &INTERVAL);
            }
            None if value.data_type.is_string() => cast(value, &DataType::Float64)?,
            None => value,
        };
        let unit = leading_field.as_ref().unwrap_or(&DateTimeField::Second);
        let keeps_fraction = matches!(
            unit,
            DateTimeField::Second
                | DateTimeField::Seconds
                | DateTimeField::Millisecond
                | DateTimeField::Milliseconds
        );
        let amount = if keeps_fraction || amount.data_type.is_integer() {
            amount
        } else {
            self.call("trunc", vec![amount])?
        };
        let one = cast_value(&format!("1 {unit}").to_lowercase().into(), &INTERVAL)?;
        Ok(self.fold(arithmetic(Typed::literal(one), Operator::Multiply, amount)?))
    }
}

pub(super) fn number_literal(text: &str) -> Result<Typed> {
    match number(text) {
        Some(number) => Ok(Typed::literal(number)),
        None => plan_err!("the number {} is out of range", quote(&text)),
    }
}

fn bytes(hexadecimal: &str) -> Result<Vec<u8>> {
    let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    match hexadecimal.as_bytes().rchunks(2).rev().map(byte).collect() {
        Some(bytes) => Ok(bytes),
        None => plan_err!("{} is not hexadecimal", quote(&hexadecimal)),
    }
}

//! Base 64, hexadecimal and hashes.

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::DataType::{Int32, LargeUtf8, UInt64, Utf8};
use arrow::datatypes::UInt64Type;
use datafusion::common::{Result, ScalarValue};
use datafusion::functions::{encoding, string};
use datafusion::logical_expr::ColumnarValue;
use skipstone_exact::Typed;

use crate::function::parameter::{BLOB, PRINTED, Parameter, SIZED_INTEGER, TEXT, kept_if};
use crate::function::{Call, Form, Udf, apply, convert, define, replace};

const INT32: Parameter = Parameter::new("integer", |given| kept_if(*given == Int32, given));

/// The length of a line of PostgreSQL's base 64.
const LINE: usize = 76;

pub(super) fn functions() -> [Udf; 5] {
    [
        replace(encoding::encode(), [Form::typed_like(encoding::encode(), encode)]),
        replace(encoding::decode(), [Form::typed_like(encoding::decode(), decode)]),
        replace(
            string::to_hex(),
            [Form::new(&[INT32], Utf8, narrow_hex), Form::unchanged(string::to_hex())],
        ),
        define(
            &["hex"],
            [SIZED_INTEGER, BLOB, TEXT].map(|value| Form::expanding(&[value], upper_hex)),
        ),
        define(&["hash"], [Form::new(&[PRINTED], UInt64, hash).repeating().seeing_nulls()]),
    ]
}

fn encode(call: &Call) -> Result<ArrayRef> {
    if call.constant_text(1) != Some("base64") {
        return call.delegate(&encoding::encode());
    }
    let args = vec![call.values()[0].clone(), ScalarValue::from("base64pad").into()];
    let encoded = convert(&call.delegate_with(&encoding::encode(), args)?, &LargeUtf8)?;
    let encoded = encoded.as_string::<i64>();
    call.texts(|row| {
        let mut rest = encoded.value(row);
        let mut lines = String::new();
        // A padded line is the last, and gets no line break.
        while let Some((line, after)) =
            rest.split_at_checked(LINE).filter(|(line, _)| !line.ends_with('='))
        {
            lines.extend([line, "\n"]);
            rest = after;
        }
        Ok(Some(lines + rest))
    })
}

/// White space is no part of an encoding.
fn decode(call: &Call) -> Result<ArrayRef> {
    let text = call.text(0)?;
    let joined =
        call.texts(|row| Ok(Some(text.at(row).split_ascii_whitespace().collect::<String>())))?;
    let joined = ColumnarValue::Array(convert(&joined, &call.data_type(0))?);
    call.delegate_with(&encoding::decode(), vec![joined, call.values()[1].clone()])
}

fn upper_hex(args: &[Typed]) -> Result<Typed> {
    let digits = if args[0].data_type.is_integer() {
        apply(&string::to_hex(), args)?
    } else {
        apply(&encoding::encode(), &[args[0].clone(), Typed::literal("hex")])?
    };
    apply(&string::upper(), &[digits])
}

/// A negative number has as many digits as its type.
fn narrow_hex(call: &Call) -> Result<ArrayRef> {
    let number = call.integer(0)?;
    call.texts(|row| Ok(Some(format!("{:x}", number.at(row) as i32))))
}

/// It depends only on how the values print, and so not on a column's width or layout.
fn hash(call: &Call) -> Result<ArrayRef> {
    let values = (0..call.len()).map(|position| call.text(position)).collect::<Result<Vec<_>>>()?;
    call.primitives::<UInt64Type>(|row| {
        let mut state = 0;
        for value in &values {
            state = mix(state ^ value.get(row).map_or(u64::MAX, |text| text.len() as u64));
            for chunk in value.at(row).as_bytes().chunks(8) {
                state =
                    mix(state ^ chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)));
            }
        }
        Ok(state)
    })
}

/// One step of SplitMix64.
fn mix(state: u64) -> u64 {
    let state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let state = (state ^ (state >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let state = (state ^ (state >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    state ^ (state >> 31)
}

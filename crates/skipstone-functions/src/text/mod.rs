//! Functions of text and blobs.

mod case;
mod encoding;
mod printf;

use arrow::array::ArrayRef;
use arrow::compute::kernels::length::length;
use arrow::datatypes::DataType::{self, Int32, Int64, Utf8};
use arrow::datatypes::{Int32Type, Int64Type};
use datafusion::common::{Result, ScalarValue};
use datafusion::functions::{string, unicode};
use datafusion::functions_nested::concat::array_concat_udf;

pub(crate) use self::case::initcap;
use crate::function::parameter::{ANY, BLOB, INTEGER, LIST, LIST_OR_NULL, PRINTED, TEXT};
use crate::function::{Call, Form, Udf, apply, define, replace, with_aliases};
use crate::list;

pub(crate) fn functions() -> Vec<Udf> {
    let mut functions = vec![
        with_aliases(character_length(), &["len"]),
        concat(),
        concat_ws(),
        replace(
            string::contains(),
            [
                Form::expanding(&[LIST, ANY], |args| apply(&list::array_has(), args)),
                Form::unchanged(string::contains()),
            ],
        ),
        replace(string::repeat(), [Form::typed_like(string::repeat(), repeat)]),
        pad(unicode::lpad()),
        pad(unicode::rpad()),
        replace(string::split_part(), [Form::typed_like(string::split_part(), split_part)]),
        define(&["strlen"], [Form::delegating(&[TEXT], string::octet_length()).returning(Int64)]),
        define(
            &["string_split", "str_split", "split"],
            [Form::new(&[TEXT, TEXT], text_list(), string_split).seeing_nulls()],
        ),
        define(&["unicode", "ord"], [Form::new(&[TEXT], Int32, code_point)]),
        with_aliases(string::starts_with(), &["prefix"]),
        with_aliases(string::ends_with(), &["suffix"]),
        define(&["slice"], [Form::new(&[TEXT, INTEGER, INTEGER], Utf8, slice)]),
    ];
    functions.extend(printf::functions());
    functions.extend(case::functions());
    functions.extend(encoding::functions());
    functions
}

pub(crate) fn text_list() -> DataType {
    DataType::new_list(Utf8, true)
}

/// DataFusion measures a list or a blob by the text that it would print as.
fn character_length() -> Udf {
    let measure = |call: &Call| Ok(length(&call.array(0)?)?);
    let forms = [
        Form::new(&[LIST], Int64, measure),
        Form::new(&[BLOB], Int32, measure),
        Form::delegating(&[PRINTED], unicode::character_length()),
    ];
    replace(unicode::character_length(), forms)
}

/// Of the first character, or -1 if there is none.
fn code_point(call: &Call) -> Result<ArrayRef> {
    let text = call.text(0)?;
    call.primitives::<Int32Type>(|row| {
        Ok(text.at(row).chars().next().map_or(-1, |first| first as i32))
    })
}

/// The characters from one place to another, which count from 1, or from the end if they are negative.
fn slice(call: &Call) -> Result<ArrayRef> {
    let text = call.text(0)?;
    let first = call.integer(1)?;
    let last = call.integer(2)?;
    call.texts(|row| {
        let length = text.at(row).chars().count() as i64;
        let from_start = |place: i64| if place < 0 { length + place + 1 } else { place };
        let start = from_start(first.at(row)).max(1) - 1;
        let end = from_start(last.at(row)).max(0);
        Ok(Some(String::from_iter(text.at(row).chars().take(end as usize).skip(start as usize))))
    })
}

fn concat() -> Udf {
    let forms = [
        Form::delegating(&[TEXT], string::concat()),
        Form::delegating(&[BLOB], string::concat()),
        Form::expanding(&[LIST_OR_NULL], |args| apply(&array_concat_udf(), args)),
        Form::delegating(&[PRINTED], string::concat()),
    ];
    replace(string::concat(), forms.map(|form| form.repeating().seeing_nulls()))
}

fn concat_ws() -> Udf {
    let forms = [
        Form::expanding(&[TEXT, LIST], |args| {
            let joined = apply(&list::array_to_string(), &[args[1].clone(), args[0].clone()])?;
            apply(&string::concat_ws(), &[args[0].clone(), joined])
        }),
        Form::delegating(&[BLOB, BLOB], string::concat_ws()).repeating(),
        Form::delegating(&[PRINTED, PRINTED], string::concat_ws()).repeating(),
    ];
    replace(string::concat_ws(), forms.map(Form::seeing_nulls))
}

/// Fails if `bytes` times the count, which is the second argument, is too much over all rows.
fn check_copies(call: &Call, bytes: impl Fn(usize) -> usize) -> Result<()> {
    let count = call.integer(1)?;
    let mut total = 0_usize;
    let size =
        |row| Ok(usize::try_from(count.at(row)).ok().map(|count| count.saturating_mul(bytes(row))));
    for size in call.each_row(size) {
        total = total.saturating_add(size?.unwrap_or(0));
    }
    call.check_size(total)
}

fn repeat(call: &Call) -> Result<ArrayRef> {
    let text = call.text(0)?;
    check_copies(call, |row| text.at(row).len())?;
    call.delegate(&string::repeat())
}

fn pad(original: Udf) -> Udf {
    let delegate = original.clone();
    let kernel = move |call: &Call| {
        check_copies(call, |_| char::MAX.len_utf8())?;
        // DataFusion panics on a negative length in a column.
        let width = call.integer(1)?;
        let mut args = call.values().to_vec();
        args[1] = if call.constant(1).is_some() {
            ScalarValue::from(width.at(0).max(0)).into()
        } else {
            call.primitives::<Int64Type>(|row| Ok(width.at(row).max(0)))?.into()
        };
        call.delegate_with(&delegate, args)
    };
    replace(original.clone(), [Form::typed_like(original, kernel)])
}

/// DataFusion searches backwards for a negative position, which finds other delimiters if they
/// can overlap.
fn split_part(call: &Call) -> Result<ArrayRef> {
    let delimiter = call.text(1)?;
    let position = call.integer(2)?;
    if (0..call.rows).all(|row| position.at(row) >= 0 || delimiter.at(row).len() <= 1) {
        return call.delegate(&string::split_part());
    }
    let text = call.text(0)?;
    call.texts(|row| {
        let parts = match delimiter.at(row) {
            "" => vec![text.at(row)],
            delimiter => text.at(row).split(delimiter).collect(),
        };
        let skipped = (position.at(row).unsigned_abs() as usize).saturating_sub(1);
        let part = match position.at(row) {
            0 => return Err(call.error("the position must not be zero")),
            1.. => parts.get(skipped),
            _ => parts.iter().nth_back(skipped),
        };
        Ok(Some(part.copied().unwrap_or_default()))
    })
}

fn string_split(call: &Call) -> Result<ArrayRef> {
    let text = call.text(0)?;
    let delimiter = call.text(1)?;
    call.text_lists(|row| {
        Ok(text.get(row).map(|text| match delimiter.get(row) {
            None => vec![Some(text)],
            Some("") => text.split_inclusive(|_| true).map(Some).collect(),
            Some(delimiter) => text.split(delimiter).map(Some).collect(),
        }))
    })
}

//! Numbers.

use std::borrow::Cow;
use std::str::FromStr;

use arrow::datatypes::i256;

use super::cursor::Cursor;

/// Trims `text`, and drops each underscore that stands between two digits.
fn without_separators(text: &str) -> Option<Cow<'_, str>> {
    let text = text.trim_ascii();
    if !text.contains('_') {
        return Some(text.into());
    }
    let is_digit = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let separates = |at: usize| at > 0 && is_digit(at - 1) && is_digit(at + 1);
    text.match_indices('_').all(|(at, _)| separates(at)).then(|| text.replace('_', "").into())
}

pub(crate) fn float<F: FromStr>(text: &str) -> Option<F> {
    without_separators(text)?.parse().ok()
}

/// As [`decimal`] with no scale, or in hexadecimal or binary.
pub(crate) fn integer(text: &str) -> Option<i256> {
    let mut cursor = Cursor::new(text);
    for (prefix, radix) in [("0x", 16), ("0b", 2)] {
        if cursor.eat(prefix) && !cursor.rest.starts_with('+') {
            let value = u64::from_str_radix(&cursor.rest.replace('_', ""), radix).ok()?;
            return Some(i256::from_i128(value.into()));
        }
    }
    decimal(text, 0)
}

/// The number times ten to the `scale`. Halves round away from zero.
pub(crate) fn decimal(text: &str, scale: i16) -> Option<i256> {
    let text = without_separators(text)?;
    let mut cursor = Cursor::new(&text);
    let sign = cursor.sign();
    let whole = cursor.digits();
    let fraction = if cursor.eat(".") { cursor.digits() } else { "" };
    let exponent: i32 =
        if cursor.eat("e") { std::mem::take(&mut cursor.rest).parse().ok()? } else { 0 };
    if !cursor.is_done() || whole.is_empty() && fraction.is_empty() {
        return None;
    }

    let Ok(kept) = usize::try_from(whole.len() as i64 + i64::from(exponent) + i64::from(scale))
    else {
        return Some(i256::ZERO);
    };
    let ten = i256::from(10);
    let mut digits = whole.bytes().chain(fraction.bytes()).map(|digit| i32::from(digit - b'0'));
    let mut value = i256::ZERO;
    for digit in digits.by_ref().take(kept) {
        value = value.checked_mul(ten)?.checked_add(digit.into())?;
    }
    let zeros = kept.saturating_sub(whole.len() + fraction.len());
    if zeros > 0 && value != i256::ZERO {
        value = value.checked_mul(ten.checked_pow(zeros.try_into().ok()?)?)?;
    }
    if digits.next().is_some_and(|digit| digit >= 5) {
        value = value.checked_add(i256::ONE)?;
    }
    value.checked_mul(sign.into())
}

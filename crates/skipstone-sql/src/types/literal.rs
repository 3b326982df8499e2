//! Numbers and times, from their text, with every digit.

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, TimeUnit, i256};
use datafusion::common::ScalarValue;

/// An integer if `text` has no point, a decimal if it has, and a double if it has an exponent or
/// more digits than any decimal.
pub(crate) fn number(text: &str) -> Option<ScalarValue> {
    if let Ok(integer) = text.parse::<i64>() {
        return Some(integer.into());
    }
    let text = text.trim().replace('_', "");
    let integer = text.parse::<i64>().map(ScalarValue::from);
    let integer = integer.or_else(|_| text.parse::<u64>().map(ScalarValue::from));
    let double = || text.parse::<f64>().ok().filter(|double| double.is_finite());
    integer.ok().or_else(|| decimal(&text)).or_else(|| double().map(ScalarValue::from))
}

fn decimal(text: &str) -> Option<ScalarValue> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = format!("{whole}{fraction}");
    if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let precision = whole.trim_start_matches('0').len() + fraction.len();
    let precision = u8::try_from(precision.max(1)).ok()?;
    if precision > DECIMAL256_MAX_PRECISION {
        return None;
    }
    let scale = fraction.len() as i8;
    let magnitude = i256::from_string(&digits)?;
    let value = if text.starts_with('-') { -magnitude } else { magnitude };
    Some(if precision <= DECIMAL128_MAX_PRECISION {
        ScalarValue::Decimal128(Some(value.as_i128()), precision, scale)
    } else {
        ScalarValue::Decimal256(Some(value), precision, scale)
    })
}

/// Microseconds, which reach the year 9999, unless the time in `text` is finer.
pub(super) fn time_unit(text: &str) -> TimeUnit {
    let fraction = text.rsplit_once('.').map_or("", |(_, fraction)| fraction);
    let mut finer_digits = fraction.bytes().take_while(u8::is_ascii_digit).skip(6);
    if finer_digits.any(|digit| digit != b'0') {
        TimeUnit::Nanosecond
    } else {
        TimeUnit::Microsecond
    }
}

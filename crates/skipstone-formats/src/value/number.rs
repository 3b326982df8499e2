//! Spellings of numbers. "Plain" is Rust's own: a decimal point, no grouping.

use super::digits::Digits;
use crate::options::DecimalMark;

/// Rewrites a number with a decimal comma, grouped thousands or a typographic minus as plain.
/// What follows the decimal mark is left for the caller's parser to check.
pub(super) fn respelled(text: &str, mark: DecimalMark) -> Option<String> {
    let (decimal, group) = mark.characters();
    let is_group = |c| c == group || matches!(c, ' ' | '\u{a0}' | '\u{202f}' | '\'' | '’');
    let negative = text.strip_prefix(['-', '−']);
    let unsigned = negative.or_else(|| text.strip_prefix('+')).unwrap_or(text);
    let end = unsigned.find(|c: char| !c.is_ascii_digit() && !is_group(c));
    let (whole, rest) = unsigned.split_at(end.unwrap_or(unsigned.len()));
    if !rest.is_empty() && !rest.starts_with([decimal, 'e', 'E']) {
        return None;
    }
    // One number has one sort of group mark.
    let between = whole.chars().find(|c| is_group(*c)).unwrap_or(group);
    let mut groups = whole.split(between);
    let first = groups.next()?;
    if let Some(last) = groups.next_back() {
        // India groups by two above the first thousand.
        let regular = last.len() == 3 && groups.all(|group| matches!(group.len(), 2 | 3));
        if !regular || !matches!(first.len(), 1..=3) || first.starts_with('0') {
            return None;
        }
    }
    let mut plain = String::with_capacity(text.len());
    plain.extend(negative.map(|_| '-'));
    plain.extend(whole.split(between));
    match rest.strip_prefix(decimal) {
        Some(fraction) => plain.extend([".", fraction]),
        None => plain.push_str(rest),
    }
    Some(plain)
}

/// The size of a negative number that is written as accountants do.
pub(super) fn owed(text: &str) -> Option<&str> {
    let bracketed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    bracketed.or_else(|| text.strip_suffix('-'))
}

fn is_unit(c: char) -> bool {
    matches!(c, '$' | '€' | '£' | '¥' | '₹' | '%')
}

/// Whether `text` is like `$1.50`, `12%` or `80 kg`.
pub(super) fn is_amount(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let number =
        unsigned.strip_prefix(is_unit).or_else(|| unsigned.strip_suffix(is_unit)).or_else(|| {
            let (number, unit) = unsigned.rsplit_once(' ')?;
            (unit.len() <= 4 && !unit.contains(|c: char| c.is_ascii_digit())).then_some(number)
        });
    number.is_some_and(|number| {
        [DecimalMark::Point, DecimalMark::Comma]
            .iter()
            .any(|mark| Digits::spelled(number.trim(), *mark).is_some())
    })
}

/// Applies a parser of plain numbers to `text`, which is known to be meant as a number.
#[inline]
pub(super) fn read<T>(
    text: &str,
    mark: DecimalMark,
    parse: impl Fn(&str) -> Option<T>,
) -> Option<T> {
    if (mark == DecimalMark::Point || !text.contains('.'))
        && let Some(value) = parse(text)
    {
        return Some(value);
    }
    match owed(text) {
        Some(owed) => parse(&format!("-{}", respelled(owed, mark)?)),
        None => parse(&respelled(text, mark)?),
    }
}

/// A plain number times ten to the `scale`, if that is an integer.
pub(super) fn scaled(text: &str, scale: i8) -> Option<i128> {
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
        None => (text, 0),
    };
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let fraction = fraction.trim_end_matches('0');
    let mut value = 0_i128;
    for digit in whole.chars().chain(fraction.chars()) {
        value = value.checked_mul(10)?.checked_add(digit.to_digit(10)?.into())?;
    }
    let shift = i64::from(exponent) + i64::from(scale) - fraction.len() as i64;
    let power = 10_i128.checked_pow(shift.unsigned_abs().try_into().ok()?)?;
    let value = if shift >= 0 {
        value.checked_mul(power)?
    } else {
        (value % power == 0).then(|| value / power)?
    };
    Some(if mantissa.starts_with('-') { -value } else { value })
}

//! Spellings of numbers. "Plain" is Rust's own: a decimal point, no grouping.

use arrow::datatypes::DataType;

use crate::options::DecimalMark;

/// What a type must hold to keep some numbers exact.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Digits {
    flags: u8,
    whole: u8,
    scale: u8,
}

const NEGATIVE: u8 = 1;
const POINT: u8 = 2;
/// An exponent, a NaN or an infinity.
const FLOAT_ONLY: u8 = 4;
const BEYOND_I64: u8 = 8;
const BEYOND_U64: u8 = 16;
/// An integer that a float would change.
const BEYOND_F64: u8 = 32;
/// A leading zero, or the plus of a telephone number.
const CODE: u8 = 64;
/// A point or a comma between thousands.
const GROUPED: u8 = 128;

impl Digits {
    /// `None` unless `text` is a plain number.
    #[inline]
    pub(super) fn of(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let bytes = unsigned.as_bytes();
        let run = |bytes: &[u8]| bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let whole = run(bytes);
        let (mut flags, mut scale, mut rest) = (0, 0, &bytes[whole..]);
        if let [b'.', fraction @ ..] = rest {
            scale = run(fraction);
            rest = &fraction[scale..];
            flags |= POINT;
        }
        if whole + scale == 0 {
            let special =
                ["nan", "inf", "infinity"].iter().any(|word| unsigned.eq_ignore_ascii_case(word));
            return special.then_some(Self { flags: FLOAT_ONLY, whole: 0, scale: 0 });
        }
        match rest {
            [] if whole < 300 => {}
            [] | [b'e' | b'E', ..] if text.parse().is_ok_and(f64::is_finite) => {
                flags |= FLOAT_ONLY * u8::from(!rest.is_empty())
            }
            _ => return None,
        }
        if flags == 0 && whole > 15 {
            flags |= range(text, unsigned);
        }
        if (whole > 1 && bytes[0] == b'0')
            || (whole > 6 && flags & (POINT | FLOAT_ONLY) == 0 && text.starts_with('+'))
        {
            flags |= CODE;
        }
        flags |= NEGATIVE * u8::from(text.starts_with('-'));
        Some(Self { flags, whole: whole.min(100) as u8, scale: scale.min(100) as u8 })
    }

    /// As [`Self::of`], for any spelling. An accountant's `(7.25)` or `7.25-` needs its fraction,
    /// since `(7)` and `7-` are as often a footnote or a range.
    pub(super) fn spelled(text: &str, mark: DecimalMark) -> Option<Self> {
        let owed = owed(text);
        let mut digits = Self::of(&respelled(owed.unwrap_or(text), mark)?)?;
        digits.flags |= GROUPED * u8::from(text.contains(mark.characters().1));
        match owed {
            Some(owed) => (digits.has_point() && owed.starts_with(|c: char| c.is_ascii_digit()))
                .then_some(digits),
            None => Some(digits),
        }
    }

    pub(super) fn is_grouped(self) -> bool {
        self.flags & GROUPED != 0
    }

    pub(super) fn is_beyond_floats(self) -> bool {
        self.flags & BEYOND_F64 != 0
    }

    pub(super) fn is_code(self) -> bool {
        self.flags & CODE != 0
    }

    pub(super) fn has_point(self) -> bool {
        self.flags & POINT != 0
    }

    #[inline]
    pub(super) fn join(self, other: Self) -> Self {
        Self {
            flags: self.flags | other.flags,
            whole: self.whole.max(other.whole),
            scale: self.scale.max(other.scale),
        }
    }

    /// `None` if no type of number keeps the integers exact.
    pub(super) fn data_type(self) -> Option<DataType> {
        let has = |flags| self.flags & flags != 0;
        match (has(POINT | FLOAT_ONLY), has(BEYOND_I64)) {
            (true, _) if !has(BEYOND_F64) => Some(DataType::Float64),
            (false, false) => Some(DataType::Int64),
            (false, true) if !has(NEGATIVE | BEYOND_U64) => Some(DataType::UInt64),
            _ if !has(FLOAT_ONLY) && self.whole + self.scale <= 38 => {
                Some(DataType::Decimal128(38, self.scale as i8))
            }
            _ => None,
        }
    }

    /// The decimal type that just holds the numbers, if they have a fraction and one does.
    pub(super) fn decimal_type(self) -> Option<DataType> {
        let precision = self.whole + self.scale;
        (self.flags & (POINT | FLOAT_ONLY) == POINT && precision <= 38)
            .then_some(DataType::Decimal128(precision, self.scale as i8))
    }
}

fn range(integer: &str, unsigned: &str) -> u8 {
    // JavaScript writes floats below 1e21 as their shortest digits padded with zeros.
    let float_keeps =
        |float: f64| unsigned.parse() == Ok(float as u128) || float.to_string() == unsigned;
    let beyond_f64 = !unsigned.parse().is_ok_and(float_keeps);
    (BEYOND_I64 * u8::from(integer.parse::<i64>().is_err()))
        | (BEYOND_U64 * u8::from(integer.parse::<u64>().is_err()))
        | (BEYOND_F64 * u8::from(beyond_f64))
}

/// Rewrites a number with a decimal comma, grouped thousands or a typographic minus as plain.
/// What follows the decimal mark is left for the caller's parser to check.
fn respelled(text: &str, mark: DecimalMark) -> Option<String> {
    let (decimal, group) = mark.characters();
    let is_group = |c| c == group || matches!(c, '\u{a0}' | '\u{202f}' | '\'' | '’');
    let negative = text.strip_prefix(['-', '−']);
    let unsigned = negative.or_else(|| text.strip_prefix('+')).unwrap_or(text);
    let end = unsigned.find(|c: char| !c.is_ascii_digit() && !is_group(c));
    let (whole, rest) = unsigned.split_at(end.unwrap_or(unsigned.len()));
    if !rest.is_empty() && !rest.starts_with([decimal, 'e', 'E']) {
        return None;
    }
    let mut groups = whole.split(is_group);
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
    plain.extend(whole.split(is_group));
    match rest.strip_prefix(decimal) {
        Some(fraction) => plain.extend([".", fraction]),
        None => plain.push_str(rest),
    }
    Some(plain)
}

/// The size of a negative number that is written as accountants do.
fn owed(text: &str) -> Option<&str> {
    let bracketed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    bracketed.or_else(|| text.strip_suffix('-'))
}

/// Whether `text` is like `$1.50`, `12%` or `80 kg`.
pub(super) fn is_amount(text: &str) -> bool {
    let is_unit = |c| matches!(c, '$' | '€' | '£' | '¥' | '₹' | '%');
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

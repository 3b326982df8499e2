//! Which type of number keeps the values of a column exact.

use arrow::datatypes::DataType;

use super::number::{owed, respelled};
use crate::options::DecimalMark;

/// What a type must hold to keep some numbers exact.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Digits {
    flags: u16,
    whole: u8,
    scale: u8,
}

const NEGATIVE: u16 = 1;
const POINT: u16 = 2;
/// An exponent, a NaN or an infinity.
const FLOAT_ONLY: u16 = 4;
const BEYOND_I64: u16 = 8;
const BEYOND_U64: u16 = 16;
/// An integer that a float would change.
const BEYOND_F64: u16 = 32;
/// A leading zero, or the plus of a telephone number.
const CODE: u16 = 64;
/// A point or a comma between thousands.
const GROUPED: u16 = 128;
/// A plain space between thousands, as telephone numbers have too.
const SPACED: u16 = 256;
/// A digit other than zero after the point.
const FRACTION: u16 = 512;

impl Digits {
    /// `None` unless `text` is a plain number.
    #[inline]
    pub(super) fn of(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let bytes = unsigned.as_bytes();
        let run = |bytes: &[u8]| bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let whole = run(bytes);
        let mut flags = 0;
        let mut scale = 0;
        let mut rest = &bytes[whole..];
        if let [b'.', fraction @ ..] = rest {
            scale = run(fraction);
            rest = &fraction[scale..];
            flags |= POINT | (FRACTION * u16::from(fraction[..scale].iter().any(|it| *it != b'0')));
        }
        if whole + scale == 0 {
            // As programs write them. `Nan` is a name.
            let words = ["nan", "NaN", "NAN", "inf", "Inf", "INF", "infinity", "Infinity"];
            let special = words.contains(&unsigned);
            return special.then_some(Self { flags: FLOAT_ONLY, whole: 0, scale: 0 });
        }
        match rest {
            [] if whole < 300 => {}
            [] | [b'e' | b'E', ..] if text.parse().is_ok_and(f64::is_finite) => {
                flags |= FLOAT_ONLY * u16::from(!rest.is_empty())
            }
            _ => return None,
        }
        if flags == 0 && whole > 15 {
            flags |= range(text, unsigned);
        } else if flags & !FRACTION == POINT && whole > 15 && whole + scale <= 38 {
            let significant = unsigned.trim_end_matches('0').trim_end_matches('.');
            flags |= range(significant, significant) & BEYOND_F64;
        }
        if (whole > 1 && bytes[0] == b'0')
            || (whole > 6 && flags & (POINT | FLOAT_ONLY) == 0 && text.starts_with('+'))
        {
            flags |= CODE;
        }
        flags |= NEGATIVE * u16::from(text.starts_with('-'));
        Some(Self { flags, whole: whole.min(100) as u8, scale: scale.min(100) as u8 })
    }

    /// As [`Self::of`], for any spelling. An accountant's `(7.25)` or `7.25-` needs its fraction,
    /// since `(7)` and `7-` are as often a footnote or a range.
    pub(super) fn spelled(text: &str, mark: DecimalMark) -> Option<Self> {
        let owed = owed(text);
        let mut digits = Self::of(&respelled(owed.unwrap_or(text), mark)?)?;
        digits.flags |= GROUPED * u16::from(text.contains(mark.characters().1));
        digits.flags |= SPACED * u16::from(text.contains(' '));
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

    /// Whether only a fraction would tell these from telephone numbers, and there is none.
    pub(super) fn may_be_codes(self) -> bool {
        self.flags & (SPACED | POINT) == SPACED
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

    /// The narrowest type like `stored` that surely holds the numbers.
    pub(super) fn narrowest_beside(self, stored: &DataType) -> DataType {
        use DataType::*;
        let has = |flags| self.flags & flags != 0;
        let precision = self.whole + self.scale;
        if stored.is_decimal() && !has(FLOAT_ONLY) && precision <= 38 {
            return Decimal128(precision, self.scale as i8);
        }
        if !stored.is_integer() {
            return stored.clone();
        }
        if has(FRACTION | FLOAT_ONLY | BEYOND_I64) {
            return self.data_type().unwrap_or(stored.clone());
        }
        let is_signed = has(NEGATIVE) || stored.is_signed_integer();
        let types =
            if is_signed { [Int8, Int16, Int32, Int64] } else { [UInt8, UInt16, UInt32, UInt64] };
        types[[2, 4, 9].partition_point(|&digits| digits < self.whole)].clone()
    }

    /// The decimal type that just holds the numbers, if they have a fraction and one does.
    pub(super) fn decimal_type(self) -> Option<DataType> {
        let precision = self.whole + self.scale;
        (self.flags & (POINT | FLOAT_ONLY) == POINT && precision <= 38)
            .then_some(DataType::Decimal128(precision, self.scale as i8))
    }
}

fn range(integer: &str, unsigned: &str) -> u16 {
    // JavaScript writes floats below 1e21 as their shortest digits padded with zeros.
    let float_keeps =
        |float: f64| unsigned.parse() == Ok(float as u128) || float.to_string() == unsigned;
    let beyond_f64 = !unsigned.parse().is_ok_and(float_keeps);
    (BEYOND_I64 * u16::from(integer.parse::<i64>().is_err()))
        | (BEYOND_U64 * u16::from(integer.parse::<u64>().is_err()))
        | (BEYOND_F64 * u16::from(beyond_f64))
}

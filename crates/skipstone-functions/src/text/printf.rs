//! `printf` and `format`, with C's conversions.

use std::borrow::Cow;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType::{Boolean, Float64, Utf8};
use datafusion::common::{Result, ScalarValue};

use crate::function::parameter::{Parameter, TEXT};
use crate::function::{Call, Form, Udf, define};

const VALUE: Parameter = Parameter::new("any value", |given| match given {
    _ if given.is_integer() || *given == Boolean => Some(given.clone()),
    _ if given.is_numeric() => Some(Float64),
    _ => Some(Utf8),
});

/// The greatest width or precision.
const MAX_WIDTH: usize = 10_000;

pub(super) fn functions() -> [Udf; 2] {
    let function = |name, read: Read| {
        let form = Form::new(&[TEXT, VALUE], Utf8, move |call| printf(call, read));
        define(&[name], [form.optional(1).repeating()])
    };
    [function("printf", |format| Some(format.into())), function("format", with_conversions)]
}

/// Gives a format as `printf` takes it.
type Read = fn(&str) -> Option<Cow<'_, str>>;

/// `{}` is `%s`, and `{:.2f}` is `%.2f`.
fn with_conversions(mut rest: &str) -> Option<Cow<'_, str>> {
    let mut format = String::new();
    while let Some(place) = rest.find(['{', '}', '%']) {
        format.push_str(&rest[..place]);
        rest = &rest[place..];
        let length = match rest.as_bytes() {
            [b'%', ..] => {
                format.push_str("%%");
                1
            }
            [b'{', b'{', ..] | [b'}', b'}', ..] => {
                format.push_str(&rest[..1]);
                2
            }
            _ => {
                let (field, _) = rest.strip_prefix('{')?.split_once('}')?;
                let conversion = if field.is_empty() { "s" } else { field.strip_prefix(':')? };
                conversion
                    .ends_with(char::is_alphabetic)
                    .then(|| format.extend(["%", conversion]))?;
                field.len() + 2
            }
        };
        rest = &rest[length..];
    }
    Some((format + rest).into())
}

fn printf(call: &Call, read: Read) -> Result<ArrayRef> {
    let format = call.text(0)?;
    let columns =
        (1..call.len()).map(|position| call.array(position)).collect::<Result<Vec<_>>>()?;
    call.texts(|row| {
        let mut columns = columns.iter();
        let unreadable = || call.error(format!("cannot read the format '{}'", format.at(row)));
        let format = read(format.at(row)).ok_or_else(unreadable)?;
        let mut rest = &*format;
        let mut result = String::new();
        while let Some((before, after)) = rest.split_once('%') {
            result.push_str(before);
            rest = after;
            let conversion = Conversion::parse(&mut rest).ok_or_else(unreadable)?;
            if conversion.letter == '%' {
                result.push('%');
                continue;
            }
            let column =
                columns.next().ok_or_else(|| call.error("the format needs more values"))?;
            let value = ScalarValue::try_from_array(column, row)?;
            let refusal = || call.error(format!("%{} cannot print {value}", conversion.letter));
            result.push_str(&conversion.print(&value).ok_or_else(refusal)?);
        }
        Ok(Some(result + rest))
    })
}

struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    letter: char,
}

fn take_while<'a>(rest: &mut &'a str, wanted: impl Fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.len() - rest.trim_start_matches(wanted).len());
    *rest = after;
    taken
}

fn take_number(rest: &mut &str) -> Option<usize> {
    match take_while(rest, |letter| letter.is_ascii_digit()) {
        "" => Some(0),
        digits => digits.parse().ok().filter(|number| *number <= MAX_WIDTH),
    }
}

impl<'a> Conversion<'a> {
    fn parse(rest: &mut &'a str) -> Option<Self> {
        let flags = take_while(rest, |letter| "-+ 0,".contains(letter));
        let width = take_number(rest)?;
        let mut precision = None;
        if let Some(after) = rest.strip_prefix('.') {
            *rest = after;
            precision = Some(take_number(rest)?);
        }
        take_while(rest, |letter| letter == 'l');
        let letter = rest.chars().next()?;
        *rest = &rest[letter.len_utf8()..];
        Some(Self { flags, width, precision, letter })
    }

    fn print(&self, value: &ScalarValue) -> Option<String> {
        match (self.letter, value) {
            ('s', ScalarValue::Utf8(_) | ScalarValue::Boolean(_)) => {
                let text: String =
                    value.to_string().chars().take(self.precision.unwrap_or(usize::MAX)).collect();
                Some(self.pad("", &text))
            }
            (_, ScalarValue::Utf8(_)) => None,
            (_, ScalarValue::Float64(number)) => self.float((*number)?),
            (_, ScalarValue::Boolean(truth)) => self.integer((*truth)?.into()),
            _ => self.integer(value.to_string().parse().ok()?),
        }
    }

    fn integer(&self, number: i128) -> Option<String> {
        let (sign, digits) = match self.letter {
            'd' | 'i' => (self.sign(number < 0), number.unsigned_abs().to_string()),
            'x' => ("", format!("{:x}", number as u64)),
            'X' => ("", format!("{:X}", number as u64)),
            'o' => ("", format!("{:o}", number as u64)),
            'c' => ("", char::from(u8::try_from(number).ok().filter(u8::is_ascii)?).into()),
            _ => return None,
        };
        Some(self.pad(sign, &self.grouped(format!("{digits:0>0$}", self.precision.unwrap_or(0)))))
    }

    fn float(&self, number: f64) -> Option<String> {
        let precision = self.precision.unwrap_or(6);
        let size = number.abs();
        let digits = match self.letter.to_ascii_lowercase() {
            'f' | 'e' | 'g' if !size.is_finite() => size.to_string().to_lowercase(),
            'f' => self.grouped(format!("{size:.precision$}")),
            'e' => scientific(size, precision)
                .map(|(digits, power)| format!("{digits}e{power:+03}"))?,
            'g' => self.grouped(shortest(size, precision.max(1))?),
            _ => return None,
        };
        let digits = if self.letter.is_uppercase() { digits.to_uppercase() } else { digits };
        Some(self.pad(self.sign(number.is_sign_negative()), &digits))
    }

    fn sign(&self, negative: bool) -> &'static str {
        if negative {
            return "-";
        }
        ["+", " "].into_iter().find(|flag| self.flags.contains(flag)).unwrap_or("")
    }

    fn grouped(&self, mut digits: String) -> String {
        if self.flags.contains(',') {
            let mut end = digits.find(['.', 'e']).unwrap_or(digits.len());
            while end > 3 {
                end -= 3;
                digits.insert(end, ',');
            }
        }
        digits
    }

    fn pad(&self, sign: &str, text: &str) -> String {
        let missing = self.width.saturating_sub(sign.len() + text.chars().count());
        if self.flags.contains('-') {
            [sign, text, &" ".repeat(missing)].concat()
        } else if self.flags.contains('0') && self.letter != 's' {
            [sign, &"0".repeat(missing), text].concat()
        } else {
            [&" ".repeat(missing), sign, text].concat()
        }
    }
}

/// The digits, and the power of ten.
fn scientific(number: f64, precision: usize) -> Option<(String, i32)> {
    let text = format!("{number:.precision$e}");
    let (digits, power) = text.split_once('e')?;
    Some((digits.to_string(), power.parse().ok()?))
}

/// What `%g` prints.
fn shortest(number: f64, significant: usize) -> Option<String> {
    let trimmed = |digits: String| {
        if digits.contains('.') {
            digits.trim_end_matches('0').trim_end_matches('.').into()
        } else {
            digits
        }
    };
    let (digits, power) = scientific(number, significant - 1)?;
    Some(match usize::try_from(significant as i32 - 1 - power) {
        Ok(places) if power >= -4 => trimmed(format!("{number:.places$}")),
        _ => format!("{}e{power:+03}", trimmed(digits)),
    })
}

//! PostgreSQL's patterns, such as `YYYY-MM`.

use super::item::{Case, Field, Item, Word};

/// Each is written in capitals or in small letters, and has a width.
const NUMBERS: &[(&str, Field, usize)] = &[
    ("YYYY", Field::YearOfEra, 4),
    ("YYY", Field::YearDigits(3), 3),
    ("YY", Field::YearDigits(2), 2),
    ("Y", Field::YearDigits(1), 1),
    ("IYYY", Field::IsoYear, 4),
    ("IYY", Field::IsoYearDigits(3), 3),
    ("IY", Field::IsoYearDigits(2), 2),
    ("IDDD", Field::IsoDayOfYear, 3),
    ("ID", Field::IsoWeekday, 1),
    ("IW", Field::IsoWeek, 2),
    ("I", Field::IsoYearDigits(1), 1),
    ("CC", Field::Century, 2),
    ("Q", Field::Quarter, 1),
    ("MM", Field::Month, 2),
    ("WW", Field::WeekOfYear, 2),
    ("W", Field::WeekOfMonth, 1),
    ("DDD", Field::DayOfYear, 3),
    ("DD", Field::Day, 2),
    ("D", Field::Weekday(1), 1),
    ("J", Field::Julian, 7),
    ("HH24", Field::Hour, 2),
    ("HH12", Field::Hour12, 2),
    ("HH", Field::Hour12, 2),
    ("MI", Field::Minute, 2),
    ("SSSSS", Field::SecondOfDay, 5),
    ("SSSS", Field::SecondOfDay, 5),
    ("SS", Field::Second, 2),
    ("MS", Field::Fraction(3), 3),
    ("US", Field::Fraction(6), 6),
    ("FF1", Field::Fraction(1), 1),
    ("FF2", Field::Fraction(2), 2),
    ("FF3", Field::Fraction(3), 3),
    ("FF4", Field::Fraction(4), 4),
    ("FF5", Field::Fraction(5), 5),
    ("FF6", Field::Fraction(6), 6),
    ("TZM", Field::OffsetMinutes, 2),
];

/// Each is written in the case that it is to be printed in.
const WORDS: &[(&str, Word, usize)] = &[
    ("Month", Word::Month, 9),
    ("Mon", Word::ShortMonth, 0),
    ("RM", Word::RomanMonth, 4),
    ("Day", Word::Weekday, 9),
    ("Dy", Word::ShortWeekday, 0),
    ("AM", Word::Meridiem, 0),
    ("PM", Word::Meridiem, 0),
    ("A.M.", Word::DottedMeridiem, 0),
    ("P.M.", Word::DottedMeridiem, 0),
    ("AD", Word::Era, 0),
    ("BC", Word::Era, 0),
    ("A.D.", Word::DottedEra, 0),
    ("B.C.", Word::DottedEra, 0),
    ("OF", Word::Offset, 0),
    ("TZH", Word::OffsetHours, 0),
    ("TZ", Word::ZoneAbbreviation, 0),
];

/// The error is the code that is not supported.
pub(super) fn parse(pattern: &str) -> Result<Vec<Item<'_>>, String> {
    let mut items = Vec::new();
    let mut rest = pattern;
    let mut quoted = false;
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix('"') {
            quoted = !quoted;
            rest = after;
            continue;
        }
        if !quoted {
            if let Some(code) =
                ["Y,YYY", "FX"].into_iter().find(|code| case_of(rest, code).is_some())
            {
                return Err(code.into());
            }
            let unpadded = take(&mut rest, "FM").is_some();
            let translated = take(&mut rest, "TM").is_some();
            if let Some(item) = take_code(&mut rest, !unpadded, translated) {
                items.push(item);
                let suffix = take(&mut rest, "TH");
                if matches!(item, Item::Number { .. }) {
                    items.extend(suffix.map(Item::Ordinal));
                }
                continue;
            }
        }
        if rest.starts_with("\\\"") || (quoted && rest.starts_with('\\')) {
            rest = &rest[1..];
        } else if rest.starts_with('"') {
            continue;
        }
        let (letter, after) = rest.split_at(rest.chars().next().map_or(0, char::len_utf8));
        items.push(Item::Literal(letter));
        rest = after;
    }
    Ok(items)
}

/// The case in which `text` starts with `code`, if it does.
fn case_of(text: &str, code: &str) -> Option<Case> {
    let start = text.get(..code.len()).filter(|start| start.eq_ignore_ascii_case(code))?;
    if start == code.to_uppercase() {
        Some(Case::Upper)
    } else if start == code.to_lowercase() {
        Some(Case::Lower)
    } else {
        (start == code).then_some(Case::Usual)
    }
}

fn take(rest: &mut &str, code: &str) -> Option<Case> {
    let case = case_of(rest, code)?;
    *rest = &rest[code.len()..];
    Some(case)
}

/// The longest code that `rest` starts with. A translated word is in English, and not padded.
fn take_code(rest: &mut &str, padded: bool, translated: bool) -> Option<Item<'static>> {
    let numbers = NUMBERS.iter().filter_map(|&(code, field, width)| {
        let padded = padded && !matches!(field, Field::Julian | Field::SecondOfDay);
        case_of(rest, code).map(|_| (code.len(), Item::Number { field, width, padded }))
    });
    let words = WORDS.iter().filter_map(|&(code, word, width)| {
        let width = if padded && !translated { width } else { 0 };
        case_of(rest, code).map(|case| (code.len(), Item::Word { word, case, width }))
    });
    let (length, item) = numbers.chain(words).max_by_key(|(length, _)| *length)?;
    *rest = &rest[length..];
    Some(item)
}

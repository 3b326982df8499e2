//! DuckDB's patterns, such as `%Y-%m`.

use super::item::{Case, Field, Item, Word};

/// The error is the code that is not known.
pub(super) fn parse(pattern: &str) -> Result<Vec<Item<'_>>, String> {
    let mut items = Vec::new();
    let mut rest = pattern;
    while let Some((before, after)) = rest.split_once('%') {
        items.push(Item::Literal(before));
        let padded = !after.starts_with('-');
        let mut letters = after.strip_prefix('-').unwrap_or(after).chars();
        let code = letters.next().ok_or("a final %")?;
        rest = letters.as_str();
        match code {
            '%' => items.push(Item::Literal("%")),
            'c' => items.extend(parse("%Y-%m-%d %H:%M:%S")?),
            'x' | 'F' => items.extend(parse("%Y-%m-%d")?),
            'X' | 'T' => items.extend(parse("%H:%M:%S")?),
            _ => items.push(number(code, padded).or(word(code)).ok_or_else(|| format!("%{code}"))?),
        }
    }
    items.push(Item::Literal(rest));
    items.retain(|item| !matches!(item, Item::Literal("")));
    Ok(items)
}

fn number(code: char, padded: bool) -> Option<Item<'static>> {
    let (field, width) = match code {
        'Y' => (Field::Year, 4),
        'y' => (Field::YearDigits(2), 2),
        'G' => (Field::IsoYear, 4),
        'm' => (Field::Month, 2),
        'V' => (Field::IsoWeek, 2),
        'U' => (Field::SundayWeek, 2),
        'W' => (Field::MondayWeek, 2),
        'd' => (Field::Day, 2),
        'j' => (Field::DayOfYear, 3),
        'w' => (Field::Weekday(0), 1),
        'u' => (Field::IsoWeekday, 1),
        'H' => (Field::Hour, 2),
        'I' => (Field::Hour12, 2),
        'M' => (Field::Minute, 2),
        'S' => (Field::Second, 2),
        'g' => (Field::Fraction(3), 3),
        'f' => (Field::Fraction(6), 6),
        'n' => (Field::Fraction(9), 9),
        _ => return None,
    };
    Some(Item::Number { field, width, padded })
}

fn word(code: char) -> Option<Item<'static>> {
    let word = match code {
        'B' => Word::Month,
        'b' | 'h' => Word::ShortMonth,
        'A' => Word::Weekday,
        'a' => Word::ShortWeekday,
        'p' => Word::Meridiem,
        'z' => Word::Offset,
        'Z' => Word::ZoneName,
        _ => return None,
    };
    Some(Item::Word { word, case: Case::Usual, width: 0 })
}

//! Changes of case. A letter becomes one letter, whatever its neighbours are.

use datafusion::functions::{string, unicode};

use crate::function::{Call, Form, Udf, replace, with_aliases};

pub(super) fn functions() -> [Udf; 3] {
    // Only DuckDB has the capital sharp s.
    let to_upper = change_case(string::upper(), |text| {
        text.chars().map(|letter| if letter == 'ß' { 'ẞ' } else { upper(letter) }).collect()
    });
    let to_lower = change_case(string::lower(), |text| text.chars().map(lower).collect());
    [
        with_aliases(to_upper, &["ucase"]),
        with_aliases(to_lower, &["lcase"]),
        change_case(unicode::initcap(), initcap),
    ]
}

fn change_case(original: Udf, change: fn(&str) -> String) -> Udf {
    let delegate = original.clone();
    let kernel = move |call: &Call| {
        let text = call.text(0)?;
        if (0..call.rows).all(|row| text.at(row).is_ascii()) {
            return call.delegate(&delegate);
        }
        call.texts(|row| Ok(Some(change(text.at(row)))))
    };
    replace(original.clone(), [Form::typed_like(original, kernel)])
}

fn upper(letter: char) -> char {
    let mut capitals = letter.to_uppercase();
    let capital = match u32::from(letter) {
        // Greek vowels with an iota below have a capital of their own, besides a spelling in two.
        code @ (0x1F80..=0x1F87 | 0x1F90..=0x1F97 | 0x1FA0..=0x1FA7) => char::from_u32(code + 8),
        code @ (0x1FB3 | 0x1FC3 | 0x1FF3) => char::from_u32(code + 9),
        _ if capitals.len() == 1 => capitals.next(),
        _ => None,
    };
    capital.unwrap_or(letter)
}

fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

pub(crate) fn initcap(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut in_word = false;
    for letter in text.chars() {
        result.push(if in_word { lower(letter) } else { upper(letter) });
        in_word = letter.is_alphanumeric();
    }
    result
}

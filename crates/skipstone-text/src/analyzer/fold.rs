//! ASCII folding.

/// Latin letters with accents, and other forms of ASCII. Other scripts stay, since their romanised
/// words would meet unrelated ones.
fn is_foldable(letter: char) -> bool {
    let is_latin = matches!(letter,
        'ª' | 'º' | '²' | '³' | '¹' | 'Ơ' | 'ơ' | 'Ư' | 'ư'
        | '\u{c0}'..='\u{17f}'
        | '\u{1c4}'..='\u{21b}'
        | '\u{1e00}'..='\u{1ef9}'
        | '\u{2070}'..='\u{209f}'
        | '\u{fb00}'..='\u{fb06}');
    let is_full_width = matches!(letter, '！'..='～');
    is_latin && letter.is_alphanumeric() || is_full_width
}

pub(super) fn to_ascii(term: &str) -> String {
    let mut folded = String::with_capacity(term.len());
    for letter in term.chars() {
        match deunicode::deunicode_char(letter).filter(|_| is_foldable(letter)) {
            // The library gives a capital for a few small letters.
            Some(ascii) if letter.is_lowercase() => folded.push_str(&ascii.to_ascii_lowercase()),
            Some(ascii) => folded.push_str(ascii),
            None => folded.push(letter),
        }
    }
    folded
}

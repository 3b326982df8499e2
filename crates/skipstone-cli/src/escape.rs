//! Makes users' text safe for a terminal.

use std::borrow::Cow;

/// Whether a terminal would act on `c`: a control character, or one that reorders or breaks a line.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with escapes such as `\n` and `\u{1b}`.
pub(crate) fn text(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out.into()
}

/// Each line of `lines` escaped, and ended.
pub(crate) fn lines(lines: &str) -> String {
    lines.lines().map(|line| text(line) + "\n").collect()
}

/// The same JSON Lines. JSON's own rules leave DEL, C1 and direction characters raw in strings.
pub(crate) fn json(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    for c in json.chars() {
        if is_active(c) && c != '\n' {
            out.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            out.push(c);
        }
    }
    out
}

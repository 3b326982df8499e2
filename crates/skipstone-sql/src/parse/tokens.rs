//! Tells code from quotes and comments, with no memory of its own. The parser's lexer keeps every token.

/// The tokens of `text` with their offsets, less spaces and comments. Whatever is left open is one
/// token that runs to the end.
pub(super) fn code(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        loop {
            let start = offset;
            let rest = &text[offset..];
            let first = rest.chars().next()?;
            let (length, is_code) = match rest.as_bytes() {
                [b'-', b'-', ..] => (rest.find('\n').or(Some(rest.len())), false),
                [b'/', b'*', ..] => (block_comment(rest), false),
                [b'\'' | b'"' | b'`', ..] => (rest[1..].find(first).map(|at| at + 2), true),
                [b'e' | b'E', b'\'', ..] => (escaped_string(rest), true),
                [b'$', ..] => (dollar_string(rest), true),
                _ => (Some(word(rest).max(first.len_utf8())), !first.is_whitespace()),
            };
            offset += length.unwrap_or(rest.len());
            if is_code || length.is_none() {
                return Some((start, &text[start..offset]));
            }
        }
    })
}

// Each of these gives the length of what `text` starts with, or `None` if that is not closed.

fn block_comment(text: &str) -> Option<usize> {
    let mut depth = 1;
    let mut at = 2;
    while depth > 0 {
        match text.as_bytes().get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}

/// `E'it\'s'`.
fn escaped_string(text: &str) -> Option<usize> {
    let mut at = 2;
    loop {
        match text.as_bytes().get(at..)? {
            [b'\\', ..] | [b'\'', b'\'', ..] => at += 2,
            [b'\'', ..] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

/// `$tag$it's$tag$`, or else a `$` alone.
fn dollar_string(text: &str) -> Option<usize> {
    match text.get(..word(&text[1..]) + 2) {
        Some(tag) if tag.ends_with('$') => Some(text[tag.len()..].find(tag)? + 2 * tag.len()),
        _ => Some(1),
    }
}

fn word(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())
}

//! `regexp_replace`. In a replacement, `\1` is a group and `$` is itself.

use arrow::array::ArrayRef;
use datafusion::common::Result;
use datafusion::functions::regex as original;
use regex::Captures;

use super::syntax::{Dialect, Patterns, translate};
use crate::function::{Call, MAX_BYTES};

pub(super) fn regexp_replace(call: &Call) -> Result<ArrayRef> {
    if original_is_right(call) {
        return call.delegate(&original::regexp_replace());
    }
    let text = call.text(0)?;
    let replacement = call.text(2)?;
    let flags = call.text(3)?;
    let mut patterns = Patterns::new(call, Dialect::Both, 3)?;
    call.texts(|row| {
        let limit = if flags.at(row).contains('g') { usize::MAX } else { 1 };
        let mut result = String::new();
        let mut copied = 0;
        for groups in patterns.at(row)?.captures_iter(text.at(row)).take(limit) {
            result.push_str(&text.at(row)[copied..groups.get_match().start()]);
            expand(replacement.at(row), &groups, &mut result);
            call.check_size(result.len())?;
            copied = groups.get_match().end();
        }
        Ok(Some(result + &text.at(row)[copied..]))
    })
}

/// DataFusion has fast paths for constants. It reads a replacement rightly if that has no `$`,
/// and each backslash is before a single digit.
fn original_is_right(call: &Call) -> bool {
    let (Some(pattern), Some(replacement)) = (call.constant_text(1), call.constant_text(2)) else {
        return false;
    };
    let is_group = |after: &str| after.bytes().take_while(u8::is_ascii_digit).count() == 1;
    (call.len() == 3 || call.constant_text(3) == Some("g"))
        && translate(pattern, "", Dialect::Both).as_deref() == Some(pattern)
        && !replacement.contains('$')
        && replacement.split('\\').skip(1).all(is_group)
}

fn expand(replacement: &str, groups: &Captures, result: &mut String) {
    let mut letters = replacement.chars();
    while result.len() <= MAX_BYTES
        && let Some(letter) = letters.next()
    {
        if letter != '\\' {
            result.push(letter);
            continue;
        }
        match letters.next() {
            Some('&') => result.push_str(groups.get_match().as_str()),
            Some(digit @ '0'..='9') => {
                result
                    .extend(groups.get(digit as usize - '0' as usize).map(|group| group.as_str()));
            }
            Some('\\') | None => result.push('\\'),
            Some(other) => result.extend(['\\', other]),
        }
    }
}

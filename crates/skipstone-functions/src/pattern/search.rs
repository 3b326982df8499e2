//! Functions that find, count or take out the matches of a pattern.

use arrow::array::ArrayRef;
use arrow::datatypes::Int64Type;
use datafusion::common::Result;
use regex::{Captures, Regex};

use super::syntax::{Dialect, Patterns};
use crate::function::Call;

/// Unlike the `regex` crate's own, these include an empty match just after another match.
fn matches<'t>(regex: &Regex, text: &'t str, start: usize) -> impl Iterator<Item = Captures<'t>> {
    let mut next = Some(start);
    std::iter::from_fn(move || {
        let groups = regex.captures_at(text, next?)?;
        let found = groups.get_match();
        next = if found.is_empty() { after_letter(text, found.end()) } else { Some(found.end()) };
        Some(groups)
    })
}

fn after_letter(text: &str, start: usize) -> Option<usize> {
    Some(start + text[start..].chars().next()?.len_utf8())
}

/// Where the letter at a position starts. The first is at 1, and the end counts as a letter.
fn byte_offset(call: &Call, text: &str, position: i64) -> Result<Option<usize>> {
    let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    Ok(offsets.nth(at_least(call, 1, position, "start")? - 1))
}

fn at_least(call: &Call, least: usize, number: i64, name: &str) -> Result<usize> {
    let number = usize::try_from(number).ok().filter(|number| *number >= least);
    number.ok_or_else(|| call.error(format!("the {name} must be at least {least}")))
}

/// The groups of the first match, or all of it if the pattern has none.
pub(super) fn groups(call: &Call) -> Result<ArrayRef> {
    let text = call.text(0)?;
    let mut patterns = Patterns::new(call, Dialect::Postgres, 2)?;
    call.text_lists(|row| {
        Ok(patterns.at(row)?.captures(text.at(row)).map(|groups| {
            let wanted = groups.iter().skip(usize::from(groups.len() > 1));
            wanted.map(|group| Some(group?.as_str())).collect()
        }))
    })
}

pub(super) fn count(call: &Call) -> Result<ArrayRef> {
    let text = call.text(0)?;
    let start = call.primitive::<Int64Type>(2, 1)?;
    let mut patterns = Patterns::new(call, Dialect::Postgres, 3)?;
    call.primitives::<Int64Type>(|row| {
        let regex = patterns.at(row)?;
        let start = byte_offset(call, text.at(row), start.at(row))?;
        Ok(start.map_or(0, |start| matches(regex, text.at(row), start).count() as i64))
    })
}

/// `flags` is the position of the flags, which the group follows.
pub(super) fn position(call: &Call, flags: usize) -> Result<ArrayRef> {
    let text = call.text(0)?;
    let start = call.primitive::<Int64Type>(2, 1)?;
    let occurrence = call.primitive::<Int64Type>(3, 1)?;
    let end = (flags > 4).then(|| call.integer(4)).transpose()?;
    let group = call.integer(flags + 1)?;
    let mut patterns = Patterns::new(call, Dialect::Postgres, flags)?;
    call.primitives::<Int64Type>(|row| {
        let text = text.at(row);
        let regex = patterns.at(row)?;
        let start = byte_offset(call, text, start.at(row))?;
        let skipped = at_least(call, 1, occurrence.at(row), "occurrence")? - 1;
        let group = match at_least(call, 0, group.at(row), "group")? {
            1 if regex.captures_len() == 1 => 0,
            group if group >= regex.captures_len() => return Ok(0),
            group => group,
        };
        let found = start.and_then(|start| matches(regex, text, start).nth(skipped)?.get(group));
        let offset = match end.as_ref().map_or(0, |end| end.at(row)) {
            0 => found.map(|found| found.start()),
            1 => found.map(|found| found.end()),
            _ => return Err(call.error("the fifth argument must be 0 or 1")),
        };
        Ok(offset.map_or(0, |offset| text[..offset].chars().count() as i64 + 1))
    })
}

/// `group` and `flags` are the positions of those arguments.
pub(super) fn extract(call: &Call, group: usize, flags: usize) -> Result<ArrayRef> {
    let text = call.text(0)?;
    let group = call.integer(group)?;
    let mut patterns = Patterns::new(call, Dialect::DuckDb, flags)?;
    call.texts(|row| {
        let group = at_least(call, 0, group.at(row), "group")?;
        let groups = patterns.at(row)?.captures(text.at(row));
        let found = groups.and_then(|groups| groups.iter().nth(group)?);
        Ok(Some(found.map_or("", |found| found.as_str())))
    })
}

pub(super) fn extract_all(call: &Call) -> Result<ArrayRef> {
    let text = call.text(0)?;
    let group = call.integer(2)?;
    let mut patterns = Patterns::new(call, Dialect::DuckDb, 3)?;
    call.text_lists(|row| {
        let regex = patterns.at(row)?;
        let group = at_least(call, 0, group.at(row), "group")?;
        if group >= regex.captures_len() {
            return Err(call.error(format!("the pattern has no group {group}")));
        }
        Ok(Some(
            matches(regex, text.at(row), 0)
                .map(|groups| Some(groups.get(group)?.as_str()))
                .collect(),
        ))
    })
}

pub(super) fn split(call: &Call) -> Result<ArrayRef> {
    let text = call.text(0)?;
    let mut patterns = Patterns::new(call, Dialect::DuckDb, 2)?;
    call.text_lists(|row| {
        let text = text.at(row);
        let regex = patterns.at(row)?;
        let mut parts = Vec::new();
        let mut start = 0;
        while let Some(found) = regex.find_at(text, start) {
            // An empty delimiter at the start of a part leaves it one letter.
            let letter_end = after_letter(text, start).unwrap_or(start);
            let delimiter =
                if found.end() == start { letter_end..letter_end } else { found.range() };
            if delimiter.start == text.len() {
                break;
            }
            parts.push(Some(&text[start..delimiter.start]));
            start = delimiter.end;
        }
        parts.push(Some(&text[start..]));
        Ok(Some(parts))
    })
}

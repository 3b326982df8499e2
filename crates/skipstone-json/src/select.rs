//! Finds the values at a path, and checks the whole document on the way.

use jiter::{Jiter, Peek};

use crate::{Path, Position, Result, Step, Value, parser};

/// Hears the text of each value that is found.
type Found<'f, 'a> = &'f mut dyn FnMut(&'a str);

impl Path {
    /// Calls `found` with the text of each value that it leads to in `document`.
    pub fn select<'a>(&self, document: &'a str, found: Found<'_, 'a>) -> Result<()> {
        select(document, &self.0, found)
    }
}

fn select<'a>(text: &'a str, steps: &[Step], found: Found<'_, 'a>) -> Result<()> {
    let mut parser = parser(text);
    let peek = parser.peek()?;
    walk(text, &mut parser, peek, steps, found)?;
    Ok(parser.finish()?)
}

/// The text of the value that `parser` has come to.
pub(crate) fn skip<'a>(text: &'a str, parser: &mut Jiter, peek: Peek) -> Result<&'a str> {
    let start = parser.current_index();
    parser.known_skip(peek)?;
    Ok(&text[start..parser.current_index()])
}

/// Passes the value that `parser` has come to.
fn walk<'a>(
    text: &'a str,
    parser: &mut Jiter,
    peek: Peek,
    steps: &[Step],
    found: Found<'_, 'a>,
) -> Result<()> {
    let Some((step, rest)) = steps.split_first() else {
        found(skip(text, parser, peek)?);
        return Ok(());
    };
    match (step, peek) {
        (Step::Key(wanted) | Step::KeyOrItem(wanted, _), Peek::Object) => {
            let mut is_found = false;
            let mut next = parser.known_object()?.map(|key| key == wanted);
            while let Some(is_wanted) = next {
                let peek = parser.peek()?;
                if is_wanted && !is_found {
                    is_found = true;
                    walk(text, parser, peek, rest, found)?;
                } else {
                    parser.known_skip(peek)?;
                }
                next = parser.next_key()?.map(|key| key == wanted);
            }
            Ok(())
        }
        (Step::Key(_), _) => Ok(parser.known_skip(peek)?),
        _ => {
            let chosen = choose(skip(text, parser, peek)?, peek, step)?;
            chosen.into_iter().try_for_each(|value| select(value, rest, found))
        }
    }
}

/// The values that `step` leads to, where it must see all of `value` first.
fn choose<'a>(value: &'a str, peek: Peek, step: &Step) -> Result<Vec<&'a str>> {
    let ranges = match (step, peek) {
        (Step::AllMembers, Peek::Object) => {
            let members = Value::sorted_members(value)?;
            return Ok(members.into_iter().map(|(_, value)| value).collect());
        }
        (Step::AllItems, Peek::Array) => return Value::items(value),
        (Step::AllItems, _) => return Ok(vec![value]),
        (Step::Item(position), Peek::Array) => &[(*position, *position)][..],
        (Step::KeyOrItem(_, place), Peek::Array) => {
            &[(Position::FromStart(*place), Position::FromStart(*place))]
        }
        (Step::Ranges(ranges), Peek::Array) => ranges,
        _ => return Ok(Vec::new()),
    };
    let items = Value::items(value)?;
    let mut chosen = Vec::new();
    for (first, last) in ranges {
        let first = first.among(items.len()).max(0);
        let last = last.among(items.len()).min(items.len() as i128 - 1);
        chosen.extend((first..=last).map(|place| items[place as usize]));
    }
    // Ranges that overlap must not multiply a document at each step.
    chosen.truncate(items.len());
    Ok(chosen)
}

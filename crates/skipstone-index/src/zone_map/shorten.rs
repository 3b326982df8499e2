//! Short, loose bounds for long strings and binaries.

use super::{Bound, Zone};
use crate::key::{Key, KeyType};

/// The most bytes that a stored bound takes, give or take a character.
const BOUND_BYTES: usize = 64;

/// The start of `value`, long enough that [`shorten`] treats it as it would the whole. Taking it
/// keeps order, so partial zones merge to the same bounds however the rows were batched.
pub(super) fn head(value: &[u8]) -> Key {
    Key::Bytes(value[..value.len().min(BOUND_BYTES + 1)].to_vec())
}

/// Replaces long bounds by short ones that still enclose every value.
pub(super) fn shorten(zone: &mut Zone, key_type: KeyType) {
    if let Some(prefix) = long_prefix(&zone.min, key_type) {
        zone.min = Bound::Loose(Key::Bytes(prefix));
    }
    if let Some(prefix) = long_prefix(&zone.max, key_type) {
        let above = match key_type {
            KeyType::Text => text_above(prefix),
            _ => bytes_above(prefix),
        };
        zone.max = above.map_or(Bound::Unknown, |bytes| Bound::Loose(Key::Bytes(bytes)));
    }
}

fn long_prefix(bound: &Bound, key_type: KeyType) -> Option<Vec<u8>> {
    let Key::Bytes(bytes) = bound.key()? else {
        return None;
    };
    let prefix = bytes.get(..BOUND_BYTES).filter(|_| bytes.len() > BOUND_BYTES)?;
    Some(match key_type {
        KeyType::Text => prefix.utf8_chunks().next()?.valid().into(),
        _ => prefix.to_vec(),
    })
}

/// A string above every string that starts with `prefix`.
fn text_above(prefix: Vec<u8>) -> Option<Vec<u8>> {
    let mut text = String::from_utf8(prefix).ok()?;
    loop {
        if let Some(next) = (text.pop()?..=char::MAX).nth(1) {
            text.push(next);
            return Some(text.into_bytes());
        }
    }
}

fn bytes_above(mut prefix: Vec<u8>) -> Option<Vec<u8>> {
    loop {
        if let Some(next) = prefix.pop()?.checked_add(1) {
            prefix.push(next);
            return Some(prefix);
        }
    }
}

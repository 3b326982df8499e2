//! How the keys of a row become the bytes of its entry.
//!
//! One key is its own bytes, and a NULL has no entry. Several are joined so that they sort key by
//! key: each is 1 and its bytes, or 2 for NULL. Text ends with two zeros, and has 255 after each zero
//! of its own.

use super::search::KeyRange;
use crate::Predicate;
use crate::key::{Key, KeyType};

const VALUE: u8 = 1;
const NULL: u8 = 2;

/// A search looks up no more combinations of values, and no more ranges in all.
const MOST_PREFIXES: usize = 4096;
const MOST_RANGES: usize = 1 << 16;

/// The type of each key.
#[derive(Debug, Clone)]
pub(crate) struct Layout(pub(super) Vec<KeyType>);

impl Layout {
    pub(super) fn is_composite(&self) -> bool {
        self.0.len() > 1
    }

    /// The bytes of each value of the `nth` key, if all have as many.
    fn width(&self, nth: usize) -> Option<usize> {
        match self.0[nth] {
            KeyType::Text | KeyType::Binary => None,
            KeyType::Wide => Some(32),
            _ => Some(8),
        }
    }

    /// Appends the `nth` key, which has these bytes or is NULL.
    pub(super) fn append(&self, nth: usize, key: Option<&[u8]>, entry: &mut Vec<u8>) {
        let Some(key) = key else { return entry.push(NULL) };
        entry.push(VALUE);
        if self.width(nth).is_some() {
            return entry.extend_from_slice(key);
        }
        for piece in key.split_inclusive(|&byte| byte == 0) {
            entry.extend_from_slice(piece);
            entry.extend(piece.ends_with(&[0]).then_some(u8::MAX));
        }
        entry.extend([0, 0]);
    }

    fn extended(&self, prefix: &[u8], nth: usize, key: Option<&Key>) -> Vec<u8> {
        let mut entry = prefix.to_vec();
        self.append(nth, key.map(Key::to_bytes).as_deref(), &mut entry);
        entry
    }

    /// The start of `rest` that is the `nth` key, unless that is NULL.
    pub(super) fn leading<'a>(&self, nth: usize, rest: &'a [u8]) -> Option<&'a [u8]> {
        let ended = || rest.windows(2).position(|pair| pair == [0, 0]).map(|start| start + 2);
        let end = self.width(nth).map(|width| 1 + width).or_else(ended)?;
        rest.get(..end).filter(|key| key[0] == VALUE)
    }

    /// How the entries start that pass `tests`, ascending, if each test is for a few values.
    /// `with_nulls` adds those for which a test is NULL.
    pub(super) fn prefixes(&self, tests: &[Predicate], with_nulls: bool) -> Option<Vec<Vec<u8>>> {
        let mut prefixes = vec![Vec::new()];
        for (nth, test) in tests.iter().enumerate() {
            let mut values = Vec::new();
            match test {
                Predicate::In(keys) => {
                    values.extend(
                        keys.points(MOST_PREFIXES / prefixes.len().max(1))?.into_iter().map(Some),
                    );
                    values.extend(with_nulls.then_some(None));
                }
                Predicate::IsNull => values.push(None),
                Predicate::IsNotNull => return None,
            }
            let longer = |prefix: &Vec<u8>| {
                Vec::from_iter(values.iter().map(|key| self.extended(prefix, nth, key.as_ref())))
            };
            prefixes = prefixes.iter().flat_map(longer).collect();
        }
        Some(prefixes)
    }

    /// The entries after `prefix` whose `nth` key is a value that passes `test`.
    pub(super) fn values_after(
        &self,
        prefix: &[u8],
        nth: usize,
        test: &Predicate,
    ) -> Vec<KeyRange> {
        let end = |key: Option<&Key>, open: u8| match key {
            Some(_) => self.extended(prefix, nth, key),
            None => [prefix, &[open]].concat(),
        };
        let range = |(from, to)| (end(from, VALUE), Some(end(to, NULL)));
        match test {
            Predicate::In(keys) => keys.ranges().map(range).collect(),
            Predicate::IsNotNull => vec![range((None, None))],
            Predicate::IsNull => Vec::new(),
        }
    }

    /// The entries after `prefix` whose next key is NULL.
    pub(super) fn nulls_after(prefix: &[u8]) -> KeyRange {
        ([prefix, &[NULL]].concat(), Some([prefix, &[NULL + 1]].concat()))
    }

    /// The entries that pass `tests`, ascending, if all but the last are for a few values.
    pub(super) fn ranges(&self, tests: &[Predicate], with_nulls: bool) -> Option<Vec<KeyRange>> {
        let (last, first) = tests.split_last().filter(|_| tests.len() <= self.0.len())?;
        let takes_null = match last {
            Predicate::In(_) => with_nulls,
            Predicate::IsNull => true,
            Predicate::IsNotNull => false,
        };
        let mut ranges = Vec::new();
        for prefix in self.prefixes(first, with_nulls)? {
            if ranges.len() > MOST_RANGES {
                return None;
            }
            ranges.extend(self.values_after(&prefix, first.len(), last));
            ranges.extend(takes_null.then(|| Self::nulls_after(&prefix)));
        }
        Some(ranges)
    }

    /// The entries that start with one of `tuples`, ascending.
    pub(super) fn tuple_ranges(&self, tuples: &[Vec<Key>]) -> Option<Vec<KeyRange>> {
        let mut starts = Vec::new();
        for tuple in tuples {
            let mut forms = vec![Vec::new()];
            for (nth, key) in tuple.iter().enumerate() {
                // A zero of either sign equals the other.
                let (first, last) = self.0.get(nth)?.equal_keys(key);
                let equal = if first == last { vec![first] } else { vec![first, last] };
                let longer = |form: &Vec<u8>| {
                    Vec::from_iter(equal.iter().map(|key| self.extended(form, nth, Some(key))))
                };
                forms = forms.iter().flat_map(longer).collect();
            }
            starts.extend(forms);
            if starts.len() > MOST_RANGES {
                return None;
            }
        }
        starts.sort_unstable();
        starts.dedup();
        let range = |start: Vec<u8>| (start.clone(), Self::nulls_after(&start).1);
        Some(starts.into_iter().map(range).collect())
    }
}

//! Sets of keys: what a comparison or an IN list asks for.

use std::ops::Not;

use arrow::array::Array;

use super::{Key, KeyType, Keys};

/// How a value is compared with a literal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    /// `=`
    Equal,
    /// `<>`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
}

/// A set of keys, held as the ascending keys at which membership flips.
///
/// A range of keys that spans no flip is wholly inside the set or wholly outside it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeySet {
    pub(super) starts_inside: bool,
    pub(super) flips: Vec<Key>,
}

impl KeySet {
    /// The keys of the values `x` for which `x comparison literal` holds.
    pub fn compare(key_type: KeyType, comparison: Comparison, literal: &Key) -> Self {
        let (first, last) = key_type.equal_keys(literal);
        match comparison {
            Comparison::Equal => Self::any_of(key_type, [literal.clone()]),
            Comparison::NotEqual => !Self::any_of(key_type, [literal.clone()]),
            Comparison::GreaterOrEqual => Self::starting_at(Some(first)),
            Comparison::Less => !Self::starting_at(Some(first)),
            Comparison::Greater => Self::starting_at(last.successor()),
            Comparison::LessOrEqual => !Self::starting_at(last.successor()),
        }
    }

    /// The keys of the values that equal one of `literals`.
    pub fn any_of(key_type: KeyType, literals: impl IntoIterator<Item = Key>) -> Self {
        let equals = literals.into_iter().map(|key| key_type.equal_keys(&key));
        let mut ranges: Vec<_> = equals.collect();
        ranges.sort_unstable();
        ranges.dedup();
        let mut flips = Vec::with_capacity(2 * ranges.len());
        for (first, last) in ranges {
            // Neighbours join, so that `IN (1, 2, 3)` is certain of a zone from 1 to 3.
            if flips.last() == Some(&first) {
                flips.pop();
            } else {
                flips.push(first);
            }
            flips.extend(last.successor());
        }
        Self { starts_inside: false, flips }
    }

    /// The strings or binaries that start with `prefix`.
    pub fn with_prefix(prefix: &[u8]) -> Self {
        let mut flips = vec![Key::Bytes(prefix.to_vec())];
        if let Some(last) = prefix.iter().rposition(|&byte| byte < u8::MAX) {
            flips.push(Key::Bytes([&prefix[..last], &[prefix[last] + 1]].concat()));
        }
        Self { starts_inside: false, flips }
    }

    fn starting_at(first: Option<Key>) -> Self {
        Self { starts_inside: false, flips: first.into_iter().collect() }
    }

    /// The keys that are in both sets.
    #[must_use]
    pub fn intersect(&self, other: &Self) -> Self {
        let starts_inside = self.starts_inside && other.starts_inside;
        let mut flips = [&self.flips[..], &other.flips].concat();
        flips.sort_unstable();
        let mut inside = starts_inside;
        flips.retain(|key| {
            let in_both = [self, other].iter().all(|set| set.decide_one(key, key) == Some(true));
            std::mem::replace(&mut inside, in_both) != in_both
        });
        Self { starts_inside, flips }
    }

    /// The keys that are in either set.
    #[must_use]
    pub fn unite(self, other: Self) -> Self {
        !(!self).intersect(&!other)
    }

    /// The runs of keys in the set, ascending: from a key up to but not including another. An
    /// absent end is open.
    pub fn ranges(&self) -> impl Iterator<Item = (Option<&Key>, Option<&Key>)> {
        let starts = (usize::from(!self.starts_inside)..=self.flips.len()).step_by(2);
        starts
            .map(|nth| (nth.checked_sub(1).map(|before| &self.flips[before]), self.flips.get(nth)))
    }

    /// Each key of the set, if there are at most `most`.
    pub fn points(&self, most: usize) -> Option<Vec<Key>> {
        let mut points = Vec::new();
        for (start, end) in self.ranges() {
            let mut next = Some(start?.clone());
            // Between two strings lie others without end, unless the second follows at once.
            let is_sparse =
                |key: &Key| matches!(key, Key::Bytes(_)) && key.successor().as_ref() != end;
            while let Some(key) = next.filter(|key| Some(key) != end) {
                if points.len() == most || is_sparse(&key) {
                    return None;
                }
                next = key.successor();
                points.push(key);
            }
        }
        Some(points)
    }

    /// Whether the set certainly has no key.
    pub fn is_empty(&self) -> bool {
        !self.starts_inside && self.flips.is_empty()
    }

    /// Whether all keys from `min` to `max` are in the set or none is; `None` if that varies.
    pub fn decide_one(&self, min: &Key, max: &Key) -> Option<bool> {
        let [first, last] = [min, max].map(|key| self.flips.partition_point(|flip| flip <= key));
        (first == last).then(|| self.is_inside(first))
    }

    /// For each range from `min` to `max`, whether all of its keys are in the set or none is;
    /// `None` where that varies. An absent end leaves the range open on that side.
    pub fn decide(&self, min: &Keys, max: &Keys) -> Vec<Option<bool>> {
        // A comparison of numbers is by far the commonest.
        if let (Keys::Narrow(min), Keys::Narrow(max), [Key::Narrow(first), rest @ ..]) =
            (min, max, &self.flips[..])
            && let (&[] | &[Key::Narrow(_)], Some(Key::Narrow(last))) = (rest, self.flips.last())
        {
            let passed =
                |key: i64| usize::from(*first <= key) + rest.len() * usize::from(*last <= key);
            let decide = |(nth, (&low, &high))| {
                let low = if min.is_valid(nth) { passed(low) } else { 0 };
                let high = if max.is_valid(nth) { passed(high) } else { self.flips.len() };
                (low == high).then(|| self.is_inside(low))
            };
            return min.values().iter().zip(max.values()).enumerate().map(decide).collect();
        }
        let firsts = self.flips_up_to(min, 0);
        let lasts = self.flips_up_to(max, self.flips.len());
        let decide = |(first, last)| (first == last).then(|| self.is_inside(first));
        firsts.into_iter().zip(lasts).map(decide).collect()
    }

    fn is_inside(&self, flips_passed: usize) -> bool {
        self.starts_inside != (flips_passed % 2 == 1)
    }

    fn flips_up_to(&self, keys: &Keys, if_absent: usize) -> Vec<usize> {
        macro_rules! count {
            ($keys:ident, $variant:ident, $flip:ident => $value:expr) => {
                $keys
                    .iter()
                    .map(|key| {
                        key.map_or(if_absent, |key| {
                            self.flips.partition_point(
                                |flip| matches!(flip, Key::$variant($flip) if $value <= key),
                            )
                        })
                    })
                    .collect()
            };
        }
        match keys {
            Keys::Narrow(keys) => count!(keys, Narrow, flip => *flip),
            Keys::Wide(keys) => count!(keys, Wide, flip => *flip),
            Keys::Bytes(keys) => count!(keys, Bytes, flip => flip.as_slice()),
        }
    }
}

impl Not for KeySet {
    type Output = Self;

    fn not(self) -> Self {
        Self { starts_inside: !self.starts_inside, flips: self.flips }
    }
}

//! Zones turned column-wise for searching.
//!
//! The rows of a zone fall into four classes. Each is judged apart from the others, which is why
//! a stray NULL or NaN costs its own row and not its zone.

use std::ops::Range;

use arrow::error::ArrowError;

use super::{NanRange, Nans, Zone};
use crate::key::{Key, KeyType, Keys};

/// The kinds of row in a zone. The first three are its strays, in their stored order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// NULL, or a field of a NULL struct.
    Null,
    /// A NaN with the sign bit set.
    NegativeNan,
    /// Any other NaN.
    PositiveNan,
    /// Every other value.
    Ordinary,
}

impl Class {
    /// Every class.
    pub const ALL: [Self; 4] = [Self::Ordinary, Self::Null, Self::NegativeNan, Self::PositiveNan];

    /// The bounds of this class in a zone, or `None` if the zone provably has no such row.
    pub fn ends(self, key_type: KeyType, zone: &Zone) -> Option<[Option<Key>; 2]> {
        ends(key_type, zone, self)
    }
}

/// The rows of one class, zone by zone.
#[derive(Debug, Clone)]
pub struct Band {
    /// Which rows these are.
    pub class: Class,
    /// Whether a zone may have such rows. Where it has none, the bounds mean nothing.
    pub present: Vec<bool>,
    /// No such row is below this key; absent if unknown.
    pub min: Keys,
    /// No such row is above this key; absent if unknown.
    pub max: Keys,
}

impl Band {
    /// Whether in some zone all such rows may be known to have one value.
    pub fn has_point(&self) -> bool {
        let equal = arrow::compute::kernels::cmp::eq(&self.min.as_array(), &self.max.as_array());
        self.class != Class::Ordinary || !equal.is_ok_and(|equal| equal.true_count() == 0)
    }

    /// The band of each `step` zones together.
    pub fn coarse(&self, step: usize) -> Result<Self, ArrowError> {
        let starts = (0..self.present.len()).step_by(step);
        // An absent key is a bound that is not known, and so the outermost.
        let outermost = |keys: &Keys, is_max: bool| {
            let of_step = |start: usize| {
                let zones = (start..self.present.len().min(start + step))
                    .filter(|&zone| self.present[zone]);
                let keyed = zones.map(|zone| (keys.get(zone), zone as u32));
                let found = if is_max {
                    keyed.max_by_key(|(key, _)| (key.is_none(), key.clone()))
                } else {
                    keyed.min()
                };
                found.map_or(start as u32, |(_, zone)| zone)
            };
            keys.take_rows(&Vec::from_iter(starts.clone().map(of_step)))
        };
        let present = self.present.chunks(step).map(|zones| zones.contains(&true)).collect();
        Ok(Self {
            class: self.class,
            present,
            min: outermost(&self.min, false)?,
            max: outermost(&self.max, true)?,
        })
    }

    pub(super) fn slice(&self, zones: Range<usize>) -> Self {
        let [min, max] = [&self.min, &self.max].map(|keys| keys.slice(zones.start, zones.len()));
        Self { class: self.class, present: self.present[zones].to_vec(), min, max }
    }

    /// The band of other zones, each of which lies in the zone that `parents` names.
    pub fn spread(&self, parents: &[u32]) -> Result<Self, ArrowError> {
        Ok(Self {
            class: self.class,
            present: parents.iter().map(|&zone| self.present[zone as usize]).collect(),
            min: self.min.take_rows(parents)?,
            max: self.max.take_rows(parents)?,
        })
    }
}

/// The bands that at least one of `zones` may have, with an entry for each `step` of them.
pub(super) fn bands(key_type: KeyType, zones: &[Zone], step: usize) -> Vec<Band> {
    let widest = |[min, max]: [Option<Key>; 2], [low, high]: [Option<Key>; 2]| {
        [min.min(low), max.zip(high).map(|(max, high)| max.max(high))]
    };
    let band = |class| {
        let of_step = |zones: &[Zone]| {
            zones.iter().filter_map(|zone| ends(key_type, zone, class)).reduce(widest)
        };
        let ends: Vec<_> = zones.chunks(step).map(of_step).collect();
        let side = |side: usize| {
            Keys::collect(key_type, ends.iter().map(|ends| ends.as_ref()?[side].as_ref()))
        };
        let present: Vec<_> = ends.iter().map(Option::is_some).collect();
        present.contains(&true).then(|| Band { class, present, min: side(0), max: side(1) })
    };
    Class::ALL.into_iter().filter_map(band).collect()
}

fn ends(key_type: KeyType, zone: &Zone, class: Class) -> Option<[Option<Key>; 2]> {
    let between = |min, max| [Some(Key::Narrow(min)), Some(Key::Narrow(max))];
    let counted = |nans: Option<NanRange>| nans.map(|nans| between(nans.min, nans.max));
    match (class, zone.nans) {
        (Class::Null, _) => (zone.nulls != Some(0)).then_some([None, None]),
        (Class::Ordinary, _) => {
            zone.may_hold_ordinary().then(|| [zone.min.key().cloned(), zone.max.key().cloned()])
        }
        (Class::NegativeNan, Nans::Signed { negative, .. }) => counted(negative),
        (Class::PositiveNan, Nans::Signed { positive, .. }) => counted(positive),
        _ if zone.nulls == Some(zone.rows) => None,
        (Class::NegativeNan, _) => key_type.positive_nans().map(|n| between(!n.end(), !n.start())),
        (Class::PositiveNan, _) => key_type.positive_nans().map(|n| between(*n.start(), *n.end())),
    }
}

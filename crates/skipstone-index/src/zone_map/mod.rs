//! The zone map: bounds and counts for each run of rows, and a roll-up for each fragment.

mod answer;
mod bands;
mod build;
mod derive;
mod expression;
mod float_sum;
mod format;
mod hull;
mod judgement;
mod rule;
mod search;
mod shorten;
mod stored;
#[cfg(test)]
mod tests;
mod zone;

use skipstone_mask::RowSet;

use crate::key::KeyType;
pub use bands::{Band, Class};
pub use build::ZoneBuilder;
pub(crate) use expression::ExpressionZones;
pub use float_sum::float_of_sum;
pub use format::{Zones, read, write};
pub use hull::Hull;
pub use rule::{CoarseFirst, IsTrue, Verdict, ZoneRule};
pub use search::{ZoneMap, ZoneSegment};
pub use stored::StoredZones;
pub use zone::{Bound, NanRange, Nans, Zone};

/// The zones of one field in one fragment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FragmentZones {
    key_type: KeyType,
    zones: Vec<Zone>,
    strays: Option<Strays>,
}

impl FragmentZones {
    /// Zones that came from someone else's statistics, so the rows of their strays are not known.
    pub fn from_statistics(key_type: KeyType, mut zones: Vec<Zone>) -> Self {
        zones.iter_mut().for_each(|zone| shorten::shorten(zone, key_type));
        Self { key_type, zones, strays: None }
    }

    /// One zone of `rows` NULLs.
    pub fn of_nulls(key_type: KeyType, rows: u32) -> Self {
        let zones = Vec::from_iter((rows > 0).then(|| Zone::of_nulls(rows)));
        Self {
            key_type,
            zones,
            strays: Some(Strays([(0..rows).into(), RowSet::new(), RowSet::new()])),
        }
    }

    /// The zones, in row order. Together they hold every row of the fragment.
    pub fn zones(&self) -> &[Zone] {
        &self.zones
    }

    /// Whether these are the `actual` zones of their rows, but for sums that they do not know.
    pub fn are(&self, mut actual: Self) -> bool {
        for (ours, theirs) in self.zones.iter().zip(&mut actual.zones) {
            theirs.sum = ours.sum.and(theirs.sum);
        }
        *self == actual
    }

    /// About how many bytes they take when stored.
    pub fn stored_size(&self) -> usize {
        let strays = self.strays.iter().flat_map(|strays| &strays.0);
        32 * self.zones.len() + strays.map(RowSet::heap_size).sum::<usize>()
    }

    /// The classes and bounds of the whole fragment.
    pub fn hull(&self) -> Hull {
        Hull::new(self.key_type, &self.rollup())
    }

    /// The statistics of the whole fragment.
    pub fn rollup(&self) -> Zone {
        self.zones
            .iter()
            .cloned()
            .reduce(|all, zone| all.merge(&zone))
            .unwrap_or_else(|| Zone::of_nulls(0))
    }
}

/// The exact rows of a fragment that are NULL, -NaN and NaN.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Strays([RowSet; 3]);

impl Strays {
    /// Those of `rows` that are of `class`.
    pub fn select(&self, class: Class, rows: &RowSet) -> RowSet {
        match self.0.get(class as usize) {
            Some(strays) => rows & strays,
            None => self.0.iter().fold(rows.clone(), |rest, strays| &rest - strays),
        }
    }
}

//! Zones for rows of which nothing is known.

use skipstone_index::key::KeyType;
use skipstone_index::zone_map::{Bound, FragmentZones, Nans, Zone};

/// Zones that say nothing of so many `rows`.
pub(crate) fn unknown_zones(key_type: KeyType, rows: u32) -> FragmentZones {
    let zones = (rows > 0).then(|| unbounded(key_type, rows, None));
    FragmentZones::from_statistics(key_type, Vec::from_iter(zones))
}

/// A zone of which at most the NULL count is known.
pub(crate) fn unbounded(key_type: KeyType, rows: u32, nulls: Option<u32>) -> Zone {
    let nans = if key_type.is_float() { Nans::Uncounted } else { Nans::NONE };
    Zone { rows, nulls, nans, min: Bound::Unknown, max: Bound::Unknown, sum: None }
}

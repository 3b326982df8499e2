//! The zones of one field, by the places of fragments.

use std::sync::Arc;

use skipstone_index::key::KeyType;
use skipstone_index::zone_map::{StoredZones, Strays, Zone, Zones};

use crate::{Catalog, Result};

/// Each method gives `None` where nothing is known.
pub struct FieldZones {
    pub(crate) catalog: Arc<Catalog>,
    /// How the field's values become keys.
    pub key_type: KeyType,
    pub(crate) segments: Vec<Option<StoredZones>>,
}

impl FieldZones {
    fn home(&self, place: usize) -> Option<(&StoredZones, usize)> {
        let (segment, position) = self.catalog.homes[place];
        Some((self.segments[segment].as_ref()?, position))
    }

    /// The statistics of a whole fragment, deleted rows included.
    pub fn rollup(&self, place: usize) -> Option<&Zone> {
        let (segment, position) = self.home(place)?;
        segment.rollup(position)
    }

    /// The zones of a fragment.
    pub async fn zones(&self, place: usize) -> Result<Option<Arc<Zones>>> {
        let Some((segment, position)) = self.home(place) else { return Ok(None) };
        Ok(segment.zones(position).await?)
    }

    /// The rows of a fragment that are NULL or NaN.
    pub async fn strays(&self, place: usize) -> Result<Option<Strays>> {
        let Some((segment, position)) = self.home(place) else { return Ok(None) };
        Ok(segment.strays(position).await?)
    }
}

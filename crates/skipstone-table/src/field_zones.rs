//! The zones of one field, by the places of fragments.

use std::sync::Arc;

use futures::future::try_join_all;
use skipstone_index::key::KeyType;
use skipstone_index::zone_map::{StoredZones, Strays, Zone, Zones};

use crate::{Result, Snapshot};

/// Each method gives `None` where nothing is known.
pub struct FieldZones {
    pub(crate) snapshot: Arc<Snapshot>,
    /// How the field's values become keys.
    pub key_type: KeyType,
    pub(crate) segments: Vec<Option<StoredZones>>,
}

impl FieldZones {
    fn home(&self, place: usize) -> Option<(&StoredZones, usize)> {
        let (segment, position) = self.snapshot.homes[place];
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

    /// Where reads take long, starts on the zones of all of `places` at once.
    pub async fn read_ahead(&self, places: impl Iterator<Item = usize>) -> Result<()> {
        let mut homes: Vec<_> = places
            .take_while(|_| self.snapshot.store.is_remote())
            .map(|place| self.snapshot.homes[place])
            .collect();
        homes.sort_unstable();
        let reads = homes.chunk_by(|a, b| a.0 == b.0).filter_map(|homes| {
            Some(
                self.segments[homes[0].0]
                    .as_ref()?
                    .read_ahead(homes.iter().map(|home| home.1).collect()),
            )
        });
        try_join_all(Vec::from_iter(reads)).await?;
        Ok(())
    }

    /// The rows of a fragment that are NULL or NaN.
    pub async fn strays(&self, place: usize) -> Result<Option<Strays>> {
        let Some((segment, position)) = self.home(place) else { return Ok(None) };
        Ok(segment.strays(position).await?)
    }
}

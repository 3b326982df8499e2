//! A stored zone map, read a fragment at a time, for what zones can tell beyond a filter.

use std::sync::Arc;

use super::format::{Root, load_root, load_strays, load_zones};
use super::{Strays, Zone, Zones};
use crate::Result;
use crate::key::KeyType;
use crate::storage::{Block, BlockSource};

/// The zones of one field in the fragments of one segment, which count from 0.
pub struct StoredZones {
    source: Arc<dyn BlockSource>,
    key_type: KeyType,
    root: Arc<Root>,
}

impl StoredZones {
    /// Reads the roll-ups. Gives `None` if they were stored under another key type.
    pub async fn open(
        source: Arc<dyn BlockSource>,
        root: Block,
        key_type: KeyType,
    ) -> Result<Option<Self>> {
        let root = load_root(&*source, root, key_type).await?;
        Ok(root.map(|root| Self { source, key_type, root }))
    }

    /// The statistics of a whole fragment.
    pub fn rollup(&self, position: usize) -> Option<&Zone> {
        self.root.rollups.zones.get(position)
    }

    /// The zones of a fragment. Together they have the rows of its roll-up.
    pub async fn zones(&self, position: usize) -> Result<Option<Arc<Zones>>> {
        let Some(entry) = self.root.entries.get(position) else { return Ok(None) };
        let zones = load_zones(&*self.source, &[entry.zones], self.key_type).await?.pop();
        let rows =
            zones.as_ref().and_then(|zones| zones.iter().last()).map_or(0, |(rows, _)| rows.end);
        if self.rollup(position).is_some_and(|rollup| rollup.rows != rows) {
            return Err(self.source.damaged("zones do not add up to their fragment"));
        }
        Ok(zones)
    }

    /// The rows of a fragment that are NULL or NaN, if they are known.
    pub async fn strays(&self, position: usize) -> Result<Option<Strays>> {
        let entries = Vec::from_iter(self.root.entries.get(position));
        Ok(load_strays(&*self.source, &entries).await?.pop().flatten())
    }
}

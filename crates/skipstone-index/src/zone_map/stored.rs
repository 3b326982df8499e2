//! A stored zone map, read a fragment at a time.

use std::sync::Arc;

use bytes::Bytes;

use super::format::{Root, load_root, load_strays, load_zones, write};
use super::{FragmentZones, Hull, Strays, Zone, Zones};
use crate::Result;
use crate::key::KeyType;
use crate::storage::{Block, BlockSource, BlockWriter};

/// The zones of one field in the fragments of one segment, which count from 0.
#[derive(Clone)]
pub struct StoredZones {
    pub(super) source: Arc<dyn BlockSource>,
    pub(super) key_type: KeyType,
    pub(super) root: Arc<Root>,
}

impl StoredZones {
    /// Reads the roll-ups. Gives `None` if they were stored under another key type.
    pub async fn open(
        source: Arc<dyn BlockSource>,
        root: Block,
        key_type: KeyType,
    ) -> Result<Option<Self>> {
        let root = load_root(&*source, root).await?.filter(|root| root.key_type == key_type);
        Ok(root.map(|root| Self { source, key_type, root }))
    }

    /// The `zones` of some fragments that no segment holds in this form.
    pub async fn in_memory(key_type: KeyType, zones: &[FragmentZones]) -> Result<Option<Self>> {
        let mut out = BlockWriter::default();
        let root = write(&mut out, key_type, &Vec::from_iter(zones));
        let root = out.push(&root);
        Self::open(Arc::new(Bytes::from(out.finish())), root, key_type).await
    }

    /// The statistics of a whole fragment.
    pub fn rollup(&self, position: usize) -> Option<&Zone> {
        self.root.rollups.zones.get(position)
    }

    /// The classes and bounds of a whole fragment.
    pub fn hull(&self, position: usize) -> Option<Hull> {
        Some(Hull::new(self.key_type, self.rollup(position)?))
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

    /// Reads the zones of several fragments together, for the source to keep.
    pub async fn read_ahead(&self, positions: Vec<usize>) -> Result<()> {
        let blocks: Vec<_> =
            positions.iter().filter_map(|&at| Some(self.root.entries.get(at)?.zones)).collect();
        load_zones(&*self.source, &blocks, self.key_type).await.map(drop)
    }

    /// The rows of a fragment that are NULL or NaN, if they are known.
    pub async fn strays(&self, position: usize) -> Result<Option<Strays>> {
        let entries = Vec::from_iter(self.root.entries.get(position));
        Ok(load_strays(&*self.source, &entries).await?.pop().flatten())
    }
}

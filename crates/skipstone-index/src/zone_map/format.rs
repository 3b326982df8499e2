//! The stored form of a zone map.
//!
//! A *root* block holds the key type and, for each fragment, its roll-up and the places of its
//! other blocks: one for its zones, and one for each class of stray that it has.

use std::ops::Range;
use std::sync::Arc;

use skipstone_mask::RowSet;

use super::bands::bands;
use super::{Band, Bound, FragmentZones, NanRange, Nans, Strays, Zone};
use crate::Result;
use crate::key::{Key, KeyType};
use crate::storage::{Block, BlockSource, BlockWriter, Decoder, Encoder, Malformed, Stored};

pub(super) const GROUP_FRAGMENTS: usize = 64;

/// Zones, with their column-wise form.
#[derive(Debug)]
pub struct Zones {
    pub(super) zones: Vec<Zone>,
    pub(super) bands: Vec<Band>,
}

/// Where a fragment's blocks are.
#[derive(Debug)]
pub(super) struct Entry {
    pub(super) zones: Block,
    /// `None` if the strays' rows are not known. A class with no rows has no block.
    pub(super) strays: Option<[Option<Block>; 3]>,
}

#[derive(Debug)]
pub(super) struct Root {
    pub(super) key_type: KeyType,
    /// One zone for each fragment.
    pub(super) rollups: Zones,
    /// The bands of each [`GROUP_FRAGMENTS`] roll-ups together. They are not stored.
    pub(super) groups: Vec<Band>,
    pub(super) entries: Vec<Entry>,
}

/// Stores one field's zones for a list of fragments, and returns their root, to be stored too.
pub fn write(out: &mut BlockWriter, key_type: KeyType, fragments: &[&FragmentZones]) -> Vec<u8> {
    let mut root = Encoder::default();
    root.number(key_type as u8);
    root.list(fragments, |root, fragment| {
        encode_zone(root, &fragment.rollup());
        let mut zones = Encoder::default();
        zones.list(&fragment.zones, encode_zone);
        root.block(out.push(&zones.finish()));
        root.option(fragment.strays.as_ref(), |root, Strays(classes)| {
            for rows in classes {
                root.option((!rows.is_empty()).then(|| out.push(&rows.to_bytes())), Encoder::block);
            }
        });
    });
    root.finish()
}

/// Reads back the fragments at `positions` of what [`write`] stored, without their strays unless
/// `with_strays`. Gives `None` if it was stored under an unknown key type.
pub async fn read(
    source: &dyn BlockSource,
    root: Block,
    positions: &[usize],
    with_strays: bool,
) -> Result<Option<Vec<FragmentZones>>> {
    let Some(root) = load_root(source, root).await? else {
        return Ok(None);
    };
    let key_type = root.key_type;
    let entries: Option<Vec<_>> = positions.iter().map(|&at| root.entries.get(at)).collect();
    let entries = entries.ok_or_else(|| source.damaged("a zone map lacks a fragment"))?;
    let blocks: Vec<_> = entries.iter().map(|entry| entry.zones).collect();
    let zones = load_zones(source, &blocks, key_type).await?;
    let strays = load_strays(source, if with_strays { &entries } else { &[] }).await?;
    let strays = strays.into_iter().chain(std::iter::repeat(None));
    let fragments = zones.iter().zip(strays);
    let fragment = |(zones, strays): (&Arc<Zones>, _)| FragmentZones {
        key_type,
        zones: zones.zones.clone(),
        strays,
    };
    Ok(Some(fragments.map(fragment).collect()))
}

pub(super) async fn load_root(source: &dyn BlockSource, block: Block) -> Result<Option<Arc<Root>>> {
    let decode = |_, bytes: &[u8]| {
        let mut input = Decoder::new(bytes);
        let Some(key_type) = KeyType::from_number(input.number()?) else {
            return Ok(RootOfType(None));
        };
        let fragments = input.list(|input| {
            let rollup = decode_zone(input, key_type)?;
            let zones = input.block()?;
            let strays = input.option(|input| {
                let mut block = || input.option(Decoder::block);
                Ok([block()?, block()?, block()?])
            })?;
            Ok((rollup, Entry { zones, strays }))
        })?;
        let (rollups, entries): (Vec<_>, _) = fragments.into_iter().unzip();
        let groups = bands(key_type, &rollups, GROUP_FRAGMENTS);
        let rollups = Zones::new(key_type, rollups);
        Ok(RootOfType(Some(Arc::new(Root { key_type, rollups, groups, entries }))))
    };
    Ok(source.load(&[block], decode).await?.pop().and_then(|root| root.0.clone()))
}

pub(super) async fn load_zones(
    source: &dyn BlockSource,
    blocks: &[Block],
    key_type: KeyType,
) -> Result<Vec<Arc<Zones>>> {
    let decode = |_, bytes: &[u8]| {
        let zones = Decoder::new(bytes).list(|input| decode_zone(input, key_type))?;
        let rows = zones.iter().try_fold(0_u32, |rows, zone| rows.checked_add(zone.rows));
        rows.ok_or_else(|| Malformed::new("zones hold more rows than a fragment can"))?;
        Ok(Zones::new(key_type, zones))
    };
    source.load(blocks, decode).await
}

pub(super) async fn load_strays(
    source: &dyn BlockSource,
    entries: &[&Entry],
) -> Result<Vec<Option<Strays>>> {
    let blocks: Vec<_> =
        entries.iter().filter_map(|entry| entry.strays).flatten().flatten().collect();
    let decode = |_, bytes: &[u8]| RowSet::from_bytes(bytes).map_err(Malformed::new);
    let mut sets = source.load(&blocks, decode).await?.into_iter();
    let mut rows = |block: Option<Block>| {
        block.and_then(|_| sets.next()).map(Arc::unwrap_or_clone).unwrap_or_default()
    };
    Ok(entries.iter().map(|entry| Some(Strays(entry.strays?.map(&mut rows)))).collect())
}

pub(super) fn encode_zone(out: &mut Encoder, zone: &Zone) {
    out.number(zone.rows);
    out.option(zone.nulls, Encoder::number);
    match zone.nans {
        Nans::Signed { negative, positive } => {
            out.number(0_u8);
            for nans in [negative, positive] {
                out.option(nans, |out, nans| {
                    out.number(nans.count);
                    out.signed(nans.min);
                    out.signed(nans.max);
                });
            }
        }
        Nans::Unsigned(count) => {
            out.number(1_u8);
            out.number(count);
        }
        Nans::Uncounted => out.number(2_u8),
    }
    for bound in [&zone.min, &zone.max] {
        out.option(bound.key(), |out, key| {
            out.number(matches!(bound, Bound::Attained(_)));
            match key {
                Key::Narrow(key) => out.signed(*key),
                Key::Wide(key) => out.wide(*key),
                Key::Bytes(key) => out.bytes(key),
            }
        });
    }
    out.option(zone.sum, Encoder::wide);
}

pub(super) fn decode_zone(input: &mut Decoder, key_type: KeyType) -> Result<Zone, Malformed> {
    let (rows, nulls): (u32, Option<u32>) = (input.number()?, input.option(Decoder::number)?);
    let mut counted = u64::from(nulls.unwrap_or(0));
    let mut count =
        |input: &mut Decoder| input.number().inspect(|&n: &u32| counted += u64::from(n));
    let nans = match input.number::<u8>()? {
        0 => {
            let mut range = || {
                input.option(|input| {
                    Ok(NanRange {
                        count: count(input)?,
                        min: input.signed()?,
                        max: input.signed()?,
                    })
                })
            };
            Nans::Signed { negative: range()?, positive: range()? }
        }
        1 => Nans::Unsigned(count(input)?),
        2 => Nans::Uncounted,
        _ => return Err(Malformed::new("a zone has an unknown kind of NaN count")),
    };
    if counted > rows.into() {
        return Err(Malformed::new("a zone has more NULLs and NaNs than rows"));
    }
    let min = decode_bound(input, key_type)?;
    let max = decode_bound(input, key_type)?;
    Ok(Zone { rows, nulls, nans, min, max, sum: input.option(Decoder::wide)? })
}

fn decode_bound(input: &mut Decoder, key_type: KeyType) -> Result<Bound, Malformed> {
    if !input.flag()? {
        return Ok(Bound::Unknown);
    }
    let trust = if input.flag()? { Bound::Attained } else { Bound::Loose };
    Ok(trust(match key_type {
        KeyType::Wide => Key::Wide(input.wide()?),
        KeyType::Text | KeyType::Binary => Key::Bytes(input.bytes()?.to_vec()),
        _ => Key::Narrow(input.signed()?),
    }))
}

impl Zones {
    /// Each zone, with its rows.
    pub fn iter(&self) -> impl Iterator<Item = (Range<u32>, &Zone)> {
        self.zones.iter().scan(0, |end, zone| {
            *end += zone.rows;
            Some((*end - zone.rows..*end, zone))
        })
    }

    /// The zones, class by class.
    pub fn bands(&self) -> &[Band] {
        &self.bands
    }

    fn new(key_type: KeyType, zones: Vec<Zone>) -> Self {
        Self { bands: bands(key_type, &zones, 1), zones }
    }
}

/// A root, unless it is of an unknown key type.
struct RootOfType(Option<Arc<Root>>);

impl Stored for RootOfType {
    fn memory_size(&self) -> usize {
        let size = |root: &Root| root.rollups.memory_size() + size_of_val(&root.entries[..]);
        self.0.as_deref().map_or(0, size)
    }
}

impl Stored for Zones {
    fn memory_size(&self) -> usize {
        // String bounds are held both row-wise and column-wise.
        let keys = |band: &Band| 4 * band.max.as_array().get_array_memory_size();
        size_of_val(&self.zones[..]) + self.bands.iter().map(keys).sum::<usize>()
    }
}

impl Stored for RowSet {
    fn memory_size(&self) -> usize {
        self.heap_size()
    }
}

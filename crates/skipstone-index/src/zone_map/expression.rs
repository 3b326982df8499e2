//! The zone map of an expression: a secondary index, since no file's summary has it.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use async_trait::async_trait;
use skipstone_mask::Truth;

use super::ZoneMap;
use crate::key::{Key, KeySet, KeyType, Keys};
use crate::secondary::{
    Builder, Hits, Index, Kind, Lookup, Options, Place, Question, Search, Segment, Settings,
    ordered_key,
};
use crate::storage::{BlockSpool, Decoder, Encoder, Malformed, Stored};
use crate::{Predicate, Result};

/// A bound is cut after so many bytes.
const MOST_BOUND_BYTES: usize = 64;

#[derive(Debug)]
pub(crate) struct ExpressionZones;

impl Kind for ExpressionZones {
    fn name(&self) -> &'static str {
        ZoneMap::KIND
    }

    fn purpose(&self) -> &'static str {
        "comparisons of its key itself with values"
    }

    fn index(&self, keys: &[DataType], options: &Options) -> Result<Arc<dyn Index>> {
        let key_type = ordered_key(keys)?;
        options.allow_only(self.name(), &[])?;
        Ok(Arc::new(ZoneIndex(key_type)))
    }
}

#[derive(Debug)]
struct ZoneIndex(KeyType);

impl Index for ZoneIndex {
    fn key_type(&self) -> KeyType {
        self.0
    }

    fn builder(&self, settings: &Settings) -> Box<dyn Builder> {
        let mut out = Encoder::default();
        out.number(settings.zone_rows);
        Box::new(ZoneWriter { zone_rows: settings.zone_rows, open: None, out })
    }

    fn search(&self, question: &Question) -> Option<Box<dyn Search>> {
        Some(Box::new(Within(Predicate::In(question.keys()?.clone()))))
    }
}

/// Some rows, and the least and greatest of their values. A zone of NULLs is not kept.
struct Bounded<K> {
    rows: Range<u32>,
    min: K,
    max: K,
}

struct ZoneWriter {
    zone_rows: u32,
    open: Option<Bounded<Vec<u8>>>,
    out: Encoder,
}

impl ZoneWriter {
    fn end_zone(&mut self) {
        let Some(Bounded { rows, min, max }) = self.open.take() else { return };
        let cut = max.get(..MOST_BOUND_BYTES).map(KeySet::with_prefix);
        let beyond = cut.and_then(|cut| cut.ranges().next()?.1.map(Key::to_bytes));
        self.out.number(rows.start);
        self.out.number(rows.end);
        self.out.bytes(&min[..min.len().min(MOST_BOUND_BYTES)]);
        self.out.bytes(&beyond.unwrap_or(max));
    }
}

impl Builder for ZoneWriter {
    fn push(&mut self, first: Place, values: &ArrayRef) -> Result<()> {
        Keys::from_array(values)?.for_each(|place, key| {
            let row = first.row + place;
            let zone_start = row - (first.offset + place) % self.zone_rows;
            if self.open.as_ref().is_some_and(|zone| zone.rows.start < zone_start) {
                self.end_zone();
            }
            let start = || Bounded { rows: row..row, min: key.to_vec(), max: key.to_vec() };
            let zone = self.open.get_or_insert_with(start);
            zone.rows.end = row + 1;
            if *key < *zone.min {
                key.clone_into(&mut zone.min);
            } else if *key > *zone.max {
                key.clone_into(&mut zone.max);
            }
        });
        Ok(())
    }

    fn end_fragment(&mut self) {
        self.end_zone();
    }

    fn memory(&self) -> usize {
        self.out.size()
    }

    fn finish(self: Box<Self>, _: &mut BlockSpool) -> Result<Vec<u8>> {
        Ok(self.out.finish())
    }
}

struct Root(Vec<Bounded<Key>>);

impl Root {
    fn decode(bytes: &[u8], key_type: KeyType) -> Result<Self, Malformed> {
        let mut input = Decoder::new(bytes);
        let key = |input: &mut Decoder| {
            Key::from_bytes(key_type, input.bytes()?)
                .ok_or_else(|| Malformed::new("a key has the wrong length"))
        };
        let _zone_rows: u32 = input.number()?;
        let mut zones = Vec::new();
        while !input.is_done() {
            let rows = input.number()?..input.number()?;
            zones.push(Bounded { rows, min: key(&mut input)?, max: key(&mut input)? });
        }
        Ok(Self(zones))
    }
}

impl Stored for Root {
    fn memory_size(&self) -> usize {
        size_of_val(&self.0[..]) + 2 * MOST_BOUND_BYTES * self.0.len()
    }
}

struct Within(Predicate);

#[async_trait]
impl Search for Within {
    async fn run(&self, segment: &Segment, _: Lookup) -> Result<Option<Hits>> {
        let decode = |bytes: &[u8]| Root::decode(bytes, segment.key_type);
        let root = segment.source.load_one(segment.root(), decode).await?;
        let nulls = segment.nulls().await?;
        let giving = |truth| {
            let zones = root.0.iter().filter(|zone| self.0.on_keys(&zone.min, &zone.max) == truth);
            segment.locate(zones.map(|zone| zone.rows.clone())) - &nulls
        };
        Ok(Some(Hits { possible: giving(None), ..Hits::exactly(giving(Some(Truth::True))) }))
    }
}

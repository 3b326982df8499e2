//! The bloom filter: for each zone, a split-block filter of its keys.
//!
//! Every zone's filter has the same number of buckets, and they are stored bucket by bucket. A key
//! falls in one bucket, so a lookup reads that *stripe* of all zones and nothing else.

mod build;

use std::sync::Arc;

use arrow::datatypes::DataType;
use async_trait::async_trait;
use twox_hash::XxHash64;

use crate::key::{Key, KeyType};
use crate::secondary::{
    Builder, Hits, Index, Kind, Lookup, Options, Question, Search, Segment, Settings, ordered_key,
};
use crate::storage::{Block, Decoder, Malformed, Stored};
use crate::{Error, Result};

/// Eight words of 32 bits, in each of which a key sets one.
const BUCKET_BYTES: usize = 32;

const MOST_PROBES: usize = 4096;

#[derive(Debug)]
pub(crate) struct Bloom;

fn hash(key: &[u8]) -> u64 {
    XxHash64::oneshot(0, key)
}

/// The bucket of a hash, and the bit that it sets in each word there.
fn place(hash: u64, buckets: usize) -> (usize, [usize; 8]) {
    let mixed = hash.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = std::array::from_fn(|word| 32 * word + (mixed >> (59 - 5 * word)) as usize % 32);
    ((((hash >> 32) * buckets as u64) >> 32) as usize, bits)
}

struct Root {
    zone_rows: u32,
    buckets: usize,
    /// Each holds the same number of stripes, but the last.
    pages: Vec<Block>,
    stripes_per_page: usize,
}

impl Root {
    fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut input = Decoder::new(bytes);
        let zone_rows = input.number()?;
        let buckets = input.number::<u32>()? as usize;
        let stripes_per_page = input.number::<u32>()? as usize;
        let root =
            Self { zone_rows, buckets, stripes_per_page, pages: input.list(Decoder::block)? };
        let is_whole =
            zone_rows > 0 && buckets > 0 && root.pages.len() * stripes_per_page >= buckets;
        is_whole.then_some(root).ok_or_else(|| Malformed::new("a bloom filter lacks buckets"))
    }
}

impl Stored for Root {
    fn memory_size(&self) -> usize {
        size_of_val(&self.pages[..])
    }
}

impl Kind for Bloom {
    fn name(&self) -> &'static str {
        "bloom"
    }

    fn aliases(&self) -> &[&str] {
        &["bloomfilter"]
    }

    fn purpose(&self) -> &'static str {
        "equality and IN on its key itself"
    }

    fn index(&self, keys: &[DataType], options: &Options) -> Result<Arc<dyn Index>> {
        const RATE: &str = "false_positive_rate";
        let key_type = ordered_key(keys)?;
        options.allow_only(self.name(), &[RATE])?;
        let rate = options.number(RATE)?.unwrap_or(0.001);
        if !(rate > 0.0 && rate < 1.0) {
            let message = format!("the false-positive rate must be between 0 and 1, not {rate}");
            return Err(Error::Option(message));
        }
        Ok(Arc::new(BloomIndex { key_type, false_positive_rate: rate }))
    }

    /// It is smaller than a btree, and reads more.
    fn is_advisable(&self, _: usize) -> bool {
        false
    }
}

#[derive(Debug)]
struct BloomIndex {
    key_type: KeyType,
    /// The share of zones without a value that may still be read for it.
    false_positive_rate: f64,
}

impl Index for BloomIndex {
    fn key_type(&self) -> KeyType {
        self.key_type
    }

    fn builder(&self, settings: &Settings) -> Box<dyn Builder> {
        Box::new(build::BloomBuilder::new(settings.zone_rows, self.false_positive_rate))
    }

    fn search(&self, question: &Question) -> Option<Box<dyn Search>> {
        Some(Box::new(Probes(question.keys()?.points(MOST_PROBES)?)))
    }
}

struct Probes(Vec<Key>);

#[async_trait]
impl Search for Probes {
    async fn run(&self, segment: &Segment, lookup: Lookup) -> Result<Option<Hits>> {
        let Self(keys) = self;
        let source = &*segment.source;
        let root = segment.source.load_one(segment.root(), Root::decode).await?;
        let step = root.zone_rows;
        let zones = |rows: std::ops::Range<u32>| {
            rows.clone()
                .step_by(step as usize)
                .map(move |start| start..rows.end.min(start.saturating_add(step)))
        };
        // The count is only a claim until a page has shown that many, so nothing is sized by it.
        let count: usize = segment.fragments().map(|rows| zones(rows).len()).sum();
        // A probe costs about as much as checking a row, and small searches always pay.
        if keys.len() > (lookup.worth.max(1 << 16) as usize / count.max(1)).max(1) {
            return Ok(None);
        }

        let mut probes: Vec<_> =
            keys.iter().map(|key| place(hash(&key.to_bytes()), root.buckets)).collect();
        probes.sort_unstable();
        let pages: Vec<_> = probes
            .chunk_by(|a, b| a.0 / root.stripes_per_page == b.0 / root.stripes_per_page)
            .collect();
        let blocks: Vec<_> =
            pages.iter().map(|probes| root.pages[probes[0].0 / root.stripes_per_page]).collect();
        let mut may_hold = Vec::new();
        let stripe_bytes = count * BUCKET_BYTES;
        for (probes, page) in
            pages.into_iter().zip(source.load(&blocks, |_, bytes| Ok(bytes.to_vec())).await?)
        {
            for (bucket, bits) in probes {
                let stripe = page
                    .get(bucket % root.stripes_per_page * stripe_bytes..)
                    .and_then(|rest| rest.get(..stripe_bytes));
                let stripe = stripe.ok_or_else(|| source.damaged("a bloom filter lacks zones"))?;
                may_hold.resize(count, false);
                for (may_hold, bucket) in may_hold.iter_mut().zip(stripe.chunks(BUCKET_BYTES)) {
                    *may_hold |= bits.iter().all(|bit| bucket[bit / 8] >> (bit % 8) & 1 == 1);
                }
            }
        }
        let zones = segment.fragments().flat_map(zones);
        Ok(Some(Hits::at_most(
            segment.locate(zones.zip(may_hold).filter_map(|(zone, may)| may.then_some(zone))),
        )))
    }
}

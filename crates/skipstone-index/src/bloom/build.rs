//! Keeps each zone's hashes until the fullest zone is known, which sizes every filter.

use arrow::array::ArrayRef;

use super::{BUCKET_BYTES, hash, place};
use crate::Result;
use crate::key::Keys;
use crate::secondary::{Builder, Place};
use crate::storage::{BlockSpool, Encoder};

const LEAST_PAGE_BYTES: usize = 4096;

pub(super) struct BloomBuilder {
    zone_rows: u32,
    false_positive_rate: f64,
    zones: Vec<Vec<u64>>,
    /// Of the zone at hand.
    hashes: Vec<u64>,
    rows: u32,
    fullest: usize,
}

impl BloomBuilder {
    pub(super) fn new(zone_rows: u32, false_positive_rate: f64) -> Self {
        Self {
            zone_rows,
            false_positive_rate,
            zones: Vec::new(),
            hashes: Vec::new(),
            rows: 0,
            fullest: 0,
        }
    }

    /// The fewest buckets, within a tenth, that keep to the rate. Their loads are Poisson.
    fn buckets(&self) -> usize {
        let rate = |load: f64| {
            let chances = (0..400).scan((-load).exp(), |chance, keys| {
                Some(std::mem::replace(chance, *chance * load / f64::from(keys + 1)))
            });
            chances
                .zip(0..)
                .map(|(chance, keys)| chance * (1.0 - (31.0_f64 / 32.0).powi(keys)).powi(8))
                .sum::<f64>()
        };
        let mut load = 100.0;
        while rate(load) > self.false_positive_rate && load > 0.1 {
            load /= 1.1;
        }
        (self.fullest as f64 / load).ceil().max(1.0) as usize
    }
}

impl Builder for BloomBuilder {
    fn push(&mut self, _: Place, values: &ArrayRef) -> Result<()> {
        let keys = Keys::from_array(values)?;
        let mut done = 0;
        while done < values.len() {
            let len = (values.len() - done).min((self.zone_rows - self.rows) as usize);
            keys.slice(done, len).for_each(|_, key| self.hashes.push(hash(key)));
            (done, self.rows) = (done + len, self.rows + len as u32);
            if self.rows == self.zone_rows {
                self.end_fragment();
            }
        }
        Ok(())
    }

    /// Ends the zone at hand, if it has begun.
    fn end_fragment(&mut self) {
        if std::mem::take(&mut self.rows) > 0 {
            self.hashes.sort_unstable();
            self.hashes.dedup();
            self.fullest = self.fullest.max(self.hashes.len());
            self.zones.push(self.hashes.drain(..).collect());
        }
    }

    fn memory(&self) -> usize {
        self.zones.len() * (self.fullest * size_of::<u64>() + BUCKET_BYTES)
    }

    fn finish(self: Box<Self>, out: &mut BlockSpool) -> Result<Vec<u8>> {
        let buckets = self.buckets();
        let stripe_bytes = self.zones.len().max(1) * BUCKET_BYTES;
        let mut stripes = vec![0_u8; buckets * stripe_bytes];
        for (zone, hashes) in self.zones.iter().enumerate() {
            for (bucket, bits) in hashes.iter().map(|&hash| place(hash, buckets)) {
                let bucket =
                    &mut stripes[bucket * stripe_bytes + zone * BUCKET_BYTES..][..BUCKET_BYTES];
                bits.iter().for_each(|bit| bucket[bit / 8] |= 1 << (bit % 8));
            }
        }
        let stripes_per_page = LEAST_PAGE_BYTES.div_ceil(stripe_bytes);
        let mut root = Encoder::default();
        let pages: Vec<_> = stripes
            .chunks(stripes_per_page * stripe_bytes)
            .map(|page| out.push(page))
            .collect::<Result<_>>()?;
        [self.zone_rows.into(), buckets as u64, stripes_per_page as u64]
            .into_iter()
            .for_each(|number| root.number(number));
        root.list(&pages, |root, page| root.block(*page));
        Ok(root.finish())
    }
}

//! Gathers the granules of each gram.

use arrow::array::{Array, ArrayRef};
use hashbrown::HashMap;
use roaring::RoaringBitmap;

use super::needles::fold;
use crate::Result;
use crate::batches::decoded_bytes;
use crate::key::Keys;
use crate::secondary::{Builder, Place};
use crate::storage::{BlockSpool, Encoder};

/// Short texts share a granule of about this many bytes. That makes the index far smaller, and
/// costs little, since rows are read a page at a time anyway.
const GRANULE_BYTES: u64 = 512;
const MOST_GRANULE_SHIFT: u32 = 4;

/// Granules wait in plain lists until this many do.
const MOST_WAITING: usize = 1 << 22;

/// The grams in one page of the directory.
const PAGE_GRAMS: usize = 1024;

#[derive(Default)]
pub(super) struct NgramBuilder {
    /// A row's granule is its number shifted by this.
    shift: Option<u32>,
    /// By a gram's first two bytes, where in `slots` its 256 endings start, or 0.
    prefixes: Vec<u32>,
    /// For a gram, its place in `grams` and its last granule, both plus 1; or zeros.
    slots: Vec<(u32, u32)>,
    grams: Vec<Gram>,
    waiting: usize,
    folds: HashMap<char, char>,
}

struct Gram {
    gram: u32,
    waiting: Vec<u32>,
    granules: RoaringBitmap,
}

impl NgramBuilder {
    fn add(&mut self, granule: u32, folded: &[u8]) {
        for bytes in folded.windows(3) {
            let prefix = usize::from(bytes[0]) << 8 | usize::from(bytes[1]);
            if self.prefixes[prefix] == 0 {
                self.prefixes[prefix] = self.slots.len() as u32;
                self.slots.extend([(0, 0); 256]);
            }
            let (place, last) =
                &mut self.slots[self.prefixes[prefix] as usize + usize::from(bytes[2])];
            if std::mem::replace(last, granule + 1) != granule + 1 {
                if *place == 0 {
                    self.grams.push(Gram {
                        gram: super::gram(bytes),
                        waiting: Vec::new(),
                        granules: RoaringBitmap::new(),
                    });
                    *place = self.grams.len() as u32;
                }
                self.grams[*place as usize - 1].waiting.push(granule);
                self.waiting += 1;
            }
        }
    }

    fn flush(&mut self) {
        self.grams
            .iter_mut()
            .for_each(|gram| gram.granules.extend(std::mem::take(&mut gram.waiting)));
        self.waiting = 0;
    }
}

impl Builder for NgramBuilder {
    fn push(&mut self, first: Place, values: &ArrayRef) -> Result<()> {
        let texts = Keys::from_array(values)?;
        let mut folded = Vec::new();
        let row_bytes = || decoded_bytes(texts.as_array()) / values.len().max(1) as u64;
        let shift = *self.shift.get_or_insert_with(|| {
            (GRANULE_BYTES / row_bytes().saturating_sub(16).max(1))
                .max(1)
                .ilog2()
                .min(MOST_GRANULE_SHIFT)
        });
        if self.prefixes.is_empty() {
            (self.prefixes, self.slots) = (vec![0; 1 << 16], vec![(0, 0)]);
        }
        texts.for_each(|place, text| {
            folded.clear();
            if text.is_ascii() {
                folded.extend(text.iter().map(u8::to_ascii_uppercase));
            } else {
                for one in String::from_utf8_lossy(text).chars() {
                    let one = *self.folds.entry(one).or_insert_with(|| fold(one));
                    folded.extend(one.encode_utf8(&mut [0; 4]).bytes());
                }
            }
            self.add((first.row + place) >> shift, &folded);
        });
        if self.waiting > MOST_WAITING {
            self.flush();
        }
        Ok(())
    }

    fn memory(&self) -> usize {
        self.grams
            .iter()
            .map(|gram| size_of::<Gram>() + gram.granules.serialized_size())
            .sum::<usize>()
            + size_of_val(&self.slots[..])
    }

    fn finish(mut self: Box<Self>, out: &mut BlockSpool) -> Result<Vec<u8>> {
        self.flush();
        self.grams.sort_unstable_by_key(|gram| gram.gram);
        let mut root = Encoder::default();
        let mut bytes = Vec::new();
        root.number(self.shift.unwrap_or(0));
        root.number(self.grams.len().div_ceil(PAGE_GRAMS) as u64);
        let mut pages = Vec::new();
        for grams in self.grams.chunks_mut(PAGE_GRAMS) {
            let mut page = Encoder::default();
            page.number(grams.len() as u64);
            for Gram { gram, granules, .. } in &mut *grams {
                granules.optimize();
                bytes.clear();
                granules.serialize_into(&mut bytes)?;
                page.number(*gram);
                page.number(granules.len());
                page.block(out.push(&bytes)?);
            }
            pages.push((grams[0].gram, grams.len() as u64, page.finish()));
        }
        // At the end, they are read with the root.
        for (first, count, page) in pages {
            root.number(first);
            root.number(count);
            root.block(out.push(&page)?);
        }
        Ok(root.finish())
    }
}

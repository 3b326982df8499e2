//! Intersects the granules of a needle's grams, the rarest first.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use roaring::RoaringBitmap;

use super::Needles;
use super::needles::fold;
use crate::Result;
use crate::secondary::{Rows, Segment};
use crate::storage::{Block, Decoder, Malformed, Stored};

/// More grams of one needle than this seldom rule out more.
const MOST_GRAMS: usize = 12;

/// The root lists pages by their first gram, and a page lists grams, each with a count and a block.
struct Directory {
    shift: u32,
    entries: Vec<(u32, u64, Block)>,
}

impl Directory {
    fn decode(bytes: &[u8], is_root: bool) -> Result<Self, Malformed> {
        let mut input = Decoder::new(bytes);
        let shift = if is_root { input.number::<u32>()?.min(31) } else { 0 };
        Ok(Self {
            shift,
            entries: input.list(|input| Ok((input.number()?, input.number()?, input.block()?)))?,
        })
    }

    /// The last entry that does not come after `gram`.
    fn find(&self, gram: u32) -> Option<&(u32, u64, Block)> {
        self.entries[..self.entries.partition_point(|entry| entry.0 <= gram)].last()
    }
}

impl Stored for Directory {
    fn memory_size(&self) -> usize {
        size_of_val(&self.entries[..])
    }
}

impl Stored for RoaringBitmap {
    fn memory_size(&self) -> usize {
        self.serialized_size()
    }
}

struct Search<'a> {
    segment: &'a Segment,
    root: Arc<Directory>,
    /// A gram in more granules than this is not worth reading.
    most_granules: u64,
}

/// The rows that may have `needles`, unless those give no gram that is worth reading.
pub(super) async fn rows(
    segment: &Segment,
    needles: &Needles,
    doubted: u64,
) -> Result<Option<Rows>> {
    let root =
        segment.source.load_one(segment.root(), |bytes| Directory::decode(bytes, true)).await?;
    let shift = root.shift;
    let search = Search { segment, root, most_granules: doubted.saturating_mul(16) };
    // Rows that are everywhere cost every page anyway, and are slow to list.
    let granules = search
        .granules(needles)
        .await?
        .filter(|granules| granules.len() <= (doubted / 32).max(1 << 14));
    let rows = |granule: u32| granule << shift..(granule << shift).saturating_add(1 << shift);
    Ok(granules.map(|granules| segment.locate(granules.iter().map(rows))))
}

impl Search<'_> {
    /// `None` stands for all.
    fn granules<'a>(
        &'a self,
        needles: &'a Needles,
    ) -> BoxFuture<'a, Result<Option<RoaringBitmap>>> {
        async move {
            let mut found = None::<RoaringBitmap>;
            match needles {
                Needles::Text(text) => return self.of_text(text).await,
                Needles::All(parts) => {
                    for part in parts {
                        found = [found, self.granules(part).await?]
                            .into_iter()
                            .flatten()
                            .reduce(|all, more| all & more);
                    }
                }
                Needles::Any(choices) => {
                    for choice in choices {
                        let Some(more) = self.granules(choice).await? else { return Ok(None) };
                        *found.get_or_insert_default() |= more;
                    }
                }
            }
            Ok(found)
        }
        .boxed()
    }

    async fn of_text(&self, text: &str) -> Result<Option<RoaringBitmap>> {
        let source = &*self.segment.source;
        let folded = String::from_iter(text.chars().map(fold));
        let mut grams = Vec::new();
        let wanted: Vec<_> = folded.as_bytes().windows(3).map(super::gram).collect();
        let Some(pages) =
            wanted.iter().map(|&gram| Some(self.root.find(gram)?.2)).collect::<Option<Vec<_>>>()
        else {
            return Ok(Some(RoaringBitmap::new()));
        };
        let mut blocks = pages.clone();
        blocks.sort_unstable_by_key(|block| block.offset);
        blocks.dedup();
        let loaded = source.load(&blocks, |_, bytes| Directory::decode(bytes, false)).await?;
        for (gram, page) in wanted.into_iter().zip(pages) {
            match loaded[blocks.partition_point(|block| block.offset < page.offset)].find(gram) {
                Some(&(found, granules, block)) if found == gram => {
                    grams.push((granules, gram, block))
                }
                _ => return Ok(Some(RoaringBitmap::new())),
            }
        }
        grams.sort_unstable_by_key(|&(granules, gram, _)| (granules, gram));
        grams.dedup();
        // Past this, a gram costs more to read than the rarest one's rows cost to check.
        let most =
            grams.first().map_or(0, |rarest| rarest.0.saturating_mul(4096)).min(self.most_granules);
        let blocks: Vec<_> = grams
            .iter()
            .take(MOST_GRAMS)
            .filter(|gram| gram.0 <= most)
            .map(|gram| gram.2)
            .collect();
        let sets = source
            .load(&blocks, |_, bytes| {
                RoaringBitmap::deserialize_from(bytes).map_err(Malformed::new)
            })
            .await?;
        Ok(sets.split_first().map(|(first, rest)| {
            rest.iter().fold(RoaringBitmap::clone(first), |all, more| all & &**more)
        }))
    }
}

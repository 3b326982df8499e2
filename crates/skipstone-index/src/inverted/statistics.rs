//! The counts that BM25 needs, less the rows that are gone.

use futures::future::try_join_all;
use skipstone_mask::RowSet;
use skipstone_text::{Fuzzy, Statistics, Wanted};

use super::bits::{Bits, WINDOW_ROWS, rows_in_window, window_count};
use super::dictionary::{BlockInfo, Entry, Root, load_postings};
use super::postings::{NUMBER_BYTES, unpack};
use crate::Result;
use crate::secondary::Segment;
use crate::storage::{Decoder, Malformed, Stored};

/// The number of terms in each row of a window.
struct Lengths(Vec<u32>);

impl Lengths {
    fn decode(bytes: &[u8]) -> std::result::Result<Self, Malformed> {
        let numbers = unpack(&mut Decoder::new(bytes), NUMBER_BYTES * u64::from(WINDOW_ROWS))?;
        let mut numbers = Decoder::new(&numbers);
        let mut lengths = Vec::new();
        while !numbers.is_done() {
            lengths.push(numbers.number()?);
        }
        Ok(Self(lengths))
    }
}

impl Stored for Lengths {
    fn memory_size(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

pub(super) async fn count(
    segment: &Segment,
    wanted: &Wanted,
    gone: &[RowSet],
) -> Result<Statistics> {
    let mut all = Statistics::default();
    for part in try_join_all(segment.parts().map(|part| count_part(part, wanted, gone))).await? {
        all += part;
    }
    Ok(all)
}

async fn count_part(part: Segment, wanted: &Wanted, gone: &[RowSet]) -> Result<Statistics> {
    let root = Root::load(&part).await?;
    let windows = if gone.iter().all(RowSet::is_empty) { 0 } else { window_count(&part) };
    let gone =
        (0..windows).filter_map(|window| Some((window, rows_in_window(&part, window, gone)?)));
    let gone = Vec::from_iter(gone);

    let mut counted = Statistics::default();
    counted.documents = root.documents;
    counted.tokens = root.tokens;
    let blocks = Vec::from_iter(gone.iter().map(|(window, _)| root.lengths[*window as usize]));
    let prefixes = Vec::from_iter(wanted.fuzzy.iter().map(Fuzzy::prefix));
    let (lengths, dictionary) = futures::try_join!(
        part.source.load(&blocks, |_, bytes| Lengths::decode(bytes)),
        root.dictionary(&part, &wanted.terms, &prefixes),
    )?;
    for ((_, rows), lengths) in gone.iter().zip(lengths) {
        for &length in rows.iter_from(0).filter_map(|row| lengths.0.get(usize::from(row))) {
            counted.documents = counted.documents.saturating_sub((length > 0).into());
            counted.tokens = counted.tokens.saturating_sub(length.into());
        }
    }

    let mut entries = Vec::from_iter(wanted.terms.iter().filter_map(|term| dictionary.get(term)));
    for fuzzy in &wanted.fuzzy {
        let is_near = |entry: &&Entry| fuzzy.distance_to(&entry.term).is_some();
        entries.extend(dictionary.starting_with(fuzzy.prefix()).filter(is_near));
    }
    entries.sort_unstable_by_key(|entry| &entry.term);
    entries.dedup_by_key(|entry| &entry.term);
    let losses = Vec::from_iter(entries.iter().map(|entry| rows_gone(&part, entry, &gone)));
    for (entry, lost) in entries.iter().zip(try_join_all(losses).await?) {
        counted.add_rows(&entry.term, entry.rows.saturating_sub(lost).into());
    }
    Ok(counted)
}

/// How many rows of a term are `gone`, which ascends by window.
async fn rows_gone(part: &Segment, entry: &Entry, gone: &[(u32, Bits)]) -> Result<u32> {
    if gone.is_empty() {
        return Ok(0);
    }
    let gone_from = |block: &BlockInfo| {
        let start = gone.partition_point(|(window, _)| window < block.windows.start());
        &gone[start..gone.partition_point(|(window, _)| window <= block.windows.end())]
    };
    let blocks = entry.blocks(part)?;
    let blocks = Vec::from_iter(blocks.iter().filter(|block| !gone_from(block).is_empty()));
    let mut count = 0_u32;
    for (block, postings) in blocks.iter().zip(load_postings(part, &blocks).await?) {
        for (window, rows) in gone_from(block) {
            let both = postings.bits_in(*window).and_then(|own| own.and(rows));
            count = count.saturating_add(both.map_or(0, |both| both.len()));
        }
    }
    Ok(count)
}

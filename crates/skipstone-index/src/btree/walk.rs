//! Reads the entries of a range from one end, in the order of one key.

use futures::future::try_join_all;

use super::layout::Layout;
use super::search::{self, Candidate, KeyRange};
use crate::secondary::{FirstRows, Segment, Tie, Walk, merge_ties};
use crate::{Predicate, Result};

/// Each range is read on its own.
const MOST_RANGES: usize = 64;

/// With more rows than this in one tie, reading the key's column is as quick.
const MOST_TIED: usize = 1 << 16;

/// A range, and how many bytes of its entries come before the key that orders them.
struct Stretch {
    range: KeyRange,
    prefix_bytes: usize,
}

impl Layout {
    /// How the entries of `walk` start, unless it has too many ranges.
    pub(super) fn prefixes_of(&self, walk: &Walk) -> Option<Vec<Vec<u8>>> {
        let prefixes =
            (walk.prefix.len() < self.0.len()).then(|| self.prefixes(&walk.prefix, false))??;
        let each = match &walk.range {
            Some(Predicate::In(keys)) => keys.ranges().count(),
            _ => 1,
        };
        (prefixes.len() * each <= MOST_RANGES).then_some(prefixes)
    }

    pub(super) async fn walk(
        &self,
        segment: &Segment,
        walk: &Walk,
        count: usize,
    ) -> Result<Option<FirstRows<u32>>> {
        let Some(prefixes) = self.prefixes_of(walk) else { return Ok(None) };
        let test = walk.range.as_ref().unwrap_or(&Predicate::IsNotNull);
        let mut stretches = Vec::new();
        for prefix in &prefixes {
            let ranges = match test {
                _ if self.is_composite() => self.values_after(prefix, walk.prefix.len(), test),
                Predicate::In(keys) => search::ranges(keys),
                Predicate::IsNotNull => vec![(Vec::new(), None)],
                Predicate::IsNull => Vec::new(),
            };
            let prefix_bytes = prefix.len();
            stretches.extend(ranges.into_iter().map(|range| Stretch { range, prefix_bytes }));
        }
        let walks = stretches.iter().map(|stretch| self.start_of(segment, stretch, walk, count));
        let walks: Option<Vec<_>> = try_join_all(walks).await?.into_iter().collect();
        let Some(walks) = walks else { return Ok(None) };
        let mut values = merge_ties(walks, walk.order, count);
        if !matches!(walk.range, None | Some(Predicate::IsNull)) {
            return Ok(Some(values));
        }
        let rows: usize = values.ties.iter().map(|tie| tie.rows.len()).sum();
        if rows >= count && !walk.order.nulls_first {
            values.is_all = false;
            return Ok(Some(values));
        }
        let Some(rows) = self.null_rows(segment, &prefixes).await? else { return Ok(None) };
        let nulls = FirstRows { ties: vec![Tie { key: None, rows }], is_all: true };
        Ok(Some(merge_ties(vec![values, nulls], walk.order, count)))
    }

    /// The rows whose key after one of `prefixes` is NULL, unless they are too many.
    async fn null_rows(&self, segment: &Segment, prefixes: &[Vec<u8>]) -> Result<Option<Vec<u32>>> {
        if self.is_composite() {
            let ranges: Vec<_> = prefixes.iter().map(|prefix| Self::nulls_after(prefix)).collect();
            return search::rows(segment, &ranges, MOST_TIED as u64).await;
        }
        let nulls = segment.nulls().await?;
        let rows: Vec<_> = segment.runs_of(&nulls).flatten().take(MOST_TIED + 1).collect();
        Ok((rows.len() <= MOST_TIED).then_some(rows))
    }

    async fn start_of(
        &self,
        segment: &Segment,
        stretch: &Stretch,
        walk: &Walk,
        count: usize,
    ) -> Result<Option<FirstRows<u32>>> {
        let ranges = std::slice::from_ref(&stretch.range);
        let descending = walk.order.descending;
        let mut wanted = count + 1;
        while wanted <= 4 * (count + MOST_TIED) {
            let mut is_all = true;
            let nearest = |pages: &mut Vec<Candidate>| {
                is_all &= keep_nearest(pages, wanted as u64, descending);
                true
            };
            let leaves = search::leaves(segment, ranges, nearest).await?.unwrap_or_default();
            let mut ties = Vec::<Tie<u32>>::new();
            let take = |entry: &[u8], row| {
                let rest = entry.get(stretch.prefix_bytes..).unwrap_or_default();
                let key = if self.is_composite() {
                    self.leading(walk.prefix.len(), rest)
                } else {
                    Some(rest)
                };
                match ties.last_mut().filter(|tie| tie.key.as_deref() == key) {
                    Some(tie) => tie.rows.push(row),
                    None => ties.push(Tie { key: key.map(Vec::from), rows: vec![row] }),
                }
            };
            search::read(segment, &leaves, ranges, take).await?;
            if descending {
                ties.reverse();
            }
            // The last may go on in a leaf that was not read.
            ties.pop_if(|_| !is_all);
            if is_all || ties.iter().map(|tie| tie.rows.len()).sum::<usize>() >= count {
                return Ok(Some(FirstRows { ties, is_all }));
            }
            wanted = (4 * wanted).max(4096);
        }
        Ok(None)
    }
}

/// Keeps the pages at one end that are sure to have so many `rows`. Says if that is all of them.
fn keep_nearest(pages: &mut Vec<Candidate>, rows: u64, from_last: bool) -> bool {
    let mut sum = 0;
    let suffices = |page: &Candidate| {
        sum += page.rows_inside;
        sum >= rows
    };
    let all = pages.len();
    if from_last {
        pages.drain(..pages.iter().rposition(suffices).unwrap_or(0));
    } else {
        pages.truncate(pages.iter().position(suffices).map_or(all, |last| last + 1));
    }
    pages.len() == all
}

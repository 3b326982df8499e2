//! All the rows that match a query.

use std::sync::Arc;

use arrow::buffer::{BooleanBuffer, Buffer};
use async_trait::async_trait;
use skipstone_text::Matcher;

use super::bits::{Bits, WINDOW_ROWS, WINDOW_WORDS, window_count};
use super::matches_empty_text;
use super::reader::Reader;
use super::window::{ANY_SCORE, Phrases};
use crate::Result;
use crate::secondary::{Hits, Lookup, Rows, Search, Segment};

/// Reading so many postings costs about what tokenising one row does.
const POSTINGS_A_ROW: u64 = 256;

/// The blocks of so many windows are held at once.
const ROUND_WINDOWS: usize = 256;

/// Fewer matches than one in so many rows are listed one by one.
const SPARSE: usize = 512;

pub(super) struct MatchSearch {
    pub(super) matcher: Arc<Matcher>,
    pub(super) is_exact: bool,
}

#[async_trait]
impl Search for MatchSearch {
    async fn run(&self, part: &Segment, lookup: Lookup) -> Result<Option<Hits>> {
        let mut reader = Reader::open(part.clone(), &self.matcher).await?;
        if reader.postings / POSTINGS_A_ROW > lookup.worth {
            return Ok(None);
        }
        let windows = Vec::from_iter(reader.promising_windows().await?.into_iter().map(|it| it.0));
        let root = &self.matcher.root;
        let mut certain = Vec::new();
        let mut possible = Vec::new();
        for numbers in windows.chunks(ROUND_WINDOWS) {
            let round = reader.load(numbers).await?;
            for &number in numbers {
                let window = reader.window(&round, number);
                let rows = |phrases| Some((number, window.rows(root, phrases, ANY_SCORE)?));
                if self.is_exact {
                    certain.extend(rows(Phrases::Check));
                } else {
                    certain.extend(rows(Phrases::Deny));
                    possible.extend(rows(Phrases::Assume));
                }
            }
        }
        let nulls =
            if matches_empty_text(&self.matcher) { part.nulls().await? } else { Rows::default() };
        let possible = locate(part, &possible) - &nulls;
        Ok(Some(Hits { possible, ..Hits::exactly(locate(part, &certain) - &nulls) }))
    }
}

/// For a question whose rows are some of these matches.
pub(super) struct AtMost(pub(super) MatchSearch);

#[async_trait]
impl Search for AtMost {
    async fn run(&self, part: &Segment, lookup: Lookup) -> Result<Option<Hits>> {
        let hits = self.0.run(part, lookup).await?;
        Ok(hits.map(|hits| Hits::at_most(hits.certain + &hits.possible)))
    }
}

/// The rows of some `windows`, which ascend.
fn locate(part: &Segment, windows: &[(u32, Bits)]) -> Rows {
    let span = part.span();
    let count: usize = windows.iter().map(|(_, bits)| bits.len() as usize).sum();
    if count * SPARSE <= span.len() {
        let rows = windows.iter().flat_map(|(number, bits)| {
            bits.iter_from(0).map(move |row| number * WINDOW_ROWS + u32::from(row))
        });
        let rows = rows.take_while(|&row| (row as usize) < span.len());
        return part.locate_each(rows.map(|row| span.start + row));
    }
    let mut words = vec![0_u64; window_count(part) as usize * WINDOW_WORDS];
    for (number, bits) in windows {
        words[*number as usize * WINDOW_WORDS..][..WINDOW_WORDS].copy_from_slice(&bits.0);
    }
    part.locate_bits(&BooleanBuffer::new(Buffer::from_vec(words), 0, span.len()))
}

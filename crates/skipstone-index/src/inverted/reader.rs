//! Finds a query's terms in one part, and reads their blocks for some windows at a time.

use std::sync::Arc;

use skipstone_text::{Bounds, Clause, Matcher, Posting};

use super::bits::{Bits, WINDOW_ROWS, window_count};
use super::dictionary::{BlockInfo, Root, load_positions, load_postings};
use super::postings::{Positions, PostingRows, Postings};
use super::window::{TermWindow, Window};
use crate::Result;
use crate::secondary::Segment;

/// The blocks of a prefix's terms are read so many at a time.
const PREFIX_BLOCKS: usize = 4096;

/// The score of a term that no row of a window has.
const ABSENT: f64 = f64::NEG_INFINITY;

pub(super) struct Reader<'a> {
    pub(super) part: Segment,
    matcher: &'a Matcher,
    /// For each term of the query.
    terms: Vec<TermList>,
    /// For each prefix of the query, the blocks of all its terms.
    prefix_blocks: Vec<Vec<BlockInfo>>,
    /// For each prefix, its rows in each window.
    prefixes: Vec<Vec<Option<Bits>>>,
    /// How many postings the query has here.
    pub(super) postings: u64,
}

#[derive(Default)]
struct TermList {
    blocks: Vec<BlockInfo>,
    is_in_phrase: bool,
    /// In each window. It is empty if the part lacks the term.
    best_scores: Vec<f64>,
}

/// The blocks that some windows need, by term and then by place in its list.
pub(super) struct Round(Vec<LoadedBlock>);

pub(super) struct LoadedBlock {
    key: (usize, usize),
    pub(super) postings: Arc<Postings>,
    pub(super) positions: Option<Arc<Positions>>,
    /// For each posting of the palette.
    pub(super) scores: Vec<f64>,
}

impl<'a> Reader<'a> {
    /// Reads only the dictionary.
    pub(super) async fn open(part: Segment, matcher: &'a Matcher) -> Result<Self> {
        let prefixes = Vec::from_iter(matcher.prefixes.iter().map(String::as_str));
        let dictionary =
            Root::load(&part).await?.dictionary(&part, &matcher.terms, &prefixes).await?;
        let mut postings = 0;
        let mut terms = Vec::new();
        for entry in matcher.terms.iter().map(|term| dictionary.get(term)) {
            postings += entry.map_or(0, |entry| u64::from(entry.rows));
            let blocks = entry.map(|entry| entry.blocks(&part)).transpose()?.unwrap_or_default();
            terms.push(TermList { blocks, ..TermList::default() });
        }
        matcher.root.any(&mut |clause| {
            if let Clause::Phrase(phrase) = clause {
                phrase.terms.iter().for_each(|&(term, _)| terms[term].is_in_phrase = true);
            }
            false
        });
        let mut prefix_blocks = Vec::new();
        for prefix in prefixes {
            let mut blocks = Vec::new();
            for entry in dictionary.starting_with(prefix) {
                postings += u64::from(entry.rows);
                blocks.extend(entry.blocks(&part)?);
            }
            prefix_blocks.push(blocks);
        }
        Ok(Self { part, matcher, terms, prefix_blocks, prefixes: Vec::new(), postings })
    }

    /// Each window in which a row may match, with the best score that one may have.
    pub(super) async fn promising_windows(&mut self) -> Result<Vec<(u32, f64)>> {
        self.bound_terms().await?;
        for blocks in std::mem::take(&mut self.prefix_blocks) {
            self.prefixes.push(self.union(&blocks).await?);
        }
        let best = |window| Some((window, self.matcher.root.best_score(&self.bounds(window))?));
        Ok((0..window_count(&self.part)).filter_map(best).collect())
    }

    async fn bound_terms(&mut self) -> Result<()> {
        let windows = window_count(&self.part) as usize;
        let lone = self.terms.iter().filter(|list| list.blocks.len() == 1);
        let lone = Vec::from_iter(lone.map(|list| &list.blocks[0]));
        let mut lone = load_postings(&self.part, &lone).await?.into_iter();
        for (term, list) in self.terms.iter_mut().enumerate().filter(|it| !it.1.blocks.is_empty()) {
            list.best_scores = vec![ABSENT; windows];
            if list.blocks.len() == 1
                && let Some(postings) = lone.next()
            {
                let scores = scores(self.matcher, term, &postings.palette);
                raise_to_rows(&mut list.best_scores, &postings, &scores);
                continue;
            }
            for block in &list.blocks {
                let impacts = block.impacts.iter().map(|&it| self.matcher.term_score(term, it));
                let windows = *block.windows.start() as usize..=*block.windows.end() as usize;
                list.best_scores[windows].fill(impacts.fold(ABSENT, f64::max));
            }
        }
        Ok(())
    }

    /// The rows of all `blocks`, in each window.
    async fn union(&self, blocks: &[BlockInfo]) -> Result<Vec<Option<Bits>>> {
        let mut windows = vec![None::<Bits>; window_count(&self.part) as usize];
        for some in blocks.chunks(PREFIX_BLOCKS) {
            for postings in load_postings(&self.part, &Vec::from_iter(some)).await? {
                match &postings.rows {
                    PostingRows::Sparse(rows) => {
                        for &row in rows {
                            let all = &mut windows[(row / WINDOW_ROWS) as usize];
                            all.get_or_insert_with(Bits::none).insert(row as u16);
                        }
                    }
                    PostingRows::Dense { window, bits, .. } => {
                        let all = &mut windows[*window as usize];
                        *all = Some(all.take().unwrap_or_else(Bits::none).or(bits));
                    }
                }
            }
        }
        Ok(windows)
    }

    fn bounds(&self, window: u32) -> WindowBounds<'_> {
        WindowBounds { reader: self, window: window as usize }
    }

    /// Which block of `term` has its rows in `window`.
    fn block_key(&self, term: usize, window: u32) -> Option<(usize, usize)> {
        self.bounds(window).best_score(term)?;
        let blocks = &self.terms[term].blocks;
        let place = blocks.partition_point(|block| *block.windows.end() < window);
        (place < blocks.len()).then_some((term, place))
    }

    pub(super) async fn load(&self, windows: &[u32]) -> Result<Round> {
        let mut keys = Vec::new();
        for term in 0..self.terms.len() {
            keys.extend(windows.iter().filter_map(|&window| self.block_key(term, window)));
        }
        keys.sort_unstable();
        keys.dedup();
        let blocks =
            Vec::from_iter(keys.iter().map(|&(term, place)| &self.terms[term].blocks[place]));
        let postings = load_postings(&self.part, &blocks).await?;

        let wanted = |nth: usize| {
            blocks[nth].positions.as_ref().filter(|_| self.terms[keys[nth].0].is_in_phrase)
        };
        let positions = (0..keys.len()).filter_map(|nth| Some((wanted(nth)?, &*postings[nth])));
        let mut positions =
            load_positions(&self.part, &Vec::from_iter(positions)).await?.into_iter();
        let loaded = |(nth, postings): (usize, Arc<Postings>)| LoadedBlock {
            key: keys[nth],
            positions: wanted(nth).and_then(|_| positions.next()),
            scores: scores(self.matcher, keys[nth].0, &postings.palette),
            postings,
        };
        Ok(Round(postings.into_iter().enumerate().map(loaded).collect()))
    }

    /// One of the windows that `round` was loaded for.
    pub(super) fn window<'r>(&'r self, round: &'r Round, number: u32) -> Window<'r> {
        let term = |term: usize| {
            let key = self.block_key(term, number)?;
            let block = &round.0[round.0.binary_search_by_key(&key, |block| block.key).ok()?];
            TermWindow::new(block, number, self.terms[term].best_scores[number as usize])
        };
        Window {
            terms: (0..self.terms.len()).map(term).collect(),
            prefixes: self
                .prefixes
                .iter()
                .map(|windows| windows[number as usize].as_ref())
                .collect(),
        }
    }
}

fn scores(matcher: &Matcher, term: usize, palette: &[Posting]) -> Vec<f64> {
    palette.iter().map(|&posting| matcher.term_score(term, posting)).collect()
}

/// Raises the best score of each window to those of the rows that `postings` has in it.
fn raise_to_rows(best_scores: &mut [f64], postings: &Postings, scores: &[f64]) {
    match &postings.rows {
        PostingRows::Sparse(rows) => {
            for (row, &code) in rows.iter().zip(&postings.codes) {
                let best = &mut best_scores[(row / WINDOW_ROWS) as usize];
                *best = best.max(scores[usize::from(code)]);
            }
        }
        PostingRows::Dense { window, .. } => {
            best_scores[*window as usize] = scores.iter().copied().fold(ABSENT, f64::max);
        }
    }
}

struct WindowBounds<'a> {
    reader: &'a Reader<'a>,
    window: usize,
}

impl Bounds for WindowBounds<'_> {
    fn best_score(&self, term: usize) -> Option<f64> {
        self.reader.terms[term].best_scores.get(self.window).copied().filter(|&it| it != ABSENT)
    }

    fn may_have_prefix(&self, prefix: usize) -> bool {
        self.reader.prefixes[prefix][self.window].is_some()
    }
}

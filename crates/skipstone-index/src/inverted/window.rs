//! A query on the rows of one window.

use std::ops::Range;

use skipstone_text::{Boolean, Bounds, Clause, Document, Phrase};

use super::bits::Bits;
use super::postings::PostingRows;
use super::reader::LoadedBlock;

/// A score that every row reaches.
pub(super) const ANY_SCORE: f64 = f64::NEG_INFINITY;

/// What to make of a row that has all the terms of a phrase.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phrases {
    Check,
    Assume,
    Deny,
}

pub(super) struct Window<'a> {
    /// For each term and prefix of the query, unless no row has it.
    pub(super) terms: Vec<Option<TermWindow<'a>>>,
    pub(super) prefixes: Vec<Option<&'a Bits>>,
}

pub(super) struct TermWindow<'a> {
    pub(super) block: &'a LoadedBlock,
    number: u32,
    ordinals: Range<usize>,
    pub(super) best_score: f64,
}

impl<'a> TermWindow<'a> {
    pub(super) fn new(block: &'a LoadedBlock, number: u32, best_score: f64) -> Option<Self> {
        let ordinals = block.postings.ordinals_in(number);
        (!ordinals.is_empty()).then_some(Self { block, number, ordinals, best_score })
    }

    #[inline(always)]
    pub(super) fn ordinal(&self, row: u16) -> Option<usize> {
        match &self.block.postings.rows {
            PostingRows::Sparse(rows) => {
                let own = &rows[self.ordinals.clone()];
                Some(self.ordinals.start + own.binary_search_by_key(&row, |&it| it as u16).ok()?)
            }
            PostingRows::Dense { bits, ranks, .. } => {
                let word = usize::from(row) / 64;
                let before = bits.0[word] & ((1 << (row % 64)) - 1);
                bits.contains(row).then(|| usize::from(ranks[word]) + before.count_ones() as usize)
            }
        }
    }

    #[inline(always)]
    pub(super) fn score(&self, ordinal: usize) -> f64 {
        self.block.scores[usize::from(self.block.postings.codes[ordinal])]
    }

    fn rows(&self) -> Option<Bits> {
        self.block.postings.bits_in(self.number)
    }
}

impl Window<'_> {
    /// Rows that match `clause`: at least all those that score `least`.
    pub(super) fn rows(&self, clause: &Clause, phrases: Phrases, least: f64) -> Option<Bits> {
        let best = clause.best_score(self).filter(|&best| best >= least)?;
        let least = if best.is_finite() { least } else { ANY_SCORE };
        match clause {
            Clause::Everything => Some(Bits::all()),
            Clause::Term(term) => self.terms[*term].as_ref()?.rows(),
            Clause::Prefix(prefix) => self.prefixes[*prefix].cloned(),
            Clause::Phrase(_) if phrases == Phrases::Deny => None,
            Clause::Phrase(phrase) => self.phrase_rows(phrase, phrases),
            Clause::Boolean(boolean) => self.boolean_rows(boolean, phrases, least, best),
            Clause::Scaled(clause, factor) if *factor > 0.0 => {
                self.rows(clause, phrases, least / factor)
            }
            Clause::Scaled(clause, _) => self.rows(clause, phrases, ANY_SCORE),
            Clause::Demoted { positive, .. } => self.rows(positive, phrases, least),
        }
    }

    fn phrase_rows(&self, phrase: &Phrase, phrases: Phrases) -> Option<Bits> {
        let mut rows = Bits::all();
        for &(term, _) in &phrase.terms {
            rows = rows.and(&self.terms[term].as_ref()?.rows()?)?;
        }
        if phrases == Phrases::Assume {
            return Some(rows);
        }
        let has_phrase =
            |&row: &u16| Row { window: self, row, checks_phrases: true }.has_phrase(phrase, true);
        Some(rows.iter_from(0).filter(has_phrase).collect())
    }

    fn boolean_rows(
        &self,
        boolean: &Boolean,
        phrases: Phrases,
        least: f64,
        best: f64,
    ) -> Option<Bits> {
        // What a clause must score, even if all the others score their best.
        let share = |own: f64| if least == ANY_SCORE { least } else { least - (best - own) };
        let mut rows = Bits::all();
        let mut must_best = 0.0;
        for clause in &boolean.must {
            let own = clause.best_score(self)?;
            rows = rows.and(&self.rows(clause, phrases, share(own))?)?;
            must_best += own;
        }
        if boolean.must.is_empty() || must_best < least {
            let should = boolean.should.iter().filter_map(|it| Some((it.best_score(self)?, it)));
            let mut should = Vec::from_iter(should);
            should.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let needed = should.partition_point(|&(own, _)| share(own) <= 0.0);
            for &(own, clause) in &should[needed..] {
                rows = rows.and(&self.rows(clause, phrases, share(own))?)?;
            }
            if needed == should.len() {
                // A row needs one beside the weakest, which together cannot reach the score.
                let mut reach = must_best;
                let strong = should.iter().skip_while(|(own, _)| {
                    reach += own;
                    reach < least
                });
                let each =
                    strong.filter_map(|&(own, clause)| self.rows(clause, phrases, share(own)));
                rows = rows.and(&each.reduce(|all, more| all.or(&more))?)?;
            }
        }
        let opposite = match phrases {
            Phrases::Check => Phrases::Check,
            Phrases::Assume => Phrases::Deny,
            Phrases::Deny => Phrases::Assume,
        };
        for excluded in boolean.must_not.iter().filter_map(|it| self.rows(it, opposite, ANY_SCORE))
        {
            rows = rows.without(&excluded)?;
        }
        Some(rows)
    }
}

impl Bounds for Window<'_> {
    fn best_score(&self, term: usize) -> Option<f64> {
        Some(self.terms[term].as_ref()?.best_score)
    }

    fn may_have_prefix(&self, prefix: usize) -> bool {
        self.prefixes[prefix].is_some()
    }
}

/// One row of a window.
pub(super) struct Row<'a> {
    pub(super) window: &'a Window<'a>,
    pub(super) row: u16,
    /// If not, or if no positions are kept, it is in doubt of each.
    pub(super) checks_phrases: bool,
}

impl Row<'_> {
    #[inline]
    fn positions(&self, term: usize) -> Option<&[u32]> {
        let term = self.window.terms[term].as_ref()?;
        Some(term.block.positions.as_ref()?.of(term.ordinal(self.row)?))
    }
}

impl Document for Row<'_> {
    #[inline]
    fn term_score(&self, term: usize) -> Option<f64> {
        let term = self.window.terms[term].as_ref()?;
        Some(term.score(term.ordinal(self.row)?))
    }

    #[inline]
    fn has_prefix(&self, prefix: usize) -> bool {
        self.window.prefixes[prefix].is_some_and(|rows| rows.contains(self.row))
    }

    #[inline]
    fn has_phrase(&self, phrase: &Phrase, in_doubt: bool) -> bool {
        let first = self.window.terms[phrase.terms[0].0].as_ref();
        if !self.checks_phrases || first.is_none_or(|term| term.block.positions.is_none()) {
            return in_doubt;
        }
        phrase.is_in(|nth| self.positions(phrase.terms[nth].0).unwrap_or_default())
    }
}

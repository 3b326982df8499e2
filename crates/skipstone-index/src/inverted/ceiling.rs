//! A quick upper bound on a row's score: the sum over all the terms that could add to it.
//!
//! It needs no walk through the clauses, so it is worked out for many rows in tight loops, and only
//! the few that pass are scored.

use skipstone_machine::cpu::fast;
use skipstone_text::{Clause, PREFIX_SCORE};

use super::bits::Bits;
use super::postings::PostingRows;
use super::window::{TermWindow, Window};

/// Codes are compared so many at a time.
const LANES: usize = 32;

/// Picking a row costs about what bounding so many does, and passing over so many codes what one does.
const PICK_COST: u32 = 4;
const CODES_A_BOUND: u32 = 16;

#[derive(Default)]
pub(super) struct Ceiling {
    /// Each with what its score is multiplied by.
    terms: Vec<(usize, f64)>,
    constant: f64,
}

impl Ceiling {
    pub(super) fn of(clause: &Clause) -> Self {
        let mut ceiling = Self::default();
        ceiling.add(clause, 1.0);
        ceiling
    }

    fn add(&mut self, clause: &Clause, factor: f64) {
        match clause {
            Clause::Everything => {}
            Clause::Term(term) => self.terms.push((*term, factor)),
            Clause::Prefix(_) => self.constant += factor * PREFIX_SCORE,
            Clause::Phrase(phrase) => {
                self.terms.extend(phrase.terms.iter().map(|it| (it.0, factor)))
            }
            Clause::Boolean(boolean) => {
                boolean.must.iter().chain(&boolean.should).for_each(|it| self.add(it, factor));
            }
            Clause::Scaled(clause, scale) => self.add(clause, factor * scale),
            Clause::Demoted { negative, .. } if negative.demotes() => self.constant = f64::INFINITY,
            Clause::Demoted { positive, .. } => self.add(positive, factor),
        }
    }

    fn terms_in<'a>(
        &'a self,
        window: &'a Window,
    ) -> impl Iterator<Item = (&'a TermWindow<'a>, f64)> {
        self.terms.iter().filter_map(|&(term, factor)| Some((window.terms[term].as_ref()?, factor)))
    }

    /// Drops many of the `rows` that cannot score `least`, where one term alone shows that.
    pub(super) fn narrow(&self, window: &Window, mut rows: Bits, least: f64) -> Option<Bits> {
        let best: f64 = self.terms_in(window).map(|(term, factor)| factor * term.best_score).sum();
        let spare = best + self.constant - least;
        for (term, factor) in self.terms_in(window) {
            let needed = term.best_score - spare / factor;
            if needed > 0.0
                && let Some(picked) = pick(term, needed, &rows)
            {
                rows = rows.and(&picked)?;
            }
        }
        Some(rows)
    }

    /// Puts the bound of each of `rows` in place of `bounds`.
    pub(super) fn bound(&self, window: &Window, rows: &[u16], bounds: &mut Vec<f64>) {
        bounds.clear();
        bounds.resize(rows.len(), self.constant);
        for (term, factor) in self.terms_in(window) {
            fast(
                #[inline(always)]
                |_| {
                    for (&row, bound) in rows.iter().zip(bounds.iter_mut()) {
                        if let Some(ordinal) = term.ordinal(row) {
                            *bound += factor * term.score(ordinal);
                        }
                    }
                },
            );
        }
    }
}

/// The rows in which `term` scores `least`, if finding them is quicker than bounding the `contenders`.
fn pick(term: &TermWindow, least: f64, contenders: &Bits) -> Option<Bits> {
    let postings = &term.block.postings;
    let PostingRows::Dense { bits, ranks, .. } = &postings.rows else { return None };
    let scores = &term.block.scores;
    let last_code = scores.iter().rposition(|&score| score >= least)?;
    let low_rows: u32 = postings.counts[..=last_code].iter().sum();
    if PICK_COST * low_rows + postings.codes.len() as u32 / CODES_A_BOUND > contenders.len() {
        return None;
    }
    let last_code = last_code as u16;
    let mut picked = Bits::none();
    let mut word = 0;
    fast(
        #[inline(always)]
        |_| {
            for (codes, first) in postings.codes.chunks(LANES).zip((0..).step_by(LANES)) {
                if codes.iter().copied().fold(u16::MAX, u16::min) > last_code {
                    continue;
                }
                let low = (0..codes.len()).filter(|&nth| codes[nth] <= last_code);
                for ordinal in low.map(|nth| first + nth).filter(|&it| term.score(it) >= least) {
                    while ranks.get(word + 1).is_some_and(|&rank| usize::from(rank) <= ordinal) {
                        word += 1;
                    }
                    let mut rest = bits.0[word];
                    for _ in usize::from(ranks[word])..ordinal {
                        rest &= rest - 1;
                    }
                    picked.0[word] |= 1 << rest.trailing_zeros();
                }
            }
        },
    );
    Some(picked)
}

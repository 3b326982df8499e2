//! A query in the terms of one analyzer, and the score that it gives a row.

/// Terms and prefixes are numbered by their [`crate::Matcher`].
#[derive(Debug, Clone, PartialEq)]
pub enum Clause {
    /// Every row, with no score.
    Everything,
    /// The rows that have this term.
    Term(usize),
    /// The rows that have a term which starts so.
    Prefix(usize),
    /// Its score is the sum of its terms'.
    Phrase(Phrase),
    /// Several clauses.
    Boolean(Boolean),
    /// The score times a factor.
    Scaled(Box<Clause>, f64),
    /// The rows of `positive`, with the score of `negative` times `factor` taken off.
    Demoted {
        /// Chooses and scores the rows.
        positive: Box<Clause>,
        /// Lowers their scores.
        negative: Box<Clause>,
        /// Not below zero.
        factor: f64,
    },
}

/// As [`crate::BooleanQuery`]. An empty one matches nothing.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Boolean {
    /// All match.
    pub must: Vec<Clause>,
    /// One matches, unless there is a `must`.
    pub should: Vec<Clause>,
    /// None matches.
    pub must_not: Vec<Clause>,
}

/// Two terms or more, in order.
#[derive(Debug, Clone, PartialEq)]
pub struct Phrase {
    /// Each with its distance from the first, ascending.
    pub terms: Vec<(usize, u32)>,
    /// By how much each step may be longer.
    pub slop: u32,
}

/// What scoring needs to know of one row.
pub trait Document {
    /// What `term` scores, if the row has it.
    fn term_score(&self, term: usize) -> Option<f64>;

    /// Whether it has a term with this prefix.
    fn has_prefix(&self, prefix: usize) -> bool;

    /// Whether the terms, which it has, make the phrase. One that does not know gives `in_doubt`.
    fn has_phrase(&self, phrase: &Phrase, in_doubt: bool) -> bool;
}

/// What is known of some rows together.
pub trait Bounds {
    /// The most that `term` scores, if any row may have it.
    fn best_score(&self, term: usize) -> Option<f64>;

    /// Whether any row may have a term with this prefix.
    fn may_have_prefix(&self, prefix: usize) -> bool;
}

/// What a prefix scores, since its terms are too many to weigh.
pub const PREFIX_SCORE: f64 = 1.0;

impl Clause {
    /// The row's score, if it matches. Where it is in doubt of a phrase, this errs on the high side
    /// unless the clause [demotes](Self::demotes).
    pub fn score(&self, row: &impl Document) -> Option<f64> {
        self.score_erring(row, true)
    }

    fn score_erring(&self, row: &impl Document, high: bool) -> Option<f64> {
        match self {
            Self::Everything => Some(0.0),
            Self::Term(term) => row.term_score(*term),
            Self::Prefix(prefix) => row.has_prefix(*prefix).then_some(PREFIX_SCORE),
            Self::Phrase(phrase) => {
                let mut sum = 0.0;
                for &(term, _) in &phrase.terms {
                    sum += row.term_score(term)?;
                }
                row.has_phrase(phrase, high).then_some(sum)
            }
            Self::Boolean(boolean) => {
                let sum = boolean.sum(|clause| clause.score_erring(row, high))?;
                let mut excluded = boolean.must_not.iter();
                excluded.all(|clause| clause.score_erring(row, !high).is_none()).then_some(sum)
            }
            Self::Scaled(clause, factor) => Some(clause.score_erring(row, high)? * factor),
            Self::Demoted { positive, negative, factor } => {
                let score = positive.score_erring(row, high)?;
                Some(score - factor * negative.score_erring(row, !high).unwrap_or(0.0))
            }
        }
    }

    /// The most that any of some rows scores, if one may match. It adds in the order in which
    /// [`Self::score`] does, so that rounding cannot take a score past it.
    pub fn best_score(&self, rows: &impl Bounds) -> Option<f64> {
        match self {
            Self::Everything => Some(0.0),
            Self::Term(term) => rows.best_score(*term),
            Self::Prefix(prefix) => rows.may_have_prefix(*prefix).then_some(PREFIX_SCORE),
            Self::Phrase(phrase) => phrase.terms.iter().map(|it| rows.best_score(it.0)).sum(),
            Self::Boolean(boolean) => boolean.sum(|clause| clause.best_score(rows)),
            Self::Scaled(clause, factor) => Some(clause.best_score(rows)? * factor),
            // Taking off a negative score raises it.
            Self::Demoted { positive, negative, .. } if negative.demotes() => {
                positive.best_score(rows).and(Some(f64::INFINITY))
            }
            Self::Demoted { positive, .. } => positive.best_score(rows),
        }
    }

    /// Whether a score in it may be negative.
    pub fn demotes(&self) -> bool {
        self.any(&mut |clause| matches!(clause, Self::Demoted { .. }))
    }

    /// Whether it, or a clause in it, passes `test`.
    pub fn any(&self, test: &mut impl FnMut(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Everything | Self::Term(_) | Self::Prefix(_) | Self::Phrase(_) => false,
                Self::Boolean(Boolean { must, should, must_not }) => {
                    must.iter().chain(should).chain(must_not).any(|clause| clause.any(test))
                }
                Self::Scaled(clause, _) => clause.any(test),
                Self::Demoted { positive, negative, .. } => {
                    positive.any(test) || negative.any(test)
                }
            }
    }
}

impl Boolean {
    /// The sum over `must` and `should`, if enough of them have a `score`.
    #[inline]
    fn sum(&self, score: impl Fn(&Clause) -> Option<f64>) -> Option<f64> {
        let mut sum = 0.0;
        for clause in &self.must {
            sum += score(clause)?;
        }
        let mut matches = !self.must.is_empty();
        for more in self.should.iter().filter_map(score) {
            sum += more;
            matches = true;
        }
        matches.then_some(sum)
    }
}

/// A lone clause needs no wrapping.
impl From<Boolean> for Clause {
    fn from(mut boolean: Boolean) -> Self {
        match (boolean.must.len(), boolean.should.len(), boolean.must_not.len()) {
            (1, 0, 0) => boolean.must.remove(0),
            (0, 1, 0) => boolean.should.remove(0),
            _ => Self::Boolean(boolean),
        }
    }
}

impl Phrase {
    /// Whether a row has it. `positions` gives those of the phrase's nth term, ascending.
    #[inline]
    pub fn is_in<'a>(&self, positions: impl Fn(usize) -> &'a [u32]) -> bool {
        if self.slop == 0 {
            return positions(0).iter().any(|&start| self.starts_at(start, &positions));
        }
        let mut reached = positions(0).to_vec();
        for nth in 1..self.terms.len() {
            let step = self.terms[nth].1 - self.terms[nth - 1].1;
            let follows = |position: &u32| {
                let Some(latest) = position.checked_sub(step) else { return false };
                let before = &reached[..reached.partition_point(|&it| it <= latest)];
                before.last().is_some_and(|nearest| latest - nearest <= self.slop)
            };
            reached = positions(nth).iter().copied().filter(follows).collect();
        }
        !reached.is_empty()
    }

    /// Whether the later terms follow a first one at `start`, with no slop.
    #[inline]
    pub(crate) fn starts_at<'a>(
        &self,
        start: u32,
        positions: &impl Fn(usize) -> &'a [u32],
    ) -> bool {
        (1..self.terms.len()).all(|nth| {
            positions(nth).binary_search(&start.saturating_add(self.terms[nth].1)).is_ok()
        })
    }
}

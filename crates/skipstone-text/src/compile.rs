//! From a query to clauses.

use hashbrown::HashMap;

use crate::{
    Analyzer, Boolean, BooleanQuery, BoostQuery, Clause, Error, FullTextOperator, FullTextQuery,
    Fuzzy, MatchQuery, Phrase, Result, Statistics,
};

const MOST_BYTES: usize = 64 << 10;
const MOST_TERMS: usize = 4096;

/// No sum of scores can then overflow.
const MOST_BOOST: f32 = 1e6;
const MOST_DEPTH: usize = 32;

/// Numbers the terms and prefixes that it meets.
pub(crate) struct Compiler<'a> {
    pub(crate) analyzer: &'a Analyzer,
    /// Has the terms that fuzzy words stand for.
    statistics: &'a Statistics,
    pub(crate) terms: Vec<String>,
    pub(crate) prefixes: Vec<String>,
    pub(crate) fuzzy: Vec<Fuzzy>,
    numbers: HashMap<String, usize>,
    bytes: usize,
    leaves: usize,
}

impl FullTextQuery {
    /// Fails if it is nested too deeply, has a boost out of range, or has nothing to look for.
    pub fn check(&self) -> Result<()> {
        self.check_below(0)
    }

    fn check_below(&self, depth: usize) -> Result<()> {
        if depth == MOST_DEPTH {
            return Err(Error(format!("a query is nested deeper than the limit of {MOST_DEPTH}")));
        }
        let check = |query: &Self| query.check_below(depth + 1);
        match self {
            Self::Match(query) => check_boost(query.boost),
            Self::Phrase(_) => Ok(()),
            Self::Boolean(BooleanQuery { must, should, .. }) if must.len() + should.len() == 0 => {
                Err(Error("a boolean query needs at least one should or must query".into()))
            }
            Self::Boolean(BooleanQuery { must, should, must_not }) => {
                must.iter().chain(should).chain(must_not).try_for_each(check)
            }
            Self::Boost(BoostQuery { positive, negative, negative_boost }) => {
                check_boost(*negative_boost).and(check(positive)).and(check(negative))
            }
            Self::Best(queries) if queries.is_empty() => {
                Err(Error("a query of several columns needs at least one".into()))
            }
            Self::Best(queries) => queries.iter().try_for_each(check),
        }
    }
}

fn check_boost(boost: f32) -> Result<()> {
    if (0.0..=MOST_BOOST).contains(&boost) {
        return Ok(());
    }
    Err(Error(format!("a boost is from 0 to {MOST_BOOST}, not {boost}")))
}

impl<'a> Compiler<'a> {
    pub(crate) fn new(analyzer: &'a Analyzer, statistics: &'a Statistics) -> Self {
        let (terms, prefixes, fuzzy, numbers) = Default::default();
        Self { analyzer, statistics, terms, prefixes, fuzzy, numbers, bytes: 0, leaves: 0 }
    }

    pub(crate) fn count_bytes(&mut self, text: &str) -> Result<()> {
        self.bytes += text.len();
        if self.bytes > MOST_BYTES {
            return Err(Error("a query is longer than the limit of 64 KiB".into()));
        }
        Ok(())
    }

    fn count_leaf(&mut self) -> Result<()> {
        self.leaves += 1;
        if self.leaves > MOST_TERMS {
            return Err(Error(format!("a query has more terms than the limit of {MOST_TERMS}")));
        }
        Ok(())
    }

    pub(crate) fn term(&mut self, term: &str) -> Result<usize> {
        self.count_leaf()?;
        Ok(*self.numbers.entry_ref(term).or_insert_with(|| {
            self.terms.push(term.into());
            self.terms.len() - 1
        }))
    }

    pub(crate) fn prefix(&mut self, prefix: String) -> Result<Clause> {
        self.count_leaf()?;
        self.prefixes.push(prefix);
        Ok(Clause::Prefix(self.prefixes.len() - 1))
    }

    /// `None` if `text` has no term.
    pub(crate) fn phrase(&mut self, text: &str, slop: u32) -> Result<Option<Clause>> {
        let found = self.analyzer.terms(text);
        let mut terms = Vec::new();
        for (term, position) in &found {
            terms.push((self.term(term)?, position - found[0].1));
        }
        Ok(match terms[..] {
            [] => None,
            [(term, _)] => Some(Clause::Term(term)),
            _ => Some(Clause::Phrase(Phrase { terms, slop })),
        })
    }

    pub(crate) fn all_words(&mut self, text: &str) -> Result<Clause> {
        self.count_bytes(text)?;
        let mut must = Vec::new();
        for (term, _) in self.analyzer.terms(text) {
            must.push(Clause::Term(self.term(&term)?));
        }
        if must.is_empty() {
            must.push(Clause::Everything);
        }
        Ok(Boolean { must, ..Boolean::default() }.into())
    }

    /// `query` has been checked, and is on one column.
    pub(crate) fn query(&mut self, query: &FullTextQuery) -> Result<Clause> {
        Ok(match query {
            FullTextQuery::Match(query) => self.words(query)?,
            FullTextQuery::Phrase(query) => {
                self.count_bytes(&query.text)?;
                self.phrase(&query.text, query.slop)?.unwrap_or(Boolean::default().into())
            }
            FullTextQuery::Boolean(query) => Clause::from(Boolean {
                must: self.queries(&query.must)?,
                should: self.queries(&query.should)?,
                must_not: self.queries(&query.must_not)?,
            }),
            FullTextQuery::Boost(query) => Clause::Demoted {
                positive: self.query(&query.positive)?.into(),
                negative: self.query(&query.negative)?.into(),
                factor: query.negative_boost.into(),
            },
            FullTextQuery::Best(_) => return Err(Error("a matcher is for one column".into())),
        })
    }

    fn queries(&mut self, queries: &[FullTextQuery]) -> Result<Vec<Clause>> {
        queries.iter().map(|query| self.query(query)).collect()
    }

    fn words(&mut self, query: &MatchQuery) -> Result<Clause> {
        self.count_bytes(&query.text)?;
        let mut words = Vec::new();
        self.analyzer.words(&query.text, |word| words.push(&query.text[word.bytes]));
        let mut clauses = Vec::new();
        for word in words {
            if let Some(term) = self.analyzer.term(word) {
                clauses.push(self.near(word, term, query)?);
            }
        }
        let clause = Clause::from(match query.operator {
            FullTextOperator::And => Boolean { must: clauses, ..Boolean::default() },
            FullTextOperator::Or => Boolean { should: clauses, ..Boolean::default() },
        });
        Ok(if query.boost == 1.0 {
            clause
        } else {
            Clause::Scaled(clause.into(), query.boost.into())
        })
    }

    /// The `term` of `word`, and if `query` is fuzzy the nearest to `word` that the table has.
    fn near(&mut self, word: &str, term: String, query: &MatchQuery) -> Result<Clause> {
        let own = Clause::Term(self.term(&term)?);
        let fuzzy = Fuzzy::new(self.analyzer.unstemmed(word), query);
        if fuzzy.distance == 0 {
            return Ok(own);
        }
        let others = self.statistics.terms().filter(|other| *other != term);
        let mut nearest =
            Vec::from_iter(others.filter_map(|it| Some((fuzzy.distance_to(it)?, it))));
        nearest.sort_unstable();
        let room =
            query.max_expansions.saturating_sub((self.statistics.rows_with(&term) > 0).into());
        let mut should = vec![own];
        for (_, other) in nearest.into_iter().take(room) {
            should.push(Clause::Term(self.term(other)?));
        }
        self.fuzzy.push(fuzzy);
        Ok(Boolean { should, ..Boolean::default() }.into())
    }
}

//! What BM25 needs to know of all the rows of a table.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::Arc;

use crate::{Analyzer, MatchQuery, Texts, Vocabulary};

/// A word that may be misspelled.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Fuzzy {
    term: String,
    /// The most characters that may be put in, left out or changed.
    pub(crate) distance: usize,
    /// In bytes, of its start that must not differ.
    fixed: usize,
    characters: usize,
}

impl Fuzzy {
    pub(crate) fn new(term: String, query: &MatchQuery) -> Self {
        let characters = term.chars().count();
        let distance = match (query.fuzziness, characters) {
            (Some(distance), _) => distance as usize,
            (None, ..=2) => 0,
            (None, ..=5) => 1,
            (None, _) => 2,
        };
        let fixed = term.char_indices().nth(query.prefix_length).map_or(term.len(), |it| it.0);
        Self { term, distance, fixed, characters }
    }

    /// What every term that is near starts with.
    pub fn prefix(&self) -> &str {
        &self.term[..self.fixed]
    }

    /// How far `other` is, if it is near.
    pub fn distance_to(&self, other: &str) -> Option<usize> {
        let rest = other.strip_prefix(self.prefix())?;
        if other.chars().count().abs_diff(self.characters) > self.distance {
            return None;
        }
        Some(strsim::levenshtein(&self.term[self.fixed..], rest)).filter(|&it| it <= self.distance)
    }
}

/// The terms whose rows are to be counted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Wanted {
    /// Ascending.
    pub terms: Vec<String>,
    /// And every term that is near one of these.
    pub fuzzy: Vec<Fuzzy>,
}

impl Wanted {
    fn has(&self, term: &str) -> bool {
        self.terms.binary_search_by(|it| it.as_str().cmp(term)).is_ok()
            || self.fuzzy.iter().any(|fuzzy| fuzzy.distance_to(term).is_some())
    }
}

/// Counts over some rows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Statistics {
    /// How many rows have any term.
    pub documents: u64,
    /// How many terms they have together, repeats included.
    pub tokens: u64,
    /// How many rows have each term. None is zero.
    frequencies: BTreeMap<String, u64>,
}

impl Statistics {
    /// Counts by tokenising `texts`.
    pub fn count(analyzer: &Arc<Analyzer>, wanted: &Wanted, texts: &Texts) -> Self {
        let mut counted = Self::default();
        let mut vocabulary = Vocabulary::new(analyzer);
        let mut tokens = Vec::new();
        // For each term, its rows and the last of them.
        let mut tallies = Vec::<(u64, Option<usize>)>::new();
        for row in 0..texts.rows() {
            vocabulary.tokenize(texts.at(row), &mut tokens);
            counted.documents += u64::from(!tokens.is_empty());
            counted.tokens += tokens.len() as u64;
            tallies.resize(vocabulary.terms().len(), (0, None));
            for token in &tokens {
                let (rows, last) = &mut tallies[token.term as usize];
                *rows += u64::from(last.replace(row) != Some(row));
            }
        }
        for (term, (rows, _)) in vocabulary.terms().iter().zip(tallies) {
            if wanted.has(term) {
                counted.add_rows(term, rows);
            }
        }
        counted
    }

    /// Counts so many more `rows` that have `term`.
    pub fn add_rows(&mut self, term: &str, rows: u64) {
        if rows > 0 {
            *self.frequencies.entry(term.into()).or_default() += rows;
        }
    }

    pub(crate) fn rows_with(&self, term: &str) -> u64 {
        self.frequencies.get(term).copied().unwrap_or(0)
    }

    /// The wanted terms that some row has.
    pub fn terms(&self) -> impl ExactSizeIterator<Item = &str> {
        self.frequencies.keys().map(String::as_str)
    }
}

impl AddAssign for Statistics {
    fn add_assign(&mut self, more: Self) {
        self.documents = self.documents.saturating_add(more.documents);
        self.tokens = self.tokens.saturating_add(more.tokens);
        for (term, rows) in more.frequencies {
            *self.frequencies.entry(term).or_default() += rows;
        }
    }
}

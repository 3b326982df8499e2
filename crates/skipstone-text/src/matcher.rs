//! A query that is ready to run on one column of one version.

use std::sync::Arc;

use crate::compile::Compiler;
use crate::{Analyzer, Clause, FullTextQuery, Fuzzy, Result, Statistics, Wanted};

/// The constants of BM25.
const K1: f64 = 1.2;
const B: f64 = 0.75;

/// All that a term's score in a row depends on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Posting {
    /// How often the row has the term.
    pub frequency: u32,
    /// How many terms the row has.
    pub length: u32,
}

/// Without the table's statistics its scores mean nothing, and a fuzzy word matches only itself.
#[derive(Debug)]
pub struct Matcher {
    /// What gave its terms.
    pub analyzer: Arc<Analyzer>,
    /// The query.
    pub root: Clause,
    /// By their numbers.
    pub terms: Vec<String>,
    /// Likewise.
    pub prefixes: Vec<String>,
    fuzzy: Vec<Fuzzy>,
    /// For each term, the score that more and more repeats come near.
    weights: Vec<f64>,
    /// What each term of a row adds to the divisor.
    length_weight: f64,
}

impl Matcher {
    /// For a `query` on one column.
    pub fn new(
        analyzer: &Arc<Analyzer>,
        query: &FullTextQuery,
        table: &Statistics,
    ) -> Result<Self> {
        query.check()?;
        let mut compiler = Compiler::new(analyzer, table);
        let root = compiler.query(query)?;
        Ok(Self::of(analyzer, root, compiler, table))
    }

    /// For what someone has typed into a search box.
    pub fn typed(analyzer: &Arc<Analyzer>, text: &str, table: &Statistics) -> Result<Self> {
        let mut compiler = Compiler::new(analyzer, table);
        let root = compiler.search_box(text)?;
        Ok(Self::of(analyzer, root, compiler, table))
    }

    /// For the texts that have every word of `text`.
    pub fn all_words(analyzer: &Arc<Analyzer>, text: &str) -> Result<Self> {
        let unknown = Statistics::default();
        let mut compiler = Compiler::new(analyzer, &unknown);
        let root = compiler.all_words(text)?;
        Ok(Self::of(analyzer, root, compiler, &unknown))
    }

    /// One in the terms of `coarser` that matches all that this does, unless it would match any text.
    pub fn widened(&self, coarser: &Arc<Analyzer>) -> Option<Self> {
        let has_same_words = self.analyzer == Analyzer::verbatim()
            && coarser.settings().tokenizer == self.analyzer.settings().tokenizer;
        let needed = match &self.root {
            Clause::Boolean(boolean) => &boolean.must,
            only => std::slice::from_ref(only),
        };
        let words = needed.iter().filter_map(|clause| match clause {
            Clause::Term(term) => Some(&*self.terms[*term]),
            _ => None,
        });
        let wider = Self::all_words(coarser, &Vec::from_iter(words).join(" ")).ok()?;
        (has_same_words && wider.root != Clause::Everything).then_some(wider)
    }

    fn of(analyzer: &Arc<Analyzer>, root: Clause, compiled: Compiler, table: &Statistics) -> Self {
        let Compiler { terms, prefixes, fuzzy, .. } = compiled;
        let documents = table.documents as f64;
        let weight = |term: &String| {
            let rows = (table.rows_with(term) as f64).min(documents);
            (K1 + 1.0) * ((documents - rows + 0.5) / (rows + 0.5)).ln_1p()
        };
        let weights = terms.iter().map(weight).collect();
        let length_weight = K1 * B * documents / table.tokens.max(1) as f64;
        Self { analyzer: analyzer.clone(), root, terms, prefixes, fuzzy, weights, length_weight }
    }

    /// Whether even its matches depend on the statistics.
    pub fn is_fuzzy(&self) -> bool {
        !self.fuzzy.is_empty()
    }

    /// What the statistics must count.
    pub fn wanted(&self) -> Wanted {
        let mut terms = self.terms.clone();
        terms.sort_unstable();
        Wanted { terms, fuzzy: self.fuzzy.clone() }
    }

    /// BM25. In this form each step keeps order, so that bounds hold after rounding too.
    #[inline]
    pub fn term_score(&self, term: usize, posting: Posting) -> f64 {
        let norm = K1 * (1.0 - B) + self.length_weight * f64::from(posting.length);
        self.weights[term] / (1.0 + norm / f64::from(posting.frequency))
    }
}

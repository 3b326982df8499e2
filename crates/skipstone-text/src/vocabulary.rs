//! Numbers terms, and remembers what became of each word, since stemming is slow.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;

use crate::Analyzer;

/// What an entry takes beside its bytes, with the slack of its table.
const ENTRY_BYTES: usize = 80;

/// One term, where a text has it.
#[derive(Debug, Clone)]
pub struct Token {
    /// Its number in the vocabulary.
    pub term: u32,
    /// The items of a list count on from one another.
    pub position: u32,
    /// Of its word, in its text.
    pub(crate) bytes: Range<usize>,
}

/// The terms that have been met so far, numbered from 0.
pub struct Vocabulary {
    analyzer: Arc<Analyzer>,
    by_word: HashMap<Box<str>, Option<u32>>,
    by_term: HashMap<Arc<str>, u32>,
    terms: Vec<Arc<str>>,
    memory: usize,
}

impl Vocabulary {
    /// An empty one.
    pub fn new(analyzer: &Arc<Analyzer>) -> Self {
        Self {
            analyzer: analyzer.clone(),
            by_word: HashMap::new(),
            by_term: HashMap::new(),
            terms: Vec::new(),
            memory: 0,
        }
    }

    /// By their numbers.
    pub fn terms(&self) -> &[Arc<str>] {
        &self.terms
    }

    /// About how many bytes it holds.
    pub fn memory(&self) -> usize {
        self.memory
    }

    /// Puts the tokens of one row's `texts` in place of `tokens`.
    pub fn tokenize<'a>(&mut self, texts: impl Iterator<Item = &'a str>, tokens: &mut Vec<Token>) {
        tokens.clear();
        let Self { analyzer, by_word, by_term, terms, memory } = self;
        let mut next_position = 0_u32;
        for text in texts {
            let first_position = next_position;
            analyzer.words(text, |word| {
                let position = first_position.saturating_add(word.position);
                next_position = position.saturating_add(1);
                let spelling = &text[word.bytes.clone()];
                let term = by_word.get(spelling).copied().unwrap_or_else(|| {
                    let term = analyzer.term(spelling).map(|term| {
                        *by_term.entry(term.into()).or_insert_with_key(|term| {
                            terms.push(term.clone());
                            terms.len() as u32 - 1
                        })
                    });
                    *memory += 2 * (ENTRY_BYTES + spelling.len());
                    by_word.insert(spelling.into(), term);
                    term
                });
                tokens.extend(term.map(|term| Token { term, position, bytes: word.bytes }));
            });
        }
    }
}

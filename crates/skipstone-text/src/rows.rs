//! Runs a query on rows by tokenising them.

use hashbrown::HashMap;

use crate::{Document, Matcher, Phrase, Posting, Texts, Token, Vocabulary};

/// What one term of the texts is to the query.
pub(crate) struct Role {
    pub(crate) term: Option<usize>,
    pub(crate) prefixes: Vec<usize>,
}

/// Holds one row at a time.
pub(crate) struct RowReader<'a> {
    matcher: &'a Matcher,
    numbers: HashMap<&'a str, usize>,
    vocabulary: Vocabulary,
    /// For each term of the vocabulary.
    pub(crate) roles: Vec<Role>,
    pub(crate) tokens: Vec<Token>,
    /// For each term of the query.
    pub(crate) positions: Vec<Vec<u32>>,
    has_prefix: Vec<bool>,
}

impl<'a> RowReader<'a> {
    pub(crate) fn new(matcher: &'a Matcher) -> Self {
        Self {
            matcher,
            numbers: matcher.terms.iter().map(String::as_str).zip(0..).collect(),
            vocabulary: Vocabulary::new(&matcher.analyzer),
            roles: Vec::new(),
            tokens: Vec::new(),
            positions: vec![Vec::new(); matcher.terms.len()],
            has_prefix: vec![false; matcher.prefixes.len()],
        }
    }

    pub(crate) fn read<'t>(&mut self, texts: impl Iterator<Item = &'t str>) {
        self.vocabulary.tokenize(texts, &mut self.tokens);
        for term in &self.vocabulary.terms()[self.roles.len()..] {
            let prefixes = &self.matcher.prefixes;
            let prefixes = (0..prefixes.len()).filter(|&nth| term.starts_with(&prefixes[nth]));
            let role =
                Role { term: self.numbers.get(&**term).copied(), prefixes: prefixes.collect() };
            self.roles.push(role);
        }
        self.positions.iter_mut().for_each(Vec::clear);
        self.has_prefix.fill(false);
        for token in &self.tokens {
            let role = &self.roles[token.term as usize];
            if let Some(term) = role.term {
                self.positions[term].push(token.position);
            }
            for &prefix in &role.prefixes {
                self.has_prefix[prefix] = true;
            }
        }
    }
}

impl Document for RowReader<'_> {
    fn term_score(&self, term: usize) -> Option<f64> {
        let frequency = self.positions[term].len() as u32;
        let posting = Posting { frequency, length: self.tokens.len() as u32 };
        (frequency > 0).then(|| self.matcher.term_score(term, posting))
    }

    fn has_prefix(&self, prefix: usize) -> bool {
        self.has_prefix[prefix]
    }

    fn has_phrase(&self, phrase: &Phrase, _: bool) -> bool {
        phrase.is_in(|nth| &self.positions[phrase.terms[nth].0])
    }
}

impl Matcher {
    /// For each row, its score if it matches. A NULL is read as an empty text.
    pub fn scores<'a>(&'a self, texts: &'a Texts) -> impl Iterator<Item = Option<f32>> + 'a {
        let mut reader = RowReader::new(self);
        (0..texts.rows()).map(move |row| {
            reader.read(texts.at(row));
            self.root.score(&reader).map(|score| score as f32)
        })
    }
}

//! Full-text search: tokens, queries and BM25.
//!
//! The SQL functions and the inverted index both take their meaning from here, so they cannot
//! disagree. An [`Analyzer`] cuts a text into *terms*. A [`Matcher`] is a [`FullTextQuery`] in those
//! terms, and scores any [`Document`]: a row that was just tokenised, or one that an index knows.

mod analyzer;
mod clause;
mod compile;
mod matcher;
mod query;
mod rows;
mod search_box;
mod snippet;
mod statistics;
#[cfg(test)]
mod tests;
mod texts;
mod vocabulary;

pub use analyzer::{Analyzer, AnalyzerSettings, Language, Tokenizer};
pub use clause::{Boolean, Bounds, Clause, Document, PREFIX_SCORE, Phrase};
pub use matcher::{Matcher, Posting};
pub use query::{
    BooleanQuery, BoostQuery, FullTextOperator, FullTextQuery, MatchQuery, PhraseQuery,
};
pub use snippet::SnippetStyle;
pub use statistics::{Fuzzy, Statistics, Wanted};
pub use texts::Texts;
pub use vocabulary::{Token, Vocabulary};

/// Why a query or some settings cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// The result of reading a query or some settings.
pub type Result<T> = std::result::Result<T, Error>;

//! Queries, as users build them.

use std::fmt;
use std::ops::{BitAnd, BitOr};

use serde::Deserialize;

/// What to search for. One without a column searches all that have an inverted index, as
/// [`Self::Best`] does.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FullTextQuery {
    /// Some words.
    Match(MatchQuery),
    /// Words in order.
    Phrase(PhraseQuery),
    /// Queries that must, should or must not match.
    Boolean(BooleanQuery),
    /// One query, with the score of another taken off.
    Boost(BoostQuery),
    /// Any of these, with the best of their scores.
    Best(Vec<FullTextQuery>),
}

/// How many of a query's words a row must have.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum FullTextOperator {
    /// Any.
    #[default]
    Or,
    /// All.
    And,
}

/// Some words. A row's score is the sum of theirs.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct MatchQuery {
    /// The words.
    pub text: String,
    /// A column, or a struct's field as `parent.field`.
    pub column: Option<String>,
    /// How many of them a row must have.
    pub operator: FullTextOperator,
    /// Multiplies the score.
    pub boost: f32,
    /// By how many characters a term may differ. `None` is 1 from three characters on, and 2 from six.
    pub fuzziness: Option<u32>,
    /// How many terms such a word stands for at most.
    pub max_expansions: usize,
    /// How many of its first characters must not differ.
    pub prefix_length: usize,
}

/// Words in order.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct PhraseQuery {
    /// The words.
    pub text: String,
    /// As [`MatchQuery::column`].
    pub column: Option<String>,
    /// How many others may stand between two of them.
    pub slop: u32,
}

/// A row's score is the sum of those of the `must` and `should` that it matches.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub struct BooleanQuery {
    /// A row matches all of these.
    pub must: Vec<FullTextQuery>,
    /// It matches one of these, unless there is a `must`.
    pub should: Vec<FullTextQuery>,
    /// It matches none of these.
    pub must_not: Vec<FullTextQuery>,
}

/// Moves some rows down the ranking.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct BoostQuery {
    /// Chooses and scores the rows.
    pub positive: Box<FullTextQuery>,
    /// Its score is taken off, times `negative_boost`.
    pub negative: Box<FullTextQuery>,
    /// Lance's default is 0.5.
    pub negative_boost: f32,
}

impl MatchQuery {
    /// Any word of `text`, in `column`.
    pub fn new(text: &str, column: &str) -> Self {
        Self { column: Some(column.into()), ..Self::anywhere(text) }
    }

    /// Any word of `text`, in any column that has an inverted index.
    pub fn anywhere(text: &str) -> Self {
        Self {
            text: text.into(),
            column: None,
            operator: FullTextOperator::Or,
            boost: 1.0,
            fuzziness: Some(0),
            max_expansions: 50,
            prefix_length: 0,
        }
    }
}

impl PhraseQuery {
    /// The words of `text` side by side, in `column`.
    pub fn new(text: &str, column: &str) -> Self {
        Self { text: text.into(), column: Some(column.into()), slop: 0 }
    }
}

/// Any of its words in any indexed column, or a phrase if it is in double quotes.
impl From<&str> for FullTextQuery {
    fn from(text: &str) -> Self {
        match text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(phrase) => {
                Self::Phrase(PhraseQuery { text: phrase.into(), column: None, slop: 0 })
            }
            None => Self::Match(MatchQuery::anywhere(text)),
        }
    }
}

impl From<MatchQuery> for FullTextQuery {
    fn from(query: MatchQuery) -> Self {
        Self::Match(query)
    }
}

impl From<PhraseQuery> for FullTextQuery {
    fn from(query: PhraseQuery) -> Self {
        Self::Phrase(query)
    }
}

impl From<BooleanQuery> for FullTextQuery {
    fn from(query: BooleanQuery) -> Self {
        Self::Boolean(query)
    }
}

impl From<BoostQuery> for FullTextQuery {
    fn from(query: BoostQuery) -> Self {
        Self::Boost(query)
    }
}

impl<Other: Into<Self>> BitAnd<Other> for FullTextQuery {
    type Output = Self;

    fn bitand(self, other: Other) -> Self {
        BooleanQuery { must: vec![self, other.into()], ..Default::default() }.into()
    }
}

impl<Other: Into<Self>> BitOr<Other> for FullTextQuery {
    type Output = Self;

    fn bitor(self, other: Other) -> Self {
        BooleanQuery { should: vec![self, other.into()], ..Default::default() }.into()
    }
}

/// For `explain`, much as one would type it.
impl fmt::Display for FullTextQuery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn marked(mark: &str, queries: &[FullTextQuery]) -> Vec<String> {
            queries.iter().map(|query| format!("{mark}({query})")).collect()
        }
        match self {
            Self::Match(MatchQuery { text, operator: FullTextOperator::And, .. }) => {
                f.write_str(text)
            }
            Self::Match(query) => {
                f.write_str(&Vec::from_iter(query.text.split_whitespace()).join(" OR "))
            }
            Self::Phrase(query) => write!(f, "\"{}\"", query.text),
            Self::Boolean(BooleanQuery { must, should, must_not }) => {
                let all = [marked("+", must), marked("", should), marked("-", must_not)];
                f.write_str(&all.concat().join(" "))
            }
            Self::Boost(query) => write!(f, "({}) less ({})", query.positive, query.negative),
            Self::Best(queries) => f.write_str(&marked("", queries).join(" OR ")),
        }
    }
}

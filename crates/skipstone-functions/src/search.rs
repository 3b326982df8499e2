//! Full-text search: `matches`, `contains_tokens`, `score` and `snippet`.
//!
//! What they give depends on the column's index, which has the analyzer, and a score on all the rows
//! of the table too. So the engine puts a prepared copy in place of each call.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, BooleanArray, Float32Array, StringArray, new_null_array};
use arrow::compute::concat;
use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, exec_datafusion_err, exec_err, plan_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use skipstone_text::{Analyzer, FullTextQuery, Matcher, SnippetStyle, Statistics, Texts};

use crate::function::Udf;

const MOST_MARK_BYTES: usize = 256;

/// Which of the functions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SearchKind {
    /// Whether a text matches what was typed into a search box.
    Matches,
    /// Whether it has all the words of another, just as they are written.
    ContainsTokens,
    /// Its BM25 score, which is 0 if it does not match.
    Score,
    /// A stretch of it, with the hits marked.
    Snippet,
}

/// A search's first argument, in terms of one of the statement's tables.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct SearchedText {
    /// Which table.
    pub slot: usize,
    /// Its columns have no table's name.
    pub expr: Expr,
}

/// What is searched for.
#[derive(Debug, Clone, PartialEq)]
pub enum Sought {
    /// The text of a search box.
    Typed(String),
    /// A query on one column.
    Built(Arc<FullTextQuery>),
    /// Words that no analyzer changes.
    Verbatim(String),
}

impl Sought {
    /// The query, for a `table` whose texts go through `analyzer`.
    pub fn matcher(
        &self,
        analyzer: &Arc<Analyzer>,
        table: &Statistics,
    ) -> skipstone_text::Result<Matcher> {
        match self {
            Self::Typed(text) => Matcher::typed(analyzer, text, table),
            Self::Built(query) => Matcher::new(analyzer, query, table),
            Self::Verbatim(words) => Matcher::all_words(&Analyzer::verbatim(), words),
        }
    }
}

/// One of the functions, with what is known so far of one call.
#[derive(Debug, Clone)]
pub struct SearchFunction {
    /// Which.
    pub kind: SearchKind,
    /// Stands in place of the second argument, which then only describes it.
    pub query: Option<Arc<FullTextQuery>>,
    /// Absent if the text is no table's.
    pub text: Option<SearchedText>,
    /// That of the text's index, or else the default.
    pub analyzer: Arc<Analyzer>,
    /// Present once a constant query has been prepared for a version.
    pub matcher: Option<Arc<Matcher>>,
}

pub(super) fn functions() -> Vec<Udf> {
    use SearchKind::{ContainsTokens, Matches, Score, Snippet};
    [Matches, ContainsTokens, Score, Snippet]
        .map(|kind| Arc::new(SearchFunction::new(kind).into()))
        .into()
}

impl SearchFunction {
    /// As SQL names it.
    pub fn new(kind: SearchKind) -> Self {
        let analyzer = Analyzer::new(Default::default());
        Self { kind, query: None, text: None, analyzer, matcher: None }
    }

    /// `function`, if it is one of these.
    pub fn of(function: &ScalarUDF) -> Option<&Self> {
        function.inner().downcast_ref()
    }

    /// What a call seeks whose second argument is `query`, unless that is NULL.
    pub fn sought(&self, query: &ScalarValue) -> Option<Sought> {
        let text = query.try_as_str()??;
        Some(match &self.query {
            Some(built) => Sought::Built(built.clone()),
            None if self.kind == SearchKind::ContainsTokens => Sought::Verbatim(text.into()),
            None => Sought::Typed(text.into()),
        })
    }

    fn data_type(&self) -> DataType {
        match self.kind {
            SearchKind::Matches | SearchKind::ContainsTokens => DataType::Boolean,
            SearchKind::Score => DataType::Float32,
            SearchKind::Snippet => DataType::Utf8,
        }
    }

    fn matcher_for(&self, sought: &Sought) -> Result<Arc<Matcher>> {
        match &self.matcher {
            Some(prepared) => Ok(prepared.clone()),
            None if self.kind == SearchKind::Score => {
                exec_err!("the query of `score` must be a constant or a parameter")
            }
            None => match sought.matcher(&self.analyzer, &Statistics::default()) {
                Ok(matcher) => Ok(Arc::new(matcher)),
                Err(error) => exec_err!("{}: {error}", self.name()),
            },
        }
    }

    fn run(&self, values: &ArrayRef, query: &ScalarValue, style: SnippetStyle) -> Result<ArrayRef> {
        let Some(sought) = self.sought(query) else {
            return Ok(new_null_array(&self.data_type(), values.len()));
        };
        let matcher = self.matcher_for(&sought)?;
        let texts = Texts::new(values)?;
        Ok(match self.kind {
            SearchKind::Matches | SearchKind::ContainsTokens => {
                let found = matcher.scores(&texts).map(|score| score.is_some());
                Arc::new(BooleanArray::from_iter(unless_null(&texts, found)))
            }
            SearchKind::Score => {
                let scores = matcher.scores(&texts).map(|score| score.unwrap_or(0.0));
                Arc::new(Float32Array::from_iter(unless_null(&texts, scores)))
            }
            SearchKind::Snippet => Arc::new(StringArray::from_iter(unless_null(
                &texts,
                matcher.snippets(&texts, style),
            ))),
        })
    }
}

fn unless_null<T>(
    texts: &Texts,
    results: impl Iterator<Item = T>,
) -> impl Iterator<Item = Option<T>> {
    results.enumerate().map(|(row, result)| (!texts.is_null(row)).then_some(result))
}

/// From the arguments after the query.
fn snippet_style(arguments: &[ColumnarValue]) -> Result<SnippetStyle<'_>> {
    let mut style = SnippetStyle { before: "[", after: "]", terms: 16 };
    for (nth, argument) in arguments.iter().enumerate() {
        let value = if let ColumnarValue::Scalar(value) = argument { Some(value) } else { None };
        let mark = || {
            let mark = value.and_then(|value| value.try_as_str()?);
            mark.filter(|mark| mark.len() <= MOST_MARK_BYTES).ok_or_else(|| {
                exec_datafusion_err!(
                    "snippet: a mark is a constant of up to {MOST_MARK_BYTES} bytes"
                )
            })
        };
        match (nth, value) {
            (0, _) => style.before = mark()?,
            (1, _) => style.after = mark()?,
            (_, Some(ScalarValue::Int64(Some(terms @ 1..)))) => style.terms = *terms as usize,
            _ => return exec_err!("snippet: the number of words is a constant above 0"),
        }
    }
    Ok(style)
}

impl ScalarUDFImpl for SearchFunction {
    fn name(&self) -> &str {
        match self.kind {
            SearchKind::Matches => "matches",
            SearchKind::ContainsTokens => "contains_tokens",
            SearchKind::Score => "score",
            SearchKind::Snippet => "snippet",
        }
    }

    fn signature(&self) -> &Signature {
        static SIGNATURE: LazyLock<Signature> =
            LazyLock::new(|| Signature::user_defined(Volatility::Immutable));
        &SIGNATURE
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        let counts: &[usize] = if self.kind == SearchKind::Snippet { &[2, 4, 5] } else { &[2] };
        let coerced = |(nth, found): (usize, &DataType)| match nth {
            4 => found.is_integer().then_some(DataType::Int64),
            _ if found.is_null() => Some(DataType::Utf8),
            0 => Texts::fits(found).then(|| found.clone()),
            _ if found.is_string() => Some(found.clone()),
            _ => (Texts::fits(found) && !found.is_nested()).then_some(DataType::Utf8),
        };
        match types.iter().enumerate().map(coerced).collect() {
            Some(coerced) if counts.contains(&types.len()) => Ok(coerced),
            _ => plan_err!("{} takes a text or a list of texts, and a query", self.name()),
        }
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.data_type())
    }

    fn is_strict(&self) -> bool {
        true
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let [texts, queries, style @ ..] = &call.args[..] else {
            return exec_err!("{} lacks an argument", self.name());
        };
        let style = snippet_style(style)?;
        let queries = match (texts, queries) {
            (ColumnarValue::Scalar(text), ColumnarValue::Scalar(query)) => {
                let result = self.run(&text.to_array()?, query, style)?;
                return ScalarValue::try_from_array(&result, 0).map(ColumnarValue::Scalar);
            }
            (ColumnarValue::Array(texts), ColumnarValue::Scalar(query)) => {
                return self.run(texts, query, style).map(ColumnarValue::Array);
            }
            (_, ColumnarValue::Array(queries)) => queries,
        };
        let texts = texts.to_array(queries.len())?;
        let mut results = vec![new_null_array(&self.data_type(), 0)];
        for row in 0..queries.len() {
            results.push(self.run(
                &texts.slice(row, 1),
                &ScalarValue::try_from_array(queries, row)?,
                style,
            )?);
        }
        Ok(ColumnarValue::Array(concat(&Vec::from_iter(results.iter().map(Arc::as_ref)))?))
    }
}

impl PartialEq for SearchFunction {
    fn eq(&self, other: &Self) -> bool {
        let matcher = |function: &Self| function.matcher.as_ref().map(Arc::as_ptr);
        (self.kind, &self.query, &self.text) == (other.kind, &other.query, &other.text)
            && self.analyzer == other.analyzer
            && matcher(self) == matcher(other)
    }
}

/// A query's boosts are checked, so none is NaN.
impl Eq for SearchFunction {}

impl Hash for SearchFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.kind.hash(state);
    }
}

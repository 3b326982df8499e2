//! A scanner's full-text query, as calls of `matches` and `score`.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::{Result, plan_err};
use datafusion::functions::core::expr_fn::{coalesce, greatest};
use datafusion::logical_expr::{Expr, ScalarUDF, lit, when};
use serde_json::Value;
use skipstone_functions::{SearchFunction, SearchKind};
use skipstone_index::secondary::Options;
use skipstone_sql::{Typed, by_halves};
use skipstone_text::{BooleanQuery, BoostQuery, FullTextQuery, MatchQuery, PhraseQuery, Texts};

use crate::Error;

/// The condition that a row matches, and its score, which is 0 or NULL if it does not.
pub(super) struct Bound {
    pub(super) matches: Expr,
    pub(super) score: Expr,
}

/// The queries directly within `query`.
fn children(query: &mut FullTextQuery) -> Vec<&mut FullTextQuery> {
    match query {
        FullTextQuery::Boolean(BooleanQuery { must, should, must_not }) => {
            must.iter_mut().chain(should).chain(must_not).collect()
        }
        FullTextQuery::Boost(BoostQuery { positive, negative, .. }) => vec![positive, negative],
        FullTextQuery::Best(queries) => queries.iter_mut().collect(),
        _ => Vec::new(),
    }
}

/// Its column, if it has no other query within it.
fn column(query: &mut FullTextQuery) -> Option<&mut Option<String>> {
    match query {
        FullTextQuery::Match(MatchQuery { column, .. })
        | FullTextQuery::Phrase(PhraseQuery { column, .. }) => Some(column),
        _ => None,
    }
}

/// Lets each part that names no column search the `indexed` ones, if there are any.
pub(super) fn name_columns(query: &mut FullTextQuery, indexed: &dyn Fn() -> Vec<String>) {
    children(query).into_iter().for_each(|child| name_columns(child, indexed));
    if column(query) == Some(&mut None) {
        let on_column = |name: String| {
            let mut copy = query.clone();
            column(&mut copy).into_iter().for_each(|column| *column = Some(name.clone()));
            copy
        };
        let each = Vec::from_iter(indexed().into_iter().map(on_column));
        if !each.is_empty() {
            *query = FullTextQuery::Best(each);
        }
    }
    if let FullTextQuery::Best(queries) = query
        && queries.len() == 1
    {
        *query = queries.remove(0);
    }
}

/// The column that all of `query` is on, if one matcher can run it.
fn only_column(query: &mut FullTextQuery) -> Option<String> {
    if let Some(column) = column(query) {
        return column.clone();
    }
    if matches!(query, FullTextQuery::Best(_)) {
        return None;
    }
    let mut columns = children(query).into_iter().map(only_column);
    let first = columns.next()?;
    columns.all(|other| other == first).then_some(first)?
}

/// `field` gives the values of a column or a struct's field.
pub(super) fn bind(
    mut query: FullTextQuery,
    field: &mut dyn FnMut(&str) -> Result<Typed>,
) -> Result<Bound> {
    if let Some(name) = only_column(&mut query) {
        return on_column(query, &name, field(&name)?);
    }
    let mut bind_all = |queries: Vec<FullTextQuery>| -> Result<(Vec<_>, Vec<_>)> {
        let all = queries.into_iter().map(|query| bind(query, field));
        all.map(|bound| bound.map(|it| (it.matches, it.score))).collect()
    };
    let any = |all: Vec<Expr>| by_halves(all, &Expr::or).unwrap_or(lit(false));
    let or_zero = |score: Expr| coalesce(vec![score, lit(0_f32)]);
    let (matches, score) = match query {
        FullTextQuery::Best(queries) => {
            let (matches, scores) = bind_all(queries)?;
            return Ok(Bound { matches: any(matches), score: greatest(scores) });
        }
        FullTextQuery::Boolean(query) => {
            let (mut conditions, must_scores) = bind_all(query.must)?;
            let (should, should_scores) = bind_all(query.should)?;
            if conditions.is_empty() {
                conditions.push(any(should));
            }
            conditions.extend(bind_all(query.must_not)?.0.into_iter().map(Expr::is_not_true));
            let scores = must_scores.into_iter().chain(should_scores).map(or_zero).collect();
            (
                by_halves(conditions, &Expr::and).unwrap_or(lit(false)),
                by_halves(scores, &|a, b| a + b).unwrap_or(lit(0_f32)),
            )
        }
        FullTextQuery::Boost(query) => {
            let positive = bind(*query.positive, field)?;
            let negative = bind(*query.negative, field)?;
            (positive.matches, positive.score - lit(query.negative_boost) * or_zero(negative.score))
        }
        _ => {
            return plan_err!(
                "no column has an inverted index: create one, or name a column to search"
            );
        }
    };
    Ok(Bound { score: when(matches.clone(), score).otherwise(lit(0_f32))?, matches })
}

fn on_column(query: FullTextQuery, name: &str, text: Typed) -> Result<Bound> {
    if !Texts::fits(&text.data_type) {
        return plan_err!(
            "`{name}` is {}, and only text or lists of text can be searched",
            text.data_type
        );
    }
    let arguments = vec![text.expr, lit(query.to_string())];
    let query = Some(Arc::new(query));
    let call = |kind| {
        let function = SearchFunction { query: query.clone(), ..SearchFunction::new(kind) };
        ScalarUDF::from(function).call(arguments.clone())
    };
    Ok(Bound { matches: call(SearchKind::Matches), score: call(SearchKind::Score) })
}

/// The terms that an inverted index with these `parameters` makes of `text`, each with its position.
pub fn tokenize(
    text: &str,
    parameters: &BTreeMap<String, Value>,
) -> crate::Result<Vec<(String, u32)>> {
    let options = Options(parameters.clone().into_iter().collect());
    let kind = skipstone_index::kind_called("inverted")
        .ok_or_else(|| Error::internal("a kind is missing"))?;
    let index = kind.index(&[DataType::Utf8], &options)?;
    Ok(index.text().map(|index| index.analyzer().terms(text)).unwrap_or_default())
}

//! An order by score that indexes can give.

use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::Schema;
use datafusion::physical_expr::ScalarFunctionExpr;
use skipstone_functions::SearchKind;
use skipstone_mask::{IndexExprResult, RowAddrMask};
use skipstone_table::{Io, Secondary, Snapshot};
use skipstone_text::Matcher;

use super::{ExprRef, Filter, SearchOutcome, TableExpr};
use crate::Result;
use crate::expr::{Operand, SearchCall};

/// The order of one score, or of the greatest of several.
#[derive(Debug)]
pub(crate) struct Ranking {
    pub(crate) scores: Vec<IndexedScore>,
    /// The conjunct that holds for just the rows which the only score's query matches.
    pub(crate) conjunct: Option<usize>,
    /// The rows that certainly pass all the others.
    pub(crate) passing: RowAddrMask,
}

#[derive(Debug)]
pub(crate) struct IndexedScore {
    /// The place of the secondary index that ranks by it.
    pub(crate) index: usize,
    pub(crate) matcher: Arc<Matcher>,
}

impl Filter {
    /// How `indexes` give its rows in the `order` of `key`, if they can.
    pub(crate) fn ranking(
        &self,
        key: &TableExpr,
        order: SortOptions,
        indexes: &[Secondary],
        table: &Schema,
    ) -> Option<Ranking> {
        let call = key.expr.downcast_ref::<ScalarFunctionExpr>().filter(|_| order.descending)?;
        let terms =
            if call.name() == "greatest" { call.args() } else { std::slice::from_ref(&key.expr) };
        let indexed = |part: &ExprRef, whole: &TableExpr, kind: SearchKind| {
            let call = SearchCall::of(part).filter(|call| call.kind == kind)?;
            let text = Operand::new(call.text, whole, table);
            let ranks = |index: &Secondary| {
                index.text().is_some_and(|it| it.index.can_rank(call.matcher))
                    && Operand::of_key(&index.definition.keys[0], table).is(&text)
            };
            Some(IndexedScore {
                index: indexes.iter().position(ranks)?,
                matcher: call.matcher.clone(),
            })
        };
        let scores = terms.iter().map(|term| indexed(term, key, SearchKind::Score));
        let scores: Vec<_> = scores.collect::<Option<_>>()?;
        let is_its_match = |conjunct: &TableExpr| match (
            &scores[..],
            indexed(&conjunct.expr, conjunct, SearchKind::Matches),
        ) {
            ([score], Some(test)) => {
                score.index == test.index && Arc::ptr_eq(&score.matcher, &test.matcher)
            }
            _ => false,
        };
        let conjunct = self.conjuncts.iter().position(is_its_match);
        Some(Ranking { scores, conjunct, passing: RowAddrMask::allow_nothing() })
    }

    /// As [`Self::search`], but leaves its conjunct to `ranking`, which looks at far fewer matches.
    pub(crate) async fn search_beside(
        &self,
        ranking: &mut Ranking,
        table: &Schema,
        snapshot: &Snapshot,
        io: &Io,
    ) -> Result<SearchOutcome> {
        let mut others = self.clone();
        if let Some(conjunct) = ranking.conjunct {
            others.conjuncts.remove(conjunct);
        }
        let mut found = others.search(table, snapshot, None, io).await?;
        ranking.passing = found.interval.lower().clone();
        if let Some(conjunct) = ranking.conjunct {
            found.certain.insert(conjunct, RowAddrMask::allow_nothing());
            found.interval = found.interval & IndexExprResult::unknown();
        }
        Ok(found)
    }
}

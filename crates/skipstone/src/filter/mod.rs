//! A scan's filter: what the indexes make of it.

mod ask;
mod index_expr;
mod parts;
mod ranking;
mod runs;
mod search;
mod servers;
mod together;
mod translate;

use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, InListExpr, IsNullExpr, LikeExpr};

use crate::Result;
use crate::error::from_datafusion;
use crate::expr::{ExprRef, SetTest, TableExpr, describe, literal, plain};
pub(crate) use parts::FilterPart;
pub(crate) use ranking::{IndexedScore, Ranking};
pub(crate) use search::{SearchOutcome, WantedKeys, search_keys};
pub(crate) use servers::Server;
pub(crate) use together::IndexWalk;

/// Conjuncts, in the order in which they were written: one that can fail may rely on those before it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Filter {
    pub(crate) conjuncts: Vec<TableExpr>,
}

/// A guess at the share of rows for which `condition` is TRUE, from its form alone.
fn selectivity(condition: &ExprRef) -> f64 {
    const EQUAL: f64 = 0.1;
    if let Some(binary) = condition.downcast_ref::<BinaryExpr>() {
        let sides = || [binary.left(), binary.right()].map(selectivity);
        return match binary.op() {
            Operator::And => sides().iter().product(),
            Operator::Or => 1.0 - sides().iter().map(|side| 1.0 - side).product::<f64>(),
            Operator::Eq | Operator::IsNotDistinctFrom => EQUAL,
            Operator::NotEq | Operator::IsDistinctFrom => 1.0 - EQUAL,
            _ => 0.4,
        };
    }
    if let Some(list) = condition.downcast_ref::<InListExpr>().filter(|list| !list.negated()) {
        return (EQUAL * list.len() as f64).min(0.3);
    }
    let is_pattern = condition.downcast_ref::<LikeExpr>().is_some_and(|like| !like.negated());
    if is_pattern || condition.is::<IsNullExpr>() { EQUAL } else { 0.5 }
}

impl Filter {
    pub(crate) fn fill_in_subqueries(&mut self) -> Result<()> {
        let mut conjuncts = self.conjuncts.iter_mut();
        conjuncts.try_for_each(TableExpr::fill_in_subqueries).map_err(from_datafusion)
    }

    /// A guess at the share of doubtful rows that pass.
    pub(crate) fn selectivity(&self) -> f64 {
        self.conjuncts.iter().map(|conjunct| selectivity(&conjunct.expr)).product()
    }

    /// The filter for people to read, unless it has no conjunct.
    pub(crate) fn text(&self) -> Option<String> {
        let several = self.conjuncts.len() > 1;
        let text = |conjunct: &TableExpr| match describe(&conjunct.expr) {
            text if several && text.contains(" OR ") => format!("({text})"),
            text => text,
        };
        (!self.conjuncts.is_empty())
            .then(|| Vec::from_iter(self.conjuncts.iter().map(text)).join(" AND "))
    }
}

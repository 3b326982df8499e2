//! A scan's filter: what the indexes make of it.

mod index_expr;
mod parts;
mod search;
mod secondary;
mod translate;

use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::catalog::Session;
use datafusion::common::DFSchema;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::utils::split_conjunction;

use crate::expr::{ExprRef, SetTest, TableExpr, describe, literal, plain};
pub(crate) use parts::FilterPart;
pub(crate) use search::SearchOutcome;

/// Conjuncts, in the order in which they must run: one that can fail may rely on those before it.
#[derive(Debug)]
pub(crate) struct Filter {
    pub(crate) conjuncts: Vec<TableExpr>,
}

impl Filter {
    pub(crate) fn new(
        state: &dyn Session,
        table: &Schema,
        filters: &[Expr],
    ) -> datafusion::error::Result<Self> {
        let conjunct = |expr: &Expr| {
            let places = expr.column_refs().into_iter().map(|column| table.index_of(&column.name));
            let mut columns: Vec<_> = places.collect::<Result<_, _>>()?;
            columns.sort_unstable();
            columns.dedup();
            let schema = Arc::new(table.project(&columns)?);
            let expr = skipstone_sql::ungrouped(expr.clone())?;
            let expr = state.create_physical_expr(expr, &DFSchema::try_from(schema.clone())?)?;
            Ok(TableExpr { columns, schema, expr })
        };
        let conjuncts = filters.iter().flat_map(split_conjunction).map(conjunct);
        Ok(Self { conjuncts: conjuncts.collect::<datafusion::error::Result<_>>()? })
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

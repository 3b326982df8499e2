//! A MERGE on equal keys that is given in parts, and not as a statement.

use std::sync::Arc;

use datafusion::common::Result;
use skipstone_sql::ast::helpers::attached_token::AttachedToken;
use skipstone_sql::ast::{
    self, BinaryOperator, Expr, Ident, MergeAction, MergeClauseKind, MergeInsertKind,
    MergeUpdateKind,
};
use skipstone_sql::parse_expression;
use skipstone_table::Table;

use super::merge::{Source, plan_clauses};
use super::target::Target;
use super::{ChangePlan, Effect};
use crate::planner::{Named, Planner, StoredRows};

/// What conditions call the table and the new rows.
const TARGET: &str = "target";
pub(super) const SOURCE: &str = "source";

#[derive(Debug, Clone, Copy)]
pub(crate) enum When {
    MatchedUpdate,
    MatchedDelete,
    MatchedFail,
    NotMatchedInsert,
    NotMatchedBySourceDelete,
}

#[derive(Debug, Default)]
pub(crate) struct KeyedMerge {
    pub(crate) keys: Vec<String>,
    /// Each with the SQL of its condition.
    pub(crate) clauses: Vec<(When, Option<String>)>,
}

impl KeyedMerge {
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.clauses.iter().filter_map(|(_, condition)| condition.as_deref())
    }

    pub(crate) fn plan(
        &self,
        planner: &mut Planner,
        table: &Table,
        rows: &Arc<StoredRows>,
    ) -> Result<ChangePlan> {
        let mut clauses = Vec::new();
        for (when, condition) in &self.clauses {
            clauses.push(when.clause(condition.as_deref().map(parse_expression).transpose()?));
        }
        planner.session.tables.push((SOURCE.into(), Named::Rows(rows.clone())));
        let binder = &mut planner.binder();
        let target = Target::called(planner, binder, table, TARGET.into())?;
        let source = Source::new(SOURCE.into(), rows.clone());
        let mut plan =
            plan_clauses(planner, binder, &target, &source, &self.keys_are_equal(), &clauses)?;
        for ((when, _), (effect, _)) in self.clauses.iter().zip(&mut plan.steps) {
            if matches!(when, When::MatchedFail) {
                *effect = Effect::Fail;
            }
        }
        binder.require_all_parameters()?;
        Ok(plan)
    }

    fn keys_are_equal(&self) -> Expr {
        let pairs = self.keys.iter().map(|key| are_equal([TARGET, key], [SOURCE, key]));
        let all = pairs.reduce(|all, next| binary(all, BinaryOperator::And, next));
        all.unwrap_or(Expr::value(ast::Value::Boolean(false)))
    }
}

fn binary(left: Expr, op: BinaryOperator, right: Expr) -> Expr {
    Expr::BinaryOp { left: Box::new(left), op, right: Box::new(right) }
}

/// Each side is the name of a table, and the exact name of its column.
pub(super) fn are_equal(left: [&str; 2], right: [&str; 2]) -> Expr {
    let column = |[table, name]: [&str; 2]| {
        Expr::CompoundIdentifier(vec![Ident::new(table), Ident::with_quote('"', name)])
    };
    binary(column(left), BinaryOperator::Eq, column(right))
}

impl When {
    fn clause(self, predicate: Option<Expr>) -> ast::MergeClause {
        let delete = MergeAction::Delete { delete_token: AttachedToken::empty() };
        let (clause_kind, action) = match self {
            Self::MatchedUpdate => {
                let update = ast::MergeUpdateExpr {
                    update_token: AttachedToken::empty(),
                    kind: MergeUpdateKind::Wildcard,
                    update_predicate: None,
                    delete_predicate: None,
                };
                (MergeClauseKind::Matched, MergeAction::Update(update))
            }
            Self::NotMatchedInsert => {
                let insert = ast::MergeInsertExpr {
                    insert_token: AttachedToken::empty(),
                    columns: Vec::new(),
                    kind_token: AttachedToken::empty(),
                    kind: MergeInsertKind::Wildcard,
                    insert_predicate: None,
                };
                (MergeClauseKind::NotMatched, MergeAction::Insert(insert))
            }
            Self::MatchedDelete | Self::MatchedFail => (MergeClauseKind::Matched, delete),
            Self::NotMatchedBySourceDelete => (MergeClauseKind::NotMatchedBySource, delete),
        };
        ast::MergeClause { when_token: AttachedToken::empty(), clause_kind, predicate, action }
    }
}

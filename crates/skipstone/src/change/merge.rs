//! MERGE: a join for each clause, with the source stored first so that all see the same rows.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{JoinType, LogicalPlan, TableSource};
use futures::{FutureExt, TryFutureExt, TryStreamExt};
use skipstone_mask::{IndexExprResult, RowAddrMask};
use skipstone_sql::ast::{
    self, MergeAction, MergeClauseKind, MergeInsertKind, MergeUpdateKind, TableFactor,
};
use skipstone_sql::{Binder, Relation, identifier};
use skipstone_table::{Guard, Operation, Table};

use super::target::{Assignment, Target};
use super::{ChangePlan, Effect, refuse, unsupported};
use crate::error::to_datafusion;
use crate::planner::Planner;

/// The rows after USING.
#[derive(Clone)]
pub(super) struct Source {
    name: String,
    rows: Arc<dyn TableSource>,
}

pub(super) async fn plan(
    planner: &Planner,
    binder: &mut Binder<'_>,
    table: &Table,
    merge: &ast::Merge,
) -> Result<ChangePlan> {
    let ast::Merge {
        merge_token: _,
        optimizer_hints,
        into: _,
        table: target,
        source,
        on,
        clauses,
        output,
    } = merge;
    refuse("MERGE", &[("a hint", !optimizer_hints.is_empty())])?;
    let returning = match output {
        Some(ast::OutputClause::Returning { returning_token: _, select_items }) => {
            Some(select_items)
        }
        Some(ast::OutputClause::Output { .. }) => return unsupported("MERGE with OUTPUT"),
        None => None,
    };
    let target = Target::new(planner, binder, table, target)?.returning(returning);
    let source = Source::read(planner, binder, source).await?;
    plan_clauses(planner, binder, &target, &source, on, clauses)
}

pub(super) fn plan_clauses(
    planner: &Planner,
    binder: &mut Binder,
    target: &Target,
    source: &Source,
    on: &ast::Expr,
    clauses: &[ast::MergeClause],
) -> Result<ChangePlan> {
    let new_rows = source.scan(binder)?;
    let mut change = ChangePlan::of(Operation::Merge, Vec::new());
    // For each kind of clause, the rows that no clause has taken yet, if there can be any.
    let mut left_over: HashMap<JoinType, Option<Relation>> = HashMap::new();
    for clause in clauses {
        let ast::MergeClause { when_token: _, clause_kind, predicate, action } = clause;
        let kind = match clause_kind {
            MergeClauseKind::Matched => JoinType::Inner,
            MergeClauseKind::NotMatched | MergeClauseKind::NotMatchedByTarget => JoinType::LeftAnti,
            MergeClauseKind::NotMatchedBySource => JoinType::RightAnti,
        };
        let mut rows = match left_over.insert(kind, None) {
            // The source is on the left, so that its keys narrow the scan of the table.
            None => binder.join_on(new_rows.clone(), target.rows.clone(), kind, on)?,
            Some(Some(rows)) => rows,
            Some(None) => {
                return plan_err!("`{clause}` comes after a clause that takes all its rows");
            }
        };
        if let Some(condition) = predicate {
            left_over.insert(kind, Some(binder.filter_not(rows.clone(), condition)?));
            rows = binder.filter(rows, condition)?;
        }

        let (effect, values) = match action {
            MergeAction::DoNothing { do_token: _, nothing_token: _ } => continue,
            MergeAction::Delete { delete_token: _ } => (Effect::Delete, Vec::new()),
            MergeAction::Update(update) => {
                (Effect::Update, updated(binder, target, &new_rows, &rows, update)?)
            }
            MergeAction::Insert(insert) => {
                change.guard = Some(guard(planner, target, source, on));
                (Effect::Insert, inserted(binder, target, &rows, insert)?)
            }
        };
        change.steps.push(target.step(binder, effect, &rows, values)?);
    }
    Ok(change)
}

impl Source {
    async fn read(planner: &Planner, binder: &mut Binder<'_>, sql: &TableFactor) -> Result<Self> {
        let name = match sql {
            TableFactor::Table { alias: Some(alias), .. }
            | TableFactor::Derived { alias: Some(alias), .. } => identifier(&alias.name),
            TableFactor::Table { name, .. } => {
                name.0.last().and_then(|part| part.as_ident()).map(identifier).unwrap_or_default()
            }
            _ => return unsupported("a source of MERGE that has no name"),
        };
        let rows = binder.source(sql)?;
        Self::stored(planner, name, binder.finish(&rows, rows.outputs())?).await
    }

    pub(super) async fn stored(planner: &Planner, name: String, plan: LogicalPlan) -> Result<Self> {
        let stored = planner.run(plan).and_then(|batches| planner.store(batches));
        Ok(Self::new(name, stored.await.map_err(to_datafusion)?))
    }

    pub(super) fn new(name: String, rows: Arc<dyn TableSource>) -> Self {
        Self { name, rows }
    }

    pub(super) fn scan(&self, binder: &mut Binder) -> Result<Relation> {
        binder.scan(&self.name, self.rows.clone())
    }
}

fn updated(
    binder: &mut Binder,
    target: &Target,
    source: &Relation,
    pairs: &Relation,
    update: &ast::MergeUpdateExpr,
) -> Result<Vec<Assignment>> {
    let ast::MergeUpdateExpr { update_token: _, kind, update_predicate, delete_predicate } = update;
    let has_where = update_predicate.is_some() || delete_predicate.is_some();
    refuse("MERGE", &[("WHERE in a clause", has_where)])?;
    match kind {
        MergeUpdateKind::Set(all) => target.assignments(binder, all, pairs),
        MergeUpdateKind::Wildcard => target.by_name(source),
    }
}

fn inserted(
    binder: &mut Binder,
    target: &Target,
    source: &Relation,
    insert: &ast::MergeInsertExpr,
) -> Result<Vec<Assignment>> {
    let ast::MergeInsertExpr { insert_token: _, columns, kind_token: _, kind, insert_predicate } =
        insert;
    refuse("MERGE", &[("WHERE in a clause", insert_predicate.is_some())])?;
    let rows = match kind {
        MergeInsertKind::Values(ast::Values { explicit_row: _, value_keyword: _, rows }) => rows,
        MergeInsertKind::Row | MergeInsertKind::Wildcard => {
            refuse("MERGE", &[("a list of columns and no VALUES", !columns.is_empty())])?;
            return target.by_name(source);
        }
    };
    let places = target.places(columns)?;
    match &rows[..] {
        [row] if row.len() == places.len() => {
            let assign = |(place, sql)| target.assignment(binder, place, sql, source);
            places.into_iter().zip(row.iter()).map(assign).collect()
        }
        _ => plan_err!("INSERT in MERGE needs one row of {} values", places.len()),
    }
}

/// Sees whether rows that another writer added match the source, and so would be there twice.
pub(super) fn guard(planner: &Planner, target: &Target, source: &Source, on: &ast::Expr) -> Guard {
    let parts = (planner.clone(), target.name.clone(), source.clone(), on.clone());
    Box::new(move |table, added| {
        let (planner, name, source, on) = parts.clone();
        let added = RowAddrMask::allow(added);
        let planner = planner.on_version(table, IndexExprResult::at_most(added));
        let first_match = move |planner: &Planner| {
            let mut binder = planner.binder();
            let new_rows = source.scan(&mut binder)?;
            let rows = planner.addressed_rows(&mut binder, &name)?;
            let matches = binder.join_on(new_rows, rows, JoinType::LeftSemi, &on)?;
            binder.finish(&matches.limit(0, Some(1))?, Vec::new())
        };
        async move {
            // If a key's column was renamed meanwhile, nothing can be proved.
            let Ok(plan) = first_match(&planner) else { return Ok(true) };
            planner.run(plan).await?.try_any(|batch| std::future::ready(batch.num_rows() > 0)).await
        }
        .boxed()
    })
}

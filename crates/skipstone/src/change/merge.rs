//! MERGE: a join for each clause, with the source in memory so that all see the same rows.

use std::sync::Arc;

use datafusion::catalog::MemTable;
use datafusion::common::{Result, plan_err};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{
    self, MergeAction, MergeClauseKind, MergeInsertKind, MergeUpdateKind, SetExpr, TableFactor,
};
use futures::{FutureExt, TryStreamExt};
use skipstone_mask::{IndexExprResult, RowAddrMask, RowSet};
use skipstone_table::{Guard, Operation, Table};

use super::rows::refuse;
use super::target::{Target, normal};
use super::{ChangePlan, Effect, unsupported};
use crate::scan::ScanOptions;
use crate::sql::{self, Parsed, Planner};

pub(super) async fn plan(
    planner: &Planner,
    table: &Table,
    merge: ast::Merge,
) -> Result<ChangePlan> {
    refuse("MERGE", &[("RETURNING", merge.output.is_some())])?;
    let target = Target::new(planner, table, &merge.table)?;
    let (source, rows) = (in_memory(planner, merge.source).await?, target.scan(planner)?.build()?);
    let on = planner.expr(&merge.on, &source.schema().join(rows.schema())?)?;
    // The source is on the left, so that its keys narrow the scan of the table.
    let join =
        |kind| LogicalPlanBuilder::from(source.clone()).join_on(rows.clone(), kind, [on.clone()]);

    let (mut change, mut earlier) =
        (ChangePlan::of(Operation::Merge, Vec::new()), Vec::<(_, Option<Expr>)>::new());
    for clause in &merge.clauses {
        let kind = match clause.clause_kind {
            MergeClauseKind::Matched => JoinType::Inner,
            MergeClauseKind::NotMatched | MergeClauseKind::NotMatchedByTarget => JoinType::LeftAnti,
            MergeClauseKind::NotMatchedBySource => JoinType::RightAnti,
        };
        // A row goes to the first clause of its kind whose condition is TRUE.
        let mut rows = join(kind)?;
        for (_, condition) in earlier.iter().filter(|(theirs, _)| *theirs == kind) {
            let Some(condition) = condition else {
                return plan_err!("`{clause}` comes after a clause that takes all its rows");
            };
            rows = rows.filter(condition.clone().is_not_true())?;
        }
        let condition =
            clause.predicate.as_ref().map(|sql| planner.expr(sql, rows.schema())).transpose()?;
        rows = condition.iter().try_fold(rows, |rows, condition| rows.filter(condition.clone()))?;
        earlier.push((kind, condition));

        let (effect, values) = match &clause.action {
            MergeAction::DoNothing { .. } => continue,
            MergeAction::Delete { .. } => (Effect::Delete, Vec::new()),
            MergeAction::Update(update) => {
                refuse(
                    "MERGE",
                    &[(
                        "WHERE in a clause",
                        update.update_predicate.is_some() || update.delete_predicate.is_some(),
                    )],
                )?;
                (
                    Effect::Update,
                    match &update.kind {
                        MergeUpdateKind::Set(all) => {
                            target.assignments(planner, all, rows.schema())?
                        }
                        _ => by_name(&target, &source)?,
                    },
                )
            }
            MergeAction::Insert(insert) => {
                change.guard = Some(guard(planner, &target, &source, &on));
                (Effect::Insert, inserted(planner, &target, &source, insert)?)
            }
        };
        change.steps.push(target.step(effect, rows, values)?);
    }
    Ok(change)
}

/// Runs `source`, and gives a plan of its rows under the same name.
async fn in_memory(planner: &Planner, source: TableFactor) -> Result<LogicalPlan> {
    let name = match &source {
        TableFactor::Table { alias: Some(alias), .. }
        | TableFactor::Derived { alias: Some(alias), .. } => normal(&alias.name),
        TableFactor::Table { name, .. } => {
            name.0.last().and_then(|part| part.as_ident()).map(normal).unwrap_or_default()
        }
        _ => return unsupported("a source of MERGE that has no name"),
    };
    let mut query = Parsed::new("SELECT * FROM source")?.statement;
    if let ast::Statement::Query(query) = &mut query
        && let SetExpr::Select(select) = &mut *query.body
    {
        select.from[0].relation = source;
    }
    let batches = planner.run(planner.statement(query.clone(), || Ok(query))?).await?;
    let rows = MemTable::try_new(batches.schema(), vec![batches.try_collect().await?])?;
    LogicalPlanBuilder::scan(
        datafusion::common::TableReference::bare(name),
        provider_as_source(Arc::new(rows)),
        None,
    )?
    .build()
}

/// Each of the source's columns, for the table's of that name.
fn by_name(target: &Target, source: &LogicalPlan) -> Result<Vec<(usize, Expr)>> {
    let value = |column: datafusion::common::Column| {
        let exact = target.table.schema().fields().find(&column.name).map(|(place, _)| Ok(place));
        Ok((
            exact.unwrap_or_else(|| target.place(&ast::Ident::new(&column.name)))?,
            Expr::Column(column),
        ))
    };
    source.schema().columns().into_iter().map(value).collect()
}

fn inserted(
    planner: &Planner,
    target: &Target,
    source: &LogicalPlan,
    insert: &ast::MergeInsertExpr,
) -> Result<Vec<(usize, Expr)>> {
    refuse("MERGE", &[("WHERE in a clause", insert.insert_predicate.is_some())])?;
    let MergeInsertKind::Values(values) = &insert.kind else { return by_name(target, source) };
    let places: Vec<_> = match insert.columns.is_empty() {
        true => (0..target.table.schema().fields().len()).collect(),
        false => insert.columns.iter().map(|name| target.place_of(name)).collect::<Result<_>>()?,
    };
    match &values.rows[..] {
        [row] if row.len() == places.len() => places
            .into_iter()
            .zip(row.iter())
            .map(|(place, sql)| target.value(planner, place, sql, source.schema()))
            .collect(),
        _ => plan_err!("INSERT in MERGE needs one row of {} values", places.len()),
    }
}

/// Sees whether rows that another writer added match the source, and so would be there twice.
fn guard(planner: &Planner, target: &Target, source: &LogicalPlan, on: &Expr) -> Guard {
    let parts = (planner.parameters.clone(), target.name.clone(), source.clone(), on.clone());
    Box::new(move |table, added| {
        let (parameters, name, source, on) = parts.clone();
        let added = RowAddrMask::allow(added.into_iter().map(|id| (id, RowSet::full())).collect());
        let mut planner = Planner::new(
            &table,
            ScanOptions { interval: Some(IndexExprResult::at_most(added)), ..Default::default() },
        );
        planner.parameters = parameters;
        async move {
            let rows = Target { table, name }.scan(&planner)?.build()?;
            let both = LogicalPlanBuilder::from(source).join_on(rows, JoinType::LeftSemi, [on]);
            // If a key's column was renamed meanwhile, nothing can be proved.
            let Ok(both) = both.and_then(|both| both.limit(0, Some(1))?.build()) else {
                return Ok(true);
            };
            planner.run(both).await?.try_any(|batch| std::future::ready(batch.num_rows() > 0)).await
        }
        .map(|found| found.map_err(sql::error))
        .boxed()
    })
}

//! INSERT, DELETE and UPDATE.

use datafusion::common::Result;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::logical_expr::{LogicalPlan, WriteOp};
use datafusion::sql::sqlparser::ast::{self, FromTable, Ident};
use skipstone_table::{Operation, Table};

use super::target::Target;
use super::{ChangePlan, Effect, unsupported};
use crate::sql::Planner;

/// Refuses the first clause that is present.
pub(super) fn refuse(statement: &str, clauses: &[(&str, bool)]) -> Result<()> {
    let present = clauses.iter().find(|(_, is_present)| *is_present);
    present.map_or(Ok(()), |(clause, _)| unsupported(format_args!("{statement} with {clause}")))
}

pub(super) fn insert(
    planner: &Planner,
    table: &Table,
    mut statement: ast::Statement,
) -> Result<ChangePlan> {
    if let ast::Statement::Insert(ast::Insert {
        table: ast::TableObject::TableName(name),
        columns,
        source,
        ..
    }) = &mut statement
    {
        let target = Target::named(planner, table, name)?;
        let mut places: Vec<_> =
            columns.iter().map(|name| target.place_of(name)).collect::<Result<_>>()?;
        *columns = places
            .iter()
            .map(|&place| Ident::with_quote('"', table.schema().field(place).name()).into())
            .collect();
        if places.is_empty() {
            places.extend(0..table.schema().fields().len());
        }
        if let Some(ast::SetExpr::Values(values)) = source.as_mut().map(|query| &mut *query.body) {
            let cells = values.rows.iter_mut().flat_map(|row| places.iter().zip(row.iter_mut()));
            cells.for_each(|(&place, value)| target.keep_digits(place, value));
        }
    }
    match planner.statement(statement.clone(), || Ok(statement))? {
        LogicalPlan::Dml(insert) if insert.op == WriteOp::Insert(InsertOp::Append) => {
            Target::referred(planner, table, insert.table_name)?;
            Ok(ChangePlan::of(
                Operation::Append,
                vec![(Effect::Insert, LogicalPlan::clone(&insert.input))],
            ))
        }
        _ => unsupported("INSERT that overwrites or replaces"),
    }
}

pub(super) fn delete(planner: &Planner, table: &Table, delete: ast::Delete) -> Result<ChangePlan> {
    let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
    let ([from], true) = (&from[..], delete.tables.is_empty()) else {
        return unsupported("DELETE from several tables");
    };
    refuse(
        "DELETE",
        &[
            ("LIMIT", delete.limit.is_some()),
            ("ORDER BY", !delete.order_by.is_empty()),
            ("a join (use MERGE or a subquery)", delete.using.is_some() || !from.joins.is_empty()),
            ("RETURNING", delete.returning.is_some() || delete.output.is_some()),
        ],
    )?;
    let target = Target::new(planner, table, &from.relation)?;
    let rows = target.rows(planner, delete.selection.as_ref())?;
    Ok(ChangePlan::of(Operation::Delete, vec![target.step(Effect::Delete, rows, Vec::new())?]))
}

pub(super) fn update(planner: &Planner, table: &Table, update: ast::Update) -> Result<ChangePlan> {
    refuse(
        "UPDATE",
        &[
            ("LIMIT", update.limit.is_some()),
            ("ORDER BY", !update.order_by.is_empty()),
            ("a join (use MERGE)", update.from.is_some() || !update.table.joins.is_empty()),
            ("RETURNING", update.returning.is_some() || update.output.is_some()),
            ("OR", update.or.is_some()),
        ],
    )?;
    let target = Target::new(planner, table, &update.table.relation)?;
    let rows = target.rows(planner, update.selection.as_ref())?;
    let values = target.assignments(planner, &update.assignments, rows.schema())?;
    Ok(ChangePlan::of(Operation::Update, vec![target.step(Effect::Update, rows, values)?]))
}

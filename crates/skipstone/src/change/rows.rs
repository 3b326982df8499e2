//! INSERT, DELETE and UPDATE.

use datafusion::common::{Result, ScalarValue, plan_err};
use skipstone_sql::ast::{self, FromTable, TableObject, TableWithJoins};
use skipstone_sql::{Binder, Relation, Typed};
use skipstone_table::{Operation, Table};

use super::target::{Target, lacks_type};
use super::{ChangePlan, Effect, defaults, refuse, unsupported};
use crate::planner::Planner;

pub(super) fn insert(
    planner: &Planner,
    binder: &mut Binder,
    table: &Table,
    insert: &ast::Insert,
) -> Result<ChangePlan> {
    let ast::Insert {
        insert_token: _,
        optimizer_hints,
        or,
        ignore,
        into: _,
        table: object,
        table_alias,
        columns,
        overwrite,
        source,
        assignments,
        partitioned,
        after_columns,
        has_table_keyword: _,
        on,
        returning,
        output,
        replace_into,
        priority,
        insert_alias,
        settings,
        format_clause,
        multi_table_insert_type,
        multi_table_into_clauses,
        multi_table_when_clauses,
        multi_table_else_clause,
    } = insert;
    if *overwrite || *replace_into || or.is_some() {
        return unsupported("INSERT that overwrites or replaces");
    }
    let has_several_tables = multi_table_insert_type.is_some()
        || !multi_table_into_clauses.is_empty()
        || !multi_table_when_clauses.is_empty()
        || multi_table_else_clause.is_some();
    refuse(
        "INSERT",
        &[
            ("a hint", !optimizer_hints.is_empty() || priority.is_some()),
            ("IGNORE", *ignore),
            ("an alias", table_alias.is_some() || insert_alias.is_some()),
            ("SET", !assignments.is_empty()),
            ("PARTITION", partitioned.is_some() || !after_columns.is_empty()),
            ("ON CONFLICT (use MERGE)", on.is_some()),
            ("RETURNING", returning.is_some() || output.is_some()),
            ("SETTINGS", settings.is_some()),
            ("FORMAT", format_clause.is_some()),
            ("several tables", has_several_tables),
        ],
    )?;
    let TableObject::TableName(name) = object else {
        return unsupported("INSERT without a table's name");
    };
    let target = Target::named(planner, binder, table, name, None)?;
    // DEFAULT VALUES.
    let Some(source) = source else {
        let step = target.step(binder, Effect::Insert, &Relation::one_row(), Vec::new())?;
        return Ok(ChangePlan::of(Operation::Append, vec![step]));
    };
    let places = target.places(columns)?;
    let defaults = places.iter().map(|&place| {
        if lacks_type(table.schema().field(place)) {
            return Ok(Typed::literal(ScalarValue::Null));
        }
        defaults::value(binder, table, place)
    });
    let defaults: Vec<_> = defaults.collect::<Result<_>>()?;
    let rows = binder.inserted_rows(source, &defaults)?;
    let values: Vec<_> = rows.outputs().into_iter().map(|output| output.value).collect();
    if values.len() != places.len() {
        return plan_err!("INSERT needs {} column(s), and is given {}", places.len(), values.len());
    }
    let values = places.into_iter().zip(values).collect();
    let step = target.step(binder, Effect::Insert, &rows, values)?;
    Ok(ChangePlan::of(Operation::Append, vec![step]))
}

pub(super) fn delete(
    planner: &Planner,
    binder: &mut Binder,
    table: &Table,
    delete: &ast::Delete,
) -> Result<ChangePlan> {
    let ast::Delete {
        delete_token: _,
        optimizer_hints,
        tables,
        from: FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from),
        using,
        selection,
        returning,
        output,
        order_by,
        limit,
    } = delete;
    let ([TableWithJoins { relation, joins }], []) = (&from[..], &tables[..]) else {
        return unsupported("DELETE from several tables");
    };
    refuse(
        "DELETE",
        &[
            ("a hint", !optimizer_hints.is_empty()),
            ("LIMIT", limit.is_some()),
            ("ORDER BY", !order_by.is_empty()),
            ("a join (use MERGE or a subquery)", using.is_some() || !joins.is_empty()),
            ("RETURNING", returning.is_some() || output.is_some()),
        ],
    )?;
    let target = Target::new(planner, binder, table, relation)?;
    let rows = selected(binder, &target, selection.as_ref())?;
    let step = target.step(binder, Effect::Delete, &rows, Vec::new())?;
    Ok(ChangePlan::of(Operation::Delete, vec![step]))
}

pub(super) fn update(
    planner: &Planner,
    binder: &mut Binder,
    table: &Table,
    update: &ast::Update,
) -> Result<ChangePlan> {
    let ast::Update {
        update_token: _,
        optimizer_hints,
        table: TableWithJoins { relation, joins },
        assignments,
        from,
        selection,
        returning,
        output,
        or,
        order_by,
        limit,
    } = update;
    refuse(
        "UPDATE",
        &[
            ("a hint", !optimizer_hints.is_empty()),
            ("LIMIT", limit.is_some()),
            ("ORDER BY", !order_by.is_empty()),
            ("a join (use MERGE)", from.is_some() || !joins.is_empty()),
            ("RETURNING", returning.is_some() || output.is_some()),
            ("OR", or.is_some()),
        ],
    )?;
    let target = Target::new(planner, binder, table, relation)?;
    let rows = selected(binder, &target, selection.as_ref())?;
    let values = target.assignments(binder, assignments, &rows)?;
    let step = target.step(binder, Effect::Update, &rows, values)?;
    Ok(ChangePlan::of(Operation::Update, vec![step]))
}

pub(super) fn selected(
    binder: &mut Binder,
    target: &Target,
    filter: Option<&ast::Expr>,
) -> Result<Relation> {
    match filter {
        Some(filter) => binder.filter(target.rows.clone(), filter),
        None => Ok(target.rows.clone()),
    }
}

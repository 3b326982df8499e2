//! INSERT, DELETE and UPDATE.

use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::JoinType;
use skipstone_sql::ast::{self, FromTable, TableObject, TableWithJoins};
use skipstone_sql::{BY_NAME, Binder, Relation, Typed};
use skipstone_table::{Operation, Table};

use super::target::{Assignment, Target, lacks_type};
use super::{ChangePlan, Effect, conflict, defaults, refuse, unsupported};
use crate::planner::Planner;

pub(super) async fn insert(
    planner: &Planner,
    binder: &mut Binder<'_>,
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
        return unsupported(
            "INSERT that overwrites, replaces or ignores, in place of ON CONFLICT (keys),",
        );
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
            ("an alias of the new rows", insert_alias.is_some()),
            ("SET", !assignments.is_empty()),
            ("PARTITION", partitioned.is_some() || !after_columns.is_empty()),
            ("OUTPUT", output.is_some()),
            ("SETTINGS", settings.is_some()),
            ("FORMAT", format_clause.is_some()),
            ("several tables", has_several_tables),
        ],
    )?;
    let TableObject::TableName(name) = object else {
        return unsupported("INSERT without a table's name");
    };
    let alias = table_alias.as_ref().map(|ast::TableAliasWithoutColumns { explicit, alias }| {
        ast::TableAlias { explicit: *explicit, name: alias.clone(), columns: Vec::new(), at: None }
    });
    let target =
        Target::named(planner, binder, table, name, alias.as_ref())?.returning(returning.as_ref());
    let (rows, values) = new_rows(binder, &target, columns, source.as_deref())?;
    if let Some(on) = on {
        let outputs = target.outputs(binder, Effect::Insert, values)?;
        let new = binder.finish(&rows, outputs)?;
        return Box::pin(conflict::plan(planner, binder, &target, new, on)).await;
    }
    let step = target.step(binder, Effect::Insert, &rows, values)?;
    Ok(ChangePlan::of(Operation::Append, vec![step]))
}

/// The rows that an INSERT is given, and their values for its `columns`.
fn new_rows(
    binder: &mut Binder,
    target: &Target,
    columns: &[ast::ObjectName],
    source: Option<&ast::Query>,
) -> Result<(Relation, Vec<Assignment>)> {
    let table = &target.table;
    // DEFAULT VALUES.
    let Some(source) = source else { return Ok((Relation::one_row(), Vec::new())) };
    if matches!(columns, [only] if skipstone_sql::table_name(only).is_ok_and(|it| it == BY_NAME)) {
        let rows = binder.rows(source)?;
        let values = target.by_name(&rows)?;
        return Ok((rows, values));
    }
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
    Ok((rows, places.into_iter().zip(values).collect()))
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
            ("JOIN in place of USING", !joins.is_empty()),
            ("OUTPUT", output.is_some()),
        ],
    )?;
    let target = Target::new(planner, binder, table, relation)?.returning(returning.as_ref());
    let rows = match using {
        Some(using) => joined(binder, using, &target, JoinType::RightSemi, selection.as_ref())?,
        None => selected(binder, target.rows.clone(), selection.as_ref())?,
    };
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
            ("JOIN in place of FROM", !joins.is_empty()),
            ("OUTPUT", output.is_some()),
            ("OR", or.is_some()),
        ],
    )?;
    let target = Target::new(planner, binder, table, relation)?.returning(returning.as_ref());
    let rows = match from {
        Some(
            ast::UpdateTableFromKind::AfterSet(from) | ast::UpdateTableFromKind::BeforeSet(from),
        ) => joined(binder, from, &target, JoinType::Inner, selection.as_ref())?,
        None => selected(binder, target.rows.clone(), selection.as_ref())?,
    };
    let values = target.assignments(binder, assignments, &rows)?;
    let step = target.step(binder, Effect::Update, &rows, values)?;
    Ok(ChangePlan::of(Operation::Update, vec![step]))
}

pub(super) fn selected(
    binder: &mut Binder,
    rows: Relation,
    filter: Option<&ast::Expr>,
) -> Result<Relation> {
    match filter {
        Some(filter) => binder.filter(rows, filter),
        None => Ok(rows),
    }
}

/// The `others` are on the left, so that their keys narrow the scan of the table.
fn joined(
    binder: &mut Binder,
    others: &[TableWithJoins],
    target: &Target,
    kind: JoinType,
    filter: Option<&ast::Expr>,
) -> Result<Relation> {
    let others = binder.sources(others)?;
    let always = ast::Expr::value(ast::Value::Boolean(true));
    binder.join_on(others, target.rows.clone(), kind, filter.unwrap_or(&always))
}

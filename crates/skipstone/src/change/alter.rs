//! ALTER TABLE, and columns that are computed from others.

use std::ops::ControlFlow;

use arrow::datatypes::{DataType, Field};
use datafusion::common::{Result, plan_err};
use skipstone_sql::ast::{self, AlterColumnOperation, AlterTableOperation, ColumnOption};
use skipstone_sql::{Binder, Output, Relation, Typed, column_field, identifier};
use skipstone_table::{ColumnChange, Operation, Table};

use super::target::Target;
use super::{ChangePlan, Effect, defaults, refuse, unsupported};
use crate::planner::{Planner, TABLE};

pub(super) fn plan(
    planner: &Planner,
    binder: &mut Binder,
    table: &Table,
    alter: &ast::AlterTable,
) -> Result<ChangePlan> {
    // The table exists, and no other inherits from it.
    let ast::AlterTable {
        name,
        if_exists: _,
        only: _,
        operations,
        location,
        on_cluster,
        table_type,
        end_token: _,
    } = alter;
    refuse(
        "ALTER TABLE",
        &[
            ("LOCATION", location.is_some()),
            ("ON CLUSTER", on_cluster.is_some()),
            ("a kind of table", table_type.is_some()),
        ],
    )?;
    let target = Target::named(planner, binder, table, name, None)?;
    let name_of = |name| target.place(name).map(|place| table.schema().field(place).name().clone());
    let mut changes = Vec::new();
    // The new columns that have a value in the rows that are there.
    let mut filled = Vec::new();
    for operation in operations {
        match operation {
            AlterTableOperation::AddColumn {
                column_keyword: _,
                if_not_exists,
                column_def: ast::ColumnDef { name, data_type, options },
                column_position: None,
            } => {
                if *if_not_exists && name_of(name).is_ok() {
                    continue;
                }
                let field = column_field(&identifier(name), data_type)?;
                changes.push(ColumnChange::Add(field.clone()));
                if let Some(sql) = default(options)? {
                    let (value, default) = defaults::declare(planner, binder, sql, &field)?;
                    if default.is_some() {
                        changes.push(ColumnChange::SetDefault(field.name().clone(), default));
                        filled.push(Output { name: field.name().clone(), value });
                    }
                }
            }
            AlterTableOperation::AlterColumn {
                column_name,
                op: AlterColumnOperation::SetDefault { value },
            } => {
                let field = table.schema().field(target.place(column_name)?);
                let (_, default) = defaults::declare(planner, binder, value, field)?;
                changes.push(ColumnChange::SetDefault(field.name().clone(), default));
            }
            AlterTableOperation::AlterColumn {
                column_name,
                op: AlterColumnOperation::DropDefault,
            } => changes.push(ColumnChange::SetDefault(name_of(column_name)?, None)),
            // Nothing depends on a column but its indexes, which go with it either way.
            AlterTableOperation::DropColumn {
                has_column_keyword: _,
                column_names,
                if_exists,
                drop_behavior: _,
            } => {
                for name in column_names.iter().map(name_of) {
                    if name.is_ok() || !if_exists {
                        changes.push(ColumnChange::Drop(name?));
                    }
                }
            }
            AlterTableOperation::RenameColumn { old_column_name, new_column_name } => {
                let old_name = name_of(old_column_name)?;
                changes.push(ColumnChange::Rename(old_name, identifier(new_column_name)));
            }
            other => return unsupported(format_args!("ALTER TABLE {other}")),
        }
    }
    if filled.is_empty() {
        return Ok(columns(changes));
    }
    // Each of those made two changes.
    if changes.len() > 2 * filled.len() {
        return plan_err!("add the columns that have a DEFAULT in a statement of their own");
    }
    let rows = binder.scan(TABLE, planner.source(false))?;
    Ok(ChangePlan { columns: changes, ..computed(binder, &rows, filled)? })
}

fn default(options: &[ast::ColumnOptionDef]) -> Result<Option<&ast::Expr>> {
    let mut default = None;
    for option in options {
        match option {
            ast::ColumnOptionDef { name: None, option: ColumnOption::Null } => {}
            ast::ColumnOptionDef { name: None, option: ColumnOption::Default(sql) }
                if default.is_none() =>
            {
                default = Some(sql);
            }
            other => return unsupported(format_args!("a new column with {other}")),
        }
    }
    Ok(default)
}

pub(crate) fn columns(columns: Vec<ColumnChange>) -> ChangePlan {
    ChangePlan { columns, ..ChangePlan::of(Operation::Alter, Vec::new()) }
}

/// The values of a new column whose type is not stated.
///
/// The digits of `0.5` say nothing of the values to come, so literals alone make no decimal column.
pub(crate) fn new_column(binder: &mut Binder, sql: &ast::Expr, rows: &Relation) -> Result<Typed> {
    let value = binder.value(sql, rows)?;
    let is_decimal_by_choice = ast::visit_expressions(sql, |part| {
        use ast::Expr::{Cast, CompoundIdentifier, Identifier, TypedString};
        let has_own_type = match part {
            Identifier(_) | CompoundIdentifier(_) | Cast { .. } | TypedString(_) => true,
            ast::Expr::Function(call) => call.name.to_string().eq_ignore_ascii_case("arrow_cast"),
            _ => false,
        };
        let is_decimal = |value: Typed| value.data_type.is_decimal();
        if has_own_type && binder.value(part, rows).is_ok_and(is_decimal) {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    });
    match value.data_type {
        DataType::Decimal128(_, 1..) if is_decimal_by_choice.is_continue() => {
            skipstone_exact::cast(value, &DataType::Float64)
        }
        _ => Ok(value),
    }
}

/// Adds columns to `rows`, the whole table. Unless all are plainly NULL, every row is written again.
pub(crate) fn computed(
    binder: &mut Binder,
    rows: &Relation,
    new: Vec<Output>,
) -> Result<ChangePlan> {
    let old = rows.outputs();
    if let Some(taken) = new.iter().find(|new| old.iter().any(|old| old.name == new.name)) {
        return plan_err!("the table already has a column `{}`", taken.name);
    }
    let is_null = |new: &Output| new.value.expr.as_literal().is_some_and(|value| value.is_null());
    let are_null = new.iter().all(is_null);
    let old_count = old.len();
    let plan = binder.finish(rows, [old, new].concat())?;

    let fields = &plan.schema().fields()[old_count..];
    let added = fields.iter().map(|field| ColumnChange::Add(Field::clone(field))).collect();
    let steps = if are_null { Vec::new() } else { vec![(Effect::Rewrite, plan)] };
    Ok(ChangePlan { steps, ..columns(added) })
}

//! ALTER TABLE, and columns that are computed from others.

use arrow::datatypes::Field;
use datafusion::common::{DFSchema, Result, plan_err};
use datafusion::logical_expr::{Expr, ExprSchemable};
use datafusion::sql::planner::{ParserOptions, SqlToRel};
use datafusion::sql::sqlparser::ast::{self, AlterTableOperation, ColumnOption};
use skipstone_table::{ColumnChange, Operation, Table};

use super::target::{Target, normal};
use super::{ChangePlan, Effect, unsupported};
use crate::sql::Planner;

pub(super) fn plan(planner: &Planner, table: &Table, alter: ast::AlterTable) -> Result<ChangePlan> {
    let (target, schema) = (Target::named(planner, table, &alter.name)?, table.schema());
    let name_of = |name| target.place(name).map(|place| schema.field(place).name().clone());
    let (mut changes, mut defaults) = (Vec::new(), Vec::new());
    for operation in &alter.operations {
        match operation {
            AlterTableOperation::AddColumn { if_not_exists: true, column_def, .. }
                if name_of(&column_def.name).is_ok() => {}
            AlterTableOperation::AddColumn { column_def, column_position: None, .. } => {
                let options = ParserOptions::new().with_map_string_types_to_utf8view(false);
                let field = SqlToRel::new_with_options(planner, options)
                    .build_schema(vec![column_def.clone()])?
                    .field(0)
                    .clone();
                let mut default = None;
                for option in column_def.options.iter().map(|option| &option.option) {
                    match option {
                        ColumnOption::Null => {}
                        ColumnOption::Default(sql) => {
                            default = Some(planner.expr(sql, &DFSchema::empty())?)
                        }
                        other => return unsupported(format_args!("a new column with {other}")),
                    }
                }
                match default {
                    Some(value) => defaults.push((
                        field.name().clone(),
                        value.cast_to(field.data_type(), &DFSchema::empty())?,
                    )),
                    None => changes.push(ColumnChange::Add(field)),
                }
            }
            AlterTableOperation::DropColumn { column_names, if_exists, .. } => {
                for name in
                    column_names.iter().map(name_of).filter(|name| name.is_ok() || !if_exists)
                {
                    changes.push(ColumnChange::Drop(name?));
                }
            }
            AlterTableOperation::RenameColumn { old_column_name, new_column_name } => {
                changes
                    .push(ColumnChange::Rename(name_of(old_column_name)?, normal(new_column_name)));
            }
            other => return unsupported(format_args!("ALTER TABLE {other}")),
        }
    }
    match (changes.is_empty(), defaults.is_empty()) {
        (_, true) => Ok(columns(changes)),
        (true, false) => computed(planner, defaults),
        (false, false) => {
            plan_err!("add the columns that have a DEFAULT in a statement of their own")
        }
    }
}

pub(super) fn columns(columns: Vec<ColumnChange>) -> ChangePlan {
    ChangePlan { columns, ..ChangePlan::of(Operation::Alter, Vec::new()) }
}

/// Adds columns with `values`. Unless all are plainly NULL, every row is written again.
pub(super) fn computed(planner: &Planner, values: Vec<(String, Expr)>) -> Result<ChangePlan> {
    let all = planner.scan(false)?;
    let (old, are_null) = (all.schema().columns(), values.iter().all(|(_, value)| is_null(value)));
    if let Some((name, _)) =
        values.iter().find(|(name, _)| old.iter().any(|column| column.name == *name))
    {
        return plan_err!("the table already has a column `{name}`");
    }
    let outputs = old
        .iter()
        .cloned()
        .map(Expr::Column)
        .chain(values.into_iter().map(|(name, value)| value.alias(name)));
    let rows = all.project(outputs)?.build()?;
    // Coercion settles the types.
    let typed = planner.state.analyzer().execute_and_check(
        rows.clone(),
        planner.state.config_options(),
        |_, _| {},
    )?;
    let new = typed
        .schema()
        .fields()
        .iter()
        .skip(old.len())
        .map(|field| ColumnChange::Add(Field::clone(field)));
    let steps = Vec::from_iter((!are_null).then_some((Effect::Rewrite, rows)));
    Ok(ChangePlan { steps, ..columns(new.collect()) })
}

fn is_null(value: &Expr) -> bool {
    match value {
        Expr::Cast(cast) => is_null(&cast.expr),
        value => value.as_literal().is_some_and(|value| value.is_null()),
    }
}

//! ALTER TABLE.

use datafusion::common::{Result, ScalarValue};
use skipstone_sql::ast::{self, AlterColumnOperation, AlterTableOperation, ColumnOption};
use skipstone_sql::{Typed, column_field, identifier};
use skipstone_table::{ColumnChange, Table};

use super::{Alteration, ColumnPlan};
use crate::change::target::{column_place, table_name};
use crate::change::{defaults, refuse, unsupported};
use crate::error::to_datafusion;
use crate::planner::Planner;

pub(crate) async fn plan(
    planner: &Planner,
    table: &Table,
    alter: &ast::AlterTable,
) -> Result<ColumnPlan> {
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
    table_name(planner, table, name)?;
    let mut alteration = Alteration::new(planner, table).map_err(to_datafusion)?;
    for operation in operations {
        alteration.operation(operation).await?;
    }
    alteration.finish().map_err(to_datafusion)
}

impl Alteration<'_> {
    async fn operation(&mut self, operation: &AlterTableOperation) -> Result<()> {
        match operation {
            AlterTableOperation::AddColumn {
                column_keyword: _,
                if_not_exists,
                column_def,
                column_position: None,
            } => {
                if !if_not_exists || self.name_of(&column_def.name).is_err() {
                    self.add_column(column_def)?;
                }
            }
            AlterTableOperation::AlterColumn { column_name, op } => {
                self.alter_column(&self.name_of(column_name)?, op).await?;
            }
            // Nothing depends on a column but its indexes, which go with it either way.
            AlterTableOperation::DropColumn {
                has_column_keyword: _,
                column_names,
                if_exists,
                drop_behavior: _,
            } => {
                for name in column_names {
                    let name = self.name_of(name);
                    if name.is_ok() || !if_exists {
                        self.drop(&name?).map_err(to_datafusion)?;
                    }
                }
            }
            AlterTableOperation::RenameColumn { old_column_name, new_column_name } => {
                self.rename(&self.name_of(old_column_name)?, &identifier(new_column_name))
                    .map_err(to_datafusion)?;
            }
            other => return unsupported(format_args!("ALTER TABLE {other}")),
        }
        Ok(())
    }

    fn name_of(&self, name: &ast::Ident) -> Result<String> {
        let schema = self.schema();
        Ok(schema.field(column_place(&schema, name)?).name().clone())
    }

    fn add_column(&mut self, column: &ast::ColumnDef) -> Result<()> {
        let ast::ColumnDef { name, data_type, options } = column;
        let field = self
            .make_room(&column_field(&identifier(name), data_type)?, false)
            .map_err(to_datafusion)?;
        let mut value = Typed::literal(ScalarValue::Null);
        if let Some(sql) = default(options)? {
            let default;
            (value, default) = defaults::declare(self.planner, &mut self.binder, sql, &field)?;
            self.apply(ColumnChange::SetDefault(field.name().clone(), default))
                .map_err(to_datafusion)?;
        }
        self.fill(&field, value).map_err(to_datafusion)
    }

    async fn alter_column(&mut self, name: &str, operation: &AlterColumnOperation) -> Result<()> {
        let (path, field) = self.find(name).map_err(to_datafusion)?;
        match operation {
            AlterColumnOperation::SetDefault { value } => {
                let (_, default) =
                    defaults::declare(self.planner, &mut self.binder, value, &field)?;
                self.apply(ColumnChange::SetDefault(name.into(), default))
                    .map_err(to_datafusion)?;
            }
            AlterColumnOperation::DropDefault => {
                self.apply(ColumnChange::SetDefault(name.into(), None)).map_err(to_datafusion)?;
            }
            AlterColumnOperation::SetNotNull => {
                self.retype(&path, field.with_nullable(false)).await.map_err(to_datafusion)?
            }
            AlterColumnOperation::DropNotNull => {
                self.retype(&path, field.with_nullable(true)).await.map_err(to_datafusion)?
            }
            AlterColumnOperation::SetDataType { data_type, using, had_set: _ } => {
                let new = column_field(name, data_type)?.with_nullable(field.is_nullable());
                let Some(sql) = using else {
                    return self.retype(&path, new).await.map_err(to_datafusion);
                };
                let value = self.binder.value(sql, &self.rows)?;
                self.apply(ColumnChange::Replace(new.clone())).map_err(to_datafusion)?;
                self.fill(&new, value).map_err(to_datafusion)?;
            }
            other => return unsupported(format_args!("ALTER COLUMN {other}")),
        }
        Ok(())
    }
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

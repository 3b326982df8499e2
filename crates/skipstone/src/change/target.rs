//! The table that a statement changes, and the values that it gives the columns.

use std::collections::HashMap;
use std::ops::ControlFlow;

use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::LogicalPlan;
use skipstone_exact::{Typed, cast};
use skipstone_files::types::{leaves, retyped, with_nulls_typed};
use skipstone_sql::ast::{self, AssignmentTarget, Ident, ObjectName, TableAlias, TableFactor};
use skipstone_sql::{Binder, Output, Relation, identifier, is_default};
use skipstone_table::{FieldPath, Table};

use super::{Effect, defaults, unsupported};
use crate::error::{from_datafusion, to_datafusion};
use crate::planner::{Planner, TABLE, UNNAMED};

/// A value for the column at a place.
pub(super) type Assignment = (usize, Typed);

/// The table that a statement changes, under the name that the statement gives it.
pub(super) struct Target {
    pub(super) table: Table,
    pub(super) name: String,
    /// Its columns, and then each row's address.
    pub(super) rows: Relation,
    /// What follows RETURNING.
    pub(super) returning: Vec<ast::SelectItem>,
}

impl Target {
    pub(super) fn new(
        planner: &Planner,
        binder: &mut Binder,
        table: &Table,
        factor: &TableFactor,
    ) -> Result<Self> {
        match factor {
            TableFactor::Table {
                name,
                alias,
                args: None,
                with_hints,
                version: None,
                with_ordinality: false,
                partitions,
                json_path: None,
                sample: None,
                index_hints,
            } if with_hints.is_empty() && partitions.is_empty() && index_hints.is_empty() => {
                Self::named(planner, binder, table, name, alias.as_ref())
            }
            _ => unsupported(format_args!("changing `{factor}`")),
        }
    }

    pub(super) fn named(
        planner: &Planner,
        binder: &mut Binder,
        table: &Table,
        name: &ObjectName,
        alias: Option<&TableAlias>,
    ) -> Result<Self> {
        let name = table_name(planner, table, name)?;
        let name = match alias {
            None => name,
            Some(TableAlias { explicit: _, name, columns, at: None }) if columns.is_empty() => {
                identifier(name)
            }
            Some(_) => return unsupported("renaming the target's columns"),
        };
        Self::called(planner, binder, table, name)
    }

    pub(super) fn called(
        planner: &Planner,
        binder: &mut Binder,
        table: &Table,
        name: String,
    ) -> Result<Self> {
        let rows = planner.addressed_rows(binder, &name)?;
        Ok(Self { table: table.clone(), name, rows, returning: Vec::new() })
    }

    pub(super) fn returning(self, items: Option<&Vec<ast::SelectItem>>) -> Self {
        Self { returning: items.cloned().unwrap_or_default(), ..self }
    }

    pub(super) fn place(&self, name: &Ident) -> Result<usize> {
        column_place(self.table.schema(), name)
    }

    fn place_of(&self, name: &ObjectName) -> Result<usize> {
        match name.0.iter().map(|part| part.as_ident()).collect::<Vec<_>>()[..] {
            [Some(column)] => self.place(column),
            [Some(table), Some(column)] if identifier(table) == self.name => self.place(column),
            _ => unsupported(format_args!("setting `{name}`, which is not a column,")),
        }
    }

    /// The places of the columns that an INSERT lists. No list stands for all.
    pub(super) fn places(&self, names: &[ObjectName]) -> Result<Vec<usize>> {
        if names.is_empty() {
            return Ok((0..self.table.schema().fields().len()).collect());
        }
        names.iter().map(|name| self.place_of(name)).collect()
    }

    pub(super) fn assignments(
        &self,
        binder: &mut Binder,
        all: &[ast::Assignment],
        rows: &Relation,
    ) -> Result<Vec<Assignment>> {
        let bind = |ast::Assignment { target, value }: &ast::Assignment| match target {
            AssignmentTarget::ColumnName(name) => {
                self.assignment(binder, self.place_of(name)?, value, rows)
            }
            AssignmentTarget::Tuple(_) => unsupported("setting a tuple of columns"),
        };
        all.iter().map(bind).collect()
    }

    /// `sql`, which may be DEFAULT, on each of `rows`, for the column at `place`.
    pub(super) fn assignment(
        &self,
        binder: &mut Binder,
        place: usize,
        sql: &ast::Expr,
        rows: &Relation,
    ) -> Result<Assignment> {
        if is_default(sql) {
            return Ok((place, defaults::value(binder, &self.table, place)?));
        }
        if lacks_type(self.table.schema().field(place)) {
            return Ok((place, new_value(binder, sql, rows)?));
        }
        Ok((place, binder.value(sql, rows)?))
    }

    /// A step that has `effect` on `rows`. Its last columns are those of RETURNING.
    pub(super) fn step(
        &self,
        binder: &mut Binder,
        effect: Effect,
        rows: &Relation,
        values: Vec<Assignment>,
    ) -> Result<(Effect, LogicalPlan)> {
        let mut outputs = self.outputs(binder, effect, values)?;
        if self.returning.is_empty() {
            return Ok((effect, binder.finish(rows, outputs)?));
        }
        let width = outputs.len();
        if effect == Effect::Update {
            // The row is about to get another address.
            outputs[0].name = UNNAMED.into();
        } else if !effect.writes() {
            outputs
                .extend(self.rows.outputs().into_iter().take(self.table.schema().fields().len()));
        }
        let rows = binder.computed(rows, outputs, &self.name)?;
        let mut outputs = rows.outputs();
        outputs.truncate(width);
        let rows = rows.hiding(usize::from(effect != Effect::Insert));
        outputs.extend(binder.row_outputs(&self.returning, &rows)?);
        Ok((effect, binder.finish(&rows, outputs)?))
    }

    /// The columns that rows have for an `effect`. One without a value keeps its own, or gets its default.
    pub(super) fn outputs(
        &self,
        binder: &mut Binder,
        effect: Effect,
        values: Vec<Assignment>,
    ) -> Result<Vec<Output>> {
        let schema = self.table.schema();
        let mut given = vec![None; schema.fields().len()];
        for (place, value) in values {
            if given[place].replace(value).is_some() {
                return plan_err!("column `{}` is given two values", schema.field(place).name());
            }
        }
        let mut old = self.rows.outputs();
        let address = old.pop();
        let mut outputs = Vec::new();
        if effect != Effect::Insert {
            outputs.extend(address);
        }
        if effect.writes() {
            for (place, (old, value)) in old.into_iter().zip(given).enumerate() {
                let value = match value {
                    Some(value) => {
                        let column = schema.field(place);
                        let data_type = with_nulls_typed(column.data_type(), &value.data_type);
                        stored_as(value, &retyped(column, data_type))?
                    }
                    None if effect == Effect::Update => old.value,
                    None => defaults::value(binder, &self.table, place)?,
                };
                outputs.push(Output { name: old.name, value });
            }
        }
        Ok(outputs)
    }

    /// Each of `values`, for the column of its name.
    pub(super) fn by_name(&self, values: &Relation) -> Result<Vec<Assignment>> {
        let names = self.table.schema().fields().iter().map(|field| field.name());
        let places: HashMap<_, _> = names.zip(0..).collect();
        let assign = |Output { name, value }| match places.get(&name) {
            Some(&place) => Ok((place, value)),
            None => Ok((self.place(&Ident::new(name))?, value)),
        };
        values.outputs().into_iter().map(assign).collect()
    }
}

pub(super) fn stored_as(value: Typed, column: &Field) -> Result<Typed> {
    cast(value, column.data_type()).map_err(|error| {
        to_datafusion(
            from_datafusion(error).context(format_args!("cannot set `{}`", column.name())),
        )
    })
}

/// What a statement calls the `table` that it changes.
pub(super) fn table_name(planner: &Planner, table: &Table, name: &ObjectName) -> Result<String> {
    let name = skipstone_sql::table_name(name)?;
    // A connection has found its table by this very name.
    let is_found = planner.session.tables[0].0 == UNNAMED;
    if !is_found && !planner.given(&name)?.is(table) {
        return plan_err!("only the table `{}` can be changed, not `{name}`", TABLE);
    }
    Ok(name)
}

/// The place of a column, whose name has any letter case unless it is quoted.
pub(crate) fn column_place(schema: &Schema, name: &Ident) -> Result<usize> {
    if let Some((place, _)) = schema.fields().find(&identifier(name)) {
        return Ok(place);
    }
    let is_alike = |&nth: &usize| schema.field(nth).name().eq_ignore_ascii_case(&name.value);
    let alike: Vec<_> = (0..schema.fields().len()).filter(is_alike).collect();
    if let ([place], None) = (&alike[..], name.quote_style) {
        return Ok(*place);
    }
    match FieldPath::find(schema, &name.value).map_err(to_datafusion)? {
        FieldPath { column, children } if children.is_empty() => Ok(column),
        _ => unsupported("changing one field of a struct"),
    }
}

/// Whether some part of `column` has had only NULLs, and takes its type from the first values.
pub(super) fn lacks_type(column: &Field) -> bool {
    leaves(column.data_type()).iter().any(DataType::is_null)
}

/// The values of a column whose type is not stated.
///
/// The digits of `0.5` say nothing of the values to come, so literals alone make no decimal column.
pub(super) fn new_value(binder: &mut Binder, sql: &ast::Expr, rows: &Relation) -> Result<Typed> {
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
            cast(value, &DataType::Float64)
        }
        _ => Ok(value),
    }
}

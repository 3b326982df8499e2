//! The table that a statement changes, and the values that it gives the columns.

use datafusion::common::{Column, DFSchema, Result, ScalarValue, TableReference, plan_err};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, lit};
use datafusion::sql::planner::{IdentNormalizer, object_name_to_table_reference};
use datafusion::sql::sqlparser::ast::{self, AssignmentTarget, Ident, ObjectName, TableFactor};
use skipstone_table::{FieldPath, Table};

use super::{Effect, unsupported};
use crate::scan::address_name;
use crate::sql::{self, Named, Planner};

/// The table that a statement changes, under the name that the statement gives it.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) table: Table,
    pub(super) name: TableReference,
}

impl Target {
    pub(super) fn new(planner: &Planner, table: &Table, factor: &TableFactor) -> Result<Self> {
        let TableFactor::Table { name, alias, args: None, version: None, sample: None, .. } =
            factor
        else {
            return unsupported(format_args!("changing `{factor}`"));
        };
        let named = Self::named(planner, table, name)?;
        Ok(match alias {
            Some(alias) if !alias.columns.is_empty() => {
                return unsupported("renaming the target's columns");
            }
            Some(alias) => Self { name: TableReference::bare(normal(&alias.name)), ..named },
            None => named,
        })
    }

    pub(super) fn named(planner: &Planner, table: &Table, name: &ObjectName) -> Result<Self> {
        Self::referred(planner, table, object_name_to_table_reference(name.clone(), true)?)
    }

    pub(super) fn referred(planner: &Planner, table: &Table, name: TableReference) -> Result<Self> {
        match planner.find(&name)? {
            Named::Table(found)
                if found.commit_id() == table.commit_id()
                    && found.store().uri() == table.store().uri() =>
            {
                Ok(Self { table: table.clone(), name })
            }
            _ => plan_err!("only the table `{}` can be changed, not `{name}`", sql::TABLE),
        }
    }

    /// Its rows, with their addresses.
    pub(super) fn scan(&self, planner: &Planner) -> Result<LogicalPlanBuilder> {
        LogicalPlanBuilder::scan(
            self.name.clone(),
            planner.source(&Named::Table(self.table.clone()), true)?,
            None,
        )
    }

    pub(super) fn rows(
        &self,
        planner: &Planner,
        filter: Option<&ast::Expr>,
    ) -> Result<LogicalPlanBuilder> {
        let all = self.scan(planner)?;
        match filter.map(|filter| planner.expr(filter, all.schema())).transpose()? {
            Some(filter) => all.filter(filter),
            None => Ok(all),
        }
    }

    pub(super) fn column(&self, name: &str) -> Expr {
        Expr::Column(Column::new(Some(self.name.clone()), name))
    }

    /// The place of a column, whose name has any letter case unless it is quoted.
    pub(super) fn place(&self, name: &Ident) -> Result<usize> {
        let schema = self.table.schema();
        let mut alike = (0..schema.fields().len())
            .filter(|&nth| schema.field(nth).name().eq_ignore_ascii_case(&name.value));
        match (
            schema.fields().find(&normal(name)),
            alike.next().filter(|_| name.quote_style.is_none()),
            alike.next(),
        ) {
            (Some((place, _)), ..) | (_, Some(place), None) => Ok(place),
            _ => match FieldPath::find(schema, &name.value).map_err(sql::external)? {
                FieldPath { column, children } if children.is_empty() => Ok(column),
                _ => unsupported("changing one field of a struct"),
            },
        }
    }

    pub(super) fn place_of(&self, name: &ObjectName) -> Result<usize> {
        match name.0.iter().map(|part| part.as_ident()).collect::<Vec<_>>()[..] {
            [Some(column)] => self.place(column),
            [Some(table), Some(column)] if normal(table) == self.name.table() => self.place(column),
            _ => unsupported(format_args!("setting `{name}`, which is not a column,")),
        }
    }

    pub(super) fn value(
        &self,
        planner: &Planner,
        place: usize,
        sql: &ast::Expr,
        schema: &DFSchema,
    ) -> Result<(usize, Expr)> {
        let mut sql = sql.clone();
        self.keep_digits(place, &mut sql);
        Ok((place, planner.expr(&sql, schema)?))
    }

    /// A number for a decimal column becomes text, since as a float it would lose digits.
    pub(super) fn keep_digits(&self, place: usize, value: &mut ast::Expr) {
        fn digits(value: &ast::Expr) -> Option<String> {
            match value {
                ast::Expr::Nested(inner) => digits(inner),
                ast::Expr::UnaryOp { op: ast::UnaryOperator::Minus, expr } => {
                    digits(expr).filter(|it| !it.starts_with('-')).map(|it| format!("-{it}"))
                }
                ast::Expr::Value(ast::ValueWithSpan {
                    value: ast::Value::Number(it, _), ..
                }) => Some(it.clone()).filter(|it| !it.contains(['e', 'E'])),
                _ => None,
            }
        }
        if let Some(digits) =
            digits(value).filter(|_| self.table.schema().field(place).data_type().is_decimal())
        {
            *value = ast::Expr::value(ast::Value::SingleQuotedString(digits));
        }
    }

    pub(super) fn assignments(
        &self,
        planner: &Planner,
        all: &[ast::Assignment],
        schema: &DFSchema,
    ) -> Result<Vec<(usize, Expr)>> {
        let plan = |one: &ast::Assignment| match &one.target {
            AssignmentTarget::ColumnName(name) => {
                self.value(planner, self.place_of(name)?, &one.value, schema)
            }
            AssignmentTarget::Tuple(_) => unsupported("setting a tuple of columns"),
        };
        all.iter().map(plan).collect()
    }

    /// A step that has `effect` on `rows`. A column without a value keeps its own, or is NULL.
    pub(super) fn step(
        &self,
        effect: Effect,
        rows: LogicalPlanBuilder,
        values: Vec<(usize, Expr)>,
    ) -> Result<(Effect, LogicalPlan)> {
        let schema = self.table.schema();
        let mut given =
            vec![None; if effect == Effect::Delete { 0 } else { schema.fields().len() }];
        for (place, value) in values {
            if given[place].replace(value).is_some() {
                return plan_err!("column `{}` is given two values", schema.field(place).name());
            }
        }
        let mut outputs =
            Vec::from_iter((effect != Effect::Insert).then(|| self.column(&address_name(schema))));
        for (field, value) in schema.fields().iter().zip(given) {
            outputs.push(match value {
                Some(value) => (value.cast_to(field.data_type(), rows.schema()))
                    .map_err(|error| {
                        sql::external(
                            sql::error(error)
                                .context(format_args!("cannot set `{}`", field.name())),
                        )
                    })?
                    .alias(field.name()),
                None if effect == Effect::Insert => {
                    lit(ScalarValue::try_from(field.data_type())?).alias(field.name())
                }
                None => self.column(field.name()),
            });
        }
        Ok((effect, rows.project(outputs)?.build()?))
    }
}

pub(super) fn normal(name: &Ident) -> String {
    IdentNormalizer::default().normalize(name.clone())
}

//! VALUES.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion::common::{DFSchema, Result, plan_err};
use datafusion::logical_expr::{LogicalPlan, Values};
use datafusion::sql::sqlparser::ast::{self, SetExpr};
use skipstone_exact::{Typed, cast, cast_value};

use super::cte::has_only_body;
use super::expr::forbid_calls;
use super::scope::Scope;
use super::{Binder, Output, Relation};
use crate::plan;
use crate::types::common_type;

impl Binder<'_> {
    /// The rows that INSERT adds to columns with these `defaults`, which have the columns' types.
    /// Each listed value goes straight to that type, and not by way of one that it shares with the
    /// other rows. A column of the type NULL takes that of its values.
    pub fn inserted_rows(&mut self, query: &ast::Query, defaults: &[Typed]) -> Result<Relation> {
        match &*query.body {
            SetExpr::Values(values) if has_only_body(query) => {
                self.values(values, Some(defaults), None)
            }
            _ => self.query(query, None),
        }
    }

    pub(super) fn values(
        &mut self,
        values: &ast::Values,
        defaults: Option<&[Typed]>,
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        let ast::Values { explicit_row: _, value_keyword: _, rows: sql_rows } = values;
        let width = defaults.map_or(sql_rows.first().map_or(0, |row| row.len()), <[_]>::len);
        let scope = Scope { outer, ..Scope::default() };
        let mut rows = Vec::new();
        for sql_row in sql_rows {
            if sql_row.len() != width {
                return plan_err!(
                    "each row of VALUES needs {width} value(s), and one has {}",
                    sql_row.len()
                );
            }
            let mut row = Vec::new();
            for (nth, sql) in sql_row.iter().enumerate() {
                let cell = match defaults {
                    Some(defaults) if is_default(sql) => defaults[nth].clone(),
                    _ => self.expr(sql, &scope)?,
                };
                forbid_calls(&cell.expr, "VALUES")?;
                row.push(cell);
            }
            rows.push(row);
        }

        let column_type = |nth: usize| match defaults {
            Some(defaults) if !defaults[nth].data_type.is_null() => {
                Ok(defaults[nth].data_type.clone())
            }
            Some(_) => {
                let common = common_type(rows.iter().map(|row| &row[nth]), "a column of VALUES")?;
                // The digits of `0.5` say nothing of the values to come.
                let is_cast = |row: &_| matches!(row, &ast::Expr::Cast { .. });
                let is_chosen = sql_rows.iter().any(|row| is_cast(&row[nth]));
                let is_guess = matches!(common, DataType::Decimal128(_, 1..)) && !is_chosen;
                Ok(if is_guess { DataType::Float64 } else { common })
            }
            None => common_type(rows.iter().map(|row| &row[nth]), "a column of VALUES"),
        };
        let types: Vec<_> = (0..width).map(column_type).collect::<Result<_>>()?;
        let names: Vec<_> = (1..=width).map(|nth| format!("column{nth}")).collect();
        let columns = self.new_columns(names.iter().zip(types));
        let fields = columns
            .iter()
            .map(|named| Field::new(&named.column.name, named.data_type.clone(), true));
        let schema = Arc::new(DFSchema::from_unqualified_fields(
            fields.collect(),
            HashMap::<String, String>::new(),
        )?);

        // A row that is not all constants is a query of its own.
        let mut parts = Vec::new();
        for row in rows {
            let mut cells = Vec::new();
            for (cell, named) in row.into_iter().zip(&columns) {
                cells.push(match cell.expr.as_literal() {
                    Some(literal) => Typed::literal(cast_value(literal, &named.data_type)?),
                    None => self.fold(cast(cell, &named.data_type)?),
                });
            }
            if cells.iter().any(|cell| cell.expr.as_literal().is_none()) {
                let outputs = cells.into_iter().map(|value| Output { name: String::new(), value });
                parts.push(self.conform(&Relation::one_row(), outputs.collect(), &columns)?);
                continue;
            }
            let cells = cells.into_iter().map(|cell| cell.expr).collect();
            match parts.last_mut() {
                Some(LogicalPlan::Values(earlier)) => earlier.values.push(cells),
                _ => parts.push(LogicalPlan::Values(Values {
                    schema: schema.clone(),
                    values: vec![cells],
                })),
            }
        }
        Ok(Relation::new(plan::union(parts)?, columns))
    }
}

/// Whether `sql` is the word DEFAULT.
pub fn is_default(sql: &ast::Expr) -> bool {
    matches!(sql, ast::Expr::Identifier(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case("default"))
}

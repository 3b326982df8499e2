//! Rows from lists and series: `unnest`, `generate_series` and `range`.

use arrow::datatypes::DataType;
use datafusion::catalog::TableFunctionArgs;
use datafusion::common::{Column, Result, plan_err};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::sql::sqlparser::ast::{self, TableAlias};
use skipstone_exact::{Typed, cast};

use super::expr::forbid_calls;
use super::relation::{NamedColumn, Visibility};
use super::scope::Scope;
use super::{Binder, Relation, identifier};
use crate::error::{did_you_mean, nearest};
use crate::parse::shorthand::{DESCRIBE, PIVOT, SUMMARIZE, UNPIVOT};
use crate::plan::{self, contains};
use crate::types::{element_type, type_name};

const FUNCTIONS: [&str; 3] = ["unnest", "generate_series", "range"];

impl Binder<'_> {
    pub(super) fn table_function(
        &mut self,
        name: &str,
        arguments: &[&ast::Expr],
        with_ordinality: bool,
        alias: Option<&TableAlias>,
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        match (name, arguments) {
            (PIVOT, [ast::Expr::Subquery(rows), on, using, groups]) => {
                let rows = self.query(rows, outer)?;
                return self
                    .short_pivot(rows, items(on), items(using), items(groups))?
                    .aliased(alias);
            }
            (UNPIVOT, [ast::Expr::Subquery(rows), on, name, value]) => {
                let rows = self.query(rows, outer)?;
                return self.unpivot(rows, items(on), name, value, false)?.aliased(alias);
            }
            (DESCRIBE, [ast::Expr::Subquery(rows)]) => {
                let rows = self.query(rows, outer)?;
                return self.description(&rows)?.aliased(alias);
            }
            (SUMMARIZE, [ast::Expr::Subquery(rows)]) => {
                let rows = self.query(rows, outer)?;
                return self.summary(rows)?.aliased(alias);
            }
            _ => {}
        }
        if !FUNCTIONS.contains(&name) {
            let near = did_you_mean(nearest(name, FUNCTIONS.into_iter()));
            return plan_err!("there is no table function `{name}`{near}");
        }
        let mut values = Vec::new();
        for argument in arguments {
            let value = self.expr(argument, &Scope { outer, ..Scope::default() })?;
            forbid_calls(&value.expr, "the argument of a table function")?;
            values.push(self.fold(value));
        }
        let is_constant_integer =
            |value: &Typed| value.data_type == DataType::Int64 && value.expr.as_literal().is_some();
        let mut rows = if name == "unnest" {
            self.elements(values, with_ordinality)?
        } else if values.iter().all(is_constant_integer) && !with_ordinality {
            self.streamed_series(name, values)?
        } else {
            let series = self.call(name, values)?;
            self.elements(vec![series], with_ordinality)?
        };

        // The first column answers to the function's name and the table's, unless it is given one.
        if let Some(first) = rows.columns.first_mut()
            && alias.is_none_or(|alias| alias.columns.is_empty())
        {
            first.name = if name == "unnest" { "unnest" } else { "value" }.into();
            let first = first.clone();
            for name in [Some(name.into()), alias.map(|alias| identifier(&alias.name))]
                .into_iter()
                .flatten()
            {
                rows.columns.push(NamedColumn {
                    name,
                    visibility: Visibility::Synonym,
                    ..first.clone()
                });
            }
        }
        rows.called(name).aliased(alias)
    }

    /// A series that is never held whole.
    fn streamed_series(&mut self, name: &str, arguments: Vec<Typed>) -> Result<Relation> {
        let Some(function) = self.plans.state.table_functions().get(name) else {
            return plan_err!("there is no table function `{name}`");
        };
        let arguments: Vec<_> = arguments.into_iter().map(|argument| argument.expr).collect();
        let series = function.create_table_provider_with_args(TableFunctionArgs::new(
            &arguments,
            self.plans.state,
        ))?;
        self.scan(name, provider_as_source(series))
    }

    /// The elements of `lists`, side by side.
    pub(super) fn elements(
        &mut self,
        lists: Vec<Typed>,
        with_ordinality: bool,
    ) -> Result<Relation> {
        let mut lists: Vec<_> = lists.into_iter().map(as_list).collect::<Result<_>>()?;
        let mut names = vec!["unnest".to_owned(); lists.len()];
        if with_ordinality {
            let mut lengths = Vec::new();
            for list in &lists {
                lengths
                    .push(cast(self.call("array_length", vec![list.clone()])?, &DataType::Int64)?);
            }
            let longest = self.call("greatest", lengths)?;
            lists.push(self.call("generate_series", vec![Typed::literal(1_i64), longest])?);
            names.push("ordinality".into());
        }
        let types: Vec<_> = lists
            .iter()
            .map(|list| element_type(&list.data_type).cloned().unwrap_or(DataType::Null))
            .collect();
        let lists = lists.into_iter().map(|list| list.expr).collect();
        let (plan, columns) = self.unnest_lists(plan::one_row(), lists)?;
        let columns = names.into_iter().zip(columns).zip(types);
        let columns =
            columns.map(|((name, column), data_type)| NamedColumn::new(name, column, data_type));
        Ok(Relation::new(plan, columns.collect()))
    }

    fn unnest_lists(
        &mut self,
        input: LogicalPlan,
        lists: Vec<Expr>,
    ) -> Result<(LogicalPlan, Vec<Column>)> {
        let (input, columns) = self.plans.extend(input, lists, "element")?;
        Ok((plan::unnest(input, columns.clone())?, columns))
    }

    /// Gives `input` a row for each element of the `unnest` calls in `exprs`, innermost first.
    pub(super) fn expand_unnests(
        &mut self,
        mut input: LogicalPlan,
        exprs: &mut [Expr],
    ) -> Result<LogicalPlan> {
        let has_unnest = |expr: &Expr| contains(expr, |part| matches!(part, Expr::Unnest(_)));
        while exprs.iter().any(has_unnest) {
            let mut lists = Vec::new();
            plan::replace_in(&mut *exprs, |part| {
                if let Expr::Unnest(call) = part
                    && !has_unnest(&call.expr)
                    && !lists.contains(&*call.expr)
                {
                    lists.push(Expr::clone(&call.expr));
                }
                Ok(None)
            })?;
            let (unnested, columns) = self.unnest_lists(input, lists.clone())?;
            plan::replace_in(&mut *exprs, |part| {
                let Expr::Unnest(call) = part else { return Ok(None) };
                Ok(lists
                    .iter()
                    .position(|list| *list == *call.expr)
                    .map(|place| columns[place].clone().into()))
            })?;
            input = unnested;
        }
        Ok(input)
    }
}

/// Those of a clause that the parser was given as a subquery.
fn items(clause: &ast::Expr) -> &[ast::SelectItem] {
    let ast::Expr::Subquery(query) = clause else { return &[] };
    query.body.as_select().map_or(&[], |select| &select.projection)
}

pub(super) fn as_list(value: Typed) -> Result<Typed> {
    match &value.data_type {
        DataType::Null => cast(value, &DataType::new_list(DataType::Int64, true)),
        list if element_type(list).is_some() => Ok(value),
        other => plan_err!("expected a list, and found {}", type_name(other)),
    }
}

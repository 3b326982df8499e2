//! Functions that are short for SQL of other functions.

use std::ops::ControlFlow;

use datafusion::common::{Result, plan_err};
use datafusion::sql::sqlparser::ast::{self, FunctionArguments, Value, visit_expressions_mut};
use skipstone_exact::Typed;

use super::function::Call;
use crate::bind::Binder;
use crate::bind::scope::Scope;
use crate::parse_expression;

/// The names of each, and its SQL.
const SCALARS: [(&[&str], &str); 2] = [
    (&["date"], "CAST($1 AS DATE)"),
    (&["json_extract_string", "json_extract_path_text"], "$1 ->> $2"),
];

/// The clauses of a call go to each aggregate in its SQL.
const AGGREGATES: [(&[&str], &str); 7] = [
    (&["geomean", "geometric_mean"], "exp(avg(ln($1)))"),
    (&["weighted_avg", "wavg"], "sum(CAST($1 AS DOUBLE) * $2) / sum(if($1 IS NULL, NULL, $2))"),
    (&["fsum", "kahan_sum"], "sum(CAST($1 AS DOUBLE))"),
    (&["favg"], "avg(CAST($1 AS DOUBLE))"),
    (&["approx_quantile"], "approx_percentile_cont(CAST($1 AS DOUBLE), CAST($2 AS DOUBLE))"),
    (&["product"], "list_product(list(CAST($1 AS DOUBLE)))"),
    (&["sem"], "stddev_pop($1) / sqrt(count($1))"),
];

/// The names of those that are aggregates, or of the others.
pub(crate) fn names(of_aggregates: bool) -> impl Iterator<Item = &'static str> {
    let macros = if of_aggregates { &AGGREGATES[..] } else { &SCALARS[..] };
    macros.iter().flat_map(|(names, _)| names.iter().copied())
}

impl Binder<'_> {
    pub(in crate::bind) fn is_aggregate(&self, name: &str) -> bool {
        let state = self.plans.state;
        !state.scalar_functions().contains_key(name)
            && (state.aggregate_functions().contains_key(name)
                || names(true).any(|own| own == name))
    }

    /// `None` unless `call`, which is read from `sql`, is of a macro.
    pub(super) fn macro_call(
        &mut self,
        call: &Call,
        sql: &ast::Function,
        scope: &Scope,
    ) -> Result<Option<Typed>> {
        let name = call.name.as_str();
        let mut macros = SCALARS.iter().chain(&AGGREGATES);
        let Some((_, text)) = macros.find(|(names, _)| names.contains(&name)) else {
            return Ok(None);
        };
        let count = if text.contains("$2") { 2 } else { 1 };
        let has_clauses = sql.over.is_some() || sql.filter.is_some();
        let has_others = call.is_distinct
            || !call.order_by.is_empty()
            || !call.within_group.is_empty()
            || call.nulls.is_some();
        if call.arguments.len() != count || has_others || has_clauses && !self.is_aggregate(name) {
            return plan_err!("`{name}` takes {count} argument(s), and none of these clauses");
        }
        if let FunctionArguments::List(arguments) = &sql.args {
            self.count_copied(arguments.to_string().len() * (text.matches('$').count() - count))?;
        }
        let mut expansion = parse_expression(text)?;
        // Parts are visited after what is in them, so the arguments themselves are not.
        let _ = visit_expressions_mut(&mut expansion, |part| {
            match part {
                ast::Expr::Value(literal) if let Value::Placeholder(mark) = &literal.value => {
                    *part =
                        ast::Expr::Nested(call.arguments[usize::from(mark == "$2")].clone().into());
                }
                ast::Expr::Function(inner) if self.is_aggregate(&inner.name.to_string()) => {
                    inner.filter.clone_from(&sql.filter);
                    inner.over.clone_from(&sql.over);
                }
                _ => {}
            }
            ControlFlow::<()>::Continue(())
        });
        self.expr(&expansion, scope).map(Some)
    }
}

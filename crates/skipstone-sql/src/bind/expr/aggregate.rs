//! Calls of aggregates.

use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion::common::{Column, Result, plan_err};
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{AggregateUDF, Expr, Operator, SortExpr};
use skipstone_exact::{Typed, arithmetic, negate};

use super::call::{coerce, fields};
use super::choice::choose;
use super::function::Call;
use super::placement::forbid_calls;
use crate::bind::Binder;
use crate::bind::group::OuterAggregate;
use crate::bind::order::sorted;
use crate::bind::scope::Scope;
use crate::error::refuse;
use crate::plan::contains;
use crate::types::{has_own_order, plain, sort_key};

/// The aggregates whose result depends on the order of their rows.
const ORDERED: [&str; 8] = [
    "array_agg",
    "string_agg",
    "first_value",
    "last_value",
    "nth_value",
    "first",
    "last",
    "any_value",
];

impl Binder<'_> {
    pub(super) fn aggregate_call(&mut self, call: &Call, scope: &Scope) -> Result<Typed> {
        let scope = Scope { group_keys: None, ..*scope };
        let (function, mut arguments, mut order_by) = match call.within_group {
            [] => self.plain_aggregate(call, &scope)?,
            _ => self.ordered_set_aggregate(call, &scope)?,
        };
        if call.nulls.is_some() && !function.supports_null_handling_clause() {
            return plan_err!("`{}` takes no IGNORE NULLS or RESPECT NULLS", call.name);
        }
        if order_by.is_empty() && !call.is_distinct && ORDERED.contains(&function.name()) {
            order_by = scope.order.to_vec();
        }
        // The arguments of `grouping` name keys, and are never computed.
        if function.name() != "grouping" {
            let first = arguments.first().cloned();
            arguments = coerce(&call.name, &*function, arguments)?;
            // With DISTINCT, DataFusion wants the very argument as the key.
            if let (Some(given), [coerced, ..], [key]) = (first, &arguments[..], &mut order_by[..])
                && key.expr == given.expr
                && (plain(&given.data_type).is_string()
                    || plain(&given.data_type) == plain(&coerced.data_type))
            {
                key.expr = coerced.expr.clone();
            }
        }
        let data_type = function.return_field(&fields(&arguments))?.data_type().clone();
        let filter = call.filter.map(|sql| self.condition(sql, &scope, "FILTER")).transpose()?;
        let arguments: Vec<_> = arguments.into_iter().map(|argument| argument.expr).collect();
        for part in arguments.iter().chain(&filter).chain(order_by.iter().map(|key| &key.expr)) {
            forbid_calls(part, "an aggregate")?;
        }
        let call = AggregateFunction::new_udf(
            function,
            arguments,
            call.is_distinct,
            filter.map(Box::new),
            order_by,
            call.nulls,
        );
        Ok(self.hand_outward(Typed { expr: Expr::AggregateFunction(call), data_type }))
    }

    /// An aggregate of outer columns alone is left for the outer query to compute.
    fn hand_outward(&mut self, call: Typed) -> Typed {
        let is_of_outer_rows =
            contains(&call.expr, |part| matches!(part, Expr::OuterReferenceColumn(..)))
                && !contains(&call.expr, |part| {
                    matches!(part, Expr::Column(_)) || crate::plan::subquery_of(part).is_some()
                });
        if !is_of_outer_rows {
            return call;
        }
        let column = Column::new_unqualified(self.plans.new_name("total"));
        let field = Arc::new(Field::new(&column.name, call.data_type.clone(), true));
        self.outer_aggregates.push(OuterAggregate { call: call.expr, column: column.clone() });
        Typed { expr: Expr::OuterReferenceColumn(field, column), data_type: call.data_type }
    }

    fn aggregate_function(&self, name: &str) -> Result<Arc<AggregateUDF>> {
        match self.plans.state.aggregate_functions().get(name) {
            Some(function) => Ok(function.clone()),
            None => self.no_such_function(name),
        }
    }

    pub(super) fn plain_aggregate(
        &mut self,
        call: &Call,
        scope: &Scope,
    ) -> Result<(Arc<AggregateUDF>, Vec<Typed>, Vec<SortExpr>)> {
        let mut function = self.aggregate_function(&call.name)?;
        let mut arguments = self.exprs(call.in_order(function.signature())?, scope)?;
        match (function.name(), &arguments[..]) {
            ("count", []) => arguments.push(Typed::literal(1_i64)),
            ("count", [value]) => arguments[0] = sort_key(value.clone())?,
            ("string_agg", [_]) => arguments.push(Typed::literal(",")),
            (name @ ("min" | "max"), [value]) if has_own_order(&value.data_type) => {
                arguments.push(sort_key(self.copy(value)?)?);
                function = self.aggregate_function(&format!("arg_{name}"))?;
            }
            // DataFusion gives NULL for a NaN on one side alone, so each side takes the other's.
            ("corr", [y, x]) => {
                arguments = vec![self.with_nans_of(y, x)?, self.with_nans_of(x, y)?]
            }
            _ => {}
        }
        let mut order_by = Vec::new();
        for (key, options) in self.inner_order_by(call.order_by, scope)? {
            order_by.extend(sorted(key, options)?);
        }
        Ok((function, arguments, order_by))
    }

    fn with_nans_of(&mut self, value: &Typed, other: &Typed) -> Result<Typed> {
        if !plain(&other.data_type).is_floating() {
            return self.copy(value);
        }
        let zero_or_nan = arithmetic(self.copy(other)?, Operator::Multiply, Typed::literal(0.0))?;
        arithmetic(self.copy(value)?, Operator::Plus, zero_or_nan)
    }

    /// `f(arguments) WITHIN GROUP (ORDER BY value)` is `f(value, arguments)`.
    fn ordered_set_aggregate(
        &mut self,
        call: &Call,
        scope: &Scope,
    ) -> Result<(Arc<AggregateUDF>, Vec<Typed>, Vec<SortExpr>)> {
        let keys = self.inner_order_by(call.within_group, scope)?;
        let ([(value, options)], []) = (&keys[..], call.order_by) else {
            return plan_err!("WITHIN GROUP needs exactly one key, and no other ORDER BY");
        };
        let keys = sorted(value.clone(), options)?;
        let is_descending = keys.last().is_some_and(|key| !key.asc);
        let mut arguments = self.exprs(call.arguments.iter().copied(), scope)?;
        let name = match call.name.as_str() {
            "percentile_cont" => "quantile_cont",
            "percentile_disc" => "quantile_disc",
            name => name,
        };
        let function = self.aggregate_function(name)?;
        let mut order_by = Vec::new();
        if function.supports_within_group_clause() {
            order_by = keys;
        } else if name == call.name && name != "mode" {
            return plan_err!("`{name}` takes no WITHIN GROUP");
        } else if is_descending && name != "mode" {
            arguments = arguments
                .into_iter()
                .map(|fraction| self.counted_from_the_top(fraction))
                .collect::<Result<_>>()?;
        }
        arguments.insert(0, value.clone());
        Ok((function, arguments, order_by))
    }

    /// A negative fraction is counted from the greatest value, which 0 cannot say, but 1 does.
    fn counted_from_the_top(&mut self, fraction: Typed) -> Result<Typed> {
        if !fraction.data_type.is_numeric() {
            return refuse("a list of fractions in descending order");
        }
        let is_zero = self.compare_copies(&fraction, Operator::Eq, &Typed::literal(0_i64))?;
        Ok(self.fold(choose(
            vec![is_zero],
            vec![Typed::literal(1_i64), negate(fraction)?],
            "a fraction",
        )?))
    }
}

//! Calls of aggregates and of window functions.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion::common::{Column, Result, ScalarValue, plan_err};
use datafusion::logical_expr::expr::{AggregateFunction, WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::function::WindowUDFFieldArgs;
use datafusion::logical_expr::{
    AggregateUDF, Expr, Operator, SortExpr, WindowFunctionDefinition, WindowUDF,
};
use datafusion::sql::sqlparser::ast;
use skipstone_exact::{Typed, cast, negate};

use super::call::{coerce, fields};
use super::choice::choose;
use super::function::Call;
use super::placement::{forbid_calls, forbid_unnest, forbid_windows};
use crate::bind::Binder;
use crate::bind::group::OuterAggregate;
use crate::bind::order::sorted;
use crate::bind::scope::Scope;
use crate::bind::window::Over;
use crate::error::{refuse, refuse_any};
use crate::plan::contains;
use crate::types::unify;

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

/// The window functions that take a row's place from the order, and have no frame.
const BY_PLACE: [&str; 4] = ["row_number", "lag", "lead", "ntile"];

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
            arguments = coerce(&call.name, &*function, arguments)?;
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

    fn plain_aggregate(
        &mut self,
        call: &Call,
        scope: &Scope,
    ) -> Result<(Arc<AggregateUDF>, Vec<Typed>, Vec<SortExpr>)> {
        let function = self.aggregate_function(&call.name)?;
        let mut arguments = self.exprs(call.in_order(function.signature())?, scope)?;
        match (function.name(), arguments.len()) {
            ("count", 0) => arguments.push(Typed::literal(1_i64)),
            ("string_agg", 1) => arguments.push(Typed::literal(",")),
            _ => {}
        }
        let keys = self.inner_order_by(call.order_by, scope)?;
        let order_by =
            keys.into_iter().map(|(key, options)| sorted(key, options)).collect::<Result<_>>()?;
        Ok((function, arguments, order_by))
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
        let key = sorted(value.clone(), options)?;
        let mut arguments = self.exprs(call.arguments.iter().copied(), scope)?;
        let name = match call.name.as_str() {
            "percentile_cont" => "quantile_cont",
            "percentile_disc" => "quantile_disc",
            name => name,
        };
        let function = self.aggregate_function(name)?;
        let mut order_by = Vec::new();
        if function.supports_within_group_clause() {
            order_by.push(key);
        } else if name == call.name && name != "mode" {
            return plan_err!("`{name}` takes no WITHIN GROUP");
        } else if !key.asc && name != "mode" {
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

    pub(super) fn window_call(
        &mut self,
        call: &Call,
        over: &ast::WindowType,
        scope: &Scope,
    ) -> Result<Typed> {
        refuse_any(&[
            ("WITHIN GROUP with OVER", !call.within_group.is_empty()),
            ("ORDER BY among the arguments of a window function", !call.order_by.is_empty()),
        ])?;
        let mut over = self.over(over, scope)?;
        let filter = call.filter.map(|sql| self.condition(sql, scope, "FILTER")).transpose()?;
        let Some(function) = self.plans.state.window_functions().get(&call.name) else {
            let (function, arguments, _) = self.plain_aggregate(call, scope)?;
            refuse_any(&[(
                "IGNORE NULLS or RESPECT NULLS on an aggregate with OVER",
                call.nulls.is_some(),
            )])?;
            let arguments = coerce(&call.name, &*function, arguments)?;
            let data_type = function.return_field(&fields(&arguments))?.data_type().clone();
            return Ok(Typed {
                expr: window_expr(function.into(), arguments, call, filter, &over)?,
                data_type,
            });
        };
        if filter.is_some() || call.is_distinct {
            return plan_err!(
                "`{}` is not an aggregate, so it takes no DISTINCT or FILTER",
                call.name
            );
        }
        if over.order_by.is_empty()
            && scope.group_keys.is_none()
            && BY_PLACE.contains(&function.name())
        {
            over.order_by = scope.order.to_vec();
        }
        let arguments = self.exprs(call.in_order(function.signature())?, scope)?;
        match (function.name(), &arguments[..]) {
            ("lag" | "lead", [value, distance, default]) => {
                // DataFusion takes only a constant default, and cuts it to the value's type.
                let results =
                    unify(vec![default.clone(), value.clone()], "a value and its default")?;
                let probe = self.window_function(
                    function,
                    vec![Typed::literal(true), distance.clone()],
                    call,
                    &over,
                )?;
                let value = self.window_function(
                    function,
                    vec![results[1].clone(), distance.clone()],
                    call,
                    &over,
                )?;
                let lacks_row = if call.nulls.is_some_and(ignores_nulls) {
                    value.expr.clone()
                } else {
                    probe.expr
                }
                .is_null();
                choose(vec![lacks_row], vec![results[0].clone(), value], "a value and its default")
            }
            _ => self.window_function(function, arguments, call, &over),
        }
    }

    fn window_function(
        &mut self,
        function: &Arc<WindowUDF>,
        mut arguments: Vec<Typed>,
        call: &Call,
        over: &Over,
    ) -> Result<Typed> {
        let place_of_count = usize::from(function.name() != "ntile");
        if let Some(count) = arguments.get_mut(place_of_count) {
            *count = self.fold(cast(count.clone(), &DataType::Int64)?);
            let may_be_negative = matches!(function.name(), "lag" | "lead");
            match count.expr.as_literal() {
                Some(ScalarValue::Int64(Some(count))) if *count > 0 || may_be_negative => {}
                _ => {
                    return plan_err!(
                        "the number in `{}` must be a constant, and count from 1",
                        call.name
                    );
                }
            }
        }
        let arguments = coerce(&call.name, &**function, arguments)?;
        let result = function.field(WindowUDFFieldArgs::new(&fields(&arguments), ""))?;
        let is_rank = place_of_count == 0 || arguments.is_empty();
        let value = Typed {
            expr: window_expr(function.clone().into(), arguments, call, None, over)?,
            data_type: result.data_type().clone(),
        };
        // A difference of two ranks may be negative.
        if is_rank && value.data_type == DataType::UInt64 {
            cast(value, &DataType::Int64)
        } else {
            Ok(value)
        }
    }
}

fn ignores_nulls(nulls: datafusion::logical_expr::expr::NullTreatment) -> bool {
    nulls == datafusion::logical_expr::expr::NullTreatment::IgnoreNulls
}

fn window_expr(
    fun: WindowFunctionDefinition,
    arguments: Vec<Typed>,
    call: &Call,
    filter: Option<Expr>,
    over: &Over,
) -> Result<Expr> {
    let args: Vec<_> = arguments.into_iter().map(|argument| argument.expr).collect();
    let keys = over.order_by.iter().map(|key| &key.expr).chain(&over.partition_by);
    for part in args.iter().chain(&filter).chain(keys) {
        forbid_windows(part, "another window function")?;
        forbid_unnest(part, "a window function")?;
    }
    let params = WindowFunctionParams {
        args,
        partition_by: over.partition_by.clone(),
        order_by: over.order_by.clone(),
        window_frame: over.frame.clone(),
        filter: filter.map(Box::new),
        null_treatment: call.nulls,
        distinct: call.is_distinct,
    };
    Ok(WindowFunction { fun, params }.into())
}
